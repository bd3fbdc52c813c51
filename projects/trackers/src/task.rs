//! A task as another tracker has it.

use serde_json::Value;

use crate::skipped::{Part, SkipList};

/// The fields by which trackers keep their own books, in lower-case letters alone. They are listed
/// as left out. Any other field that Whetstone has no place for is kept in the task's text.
const BOOKKEEPING: &str = "assignee owner reporter author ordinal created updated createdat \
    createdby createddate updatedat updateddate startedat closedat closedbysession contenthash \
    sourcerepo compactionlevel compactedat compactedatcommit originalsize dependencycount \
    dependentcount commentcount parentid onstatuschange";

/// How statuses begin, in lower-case letters alone, and what each means.
const STATUSES: [(Standing, &str); 2] = [
    (Standing::Done, "done complete closed resolved finished fixed implemented merged"),
    (Standing::Cancelled, "wont cancel rejected obsolete supersed duplicate archived abandoned"),
];

/// How far a task got in its own tracker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It is still to be done.
    Open,
    /// Its tracker says that it is done.
    Done,
    /// It was dropped.
    Cancelled,
}

/// A task as another tracker has it.
#[derive(Clone, Debug, Default)]
pub struct ForeignTask {
    /// Its id there, with the tag or the feature in which that is unique.
    pub id: String,
    /// Its title.
    pub title: String,
    /// Its description, followed by the fields that have no place of their own.
    pub text: String,
    /// Its acceptance criteria, in prose.
    pub criteria: Vec<String>,
    /// Its status, in the tracker's own words.
    pub status: String,
    /// Why its tracker would not offer it, even with all its dependencies done.
    pub hold: Option<String>,
    /// Its priority. 0 is the most urgent.
    pub priority: Option<i32>,
    /// Its labels.
    pub labels: Vec<String>,
    pub(crate) depends_on: Vec<String>,
    /// Set when something other than its status ends it, such as the folder that it is in.
    pub(crate) ended: Option<Standing>,
    /// The id of an archived task may have been given out again, so nothing can depend on it.
    pub(crate) is_archived: bool,
}

impl ForeignTask {
    /// How far it got.
    pub fn standing(&self) -> Standing {
        let by_status = || STATUSES.iter().find(|(_, words)| self.has_status(words));
        self.ended.or_else(|| by_status().map(|(standing, _)| *standing)).unwrap_or(Standing::Open)
    }

    pub(crate) fn is_done(&self) -> bool {
        self.standing() == Standing::Done
    }

    /// Whether its status begins with one of `words`, however it is cased or spaced.
    pub(crate) fn has_status(&self, words: &str) -> bool {
        let status = letters(&self.status);
        words.split(' ').any(|word| status.starts_with(word))
    }

    /// Puts it on hold unless its status is blank or exactly one of `offered`.
    pub(crate) fn hold_unless_status(&mut self, offered: &[&str]) {
        if !self.status.trim().is_empty() && !offered.contains(&&*letters(&self.status)) {
            self.hold_for(format!("its status is {}", self.status));
        }
    }

    pub(crate) fn hold_for(&mut self, reason: impl Into<String>) {
        self.hold.get_or_insert_with(|| reason.into());
    }

    /// Takes a priority in words, or as a number such as `1` or `P1`.
    pub(crate) fn set_priority(&mut self, typed: &str, skipped: &mut SkipList) {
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
            skipped.add(
                Part::Field,
                what,
                "it is not a known priority, so the task gets the default one",
            );
        }
    }

    /// Adds `text` under a heading, unless it is blank.
    pub(crate) fn add_section(&mut self, heading: &str, text: &str) {
        if !text.trim().is_empty() {
            self.text = format!("{}\n\n## {heading}\n\n{}", self.text.trim(), text.trim());
        }
    }

    /// Keeps or lists each field that has no place of its own, and holds something.
    pub(crate) fn keep_fields(
        &mut self,
        fields: impl IntoIterator<Item = (String, Value)>,
        skipped: &mut SkipList,
    ) {
        let mut kept = String::new();
        for (name, value) in fields {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            if matches!(text.trim(), "" | "null" | "[]" | "{}") {
                continue;
            }
            let plain_name = letters(&name);
            if BOOKKEEPING.split_whitespace().any(|it| it == plain_name) {
                skipped.add_field(name);
            } else {
                kept += &format!("- {name}: {}\n", text.trim().replace('\n', "\n  "));
            }
        }
        self.add_section("Other fields", &kept);
    }
}

fn letters(text: &str) -> String {
    text.to_lowercase().chars().filter(|letter| letter.is_alphabetic()).collect()
}
