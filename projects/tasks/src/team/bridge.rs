//! The servers' side of the Bridge, by which workers take jobs and hand in what they saw.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Code, Error, Result, text};
use whetstone_gate::SealedGate;
use whetstone_store::jobs::{Lease, Leased};

use crate::db::Db;
use crate::job;
pub use crate::job::{Goal, Job};
use crate::model::history::History;
use crate::model::ids::TaskId;
use crate::operations::upkeep::upkeep;
use crate::operations::workflow;
pub use crate::settle::JobResult;
use crate::settle::settle;
use crate::tasks::Tasks;

const LONGEST_LEASE_S: u32 = 3_600;

/// Asks for a job.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ask {
    /// How long it stays the worker's without a renewal.
    pub lease_s: u32,
}

/// Answers an [`Ask`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Offer {
    /// Null if no job waits.
    pub job: Option<Assignment>,
}

/// A job, and the right to it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment {
    /// What to renew and finish it with.
    pub lease: Lease,
    /// What to verify.
    #[serde(flatten)]
    pub job: Job,
}

/// Keeps a job.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Renewal {
    /// From the assignment.
    pub lease: Lease,
    /// As in [`Ask`].
    pub lease_s: u32,
    /// What is being done now, for those who wait.
    pub note: Option<String>,
}

/// Ends a job.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Delivery {
    /// From the assignment.
    pub lease: Lease,
    /// What came of it.
    pub outcome: JobResult,
}

/// Which part of a task's history a worker reads. By default, the latest.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Selection {
    /// A version of the contract.
    pub version: Option<u32>,
    /// An attempt.
    pub attempt: Option<u32>,
}

/// What `workflow_get` gives with `detail`, but with every event, and with the gate.
#[derive(Debug, Serialize)]
pub struct Workflow {
    #[serde(flatten)]
    whole: workflow::Reply,
    gate: Option<SealedGate>,
}

/// Leases the oldest job that no worker holds.
pub fn lease_job(tasks: &Tasks, caller: &Caller, ask: Ask) -> Result<Offer> {
    let span = span(ask.lease_s)?;
    tasks.write(caller, |db| {
        while let Some(leased) = job::queue(None).lease_next(db.tx, span)? {
            let Leased { lease, payload } = leased;
            match payload.and_then(|ticket| ticket.job(db)) {
                Ok(job) => return Ok(Offer { job: Some(Assignment { lease, job }) }),
                // The transaction is lost, and the job is not.
                Err(error)
                    if matches!(error.code, Code::StoreConflict | Code::StoreUnavailable) =>
                {
                    return Err(error);
                }
                Err(error) => finish(db, &lease, &JobResult::Problem(error.into()))?,
            }
        }
        Ok(Offer { job: None })
    })
}

/// Renews the lease on a job. If that was cancelled or has gone to another, gives `lease_lost`.
pub fn renew_job(tasks: &Tasks, caller: &Caller, renewal: Renewal) -> Result<()> {
    let (span, note) = (span(renewal.lease_s)?, renewal.note.map(|note| text::clip(&note, 200)));
    let renew = |db: &Db| job::queue(None).renew(db.tx, &renewal.lease, span, note.as_deref());
    if tasks.write(caller, renew)? { Ok(()) } else { Err(lease_lost()) }
}

/// Records what came of a job. If that was cancelled or has gone to another, gives `lease_lost`.
pub fn finish_job(tasks: &Tasks, caller: &Caller, delivery: Delivery) -> Result<()> {
    tasks.write(caller, |db| finish(db, &delivery.lease, &delivery.outcome))
}

/// A task's records, which a worker needs to judge a merge.
#[derive(Debug, Serialize, Deserialize)]
pub struct Records {
    /// Null if there is no such task.
    pub history: Option<History>,
}

/// The records of `task`.
pub fn records(tasks: &Tasks, _: &Caller, task: TaskId) -> Result<Records> {
    Ok(Records { history: tasks.read(|db| db.find_history(&task))? })
}

/// A task with nothing left out.
pub fn whole_workflow(
    tasks: &Tasks,
    caller: &Caller,
    id: TaskId,
    part: Selection,
) -> Result<Workflow> {
    let Selection { version, attempt } = part;
    let request = workflow::Request { version, attempt, ..workflow::Request::of(id) };
    upkeep(tasks, caller)?;
    tasks.read(|db| {
        let mut whole = workflow::whole(tasks, db, &request)?;
        (whole.events, whole.next_cursor) = (db.events(&request.task, 0, u32::MAX as usize)?, None);
        let digest = whole.execution.as_ref().and_then(|execution| execution.gate_digest.as_ref());
        Ok(Workflow { gate: digest.map(|digest| db.sealed_gate(digest)).transpose()?, whole })
    })
}

fn finish(db: &Db, lease: &Lease, result: &JobResult) -> Result<()> {
    if !job::queue(None).finish(db.tx, lease)? {
        return Err(lease_lost());
    }
    settle(db, &lease.key, result).map(drop)
}

fn span(lease_s: u32) -> Result<Duration> {
    if (1..=LONGEST_LEASE_S).contains(&lease_s) {
        return Ok(Duration::from_secs(lease_s.into()));
    }
    Err(Error::invalid_arguments(format!("lease_s: {lease_s} is not from 1 to {LONGEST_LEASE_S}.")))
}

fn lease_lost() -> Error {
    Error::new(Code::LeaseLost, "the job has ended, was cancelled or has gone to another worker.")
}
