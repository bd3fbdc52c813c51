//! Following a package's scripts down to the commands that they run.

use std::collections::BTreeMap;

use serde_json::Value;

use super::commands;
use crate::shell;
use crate::syntax::is_among;

pub const MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];
/// Past this many steps, scripts are no longer taken apart.
const MAX_STEPS: usize = 50;

pub struct Scripts<'a>(BTreeMap<&'a str, &'a str>);

/// One command.
#[derive(PartialEq)]
pub struct Step {
    /// The script that holds it.
    pub script: String,
    pub command: String,
    /// Whether that script holds no other.
    pub is_alone: bool,
}

impl<'a> Scripts<'a> {
    pub fn of(manifest: &'a Value) -> Self {
        let all = manifest["scripts"].as_object().into_iter().flatten();
        Self(all.filter_map(|(name, text)| Some((name.as_str(), text.as_str()?))).collect())
    }

    pub fn get(&self, name: &str) -> Option<&'a str> {
        self.0.get(name).copied()
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.0.keys().copied()
    }

    /// What running the script `name` does, in order. A script that is more than a chain of
    /// commands stays one step, in which `manager` runs it.
    pub fn steps(&self, name: &str, manager: &str) -> Vec<Step> {
        let mut walk = Walk { scripts: self, manager, open: Vec::new(), steps: Vec::new() };
        walk.script(name, "");
        walk.steps
    }

    /// The text of the script `name`, and of every script that it may lead to.
    pub fn reached_from(&self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.names_reached_from(name).into_iter().filter_map(|name| self.get(name))
    }

    pub fn names_reached_from(&self, name: &'a str) -> Vec<&'a str> {
        let mut reached = vec![name];
        let mut next = 0;
        while let Some(&current) = reached.get(next) {
            let words: Vec<_> =
                self.get(current).unwrap_or_default().split([' ', ';', '&']).collect();
            let is_hook = |other: &str| {
                [format!("pre{current}"), format!("post{current}")].contains(&other.to_owned())
            };
            let found = self.names().filter(|other| words.contains(other) || is_hook(other));
            let new: Vec<_> = found.filter(|other| !reached.contains(other)).collect();
            reached.extend(new);
            next += 1;
        }
        reached
    }
}

struct Walk<'a> {
    scripts: &'a Scripts<'a>,
    manager: &'a str,
    /// The scripts that are being followed, one inside the other.
    open: Vec<String>,
    steps: Vec<Step>,
}

impl Walk<'_> {
    fn script(&mut self, name: &str, arguments: &str) {
        let Some(text) = self.scripts.get(name) else { return };
        let text = format!("{} {arguments}", without_tap_formatter(text));
        let is_endless = self.open.iter().any(|open| open == name) || self.steps.len() > MAX_STEPS;
        if is_endless || !is_chain(&text) {
            let mut command = format!("{} run {name}", self.manager);
            if !arguments.is_empty() {
                command += &format!(" -- {arguments}");
            }
            self.steps.push(Step { script: name.to_owned(), command, is_alone: true });
            return;
        }
        self.open.push(name.to_owned());
        self.script(&format!("pre{name}"), "");
        for command in text.split("&&") {
            self.command(name, &command.split_whitespace().collect::<Vec<_>>());
        }
        self.script(&format!("post{name}"), "");
        self.open.pop();
    }

    fn command(&mut self, script: &str, words: &[&str]) {
        let is_script = |name: &str| self.scripts.get(name).is_some();
        let tool = match words {
            [manager, "run" | "run-script", name, rest @ ..] | [manager, name, rest @ ..]
                if MANAGERS.contains(manager)
                    && is_script(name)
                    && words[..2] != ["bun", "test"] =>
            {
                match rest {
                    ["--", arguments @ ..] => return self.script(name, &arguments.join(" ")),
                    [] | ["-s" | "--silent"] => return self.script(name, ""),
                    // These may be options of the manager, such as `--workspaces`.
                    _ => words,
                }
            }
            ["run-s" | "run-p" | "npm-run-all", names @ ..]
                if names.iter().all(|it| is_script(it)) =>
            {
                return names.iter().for_each(|name| self.script(name, ""));
            }
            ["npx", tool @ ..]
            | ["pnpm" | "yarn", "exec", tool @ ..]
            | ["pnpm" | "yarn", tool @ ..]
                if tool.first().is_some_and(|name| commands::is_known(name)) =>
            {
                tool
            }
            _ => words,
        };
        let is_alone = self.scripts.get(script).is_some_and(|text| !text.contains("&&"));
        self.steps.push(Step { script: script.to_owned(), command: tool.join(" "), is_alone });
    }
}

/// `script` without a last program that only makes TAP look nicer.
fn without_tap_formatter(script: &str) -> &str {
    match script.rsplit_once(" | ") {
        Some((runner, last)) if is_among(last, "tap-spec tap-dot tap-min tap-arc faucet") => runner,
        _ => script,
    }
}

/// Whether `script` is only commands joined by `&&`, each of which can run without the others' shell.
fn is_chain(script: &str) -> bool {
    script.split("&&").map(str::trim).all(|command| {
        let changes_shell = command.starts_with("cd ") || command.starts_with("export ");
        let outside_quotes: String = command.split(['"', '\'']).step_by(2).collect();
        !shell::words(command).is_empty()
            && !changes_shell
            && !command.contains("$npm_")
            && !outside_quotes.contains([';', '|', '&', '<', '>', '\n', '#'])
    })
}
