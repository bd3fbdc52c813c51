//! The checks of a Cargo project.

use whetstone_core::Result;
use whetstone_core::settings::ReportFormat;

use crate::ci::Ci;
use crate::files::Files;
use crate::part::{Check, Part, TEST_DIRS, owned};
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

pub fn propose(files: &Files, ci: &Ci) -> Result<Option<Part>> {
    if !files.has("Cargo.toml") {
        return Ok(None);
    }
    let mut part = Part { cache: owned(&["target"]), tests: owned(&TESTS), ..Part::default() };
    if let Some(command) = ci.command("cargo fmt") {
        let scope = if has_word(command, "--all") { " --all" } else { "" };
        let fix = format!("cargo fmt{scope}");
        part.checks.push(Check::formatter("rustfmt", &format!("{fix} --check"), &fix));
        part.tests.push("**/*rustfmt.toml".to_owned());
    }
    if let Some(command) = ci.command("cargo clippy") {
        let mut run = command.to_owned();
        if !run.contains("--message-format") {
            run = run.replacen("clippy", "clippy --message-format short", 1);
        }
        // Workflows often deny warnings through RUSTFLAGS.
        if ci.mentions("-Dwarnings") && !run.contains("warnings") {
            run += if has_word(&run, "--") { " -D warnings" } else { " -- -D warnings" };
        }
        part.checks.push(Check::plain("clippy", run));
        part.tests.push("**/*clippy.toml".to_owned());
    }
    let mut test_runs = ci.commands().filter(|command| begins_with(command, "cargo test"));
    let has_all = test_runs.any(|command| has_word(command, "--all-features"));
    let features = if has_all { " --all-features" } else { "" };
    let run = format!("cargo test --workspace{features} --no-fail-fast");
    part.checks.push(Check::reporting("cargo", run, ReportFormat::Libtest));
    Ok(Some(part))
}
