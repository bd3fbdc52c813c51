//! The job that has the gate compare a candidate with its base, and stores the policy's ruling.

use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Code, Digest, Error, Result, Workspace, text};
use whetstone_gate::{Comparison, Frozen, Judge, Named, Plan, Purpose, Unjudged, Watcher};
use whetstone_repo::Commit;
use whetstone_store::jobs::{self, Payload, Queue, Work};
use whetstone_store::{Store, Transaction};

use super::lifecycle;
use crate::contract::{Contract, Criterion};
use crate::db::Db;
use crate::model::state::Step;
use crate::policy::{self, News, Ruling};
use crate::records::{Attempt, EventKind, Execution, Problem, Progress, Task};
use crate::{State, TaskId, Tasks};

/// One candidate to verify.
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
    /// The commit to verify.
    pub candidate: Commit,
    /// Commits before the base, since which the holder may have changed protected files.
    pub earlier: Vec<Commit>,
    /// Whether the holder wrote the criteria, which workers of 0.1 only then run on the base.
    pub self_written: bool,
    /// The version of Whetstone that made the job, for a worker that cannot read its settings.
    #[serde(default)]
    pub made_by: Option<String>,
}

impl Payload for Job {
    const VERSION: u32 = 1;
}

impl Job {
    /// Has `judge` compare the candidate with its base, by the gate's checks and by `contract`'s.
    pub(crate) fn compare(
        &self,
        judge: &Judge,
        contract: &Contract,
        attempt: &jobs::Attempt,
    ) -> Result<Comparison, Unjudged> {
        whetstone_gate::check_candidate(judge.repository(), &self.base, &self.candidate)?;
        let named = contract.criteria.iter().filter(|criterion| !criterion.tests.is_empty());
        let named =
            named.map(|criterion| Named { criterion: &criterion.id, globs: &criterion.tests });
        let own = contract.criteria.iter().filter_map(Criterion::as_check);
        let plan = Plan {
            base: &self.base,
            candidate: &self.candidate,
            earlier: &self.earlier,
            own: &own.collect::<Result<Vec<_>>>()?,
            named: &named.collect::<Vec<_>>(),
            purpose: Purpose::Proof,
        };
        let watcher = Watcher { cancel: &attempt.cancel, progress: &|note| attempt.report(note) };
        Ok(whetstone_gate::compare(judge, &plan, watcher)?.0)
    }
}

/// Verifies candidates in the clone that they were submitted in.
pub struct Verifier {
    pub store: Store,
    pub workspace: Workspace,
}

impl Work for Verifier {
    type Payload = Job;
    type Output = Comparison;

    fn run(&self, job: &Job, attempt: &jobs::Attempt) -> Result<Comparison> {
        let load = |db: &Db| {
            let contract = db.contract(&job.task, job.version)?.open()?;
            Ok((contract, db.gate(job.gate_digest.as_ref())?))
        };
        let (contract, frozen) = self.store.read(|tx| Db::within(tx, None, load))?;
        // What a command may write is up to this machine, and a person can widen it between attempts.
        let sandbox = Frozen::load(&self.workspace)?.unwrap_or_default().sandbox;
        let judge = Judge::new(&self.workspace, Frozen { sandbox, ..frozen })?;
        let pin = format!("tasks/{}", key(&job.task, job.attempt));
        judge.repository().pin(&pin, &job.candidate)?;
        let mut comparison = job.compare(&judge, &contract, attempt)?;
        if self.store.is_shared() {
            comparison.attach_logs()?;
        }
        Ok(comparison)
    }

    fn settle(&self, tx: &Transaction, key: &str, outcome: &Result<Comparison>) -> Result<()> {
        Db::within(tx, None, |db| settle(db, key, outcome.as_ref().map_err(Problem::from)))
    }
}

/// The kind of the jobs that the servers of one clone do, or with `None`, Bridge workers.
pub fn kind(repository: Option<&str>) -> String {
    format!("verify@{}", repository.unwrap_or("bridge"))
}

pub fn queue(repository: Option<&str>) -> Queue<Job> {
    Queue::new(kind(repository))
}

pub fn key(task: &TaskId, attempt: u32) -> String {
    format!("{task}/{attempt}")
}

/// Queues the job for the attempt in hand, which has been saved.
pub fn start(db: &Db, task: &Task) -> Result<()> {
    let history = db.history(task)?;
    let (execution, attempt) = history.in_hand().ok_or_else(|| task.refusal())?;
    let job = Job {
        task: task.id.clone(),
        attempt: attempt.number,
        version: execution.version,
        digest: history.version_of(execution).digest.clone(),
        gate_digest: execution.gate_digest.clone(),
        base: execution.base.clone(),
        candidate: attempt.candidate.clone(),
        earlier: Vec::from_iter(policy::earlier_base(&history)),
        self_written: policy::is_self_written(&history),
        made_by: Some(env!("CARGO_PKG_VERSION").to_owned()),
    };
    let queue = queue(attempt.repository.as_deref());
    queue.start(db.tx, &key(&job.task, job.attempt), &job).map(drop)
}

/// Waits for the verification of a task, if one is going on. It never starts another.
pub fn wait(tasks: &Tasks, caller: &Caller, id: &TaskId, wait_s: u64) -> Result<()> {
    let Some(attempt) = tasks.read(|db| running_attempt(db, &db.task(id)?))? else { return Ok(()) };
    let (key, verifier) = (key(id, attempt.number), attempt.repository.as_deref());
    match &tasks.local {
        Some(local) if verifier == Some(&local.id) => local.runner.wait(&key, caller, wait_s)?,
        _ => queue(verifier).wait(&tasks.store, &key, caller, wait_s)?,
    };
    Ok(())
}

/// Why nothing is running for a task that is `verifying`, if nothing is.
pub fn why_stalled(tasks: &Tasks, db: &Db, task: &Task) -> Result<Option<String>> {
    let Some(attempt) = running_attempt(db, task)? else { return Ok(None) };
    let (key, verifier) = (key(&task.id, attempt.number), attempt.repository.as_deref());
    Ok(match &tasks.local {
        Some(local) if verifier == Some(&local.id) => {
            local.runner.is_orphan(db.tx, &key)?.then(|| {
                format!("Its server has gone. `whetstone tasks wait {}` finishes it.", task.id)
            })
        }
        _ if !queue(verifier).is_unleased(db.tx, &key)? => None,
        _ if verifier.is_none() => Some("It waits for a Bridge worker.".to_owned()),
        _ => Some("Its server has gone. The next one in that clone finishes it.".to_owned()),
    })
}

fn running_attempt(db: &Db, task: &Task) -> Result<Option<Attempt>> {
    if task.state != State::Verifying {
        return Ok(None);
    }
    db.execution_of(task)?.map_or(Ok(None), |execution| db.latest_attempt(&execution))
}

/// Records the outcome of the job `key`, which has just been ended, and moves its task on.
pub fn settle(db: &Db, key: &str, outcome: Result<&Comparison, Problem>) -> Result<()> {
    let (id, number) = key.rsplit_once('/').unwrap_or_default();
    let Some(mut task) = db.find_task(&id.to_owned().into())? else { return Ok(()) };
    let attempt = running_attempt(db, &task)?.filter(|it| number.parse() == Ok(it.number));
    let Some((mut execution, mut attempt)) = db.execution_of(&task)?.zip(attempt) else {
        return Ok(());
    };
    attempt.progress = Progress::Finished;
    let ruled = match outcome {
        Ok(comparison) => rule(db, &task, &execution, comparison)?.map(|it| (comparison, it)),
        Err(problem) => Err(problem),
    };
    let summary = ruled.as_ref().map_or_else(|it| it.message.clone(), |(_, it)| summarise(it));
    let text = format!("attempt {}: {}", attempt.number, text::clip(&summary, 600));
    lifecycle::record(db, &mut task, EventKind::Verified, Some(text))?;
    match ruled {
        Ok((comparison, ruling)) => {
            attempt.changes = comparison.changes.clone();
            attempt.changed_files = comparison.changed_files;
            db.save_attempt(&task.id, &attempt)?;
            comparison.logs.iter().try_for_each(|(sha256, log)| db.add_log(sha256, log))?;
            lifecycle::apply(db, &mut task, ruling).map(drop)
        }
        Err(problem) => {
            db.save_attempt(&task.id, &Attempt { problem: Some(problem), ..attempt })?;
            task.advance(Step::GiveBack)?;
            lifecycle::save_held(db, &mut task, &mut execution)
        }
    }
}

/// A damaged record is this job's problem. As an error, it would keep the job from ever ending.
fn rule(
    db: &Db,
    task: &Task,
    execution: &Execution,
    comparison: &Comparison,
) -> Result<Result<Ruling, Problem>> {
    let ruling = db.history(task).and_then(|history| {
        let gate = &db.gate(execution.gate_digest.as_ref())?.gate;
        policy::decide(&history, News::Compared { comparison, gate })
    });
    match ruling {
        Err(error @ Error { code: Code::StateDamaged | Code::EvidenceMissing, .. }) => {
            Ok(Err(Problem::from(&error)))
        }
        other => other.map(Ok),
    }
}

fn summarise(ruling: &Ruling) -> String {
    let unmet = ruling.evidence.iter().filter(|item| item.is_unmet());
    let unmet: Vec<_> = unmet.map(|item| format!("{} {}", item.criterion, item.verdict)).collect();
    if unmet.is_empty() { "all passed".to_owned() } else { unmet.join(", ") }
}
