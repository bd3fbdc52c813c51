//! The job that has the gate compare a candidate with its base, and stores the policy's ruling.

use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Code, Digest, Error, Fault, Result, Workspace, text};
use whetstone_gate::{Comparison, Frozen, Judge, Request, Watcher};
use whetstone_repo::Commit;
use whetstone_store::jobs::{self, Payload, Queue, Work};
use whetstone_store::{Store, Transaction};

use super::{lifecycle, origins};
use crate::contract::{Contract, Criterion};
use crate::db::Db;
use crate::landing::automatic;
use crate::lineage::{Lineage, Origins, Subject};
use crate::model::state::Step;
use crate::policy::{self, News, Ruling};
use crate::records::{Attempt, Carried, EventKind, Problem, Progress, Task};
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
    /// What else decides the base that the candidate is judged against.
    #[serde(default)]
    pub origins: Origins,
    /// Set once the candidate has met every criterion: the job is then to land it on this branch.
    #[serde(default)]
    pub lands_on: Option<String>,
}

/// What a job found out about a candidate. Bridge workers send this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    /// What the gate saw.
    #[serde(flatten)]
    pub comparison: Comparison,
    /// What the candidate was compared with. A worker of 0.1 does not say, and takes the claim's base.
    #[serde(default)]
    pub lineage: Option<Lineage>,
}

/// What a job in this clone comes to.
pub enum Done {
    Compared(Findings),
    Merged(automatic::Prepared),
}

impl Payload for Job {
    const VERSION: u32 = 2;
}

impl Job {
    /// Has `judge` compare the candidate with its base, by the gate's checks and by `contract`'s.
    /// `tip` is where its target is now.
    pub(crate) fn compare(
        &self,
        judge: &Judge,
        contract: &Contract,
        tip: Option<Commit>,
        attempt: &jobs::Attempt,
    ) -> Result<Findings, Fault> {
        // Off the target, the fork shows all that earlier claims have committed.
        let has_no_fork = self.origins.is_on_target
            || tip
                .as_ref()
                .is_none_or(|tip| judge.repository().is_ancestor(&self.candidate, tip) == Ok(true));
        let subject = Subject {
            repository: judge.repository(),
            origins: &self.origins,
            claimed_at: &self.base,
            tip,
            candidate: &self.candidate,
        };
        let lineage = subject.lineage().map_err(|error| match error.code {
            Code::NoChange | Code::NotDescendant => Fault::Change(error),
            _ => Fault::Machine(error),
        })?;
        let unresolved = judge.repository().unresolved(&lineage.base, &self.candidate)?;
        if !unresolved.is_empty() {
            let paths = text::clip(&unresolved.join(", "), 700);
            let message = format!("there are conflict markers left to resolve in {paths}.");
            return Err(Fault::Change(Error::new(Code::MergeConflict, message)));
        }
        let named = contract.criteria.iter().filter_map(Criterion::as_named);
        let own = contract.criteria.iter().filter_map(Criterion::as_check);
        let request = Request {
            base: &lineage.base,
            candidate: &self.candidate,
            earlier: if lineage.fork == self.base && has_no_fork { &self.earlier } else { &[] },
            own: &own.collect::<Result<Vec<_>>>()?,
            named: &named.collect::<Vec<_>>(),
        };
        let watcher = Watcher { cancel: &attempt.cancel, progress: &|note| attempt.report(note) };
        let comparison = whetstone_gate::compare(judge, &request, watcher)?;
        Ok(Findings { comparison, lineage: Some(lineage) })
    }
}

/// Verifies candidates in the clone that they were submitted in.
pub struct Verifier {
    pub store: Store,
    pub workspace: Workspace,
}

impl Work for Verifier {
    type Payload = Job;
    type Output = Done;

    fn run(&self, job: &Job, attempt: &jobs::Attempt) -> Result<Done> {
        if let Some(branch) = &job.lands_on {
            let watcher =
                Watcher { cancel: &attempt.cancel, progress: &|note| attempt.report(note) };
            return automatic::prepare(&self.store, &self.workspace, &job.task, branch, watcher)
                .map(Done::Merged);
        }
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
        let tip = origins::local_tip(judge.repository(), job.origins.target.as_deref())?;
        let mut findings = job.compare(&judge, &contract, tip, attempt)?;
        if let Some(lineage) = findings.lineage.as_ref().filter(|it| it.base != it.fork) {
            judge
                .repository()
                .pin(&format!("bases/{}", key(&job.task, job.attempt)), &lineage.base)?;
        }
        if self.store.is_shared() {
            findings.comparison.attach_logs()?;
        }
        Ok(Done::Compared(findings))
    }

    fn settle(&self, tx: &Transaction, key: &str, outcome: &Result<Done>) -> Result<()> {
        Db::within(tx, None, |db| match outcome {
            Ok(Done::Compared(findings)) => settle(db, key, Ok(findings)),
            Ok(Done::Merged(prepared)) => match attempt_of_job(db, key)? {
                Some((task, attempt)) => automatic::settle(db, task, attempt, prepared),
                None => Ok(()),
            },
            Err(error) => settle(db, key, Err(error.into())),
        })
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

/// Queues the job for the attempt in hand, which has been saved: to land it if it has its evidence,
/// and otherwise to gather that.
pub fn start(db: &Db, task: &Task) -> Result<()> {
    let history = db.history(task)?;
    let (execution, attempt) = history.in_hand().ok_or_else(|| task.refusal())?;
    let is_landing = !attempt.evidence.is_empty();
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
        origins: if is_landing {
            Origins::default()
        } else {
            origins::all(db, &history, execution)?
        },
        lands_on: execution.landing_branch().filter(|_| is_landing).map(str::to_owned),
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
pub fn settle(db: &Db, key: &str, outcome: Result<&Findings, Problem>) -> Result<()> {
    let Some((mut task, mut attempt)) = attempt_of_job(db, key)? else { return Ok(()) };
    let Findings { comparison, lineage } = match outcome {
        Ok(findings) => findings,
        Err(problem) => return give_back(db, task, attempt, problem),
    };
    attempt.changes = comparison.changes.clone();
    attempt.changed_files = comparison.changed_files;
    if let Some(Lineage { tree, fork, base, builds_on, carries }) = lineage.clone() {
        (attempt.tree, attempt.fork, attempt.base) = (Some(tree), Some(fork), Some(base));
        attempt.builds_on = builds_on;
        attempt.carries = carries.iter().map(|other| carried(db, other)).collect::<Result<_>>()?;
    }
    db.save_attempt(&task.id, &attempt)?;

    let ruling = db.history(&task).and_then(|history| {
        let gate = &db.gate(history.live().and_then(|it| it.gate_digest.as_ref()))?.gate;
        policy::decide(&history, News::Compared { comparison, gate })
    });
    let ruling = match ruling {
        // A damaged record is this job's problem. As an error, it would keep the job from ever ending.
        Err(error @ Error { code: Code::StateDamaged | Code::EvidenceMissing, .. }) => {
            return give_back(db, task, attempt, Problem::from(&error));
        }
        other => other?,
    };
    comparison.logs.iter().try_for_each(|(sha256, log)| db.add_log(sha256, log))?;
    record_verdict(db, &mut task, &attempt, &summarise(&ruling))?;
    lifecycle::apply(db, &mut task, ruling).map(drop)
}

/// Ends an attempt with `problem`, and gives its task back to its holder.
pub fn give_back(db: &Db, mut task: Task, attempt: Attempt, problem: Problem) -> Result<()> {
    let Some(mut execution) = db.execution_of(&task)? else { return Ok(()) };
    record_verdict(db, &mut task, &attempt, &problem.message)?;
    db.save_attempt(
        &task.id,
        &Attempt { progress: Progress::Finished, problem: Some(problem), ..attempt },
    )?;
    task.advance(Step::GiveBack)?;
    lifecycle::save_or_open(db, &mut task, &mut execution)
}

/// The task and the attempt that the job `key` is for, unless they no longer wait for it.
pub fn attempt_of_job(db: &Db, key: &str) -> Result<Option<(Task, Attempt)>> {
    let (id, number) = key.rsplit_once('/').unwrap_or_default();
    let Some(task) = db.find_task(&id.to_owned().into())? else { return Ok(None) };
    let attempt = running_attempt(db, &task)?.filter(|it| number.parse() == Ok(it.number));
    Ok(attempt.map(|attempt| (task, attempt)))
}

fn record_verdict(db: &Db, task: &mut Task, attempt: &Attempt, summary: &str) -> Result<()> {
    let text = format!("attempt {}: {}", attempt.number, text::clip(summary, 600));
    lifecycle::record(db, task, EventKind::Verified, Some(text))
}

fn carried(db: &Db, id: &TaskId) -> Result<Carried> {
    let history = db.history(&db.peek_task(id)?)?;
    let refusal = history.refusals().pop().map(|it| text::clip(&it.evidence, 300));
    Ok(Carried { task: id.clone(), holders: history.task.holders, refusal })
}

fn summarise(ruling: &Ruling) -> String {
    let unmet = ruling.evidence.iter().filter(|item| item.is_unmet());
    let unmet: Vec<_> = unmet.map(|item| format!("{} {}", item.criterion, item.verdict)).collect();
    if unmet.is_empty() { "all passed".to_owned() } else { unmet.join(", ") }
}
