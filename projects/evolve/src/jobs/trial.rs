//! The job that judges a run, and stores the ruling.

#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use whetstone_core::{Result, Workspace};
use whetstone_gate::{Frozen, Judge, Watcher};
use whetstone_repo::{Commit, Repository};
use whetstone_store::Transaction;
use whetstone_store::jobs::{Attempt, Payload, Queue, Work};

use crate::db::rows::BaselineRow;
use crate::ledger::Ledger;
use crate::run::record::{Reason, Ruling, Verdict};
use crate::run::worktree;
use crate::trial::findings::{Findings, Trial};
use crate::trial::judge;
use crate::trial::machine::Machine;
use crate::words::{list, one_line};
use crate::{benchmark, db};

pub const KIND: &str = "evolve";

pub fn queue() -> Queue<TrialJob> {
    Queue::new(KIND)
}

/// All that is needed to judge a run, in any process.
#[derive(Serialize, Deserialize)]
pub struct TrialJob {
    pub run: String,
    pub parent: Commit,
    pub candidate: Commit,
    pub frozen: Frozen,
    /// The commit that the loop started from. The oldest stored jobs have none.
    pub start: Option<Commit>,
    /// What is known of the Parent.
    pub baseline: Option<BaselineRow>,
}

impl Payload for TrialJob {
    const VERSION: u32 = 1;
}

/// How a trial went.
pub struct Judgement {
    found: Findings,
    /// If it was accepted: the candidate with the measurement in its message, and its ref.
    kept: Option<(Commit, String)>,
}

/// Does trials as jobs.
pub struct Trials(pub Workspace);

impl Work for Trials {
    type Payload = TrialJob;
    type Output = Judgement;

    fn run(&self, job: &TrialJob, attempt: &Attempt) -> Result<Judgement> {
        let gate = Judge::new(&self.0, job.frozen.clone())?.for_measuring();
        let found = self.judge(&gate, job, attempt);
        // The agent may never come back for its verdict. If this fails, the next call tries again.
        let _ = self.put_worktree_away(&job.run);

        let mut found = found?;
        if found.ruling.verdict != Verdict::Accepted {
            return Ok(Judgement { found, kept: None });
        }
        let repository = gate.repository();
        let edited =
            benchmark::edits(repository, &job.frozen.evolve, [&job.parent, &job.candidate])?;
        if !edited.is_empty() {
            let caution = format!(
                "It changes files that look like part of the benchmark: {}.",
                list(&edited)
            );
            found.ruling.cautions.push(caution);
        }
        let commit = commit_with_trailers(repository, job, &found.ruling)?;
        let reference = repository.pin(&format!("evolve/{}-kept", job.run), &commit)?;
        if let Some(baseline) = &mut found.baseline {
            baseline.commit = commit.clone();
        }
        Ok(Judgement { found, kept: Some((commit, reference)) })
    }

    fn settle(&self, tx: &Transaction, id: &str, outcome: &Result<Judgement>) -> Result<()> {
        let mut run = db::run(tx, id)?;
        let Judgement { found, kept } = match outcome {
            Ok(judgement) => judgement,
            Err(error) => {
                let detail = format!(
                    "An error on this machine kept the run from being judged, so it does not count: {error}"
                );
                let ruling = Ruling::rejected(Reason::Error, detail);
                return db::settle(tx, run, Ruling { machine_fault: true, ..ruling });
            }
        };
        if found.baseline.is_some() {
            db::update_record(tx, |record| record.baseline = found.baseline.clone())?;
        }
        if let (Some(candidate), Some(kept)) = (&mut run.candidate, kept) {
            (candidate.commit, candidate.reference) = kept.clone();
        }
        db::settle(tx, run, found.ruling.clone())
    }
}

impl Trials {
    fn judge(&self, gate: &Judge, job: &TrialJob, attempt: &Attempt) -> Result<Findings> {
        let trial = Trial {
            parent: &job.parent,
            candidate: &job.candidate,
            start: job.start.as_ref().unwrap_or(&job.parent),
            settings: &job.frozen.evolve,
            digest: job.frozen.digest()?,
        };
        let watcher = Watcher { cancel: &attempt.cancel, progress: &|note| attempt.report(note) };
        let mut machine = Machine::new(&self.0, gate, trial.settings, watcher);
        let found = judge::judge(&mut machine, &trial, job.baseline.clone().map(Into::into))?;
        if found.ruling.verdict == Verdict::Accepted {
            machine.trust_candidate();
        }
        Ok(found)
    }

    /// Does nothing if another run has taken the place of `run`.
    fn put_worktree_away(&self, run: &str) -> Result<()> {
        let ledger = Ledger::new(self.0.clone());
        let locked = ledger.lock()?;
        if locked.view.open_run().is_some_and(|open| open.id == run) {
            worktree::put_away(&locked)?;
        }
        Ok(())
    }
}

/// The candidate again, with trailers that say why it was kept.
fn commit_with_trailers(
    repository: &Repository,
    job: &TrialJob,
    ruling: &Ruling,
) -> Result<Commit> {
    let stored = repository.git().text(["cat-file", "commit", job.candidate.as_str()])?;
    let (_headers, message) = stored.split_once("\n\n").unwrap_or_default();
    let message = format!("{message}\n{}", trailers(ruling).join("\n"));
    repository.commit(
        &repository.tree(&job.candidate)?,
        std::slice::from_ref(&job.parent),
        &message,
    )
}

fn trailers(Ruling { repaired, metric, guards, cautions, .. }: &Ruling) -> Vec<String> {
    let repaired = repaired.iter().map(|check| format!("Whetstone-Repaired: {check}"));
    let metric = metric.iter().map(|it| format!("Whetstone-Measured: {}", it.with_pairs()));
    let guards = guards.iter().map(|it| format!("Whetstone-Guard: {}", it.with_pairs()));
    let cautions = cautions.iter().map(|it| format!("Whetstone-Caution: {}", one_line(it, 1_000)));
    repaired.chain(metric).chain(guards).chain(cautions).collect()
}
