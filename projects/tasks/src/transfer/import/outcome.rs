//! What an import did, and all that it left out.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{State, TaskId};

/// What an import did, or would do.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Outcome {
    /// Whether nothing was stored.
    pub dry_run: bool,
    /// The tasks that were new.
    pub imported: Vec<Imported>,
    /// How many had been imported before.
    pub existing: usize,
    /// All that was left out, grouped by kind.
    pub skipped: Vec<Skipped>,
    /// How often each field was left out. These are too many to list task by task.
    #[serde(skip)]
    fields: BTreeMap<String, usize>,
}

/// A task that an import added.
#[derive(Clone, Debug, Serialize)]
pub struct Imported {
    /// Its id here, unless this was a dry run.
    pub id: Option<TaskId>,
    /// Its id where it came from.
    pub source: String,
    /// Its title.
    pub title: String,
    /// Its state.
    pub state: State,
    /// Why it was put on hold, if it was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_hold: Option<String>,
}

/// Something that an import left out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Skipped {
    /// What kind of thing it was.
    pub kind: Part,
    /// What it was.
    pub what: String,
    /// Why.
    pub reason: String,
}

/// The kinds of thing that can be left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[expect(missing_docs, reason = "the names say it")]
pub enum Part {
    File,
    Task,
    Section,
    Link,
    Field,
}

impl Outcome {
    pub(super) fn skip(&mut self, kind: Part, what: impl Into<String>, reason: impl Into<String>) {
        self.skipped.push(Skipped { kind, what: what.into(), reason: reason.into() });
    }

    pub(super) fn skip_field(&mut self, name: impl Into<String>) {
        *self.fields.entry(name.into()).or_default() += 1;
    }

    /// Lists the fields that were counted, and groups the list.
    pub(super) fn finish(mut self) -> Self {
        for (name, count) in std::mem::take(&mut self.fields) {
            let times = if count == 1 { "once".to_owned() } else { format!("{count} times") };
            let what = format!("the field {name}, {times}");
            self.skip(Part::Field, what, "it is the tracker's own bookkeeping");
        }
        self.skipped.sort_by_key(|skipped| skipped.kind);
        self
    }
}
