//! The job that gathers evidence for a candidate, wherever it runs.

mod settle;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use whetstone_core::settings::{self, Gate, Pattern};
use whetstone_core::{Code, Digest, Error, Result, Workspace};
use whetstone_gate::{Frozen, Judge, Side, Step, Verdict, log};
use whetstone_repo::{Change, Commit, Repository, Tree};
use whetstone_store::jobs::{self, Queue, Work};
use whetstone_store::{Store, Transaction};

use crate::TaskId;
use crate::contract::{Contract, Criterion};
use crate::ledger::Ledger;
use crate::records::{Attempt, Execution, Problem, Task};
pub(crate) use settle::settle;

/// How many of a candidate's changed paths are kept on record.
const LISTED_CHANGES: usize = 1_000;

/// The most that one job puts into a shared store's logs, as JSON.
const SHARED_LOG_BYTES: usize = 1 << 20;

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
    /// Whether the holder wrote the criteria, which then have to fail on the base to prove anything.
    pub self_written: bool,
}

/// What was seen of a candidate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    changes: Vec<Change>,
    changed_files: usize,
    protected: Vec<String>,
    /// By criterion.
    commands: BTreeMap<String, Observed>,
    /// The ends of the logs, by their SHA-256, for readers on other machines.
    logs: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Observed {
    evidence: whetstone_gate::Evidence,
    on_base: Option<Verdict>,
}

/// Verifies candidates in the clone that they were submitted in.
pub(crate) struct Verifier {
    pub store: Store,
    pub workspace: Workspace,
}

/// The kind of the jobs that the servers of one clone do, or with `None`, Bridge workers.
pub(crate) fn kind(repository: Option<&str>) -> String {
    format!("verify@{}", repository.unwrap_or("bridge"))
}

pub(crate) fn queue(repository: Option<&str>) -> Queue<Job> {
    Queue::new(kind(repository))
}

pub(crate) fn key(task: &TaskId, attempt: u32) -> String {
    format!("{task}/{attempt}")
}

impl Job {
    pub(crate) fn start(
        ledger: &Ledger,
        task: &Task,
        execution: &Execution,
        attempt: &Attempt,
    ) -> Result<()> {
        let sealed = ledger.contract(&task.id, execution.version)?;
        let all_commands = sealed.open()?.criteria.iter().all(|criterion| criterion.run.is_some());
        let earlier = ledger
            .executions("WHERE task = $1 AND id <> $2 ORDER BY seq", (&task.id, &execution.id))?;
        let first_held = earlier
            .into_iter()
            .find(|it| it.held_by.iter().any(|name| execution.held_by.contains(name)));
        let job = Self {
            task: task.id.clone(),
            attempt: attempt.number,
            version: execution.version,
            digest: sealed.digest,
            gate_digest: execution.gate_digest.clone(),
            base: execution.base.clone(),
            candidate: attempt.candidate.clone(),
            earlier: Vec::from_iter(first_held.map(|it| it.base)),
            self_written: all_commands
                && task.authors.last().is_some_and(|it| task.holders.contains(it)),
        };
        let queue = queue(attempt.repository.as_deref());
        queue.start(ledger.tx, &key(&job.task, job.attempt), &job).map(drop)
    }

    /// Runs every command of `contract` and `gate` on the candidate, and on the base those whose
    /// verdict there says something.
    pub(crate) fn run(
        &self,
        judge: &Judge,
        gate: &Gate,
        contract: &Contract,
        attempt: &jobs::Attempt,
    ) -> Result<Findings> {
        let repository = judge.repository();
        check_candidate(repository, &self.base, &self.candidate)?;
        let mut changes = repository.changes(&self.base, &self.candidate)?;
        let protected = self.protected(repository, gate, &changes)?;
        let changed_files = changes.len();
        changes.truncate(LISTED_CHANGES);

        let criteria: Vec<_> =
            contract.criteria.iter().cloned().chain(gate_criteria(gate)).collect();
        let patterns =
            criteria.iter().map(|it| it.must_match.clone().map(Pattern::try_from).transpose());
        let patterns = patterns.collect::<Result<Vec<_>, _>>().map_err(Error::internal)?;
        let steps = criteria.iter().zip(&patterns).filter_map(|(criterion, pattern)| {
            let seconds = criterion.timeout_s.unwrap_or_else(settings::default_timeout);
            let timeout = Duration::from_secs(seconds.get().into());
            let run = criterion.run.as_deref()?;
            Some(Step { name: &criterion.id, run, timeout, must_match: pattern.as_ref() })
        });
        let steps: Vec<_> = steps.collect();
        let report = |note: &str| attempt.report(note);
        let found =
            judge.verify(&self.candidate, Side::Candidate, &steps, &attempt.cancel, &report)?;

        let is_own = |step: &Step| contract.criteria.iter().any(|own| own.id == step.name);
        let doubtful = steps.iter().zip(&found).filter(|(step, evidence)| {
            evidence.outcome.verdict != Verdict::Pass || self.self_written && is_own(step)
        });
        let doubtful: Vec<_> = doubtful.map(|(step, _)| *step).collect();
        let report = |note: &str| attempt.report(&format!("{note}, on the base"));
        let on_base = judge.verify(&self.base, Side::Base, &doubtful, &attempt.cancel, &report)?;

        let observed = steps.iter().zip(found).map(|(step, evidence)| {
            let place = doubtful.iter().position(|it| it.name == step.name);
            let on_base = place.map(|place| on_base[place].outcome.verdict);
            (step.name.to_owned(), Observed { evidence, on_base })
        });
        let (commands, logs) = (observed.collect(), BTreeMap::new());
        Ok(Findings { changes, changed_files, protected, commands, logs })
    }

    fn protected(
        &self,
        repository: &Repository,
        gate: &Gate,
        changes: &[Change],
    ) -> Result<Vec<String>> {
        let mut changes = changes.to_vec();
        for earlier in self.earlier.iter().filter(|earlier| **earlier != self.base) {
            if repository.git().resolve(earlier.as_str())?.is_some() {
                changes.extend(repository.changes(earlier, &self.candidate)?);
            }
        }
        let mut paths = whetstone_gate::protected(gate, &changes);
        paths.sort_unstable();
        paths.dedup();
        Ok(paths.into_iter().take(LISTED_CHANGES).collect())
    }
}

impl Findings {
    /// Adds the ends of the logs, which otherwise stay on this machine.
    pub(crate) fn with_logs(mut self) -> Result<Self> {
        let share = SHARED_LOG_BYTES / self.commands.len().max(1);
        for Observed { evidence, .. } in self.commands.values() {
            let whole = log::read(&evidence.log_path)?;
            let end = log::end(&whole, share);
            let text = match whole.len() - end.len() {
                0 => whole,
                left_out => format!("[{left_out} bytes left out]\n{end}"),
            };
            self.logs.insert(evidence.log_sha256.clone(), text);
        }
        Ok(self)
    }
}

impl Work for Verifier {
    type Payload = Job;
    type Output = Findings;

    fn run(&self, job: &Job, attempt: &jobs::Attempt) -> Result<Findings> {
        let (contract, frozen) = Ledger::read(&self.store, |ledger| {
            Ok((
                ledger.contract(&job.task, job.version)?.open()?,
                ledger.gate(job.gate_digest.as_ref())?,
            ))
        })?;
        // What a command may write is up to this machine, and a person can widen it between attempts.
        let sandbox = Frozen::load(&self.workspace)?.unwrap_or_default().sandbox;
        let judge = Judge::new(&self.workspace, Frozen { sandbox, ..frozen.clone() })?;
        judge
            .repository()
            .pin(&format!("tasks/{}", key(&job.task, job.attempt)), &job.candidate)?;
        let findings = job.run(&judge, &frozen.gate, &contract, attempt)?;
        if self.store.is_shared() { findings.with_logs() } else { Ok(findings) }
    }

    fn settle(&self, tx: &Transaction, job: &Job, outcome: &Result<Findings>) -> Result<()> {
        let outcome = outcome.as_ref().map_err(Problem::from);
        Ledger::write(tx, None, |ledger| settle(ledger, job, outcome))
    }
}

/// The gate's checks, as the criteria that they are for every task.
pub(crate) fn gate_criteria(gate: &Gate) -> impl Iterator<Item = Criterion> {
    gate.checks.iter().map(|check| Criterion {
        id: format!("gate:{}", check.id.as_str()),
        text: format!("The check {} passes.", check.id.as_str()),
        run: Some(check.run.as_str().to_owned()),
        must_match: check.must_match.as_ref().map(|pattern| pattern.as_str().to_owned()),
        timeout_s: Some(check.timeout_s),
    })
}

/// Gives the tree of `candidate` if that descends from `base` and differs from it.
pub(crate) fn check_candidate(
    repository: &Repository,
    base: &Commit,
    candidate: &Commit,
) -> Result<Tree> {
    let tree = repository.tree(candidate)?;
    if tree == repository.tree(base)? {
        return Err(no_change(base));
    }
    if !repository.is_ancestor(base, candidate)? {
        let message = format!(
            "the candidate {} does not descend from the base {}. Rebase onto the base, or release \
             the task and claim it again from here.",
            candidate.short(),
            base.short()
        );
        return Err(Error::new(Code::NotDescendant, message));
    }
    Ok(tree)
}

pub(crate) fn no_change(base: &Commit) -> Error {
    let message = format!(
        "nothing differs from the base {}. A report is no evidence, and ignored files do not \
         count. If you work in another worktree, claim again with worktree.",
        base.short()
    );
    Error::new(Code::NoChange, message)
}
