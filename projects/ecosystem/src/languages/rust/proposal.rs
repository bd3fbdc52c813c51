//! The checks of a Cargo project.

use whetstone_core::Result;
use whetstone_core::settings::ReportFormat;

use crate::ci::{Ci, Job};
use crate::files::Files;
use crate::part::{Check, Part, Project, Setup, TEST_DIRS, owned};
use crate::shell::{begins_with, has_word};

const TESTS: [&str; 7] = [
    TEST_DIRS,
    "**/{test,tests,*_test,*_tests}.rs",
    "**/*.snap",
    "**/Cargo.toml",
    "**/build.rs",
    ".cargo/**",
    "rust-toolchain*",
];

pub fn propose(project: &Project<'_>) -> Result<Option<Part>> {
    let Project { files, ci, .. } = project;
    if !files.has("Cargo.toml") {
        return Ok(None);
    }
    let key = Some(owned(&["**/Cargo.{toml,lock}", ".cargo/**", "rust-toolchain*"]));
    let mut part = Part {
        kind: "Rust, with Cargo".to_owned(),
        setup: Some(Setup { run: "cargo fetch".to_owned(), key }),
        cache: owned(&["target"]),
        tests: owned(&TESTS),
        ..Part::default()
    };
    match ci.command("cargo fmt") {
        Some((job, _))
            if is_nightly(job) && (files.has("rustfmt.toml") || files.has(".rustfmt.toml")) =>
        {
            part.notes.push("CI formats with nightly Rust, which formats differently.".to_owned());
        }
        Some((_, command)) => {
            let fix =
                format!("cargo fmt{}", if has_word(command, "--all") { " --all" } else { "" });
            part.checks.push(Check::formatter("rustfmt", &format!("{fix} --check"), &fix));
            part.tests.push("**/*rustfmt.toml".to_owned());
        }
        None => {}
    }
    // CI may work out a part of its command, or leave it to an action.
    let usual = ci.mentions("clippy").then_some("cargo clippy --workspace --all-targets");
    if let Some(command) = ci.command("cargo clippy").map(|(_, command)| command).or(usual) {
        part.checks.push(Check::checker("clippy", clippy(command, ci)));
        part.tests.push("**/*clippy.toml".to_owned());
    }

    let is_test =
        |command: &str| begins_with(command, "cargo test") || begins_with(command, "cargo nextest");
    let has_all = ci.test_run(|it| is_test(it) && has_word(it, "--all-features"));
    let features =
        if has_all.is_some_and(|run| !is_nightly(run.job)) { " --all-features" } else { "" };
    let before =
        ci.test_run(is_test).map(|run| part.follow(project, &run, &|_| None)).transpose()?;
    let run =
        format!("{}cargo test --workspace{features} --no-fail-fast", before.unwrap_or_default());
    part.checks.push(match project.is_top || may_have_tests(files)? {
        true => Check::reporting("cargo", run, ReportFormat::Libtest),
        false => Check::plain("cargo", run),
    });
    Ok(Some(part))
}

/// CI's `command`, made to list all that would fail it. An error would stop Cargo at its crate.
fn clippy(command: &str, ci: &Ci) -> String {
    let (cargo, lints) =
        command.split_once(" -- ").unwrap_or((command.trim_end_matches(" --"), ""));
    let format = if cargo.contains("--message-format") { "" } else { " --message-format short" };
    // Workflows often deny warnings through RUSTFLAGS.
    let denies = lints.contains("warnings")
        || ci.mentions("-Dwarnings")
        || (ci.mentions("-D") && ci.mentions("warnings"));
    let lints = format!("{lints} {} --cap-lints warn", if denies { "" } else { "-A warnings" });
    format!("{cargo}{format} -- {}", lints.split_whitespace().collect::<Vec<_>>().join(" "))
}

fn is_nightly(job: &Job) -> bool {
    job.settings.contains("nightly")
}

/// A run with no test gives no report. A large crate is taken to have some.
fn may_have_tests(files: &Files) -> Result<bool> {
    for (index, path) in files.paths().filter(|path| path.ends_with(".rs")).enumerate() {
        if index == 30 || files.read(path)?.contains("test]") {
            return Ok(true);
        }
    }
    Ok(false)
}
