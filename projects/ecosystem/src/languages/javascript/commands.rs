//! What is known about the runners and checkers that scripts call.

use whetstone_core::settings::ReportFormat;

use crate::files::file_name;
use crate::shell::{begins_with, has_word};

const RUNNERS: [&str; 6] = ["jest", "vitest", "mocha", "ava", "tap", "tape"];
/// Programs that only check, unless they are told to fix.
const LINTERS: [&str; 10] = [
    "eslint",
    "biome",
    "oxlint",
    "standard",
    "xo",
    "stylelint",
    "tsd",
    "tstyche",
    "svelte-check",
    "publint",
];
/// Programs that only check if they are told to.
const FORMATTERS: [&str; 2] = ["prettier", "oxfmt"];
const COMPILERS: [&str; 3] = ["tsc", "tsgo", "vue-tsc"];
/// Programs that run the rest of their command line.
const WRAPPERS: [&str; 5] = ["c8", "nyc", "cross-env", "env", "node"];
const CHECK_FLAGS: [&str; 4] = ["--check", "-c", "--list-different", "-l"];

pub fn is_known(name: &str) -> bool {
    [&RUNNERS[..], &LINTERS, &FORMATTERS, &COMPILERS, &WRAPPERS].concat().contains(&name)
}

/// The first word that sets no variable.
pub fn program(command: &str) -> &str {
    command.split(' ').find(|word| !word.contains('=')).unwrap_or_default()
}

/// Whether `command` is a formatter, linter or type checker that changes no file, and ends.
pub fn is_checker(command: &str) -> bool {
    let has_any = |flags: &[&str]| flags.iter().any(|flag| has_word(command, flag));
    let program = program(command);
    let checks = LINTERS.contains(&program)
        || (FORMATTERS.contains(&program) && has_any(&CHECK_FLAGS))
        || (COMPILERS.contains(&program) && has_any(&["--noEmit"]));
    checks && !has_any(&["--fix", "--write", "--apply", "--watch", "-w"])
}

/// Whether `command` installs something, and so needs the network.
pub fn downloads(command: &str) -> bool {
    match command.trim_start_matches("npx ").split(' ').collect::<Vec<_>>()[..] {
        ["npm" | "pnpm" | "yarn" | "bun", "install" | "i" | "ci", ..] => true,
        [program, "bootstrap" | "install", ..] => {
            ["lerna", "playwright", "cypress"].contains(&program)
        }
        _ => false,
    }
}

pub fn is_compiler(command: &str) -> bool {
    COMPILERS.contains(&program(command))
        && !has_word(command, "--watch")
        && !has_word(command, "-w")
}

/// The checker `command`, made to list all that would fail it and nothing else. `None` if its
/// output cannot be read.
pub fn with_findings(command: &str) -> Option<String> {
    let fails_on_warnings = command.contains("-warnings");
    let options = match program(command) {
        "eslint" | "stylelint" if !fails_on_warnings => " --quiet",
        "oxlint" if fails_on_warnings => " --format=unix",
        "oxlint" => " --format=unix --quiet",
        "xo" => " --quiet --reporter=json",
        "biome" if fails_on_warnings => " --max-diagnostics=9999",
        "biome" => " --max-diagnostics=9999 --diagnostic-level=error",
        "tsd" | "tstyche" | "svelte-check" | "publint" => return None,
        _ => "",
    };
    let is_new = |option: &&str| !command.contains(option.split('=').next().unwrap_or_default());
    Some(
        [command]
            .into_iter()
            .chain(options.split(' ').filter(is_new))
            .collect::<Vec<_>>()
            .join(" "),
    )
}

/// The command that fixes what the formatter's check `command` finds.
pub fn fixing(command: &str) -> Option<String> {
    if FORMATTERS.contains(&program(command)) {
        let words =
            command.split(' ').map(|it| if CHECK_FLAGS.contains(&it) { "--write" } else { it });
        return Some(words.collect::<Vec<_>>().join(" "));
    }
    command.starts_with("biome format").then(|| format!("{command} --write"))
}

/// `command` made to run every test once and to write a report, if it calls a known runner.
pub fn with_report(command: &str) -> Option<(String, ReportFormat)> {
    let runner = runner(command)?;
    let words = without_overridden_options(command);
    let file = "\"$WHETSTONE_REPORTS/tests.xml\"";
    Some(match runner {
        "jest" => {
            let options = "--ci --bail=0 --json --outputFile=\"$WHETSTONE_REPORTS/tests.json\"";
            (format!("{words} {options}"), ReportFormat::Jest)
        }
        "vitest" => {
            let options = format!(
                "--run --bail=0 --reporter=default --reporter=junit --outputFile.junit={file}"
            );
            (format!("{words} {options}"), ReportFormat::Junit)
        }
        "ava" => (format!("{words} --tap --no-fail-fast"), ReportFormat::Tap),
        "tap" => (format!("{words} --no-bail --reporter=tap"), ReportFormat::Tap),
        "tape" => (words, ReportFormat::Tap),
        "bun" => {
            (format!("{words} --reporter=junit --reporter-outfile={file}"), ReportFormat::Junit)
        }
        "mocha" => (
            format!("{words} --no-bail --reporter xunit --reporter-option output={file}"),
            ReportFormat::Junit,
        ),
        _ => {
            // Node takes what follows its first file for more files.
            let options = format!(
                "--test --test-reporter=spec --test-reporter-destination=stdout \
                 --test-reporter=junit --test-reporter-destination={file}"
            );
            let placed =
                words.split(' ').map(|word| if word == "--test" { &options } else { word });
            (placed.collect::<Vec<_>>().join(" "), ReportFormat::Junit)
        }
    })
}

/// The runner that `command` calls, itself or through a wrapper.
fn runner(command: &str) -> Option<&str> {
    let program = program(command);
    if command.contains("react-scripts test") {
        return Some("jest");
    }
    if begins_with(command, "bun test") {
        return Some("bun");
    }
    let is_wrapped = WRAPPERS.contains(&program);
    if has_word(command, "--test") && (is_wrapped || program == "tsx") {
        return Some("node");
    }
    let words = if is_wrapped { command } else { program };
    let mut names = words.split(' ').map(|word| file_name(word).trim_end_matches(".js"));
    names.find(|name| RUNNERS.contains(name))
}

/// `command` without the runner's options for watching, stopping early and reporting. A wrapper
/// before the runner keeps its own options of the same names.
fn without_overridden_options(command: &str) -> String {
    let flags = [
        "--watch",
        "--watchAll",
        "--run",
        "--ci",
        "--bail",
        "-b",
        "--json",
        "--fail-fast",
        "--tap",
    ];
    let valued =
        ["--reporter", "-R", "--test-reporter", "--test-reporter-destination", "--outputFile"];
    let (mut kept, mut words, mut in_runner) = (Vec::new(), command.split(' ').peekable(), false);
    while let Some(word) = words.next() {
        let name = word.split('=').next().unwrap_or_default();
        if in_runner && valued.contains(&word) {
            words.next();
        } else if in_runner && word == "--bail" {
            words.next_if(|count| count.parse::<u32>().is_ok());
        } else if !in_runner || !(flags.contains(&name) || valued.contains(&name)) {
            kept.push(word);
        }
        in_runner |= RUNNERS.contains(&word) || ["node", "tsx"].contains(&word);
    }
    kept.join(" ")
}
