//! A task as another tracker has it.

use serde_json::Value;

use super::{Outcome, Part};
use crate::State;

/// The fields by which trackers keep their own books, in lower-case letters alone. They are listed
/// as left out. Any other field that Whetstone has no place for is kept in the task's text.
const BOOKKEEPING: &str = "assignee owner reporter author ordinal created updated createdat \
    createdby createddate updatedat updateddate startedat closedat closedbysession contenthash \
    sourcerepo compactionlevel compactedat compactedatcommit originalsize dependencycount \
    dependentcount commentcount parentid onstatuschange";

/// How statuses begin, in lower-case letters alone, and the state that each stands for.
const STATUSES: [(State, &str); 2] = [
    (State::ClosedUnverified, "done complete closed resolved finished fixed implemented merged"),
    (State::Cancelled, "wont cancel rejected obsolete supersed duplicate archived abandoned"),
];

#[derive(Clone, Debug, Default)]
pub(super) struct Foreign {
    /// Its id there, with the tag or the feature in which that is unique.
    pub id: String,
    pub title: String,
    pub text: String,
    pub criteria: Vec<String>,
    /// In the tracker's own words.
    pub status: String,
    /// Set where something other than the words of its status ends it, such as its folder.
    pub ended: Option<State>,
    /// Why its tracker would not offer it, even with all its dependencies done.
    pub hold: Option<String>,
    pub depends_on: Vec<String>,
    pub priority: Option<i32>,
    pub labels: Vec<String>,
    /// Its id may have been given out again, so nothing can depend on it.
    pub is_archived: bool,
}

impl Foreign {
    pub fn state(&self) -> State {
        let by_status = || STATUSES.iter().find(|(_, words)| self.has_status(words));
        self.ended.or_else(|| by_status().map(|(state, _)| *state)).unwrap_or(State::Open)
    }

    /// Whether its status begins with one of `words`, however it is cased or spaced.
    pub fn has_status(&self, words: &str) -> bool {
        let status = letters(&self.status);
        words.split(' ').any(|word| status.starts_with(word))
    }

    /// Puts it on hold unless its status is blank or exactly one of `offered`.
    pub fn hold_unless_status(&mut self, offered: &[&str]) {
        if !self.status.trim().is_empty() && !offered.contains(&&*letters(&self.status)) {
            self.hold_for(format!("its status is {}", self.status));
        }
    }

    pub fn hold_for(&mut self, reason: impl Into<String>) {
        self.hold.get_or_insert_with(|| reason.into());
    }

    /// Takes a priority in words, or as a number such as `1` or `P1`.
    pub fn set_priority(&mut self, typed: &str, outcome: &mut Outcome) {
        self.priority = match typed.trim().to_lowercase().as_str() {
            "" => return,
            "critical" | "urgent" | "highest" => Some(0),
            "high" => Some(1),
            "medium" | "normal" => Some(2),
            "low" => Some(3),
            other => other.trim_start_matches('p').parse().ok(),
        };
        if self.priority.is_none() {
            let what = format!("the priority {typed:?} of {}", self.id);
            outcome.skip(Part::Field, what, "it is unknown, so the task has the default");
        }
    }

    /// Adds `text` under a heading, unless it is blank.
    pub fn add_section(&mut self, heading: &str, text: &str) {
        if !text.trim().is_empty() {
            self.text = format!("{}\n\n## {heading}\n\n{}", self.text.trim(), text.trim());
        }
    }

    /// Keeps or lists each field that has no place of its own, and holds something.
    pub fn keep_fields(
        &mut self,
        fields: impl IntoIterator<Item = (String, Value)>,
        outcome: &mut Outcome,
    ) {
        let mut kept = String::new();
        for (name, value) in fields {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            if matches!(text.trim(), "" | "null" | "[]" | "{}") {
                continue;
            }
            let plain_name = letters(&name);
            if BOOKKEEPING.split_whitespace().any(|it| it == plain_name) {
                outcome.skip_field(name);
            } else {
                kept += &format!("- {name}: {}\n", text.trim().replace('\n', "\n  "));
            }
        }
        self.add_section("Other fields", &kept);
    }
}

pub(super) fn letters(text: &str) -> String {
    text.to_lowercase().chars().filter(|letter| letter.is_alphabetic()).collect()
}
