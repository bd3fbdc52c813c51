//! How the last landing or rejection that a person asked for is going, or why it was refused.
//!
//! Both may run the checks for minutes. This lets a page that is opened meanwhile, or later, show them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use whetstone_core::files::{self, Lock};
use whetstone_core::{Error, Result, State};

use super::merge::NotLanded;
use crate::model::evidence::Evidence;
use crate::model::records::{Problem, Task};

/// What a person has asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// `whetstone tasks land`.
    Land,
    /// `whetstone tasks reject`.
    Reject,
}

/// An action that is running, or that was refused.
#[derive(Debug, Serialize, Deserialize)]
pub struct Progress {
    /// Which.
    pub action: Action,
    /// Why it was refused. `None` while it runs.
    pub problem: Option<Problem>,
    /// How each command went, if they were run and it was refused.
    pub evidence: Vec<Evidence>,
    attempt: u32,
}

/// Does `work` as this action on `task`, after any other that is running.
pub(crate) fn track<T>(
    state: &State,
    task: &Task,
    action: Action,
    work: impl FnOnce() -> Result<T, NotLanded>,
) -> Result<T, NotLanded> {
    let path = record_of(state, task);
    let _running = Lock::acquire(&path.with_extension("lock"))?;
    let save = |problem, evidence| {
        let progress = Progress { action, problem, evidence, attempt: task.attempts };
        files::write(&path, serde_json::to_vec(&progress).map_err(Error::internal)?)
    };
    save(None, Vec::new())?;
    let result = work();
    // What has happened must be reported, whether or not this note of it can be written.
    let _ = match &result {
        Ok(_) => files::remove(&path),
        Err(refusal) => save(Some(refusal.problem()), refusal.evidence.clone()),
    };
    result
}

/// The last action on the latest attempt of `task`, unless it has succeeded or was killed.
pub(crate) fn last(state: &State, task: &Task) -> Result<Option<Progress>> {
    let path = record_of(state, task);
    let progress = files::read(&path)?.and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let Some(progress) = progress.filter(|it: &Progress| it.attempt == task.attempts) else {
        return Ok(None);
    };
    let is_running = Lock::try_share(&path.with_extension("lock"))?.is_none();
    Ok((is_running || progress.problem.is_some()).then_some(progress))
}

/// Forgets a refusal that no longer matters.
pub(crate) fn forget_refusal(state: &State, task: &Task) -> Result<()> {
    let is_refused = last(state, task)?.is_some_and(|it| it.problem.is_some());
    if is_refused { files::remove(&record_of(state, task)) } else { Ok(()) }
}

fn record_of(state: &State, task: &Task) -> PathBuf {
    state.dir().join("landing/progress").join(format!("{}.json", task.id))
}
