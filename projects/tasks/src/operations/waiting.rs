//! Waiting for the job that judges or lands a task.

use whetstone_core::{Caller, Result};

use crate::db::Db;
use crate::job;
use crate::model::ids::TaskId;
use crate::model::records::{Attempt, Task};
use crate::tasks::Tasks;

/// Waits for the job of a task, if it has one. It never starts another.
pub fn wait(tasks: &Tasks, caller: &Caller, id: &TaskId, wait_s: u64) -> Result<()> {
    let Some(attempt) = tasks.read(|db| running_attempt(db, &db.task(id)?))? else { return Ok(()) };
    let (key, clone) = (job::key(id, attempt.number), attempt.repository.as_deref());
    match &tasks.local {
        Some(local) if clone == Some(&local.id) => local.runner.wait(&key, caller, wait_s)?,
        _ => job::queue(clone).wait(&tasks.store, &key, caller, wait_s)?,
    };
    Ok(())
}

/// Why nothing is running for a task that is `verifying`, if nothing is.
pub fn why_stalled(tasks: &Tasks, db: &Db, task: &Task) -> Result<Option<String>> {
    let Some(attempt) = running_attempt(db, task)? else { return Ok(None) };
    let (key, clone) = (job::key(&task.id, attempt.number), attempt.repository.as_deref());
    let stopped = "The process that ran its checks has stopped.";
    Ok(match &tasks.local {
        Some(local) if clone == Some(&local.id) => {
            let advice =
                format!("{stopped} Run `whetstone tasks wait {}` to finish them.", task.id);
            local.runner.is_orphan(db.tx, &key)?.then_some(advice)
        }
        _ if !job::queue(clone).is_unleased(db.tx, &key)? => None,
        _ if clone.is_none() => Some("It waits for a Bridge worker.".to_owned()),
        _ => Some(format!("{stopped} The next Whetstone server in that clone will finish them.")),
    })
}

fn running_attempt(db: &Db, task: &Task) -> Result<Option<Attempt>> {
    task.phase.has_job().then(|| db.attempt(&task.id, task.attempts)).transpose()
}
