//! Bringing in the tasks of other trackers.
//!
//! Each format's module turns text into [`Foreign`] tasks, `sources` finds and tells apart the
//! files, and `adopt` stores what is new.

mod adopt;
mod backlog;
mod beads;
mod markdown;
mod sources;
mod speckit;
mod taskmaster;

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use whetstone_core::{Caller, Code, Error, Result};

use crate::records::Task;
use crate::{State, TaskId, Tasks};

/// What an import did, or would do.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Outcome {
    /// Whether nothing was stored.
    pub dry_run: bool,
    /// The tasks that were new.
    pub imported: Vec<Imported>,
    /// How many had been imported before.
    pub existing: usize,
    /// The files, tasks and dependencies that were left out.
    pub skipped: Vec<Skipped>,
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
}

/// Something that an import left out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Skipped {
    /// What it was.
    pub what: String,
    /// Why.
    pub reason: String,
}

impl Outcome {
    pub(crate) fn add(&mut self, source: &str, task: &Task) {
        let id = (!self.dry_run).then(|| task.id.clone());
        self.imported.push(Imported {
            id,
            source: source.into(),
            title: task.title.clone(),
            state: task.state,
        });
    }

    fn skip(&mut self, what: impl Into<String>, reason: impl Into<String>) {
        self.skipped.push(Skipped { what: what.into(), reason: reason.into() });
    }
}

/// Imports a file, or all the task files in a folder: wholly, or after a mistake not at all.
pub fn import(tasks: &Tasks, caller: &Caller, path: &Path, dry_run: bool) -> Result<Outcome> {
    let mut read = Outcome { dry_run, ..Outcome::default() };
    let here = &tasks.local()?.id;
    let found = sources::read(&tasks.workspace, path, &mut read)?;
    // A dry run is the real thing, rolled back.
    let (mut outcome, undo) = (read.clone(), Error::new(Code::Cancelled, "it was a dry run."));
    let stored = tasks.write(caller, |db| {
        outcome = read.clone();
        found.exports.iter().try_for_each(|export| export.restore(db, here, &mut outcome))?;
        adopt::adopt(db, &found.files, &mut outcome)?;
        if dry_run { Err(undo.clone()) } else { Ok(()) }
    });
    match stored {
        Err(error) if error != undo => Err(error),
        _ => Ok(outcome),
    }
}

/// The tasks of one file.
struct TaskFile {
    format: Format,
    /// From the workspace if it lies in that.
    path: String,
    tasks: Vec<Foreign>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Format {
    Backlog,
    Beads,
    TaskMaster,
    SpecKit,
}

/// A task as another tracker has it.
#[derive(Clone, Debug, Default, PartialEq)]
struct Foreign {
    /// Its id there, with the tag or the feature in which that is unique.
    id: String,
    title: String,
    text: String,
    criteria: Vec<String>,
    /// In the tracker's own words.
    status: String,
    depends_on: Vec<String>,
    priority: Option<i32>,
    labels: Vec<String>,
}

/// How statuses begin, in lower-case letters alone, and the state that each stands for.
const STATUSES: [(State, &str); 3] = [
    (State::ClosedUnverified, "done complete closed resolved finished fixed implemented merged"),
    (State::Cancelled, "wont cancel rejected obsolete supersed duplicate archived abandoned"),
    (
        State::Open,
        "open todo pending inprogress inreview review blocked deferred ready draft backlog",
    ),
];

impl Foreign {
    /// What its status stands for, unless that is not a usual one.
    fn known_state(&self) -> Option<State> {
        let letters: String =
            self.status.to_lowercase().chars().filter(|it| it.is_alphabetic()).collect();
        let found = STATUSES
            .iter()
            .find(|(_, words)| words.split(' ').any(|word| letters.starts_with(word)));
        found.map(|(state, _)| *state).or(self.status.trim().is_empty().then_some(State::Open))
    }

    fn state(&self) -> State {
        self.known_state().unwrap_or(State::Open)
    }
}

/// A priority in words, or as a number such as `1` or `P1`.
fn priority(text: &str) -> Option<i32> {
    match text.trim().to_lowercase().as_str() {
        "critical" | "urgent" | "highest" => Some(0),
        "high" => Some(1),
        "medium" | "normal" => Some(2),
        "low" => Some(3),
        other => other.trim_start_matches('p').trim_end_matches(".0").parse().ok(),
    }
}

/// `first`, and then each of `sections` that is not blank, under its heading.
fn with_sections(first: &str, sections: &[(&str, &str)]) -> String {
    let sections = sections.iter().filter(|(_, text)| !text.trim().is_empty());
    let sections = sections.map(|(heading, text)| format!("\n\n## {heading}\n\n{}", text.trim()));
    format!("{}{}", first.trim(), sections.collect::<String>()).trim().to_owned()
}

/// A JSON value that trackers write as a string, a number or null, as text.
#[derive(Clone, Debug, Default)]
struct Scalar(String);

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        use serde_json::Value;
        match Value::deserialize(source)? {
            Value::Null => Ok(Self::default()),
            Value::String(text) => Ok(Self(text)),
            Value::Number(number) => Ok(Self(number.to_string())),
            _ => Err(serde::de::Error::custom("expected text or a number")),
        }
    }
}

/// Parses JSON that begins on `line` of `file`. An error gives the line and the field.
pub(crate) fn parse_json<T: DeserializeOwned>(file: &Path, line: usize, json: &str) -> Result<T> {
    let mistake = |cause: &serde_json::Error, field: &str| {
        let message = cause.to_string();
        let message = message.split(" at line ").next().unwrap_or_default();
        Error::config_invalid(
            file,
            line + cause.line().saturating_sub(1),
            format!("{field}{message}"),
        )
    };
    let mut source = serde_json::Deserializer::from_str(json);
    let value = serde_path_to_error::deserialize(&mut source).map_err(|error| {
        let field =
            if error.inner().is_data() { format!("{}: ", error.path()) } else { String::new() };
        mistake(error.inner(), field.trim_start_matches(".: "))
    })?;
    source.end().map_err(|cause| mistake(&cause, ""))?;
    Ok(value)
}
