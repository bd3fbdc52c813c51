//! The address of every page and form. A link is written, and a request is read, from one type.

#[cfg(test)]
mod tests;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use whetstone_core::{Error, Result, text};
use whetstone_repo::Commit;
use whetstone_tasks::overview::Filter;
use whetstone_tasks::{ExecutionId, TaskId};

/// A path, with the fields of `Self` as its query.
pub trait Address: Serialize + DeserializeOwned + 'static {
    const PATH: &str;

    /// The link to it from any other page.
    fn href(&self) -> String {
        match serde_urlencoded::to_string(self).unwrap_or_default().as_str() {
            "" => Self::PATH.to_owned(),
            query => format!("{}?{query}", Self::PATH),
        }
    }

    /// Reads a request's query. The error names the part that is wrong.
    fn parse(query: &str) -> Result<Self> {
        let pairs = form_urlencoded::parse(query.as_bytes());
        let parsed = serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs));
        parsed.map_err(|error| {
            let name = error.path().to_string();
            Error::invalid_arguments(match pairs.into_iter().find(|(own, _)| *own == name) {
                Some((_, value)) => {
                    format!("`{name}={}` in this address is not valid.", text::clip(&value, 100))
                }
                None => format!("this address is incomplete: {}.", error.inner()),
            })
        })
    }
}

macro_rules! paths {
    ($($path:literal => $address:ty,)*) => {
        $(impl Address for $address { const PATH: &str = $path; })*
    };
}

paths! {
    "tasks" => Filter,
    "task" => TaskPage,
    "history" => HistoryPage,
    "changes" => ChangesPage,
    "log" => LogPage,
    "landed" => LandedPage,
    "shifts" => ShiftsPage,
    "report" => ReportPage,
    "transcript" => TranscriptPage,
    "loop" => LoopPage,
    "run" => RunPage,
    "review" => ReviewForm,
    "waive" => WaiveForm,
    "retry" => RetryForm,
    "land" => LandForm,
    "keep" => KeepForm,
    "reject" => RejectForm,
}

/// The link to a task as it is now.
pub fn task(id: &TaskId) -> String {
    TaskPage { id: id.clone(), version: None, attempt: None }.href()
}

/// The link to the first page of a task's history.
pub fn history(id: &TaskId) -> String {
    HistoryPage { id: id.clone(), page: None }.href()
}

/// The link to the review of a task that has landed.
pub fn landed(id: &TaskId) -> String {
    LandedPage { id: Some(id.clone()), after: None }.href()
}

/// The link to the report on a shift.
pub fn report(shift: &str) -> String {
    ReportPage { shift: Some(shift.to_owned()) }.href()
}

/// The link to a run of the loop.
pub fn run(id: &impl ToString) -> String {
    RunPage { id: id.to_string() }.href()
}

/// A task, at the present unless a version or an attempt is given.
#[derive(Clone, Deserialize, Serialize)]
pub struct TaskPage {
    pub id: TaskId,
    pub version: Option<u32>,
    pub attempt: Option<u32>,
}

/// Everything that has happened to a task.
#[derive(Clone, Deserialize, Serialize)]
pub struct HistoryPage {
    pub id: TaskId,
    pub page: Option<usize>,
}

/// The diff between two commits.
#[derive(Clone, Deserialize, Serialize)]
pub struct ChangesPage {
    pub from: Commit,
    pub to: Commit,
    /// One file, by its position in the list from 1. Not every file name fits in an address.
    pub file: Option<usize>,
    pub page: Option<usize>,
}

impl ChangesPage {
    pub fn between(from: &Commit, to: &Commit) -> Self {
        Self { from: from.clone(), to: to.clone(), file: None, page: None }
    }

    /// The link to another part of the same diff.
    pub fn part(&self, file: Option<usize>, page: Option<usize>) -> String {
        Self { file, page, ..self.clone() }.href()
    }
}

/// The output of one criterion's command.
#[derive(Clone, Deserialize, Serialize)]
pub struct LogPage {
    pub id: TaskId,
    pub attempt: u32,
    pub criterion: String,
    pub page: Option<usize>,
}

/// One of the changes that wait to be merged, by default the first that nobody has kept.
#[derive(Clone, Deserialize, Serialize)]
pub struct LandedPage {
    pub id: Option<TaskId>,
    /// The task that the reader has just kept or rejected.
    pub after: Option<TaskId>,
}

/// The list of shifts.
#[derive(Clone, Deserialize, Serialize)]
pub struct ShiftsPage {
    pub page: Option<usize>,
}

/// The report on a shift, by default the latest.
#[derive(Clone, Deserialize, Serialize)]
pub struct ReportPage {
    pub shift: Option<String>,
}

/// What an agent printed during one attempt of a shift.
#[derive(Clone, Deserialize, Serialize)]
pub struct TranscriptPage {
    pub shift: String,
    /// The attempt's position in the shift, from 1.
    pub turn: usize,
    pub page: Option<usize>,
}

/// The improvement loop.
#[derive(Clone, Deserialize, Serialize)]
pub struct LoopPage {}

/// One run of the loop.
#[derive(Clone, Deserialize, Serialize)]
pub struct RunPage {
    /// Its id or its number.
    pub id: String,
}

/// A review. It names the candidate that the reviewer saw, and counts for no other.
#[derive(Clone, Deserialize, Serialize)]
pub struct ReviewForm {
    pub id: TaskId,
    pub execution: ExecutionId,
    pub candidate: String,
    /// How many criteria other reviewers had failed, so that nobody overrules one unknowingly.
    #[serde(default)]
    pub refused: usize,
}

/// A waiver. It names the version and the attempt that the person saw.
#[derive(Clone, Deserialize, Serialize)]
pub struct WaiveForm {
    pub id: TaskId,
    pub criterion: String,
    pub version: u32,
    pub attempt: u32,
}

/// A retry of a task that a shift has set aside.
#[derive(Clone, Deserialize, Serialize)]
pub struct RetryForm {
    pub id: TaskId,
    /// How many events it had when the person saw it.
    pub events: u32,
}

/// A landing. It names the branch that the person was shown.
#[derive(Clone, Deserialize, Serialize)]
pub struct LandForm {
    pub id: TaskId,
    pub branch: String,
}

/// A person's word that they want an accepted change. It names the attempt that they read.
#[derive(Clone, Deserialize, Serialize)]
pub struct KeepForm {
    pub id: TaskId,
    pub attempt: u32,
}

/// The same, for a change that they do not want.
#[derive(Clone, Deserialize, Serialize)]
pub struct RejectForm {
    pub id: TaskId,
    pub attempt: u32,
}
