//! No tool, argument, reply field, value, command or flag of a release has gone.
//!
//! Both versions are reduced to sets of promises, one a line, and today's must hold the release's.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::Value;

use super::fixtures::{RELEASES, json_lines};
use crate::support::Repo;
use crate::support::client::CONTRACT;
use crate::tasks::text;

type Promises = BTreeSet<String>;

#[track_caller]
fn assert_kept(released: &Promises, now: &Promises) {
    let broken: Vec<_> = released.difference(now).collect();
    assert!(broken.is_empty(), "no longer true: {broken:#?}");
}

#[test]
fn every_tool_argument_and_reply_field_is_still_there() {
    let now = ToolPromises::of(CONTRACT["tools"].as_array().unwrap());
    for release in RELEASES {
        let released = ToolPromises::of(&json_lines(&release.fixture("tools.jsonl")));
        assert!(
            released.offered.contains("task_submit: reply.evidence[].verdict may be \"pending\"")
        );
        assert_kept(&released.offered, &now.offered);

        let newly_required: Vec<_> = (now
            .required_arguments
            .difference(&released.required_arguments))
        .filter(|(object, _)| released.offered.contains(&format!("{object} may be a \"object\"")))
        .collect();
        assert!(newly_required.is_empty(), "old callers do not give {newly_required:#?}");
    }
}

#[derive(Default)]
struct ToolPromises {
    offered: Promises,
    /// The place of an object, and the name of a field that a caller must give in it.
    required_arguments: BTreeSet<(String, String)>,
}

#[derive(Clone, Copy)]
enum Direction {
    Arguments,
    Reply,
}

impl ToolPromises {
    fn of(tools: &[Value]) -> Self {
        let mut promises = Self::default();
        for tool in tools {
            let name = text(&tool["name"]);
            promises.add(&tool["inputSchema"], &format!("{name}: arguments"), Direction::Arguments);
            promises.add(&tool["outputSchema"], &format!("{name}: reply"), Direction::Reply);
        }
        promises
    }

    fn add(&mut self, schema: &Value, place: &str, direction: Direction) {
        let list = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
        self.offered.insert(format!("{place} exists"));
        self.offered.extend(schema.get("type").map(|kind| format!("{place} may be a {kind}")));
        self.offered.extend(list("enum").map(|value| format!("{place} may be {value}")));
        for field in list("required").map(text) {
            match direction {
                Direction::Arguments => self.required_arguments.insert((place.to_owned(), field)),
                Direction::Reply => self.offered.insert(format!("{place} always has {field}")),
            };
        }
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            self.add(field, &format!("{place}.{name}"), direction);
        }
        if let Some(item) = schema.get("items") {
            self.add(item, &format!("{place}[]"), direction);
        }
        for alternative in list("anyOf") {
            self.add(alternative, place, direction);
        }
    }
}

#[test]
fn every_command_and_flag_is_still_there() {
    let repo = Repo::without_git();
    let (mut released, mut now) = (Promises::new(), Promises::new());
    for command in RELEASES.iter().flat_map(|it| json_lines(&it.fixture("commands.jsonl"))) {
        let words: Vec<String> = serde_json::from_value(command["words"].clone()).unwrap();
        let name = words.join(" ");
        let old_help = text(&command["text"]);
        let new_help = repo.run(words.iter().map(String::as_str).chain(["-h"]));
        released.extend(promises_in_help(&name, &old_help));
        now.extend(promises_in_help(&name, &new_help));
        assert!(required_words(&new_help) <= required_words(&old_help), "{new_help}");
    }
    for known in ["freeze takes -y", "completions takes word 1 fish", "invoke takes word 3"] {
        assert!(released.contains(known), "{known} is not in {released:#?}");
    }
    assert_kept(&released, &now);
}

fn promises_in_help(command: &str, help: &str) -> Promises {
    let flag = Regex::new(r"^ {2,6}(?:(-\w), )?(--[\w-]+)( \[?<)?").unwrap();
    let positional = Regex::new(r"^  [<\[][A-Z]").unwrap();
    let choices = Regex::new(r"\[possible values: (.*?)\]").unwrap();

    let mut taken = Vec::new();
    let (mut current, mut positionals) = (String::new(), 0);
    for line in help.lines() {
        if let Some(found) = flag.captures(line) {
            taken.extend(found.get(1).map(|short| short.as_str().to_owned()));
            current = format!("{}{}", &found[2], found.get(3).map_or("", |_| " VALUE"));
            taken.push(current.clone());
        } else if positional.is_match(line) {
            positionals += 1;
            current = format!("word {positionals}");
            taken.push(current.clone());
        }
        if let Some(found) = choices.captures(line) {
            taken.extend(found[1].split(", ").map(|choice| format!("{current} {choice}")));
        }
    }
    taken.into_iter().map(|thing| format!("{command} takes {thing}")).collect()
}

/// How many values the line of usage demands.
fn required_words(help: &str) -> usize {
    help.lines().find(|line| line.starts_with("Usage:")).unwrap().matches(" <").count()
}
