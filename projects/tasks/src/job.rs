//! The job that a task waits for while it is judged or landed.
//!
//! The queue holds only a [`Ticket`]. Whoever takes it gets the [`Job`] from the task's records as
//! they are then, so the task's phase alone says what there is to do.

use serde::{Deserialize, Serialize};
use whetstone_core::{Code, Digest, Error, Result};
use whetstone_repo::Commit;
use whetstone_store::jobs::{Payload, Queue};

use crate::db::Db;
use crate::lineage::gather;
use crate::lineage::origins::Origins;
use crate::model::exam::Exam;
use crate::model::ids::TaskId;
use crate::model::phase::Phase;
use crate::model::records::{Attempt, Task};
use crate::policy;

/// Names the attempt that a job is for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    pub task: TaskId,
    pub attempt: u32,
    /// The digest of the contract at the submission, which a worker checks.
    pub digest: Digest,
}

impl Payload for Ticket {
    const VERSION: u32 = 3;
}

/// All that is needed to judge or land one candidate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    /// The task.
    pub task: TaskId,
    /// The attempt's number.
    pub attempt: u32,
    /// The version of the contract.
    pub version: u32,
    /// The digest of the contract.
    pub digest: Digest,
    /// The digest of the gate, if one was frozen.
    pub gate_digest: Option<Digest>,
    /// The commit that the work started from.
    pub base: Commit,
    /// The commit that was submitted.
    pub candidate: Commit,
    /// The exam that it is held to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exam: Option<Exam>,
    /// Whether a few of its tests may reject it before the rest have run.
    #[serde(default)]
    pub may_reject_early: bool,
    /// What to do with it.
    pub goal: Goal,
}

/// What a job is to do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    /// Compare the candidate with its base.
    Judge(Origins),
    /// Merge it into this branch.
    Land(String),
}

impl Ticket {
    pub fn key(&self) -> String {
        key(&self.task, self.attempt)
    }

    pub fn job(&self, db: &Db) -> Result<Job> {
        let unwanted = || Error::new(Code::Cancelled, "the task no longer waits for this job.");
        let history = db.history(&waiting_task(db, &self.key())?.ok_or_else(unwanted)?)?;
        let (execution, attempt) = history.in_hand().ok_or_else(unwanted)?;
        let goal = match execution.landing_branch() {
            Some(branch) if history.task.phase == Phase::Landing => Goal::Land(branch.to_owned()),
            _ => Goal::Judge(Origins {
                protected_since: Vec::from_iter(policy::earlier_base(&history)),
                others: gather::other_work(db, &history.task, execution, attempt)?,
                ..gather::own_origins(&history, execution)
            }),
        };
        Ok(Job {
            task: self.task.clone(),
            attempt: self.attempt,
            version: execution.version,
            digest: self.digest.clone(),
            gate_digest: execution.gate_digest.clone(),
            base: execution.base.clone(),
            candidate: attempt.candidate.clone(),
            exam: history.exam_of(attempt).cloned(),
            may_reject_early: policy::may_reject_early(&history),
            goal,
        })
    }
}

/// The name of the queue that the servers of one clone work on, or with `None`, Bridge workers.
pub fn queue_name(clone: Option<&str>) -> String {
    format!("verify@{}", clone.unwrap_or("bridge"))
}

pub fn queue(clone: Option<&str>) -> Queue<Ticket> {
    Queue::new(queue_name(clone))
}

/// The key of an attempt's job in its queue.
pub fn key(task: &TaskId, attempt: u32) -> String {
    format!("{task}/{attempt}")
}

/// The task of the job `key`, unless it no longer waits for that job.
pub fn waiting_task(db: &Db, key: &str) -> Result<Option<Task>> {
    let (id, attempt) = key.rsplit_once('/').unwrap_or_default();
    let task = db.find_task(&id.to_owned().into())?;
    Ok(task.filter(|task| task.phase.has_job() && attempt.parse() == Ok(task.attempts)))
}

pub fn start(db: &Db, task: &Task, attempt: &Attempt) -> Result<()> {
    let digest = db.contract(&task.id, task.version)?.digest;
    let ticket = Ticket { task: task.id.clone(), attempt: attempt.number, digest };
    queue(attempt.repository.as_deref()).start(db.tx, &ticket.key(), &ticket).map(drop)
}

/// Takes the job of `attempt` out of its queue, if it is there. Whoever is doing it stops shortly.
pub fn remove(db: &Db, task: &TaskId, attempt: &Attempt) -> Result<()> {
    queue(attempt.repository.as_deref()).cancel(db.tx, &key(task, attempt.number)).map(drop)
}
