//! What tox and nox would install and run. A check runs those commands itself, so that it can ask
//! for their reports, and needs no network.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use whetstone_core::Result;

use crate::files::Files;
use crate::ini;
use crate::shell::{quote, simple_commands};
use crate::yaml::items;

/// What comes before a tool's name when another program runs it.
static LAUNCHER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^((uv|poetry|pdm|pipenv) run( --(group|extra|with|python) \S+| -\S+)* |uvx )?((python3? -\w*m )?coverage run( --source \S+| --\S+| -[pa])* (-m )?)?(python3? (-[A-Za-ln-z]\S* )*(-I?m )?)?",
    )
});
/// A line that holds only for some environments, as `py38: mock` does.
static CONDITION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[\w!{},.-]+:\s"));
static POSITIONAL: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{posargs:?([^{}]*)\}"));
static SESSION_CALL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"session\.(install|run)\(([^()]*)"));
static ARGUMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^\s*["']([^"']*)["']\s*$"#));

/// The commands of one environment of tox, or one session of nox. Its installs are written as pip's.
#[derive(Default)]
pub struct Environment {
    pub commands: Vec<String>,
    pub variables: BTreeMap<String, String>,
}

/// `command` from the name of its tool on.
pub fn unwrapped(command: &str) -> String {
    LAUNCHER.replace(command, "").into_owned()
}

/// Every environment of the project, those for its tests first.
pub fn environments(files: &Files, project: &Value) -> Result<Vec<Environment>> {
    let tox = ini::parse(&files.read("tox.ini")?);
    let sections = tox.iter().filter(|(name, _)| name.starts_with("testenv"));
    let mut found: Vec<_> = sections.map(|(_, section)| of_ini(section)).collect();
    for table in [&project["tool"]["tox"], &files.toml("tox.toml")?] {
        let named = table["env"].as_object().into_iter().flat_map(|it| it.values());
        found.extend([&table["env_run_base"]].into_iter().chain(named).map(of_table));
    }
    found.extend(files.read("noxfile.py")?.split("\ndef ").skip(1).map(of_session));
    Ok(found)
}

fn of_ini(section: &BTreeMap<String, String>) -> Environment {
    let lines = |keys: &[&str]| -> Vec<String> {
        let found = section.iter().find(|(key, _)| keys.contains(&key.to_lowercase().as_str()));
        let text = found.map_or("", |(_, text)| text);
        let text = text
            .replace("{toxinidir}/", "")
            .replace("{toxinidir}", ".")
            .replace("{envpython}", "python");
        let text = POSITIONAL.replace_all(&text, "$1").replace("\\\n", " ");
        text.lines().filter(|line| !CONDITION.is_match(line)).map(str::to_owned).collect()
    };
    let names = |key| lines(&[key]).join(",").split(',').map(|it| it.trim().to_owned()).collect();
    let mut commands = vec![install(lines(&["deps"]), names("extras"), names("dependency_groups"))];
    commands.extend(simple_commands(&lines(&["commands"]).join("\n")));
    let pair = |line: &String| {
        line.split_once('=').map(|(name, it)| (name.trim().to_owned(), it.trim().to_owned()))
    };
    let variables = lines(&["setenv", "set_env"])
        .iter()
        .filter_map(pair)
        .filter(|(_, it)| !it.contains('{'))
        .collect();
    Environment { commands, variables }
}

fn of_table(table: &Value) -> Environment {
    let strings = |list: &Value| {
        items(list).iter().filter_map(|it| Some(it.as_str()?.to_owned())).collect::<Vec<_>>()
    };
    let [deps, extras, groups] =
        ["deps", "extras", "dependency_groups"].map(|key| strings(&table[key]));
    let command =
        |words: &Value| strings(words).iter().map(|it| quote(it)).collect::<Vec<_>>().join(" ");
    let commands = items(&table["commands"]).iter().map(command);
    Environment {
        commands: [install(deps, extras, groups)].into_iter().chain(commands).collect(),
        ..Environment::default()
    }
}

fn of_session(function: &str) -> Environment {
    let command = |call: regex::Captures<'_>| {
        let literals = call[2].split(',').filter_map(|it| Some(quote(&ARGUMENT.captures(it)?[1])));
        let start = if &call[1] == "install" { "pip install " } else { "" };
        format!("{start}{}", literals.collect::<Vec<_>>().join(" "))
    };
    Environment {
        commands: SESSION_CALL.captures_iter(function).map(command).collect(),
        ..Environment::default()
    }
}

fn install(deps: Vec<String>, extras: Vec<String>, groups: Vec<String>) -> String {
    let as_words = |line: &String| match line.strip_prefix("-r") {
        Some(list) => format!("-r {}", quote(list.trim())),
        None => quote(line.split(" #").next().unwrap_or_default().trim()),
    };
    let extras =
        extras.iter().filter(|it| !it.is_empty()).map(|extra| quote(&format!(".[{extra}]")));
    let groups =
        groups.iter().filter(|it| !it.is_empty()).map(|group| format!("--group {}", quote(group)));
    let words: Vec<_> = deps.iter().map(as_words).chain(extras).chain(groups).collect();
    format!("pip install {}", words.join(" "))
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}
