//! The formatters, linters and type checkers that a Python project's CI runs: directly, through
//! tox, nox or pre-commit.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use whetstone_core::Result;

use super::launchers::unwrapped;
use crate::files::Files;
use crate::part::Check;
use crate::shell::{begins_with, has_word, is_self_contained, option, quote, words};
use crate::yaml::items;
use crate::{ini, yaml};

/// A known tool.
struct Tool {
    /// The words that call it. The first is the name of its package.
    call: &'static str,
    /// The options that make it change no file and say little.
    options: &'static str,
    is_formatter: bool,
    /// Its ids in pre-commit. Type checkers have none here, as they get other packages there.
    hooks: &'static [&'static str],
}

static TOOLS: [Tool; 6] = [
    Tool { call: "ruff format", options: "--check", is_formatter: true, hooks: &["ruff-format"] },
    Tool { call: "black", options: "--check", is_formatter: true, hooks: &["black"] },
    Tool { call: "isort", options: "--check", is_formatter: true, hooks: &[] },
    Tool {
        call: "ruff check",
        options: "--no-fix --output-format concise",
        is_formatter: false,
        hooks: &["ruff", "ruff-check"],
    },
    Tool { call: "flake8", options: "", is_formatter: false, hooks: &["flake8"] },
    Tool { call: "mypy", options: "", is_formatter: false, hooks: &[] },
];

/// Options of the project's own that clash with a tool's `options`.
const OVERRIDDEN: [&str; 11] = [
    "--check",
    "--check-only",
    "--diff",
    "--fix",
    "--no-fix",
    "--exit-non-zero-on-fix",
    "--exit-non-zero-on-format",
    "--quiet",
    "-q",
    "--statistics",
    "--show-source",
];

/// In pre-commit's settings: a release's number, given as a revision or in a comment on it.
static RELEASE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"rev:(?:.*frozen:)?\s*["']?v?([0-9]+(?:\.[0-9]+)+)"#).expect("it is valid")
});

/// A tool as this project runs it.
pub struct Checker {
    tool: &'static Tool,
    arguments: String,
    version: Option<String>,
}

impl Checker {
    /// Its check, with the tools in the folder `bin`.
    pub fn check(&self, bin: &str) -> Check {
        let Tool { call, options, is_formatter, .. } = self.tool;
        let program = format!("{bin}{call}");
        let run = [&program, *options, &self.arguments].join(" ").replace("  ", " ");
        let id = call.trim_end_matches(" check");
        if *is_formatter {
            Check::formatter(id, run.trim(), &format!("{call} {}", self.arguments))
        } else {
            Check::checker(id, run.trim())
        }
    }

    /// What to ask pip for.
    pub fn requirement(&self) -> String {
        let package = self.tool.call.split(' ').next().unwrap_or_default();
        self.version.as_ref().map_or(package.to_owned(), |version| format!("{package}=={version}"))
    }
}

/// The tools among CI's `commands` and pre-commit's hooks.
pub fn find(files: &Files, commands: &[String]) -> Result<Vec<Checker>> {
    let hooks = files.read(".pre-commit-config.yaml")?;
    let commands = [commands, &local_commands(&hooks)].concat();
    let mut checkers = Vec::new();
    for tool in &TOOLS {
        let mut calls = commands.iter().filter(|it| is_self_contained(it)).map(|it| unwrapped(it));
        let called =
            calls.find(|call| begins_with(call, tool.call) && !has_word(call, "--exit-zero"));
        let arguments = called.map(|call| own_arguments(&call[tool.call.len()..]));
        let hook = hooks.split("- repo:").find(|repository| has_hook(repository, tool));
        let version = hook.and_then(|it| RELEASE.captures(it)).map(|found| found[1].to_owned());
        if let Some(mut arguments) = arguments.or(hook.map(|_| ".".to_owned())) {
            if tool.call == "flake8" {
                arguments = with_excludes(&arguments, files)?;
            }
            checkers.push(Checker { tool, arguments, version });
        }
    }
    // One environment can hold only one version of a package, and Ruff is two tools.
    let ruffs = || checkers.iter().filter(|it| it.tool.call.starts_with("ruff"));
    let version = ruffs().find_map(|it| it.version.clone());
    for ruff in checkers.iter_mut().filter(|it| it.tool.call.starts_with("ruff")) {
        ruff.version.clone_from(&version);
    }
    Ok(checkers)
}

/// What the hooks run that a project defines itself, in its settings for pre-commit.
fn local_commands(settings: &str) -> Vec<String> {
    let settings = yaml::parse(settings).unwrap_or_default();
    let local = items(&settings["repos"]).iter().filter(|it| it["repo"] == "local");
    let hooks = local.flat_map(|it| items(&it["hooks"]));
    let command = |hook: &Value| {
        let arguments = items(&hook["args"]).iter().filter_map(Value::as_str).map(quote);
        let mut words = vec![hook["entry"].as_str()?.trim().to_owned()];
        words.extend(arguments.chain((hook["pass_filenames"] != "false").then(|| ".".to_owned())));
        Some(words.join(" "))
    };
    hooks.filter(|hook| items(&hook["stages"]) != ["manual"]).filter_map(command).collect()
}

fn own_arguments(typed: &str) -> String {
    let typed = typed.replace("--output-format ", "--output-format=");
    let is_kept = |word: &&str| !OVERRIDDEN.contains(word) && !word.starts_with("--output-format");
    typed.split_whitespace().filter(is_kept).collect::<Vec<_>>().join(" ")
}

fn has_hook(repository: &str, tool: &Tool) -> bool {
    let mut ids = repository.lines().filter_map(|line| line.trim().strip_prefix("- id:"));
    ids.any(|id| id.split_whitespace().next().is_some_and(|id| tool.hooks.contains(&id)))
}

/// Flake8 would look into `.venv`. An option takes the place of the project's own setting, so it
/// has to repeat that.
fn with_excludes(arguments: &str, files: &Files) -> Result<String> {
    let mut own = option(arguments, "--extend-exclude").map(|it| words(&it).concat());
    for name in ["setup.cfg", "tox.ini", ".flake8"] {
        let section = ini::parse(&files.read(name)?).remove("flake8").unwrap_or_default();
        own = own.or(section.get("extend-exclude").or(section.get("extend_exclude")).cloned());
    }
    let own = own.unwrap_or_default();
    let patterns = own.split([',', ' ', '\n']).filter(|pattern| !pattern.is_empty());
    let all = patterns.chain([".venv"]).collect::<Vec<_>>().join(",");
    Ok(format!("{arguments} --extend-exclude {}", quote(&all)).trim().to_owned())
}
