//! What an import leaves out, and why.

use std::collections::BTreeMap;

use serde::Serialize;

/// Something that an import left out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Skipped {
    /// What kind of thing it was.
    pub kind: Part,
    /// What it was.
    pub what: String,
    /// Why it was left out.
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

/// Collects what is left out while an import runs.
#[derive(Debug, Default)]
pub struct SkipList {
    listed: Vec<Skipped>,
    /// How often each bookkeeping field was left out. These are too many to list task by task.
    fields: BTreeMap<String, usize>,
}

impl SkipList {
    /// Records that `what` was left out.
    pub fn add(&mut self, kind: Part, what: impl Into<String>, reason: impl Into<String>) {
        self.listed.push(Skipped { kind, what: what.into(), reason: reason.into() });
    }

    pub(crate) fn add_field(&mut self, name: impl Into<String>) {
        *self.fields.entry(name.into()).or_default() += 1;
    }

    /// Everything that was left out, grouped by kind.
    pub fn finish(mut self) -> Vec<Skipped> {
        for (name, count) in std::mem::take(&mut self.fields) {
            let times = if count == 1 { "once".to_owned() } else { format!("{count} times") };
            let what = format!("the field {name}, {times}");
            self.add(Part::Field, what, "it is the tracker's own bookkeeping");
        }
        self.listed.sort_by_key(|skipped| skipped.kind);
        self.listed
    }
}
