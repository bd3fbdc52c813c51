//! The formatters, linters and type checkers that a Python project's CI runs: directly, through
//! tox or through pre-commit.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use whetstone_core::Result;

use crate::ci::Ci;
use crate::files::Files;
use crate::part::Check;
use crate::shell::{self, begins_with, has_word, is_self_contained, simple_commands};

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
    Tool {
        call: "flake8",
        options: "--extend-exclude .venv",
        is_formatter: false,
        hooks: &["flake8"],
    },
    Tool { call: "mypy", options: "", is_formatter: false, hooks: &[] },
];

/// Options of the project's own that clash with a tool's `options`.
const OVERRIDDEN: [&str; 6] =
    ["--check", "--check-only", "--diff", "--fix", "--no-fix", "--exit-non-zero-on-fix"];

/// What comes before a tool's name when another program runs it.
static LAUNCHER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"^((uv|poetry|pdm|pipenv) run( --(group|extra|with) \S+| -\S+)* |uvx )?(python3? -m )?";
    Regex::new(pattern).expect("it is valid")
});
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
            Check::plain(id, run.trim())
        }
    }

    /// What to ask pip for.
    pub fn requirement(&self) -> String {
        let package = self.tool.call.split(' ').next().unwrap_or_default();
        self.version.as_ref().map_or(package.to_owned(), |version| format!("{package}=={version}"))
    }
}

pub fn find(files: &Files, ci: &Ci, project: &Value) -> Result<Vec<Checker>> {
    let mut commands: Vec<_> = ci.commands().map(str::to_owned).collect();
    if ci.mentions("tox") {
        commands.extend(tox_ini_commands(&files.read("tox.ini")?));
        commands.extend(tox_table_commands(project));
    }
    let hooks = files.read(".pre-commit-config.yaml")?;
    let mut checkers = Vec::new();
    for tool in &TOOLS {
        let mut calls = commands.iter().map(|command| LAUNCHER.replace(command, ""));
        let called =
            calls.find(|call| begins_with(call, tool.call) && !has_word(call, "--exit-zero"));
        let arguments = called.map(|call| own_arguments(&call[tool.call.len()..]));
        let hook = hooks.split("- repo:").find(|repository| has_hook(repository, tool));
        let version = hook.and_then(|it| RELEASE.captures(it)).map(|found| found[1].to_owned());
        if let Some(arguments) = arguments.or(hook.map(|_| ".".to_owned())) {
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

fn own_arguments(typed: &str) -> String {
    let typed = typed.replace("--output-format ", "--output-format=");
    let is_kept = |word: &&str| !OVERRIDDEN.contains(word) && !word.starts_with("--output-format");
    typed.split_whitespace().filter(is_kept).collect::<Vec<_>>().join(" ")
}

fn has_hook(repository: &str, tool: &Tool) -> bool {
    let mut ids = repository.lines().filter_map(|line| line.trim().strip_prefix("- id:"));
    ids.any(|id| id.split_whitespace().next().is_some_and(|id| tool.hooks.contains(&id)))
}

fn tox_ini_commands(ini: &str) -> Vec<String> {
    let (mut script, mut in_commands) = (String::new(), false);
    for line in ini.lines().filter(|line| !line.is_empty()) {
        let mut value = line;
        if !line.starts_with([' ', '\t']) {
            let (key, rest) = line.split_once('=').unwrap_or_default();
            (in_commands, value) = (key.trim() == "commands", rest);
        }
        if in_commands {
            script.extend([value, "\n"]);
        }
    }
    let mut commands =
        simple_commands(&script.replace("{posargs}", "").replace("{envpython}", "python"));
    commands.retain(|command| is_self_contained(command));
    commands
}

fn tox_table_commands(project: &Value) -> Vec<String> {
    let environments = project["tool"]["tox"]["env"].as_object().into_iter().flatten();
    let lists = environments.filter_map(|(_, environment)| environment["commands"].as_array());
    let command = |words: &Vec<Value>| {
        words.iter().filter_map(Value::as_str).map(shell::quote).collect::<Vec<_>>().join(" ")
    };
    let commands = lists.flatten().filter_map(Value::as_array).map(command);
    commands.filter(|command| is_self_contained(command)).collect()
}
