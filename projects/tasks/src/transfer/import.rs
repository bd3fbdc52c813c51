//! Bringing in the tasks of other trackers.
//!
//! `sources` finds the files and tells them apart, and each format's module turns text into
//! [`Foreign`] tasks. `plan` decides what is new and what waits for what, and `adopt` stores that.
//!
//! An imported task is ready only if its own tracker would offer it. Where a dependency cannot say
//! why not, the task is put on hold.

mod adopt;
mod backlog;
mod beads;
mod foreign;
mod front_matter;
mod markdown;
mod outcome;
mod plan;
mod sources;
mod speckit;
mod taskmaster;

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Deserializer};
use whetstone_core::{Caller, Error, Result};

use crate::Tasks;
use crate::db::Db;
use foreign::Foreign;
pub use outcome::{Imported, Outcome, Part, Skipped};

/// How many tasks are stored in one transaction. On SQLite, every other writer waits for it.
pub(super) const BATCH: usize = 500;
/// Long enough for a writer that is waiting to get its turn.
const PAUSE: Duration = Duration::from_millis(5);

/// Imports a file, or all the task files in a folder. Every file is read and checked first, so a
/// mistake imports nothing. If the storing is cut short, another run adds the rest.
pub fn import(tasks: &Tasks, caller: &Caller, path: &Path, dry_run: bool) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    outcome.dry_run = dry_run;
    let found = sources::read(&tasks.workspace, path, &mut outcome)?;
    for export in found.exports {
        export.restore(tasks, caller, &mut outcome)?;
    }
    let plan = tasks.read(|db| plan::plan(db, &found.files, &mut outcome))?;
    adopt::adopt(tasks, caller, plan, &mut outcome)?;
    Ok(outcome.finish())
}

pub(super) fn write_batch<T>(
    tasks: &Tasks,
    caller: &Caller,
    work: impl FnMut(&Db) -> Result<T>,
) -> Result<T> {
    std::thread::sleep(PAUSE);
    tasks.write(caller, work)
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

/// A JSON value that trackers write as a string, a number or null, as text.
#[derive(Clone, Debug, Default)]
struct Scalar(String);

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        use serde_json::Value;
        match Value::deserialize(source)? {
            Value::Null => Ok(Self::default()),
            Value::String(text) => Ok(Self(text)),
            Value::Number(number) => Ok(Self(number.to_string().trim_end_matches(".0").to_owned())),
            _ => Err(serde::de::Error::custom("expected text or a number")),
        }
    }
}

/// Parses JSON that begins on `line` of `file`. An error gives the line and the field.
pub(crate) fn parse_json<'a, T: Deserialize<'a>>(
    file: &Path,
    line: usize,
    json: &'a str,
) -> Result<T> {
    parse_json_under("", file, line, json)
}

/// As [`parse_json`], for the value of `key` in a larger text.
fn parse_json_under<'a, T: Deserialize<'a>>(
    key: &str,
    file: &Path,
    line: usize,
    json: &'a str,
) -> Result<T> {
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
        let path = format!("{key}.{}", error.path());
        match path.trim_matches('.') {
            field if field.is_empty() || !error.inner().is_data() => mistake(error.inner(), ""),
            field => mistake(error.inner(), &format!("{field}: ")),
        }
    })?;
    source.end().map_err(|cause| mistake(&cause, ""))?;
    Ok(value)
}
