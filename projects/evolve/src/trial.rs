//! The job that judges a candidate: its checks, the metric, the guards and the holdout.
//!
//! `judge` has those steps in their order. Each may end the trial with a [`Rejection`].

pub mod baseline;
pub mod closing;

mod checks;
mod guards;
mod holdout;
mod judge;
mod output;
mod pairs;
mod site;

use serde::{Deserialize, Serialize};
use whetstone_core::settings::Evolve;
use whetstone_core::{Cancel, Error, Fault, Result, Workspace};
use whetstone_gate::{Frozen, Judge, Watcher};
use whetstone_repo::{Commit, Repository};
use whetstone_store::Transaction;
use whetstone_store::jobs::{Attempt, Payload, Work};

use crate::run::worktree;
use crate::words::one_line;
use crate::{Baseline, Evolution, Reason, Ruling, Verdict, db};

/// The name under which a baseline lists a failure to measure.
pub const MEASURE: &str = "measure";

/// All that is needed to judge a run, in any process.
#[derive(Serialize, Deserialize)]
pub struct Trial {
    pub run: String,
    pub parent: Commit,
    pub candidate: Commit,
    pub frozen: Frozen,
    /// The commit that the loop started from. A trial that a release queued has none.
    pub start: Option<Commit>,
    /// What is known of the Parent.
    pub baseline: Option<Baseline>,
}

impl Payload for Trial {
    const VERSION: u32 = 1;
}

/// How a trial went.
pub struct Judgement {
    ruling: Ruling,
    /// What is known of the commit that is the Parent after it.
    baseline: Option<Baseline>,
    /// If it was accepted: the candidate with the measurement in its message, and its ref.
    kept: Option<(Commit, String)>,
}

/// Does trials as jobs.
pub struct Trials(pub Workspace);

impl Work for Trials {
    type Payload = Trial;
    type Output = Judgement;

    fn run(&self, trial: &Trial, attempt: &Attempt) -> Result<Judgement> {
        let report = |note: &str| attempt.report(note);
        let tester = Tester::new(&self.0, &trial.frozen, &attempt.cancel, &report)?;
        let judged = judge::judge(&tester, trial);
        // The agent may never come back for its verdict. If this fails, the next call tries again.
        let _ = worktree::put_away_after_trial(&Evolution::new(self.0.clone()), &trial.run);

        let (ruling, mut baseline) = judged?;
        if ruling.verdict != Verdict::Accepted {
            return Ok(Judgement { ruling, baseline, kept: None });
        }
        let repository = tester.judge.repository();
        let commit = commit_with_measurement(repository, trial, &ruling)?;
        let reference = repository.pin(&format!("evolve/{}-kept", trial.run), &commit)?;
        if let Some(baseline) = &mut baseline {
            baseline.commit = commit.clone();
        }
        Ok(Judgement { ruling, baseline, kept: Some((commit, reference)) })
    }

    fn settle(&self, tx: &Transaction, id: &str, outcome: &Result<Judgement>) -> Result<()> {
        let mut run = db::run(tx, id)?;
        let Judgement { ruling, baseline, kept } = match outcome {
            Ok(judgement) => judgement,
            Err(error) => {
                let detail = format!("It could not be judged, and costs no run: {error}");
                let ruling = Ruling::rejected(Reason::Error, detail);
                return db::settle(tx, run, Ruling { machine_fault: true, ..ruling });
            }
        };
        if baseline.is_some() {
            db::update_record(tx, |record| record.baseline = baseline.clone())?;
        }
        if let (Some(candidate), Some(kept)) = (&mut run.candidate, kept) {
            (candidate.commit, candidate.reference) = kept.clone();
        }
        db::settle(tx, run, ruling.clone())
    }
}

/// The candidate again, with trailers that say why it was kept.
fn commit_with_measurement(
    repository: &Repository,
    trial: &Trial,
    ruling: &Ruling,
) -> Result<Commit> {
    let stored = repository.git().text(["cat-file", "commit", trial.candidate.as_str()])?;
    let (_headers, message) = stored.split_once("\n\n").unwrap_or_default();
    let mut lines = vec![message.to_owned()];
    lines.extend(ruling.repaired.iter().map(|check| format!("Whetstone-Repaired: {check}")));
    for (key, metrics) in [("Measured", ruling.metric.as_slice()), ("Guard", &ruling.guards)] {
        lines.extend(
            metrics.iter().map(|it| format!("Whetstone-{key}: {it}, in {} pairs", it.pairs)),
        );
    }
    lines.extend(
        ruling.cautions.iter().map(|it| format!("Whetstone-Caution: {}", one_line(it, 1_000))),
    );
    let tree = repository.tree(&trial.candidate)?;
    repository.commit(&tree, std::slice::from_ref(&trial.parent), &lines.join("\n"))
}

/// What every step needs: the gate, the frozen settings, and the side of whoever waits.
pub struct Tester<'a> {
    workspace: &'a Workspace,
    pub judge: Judge,
    frozen: &'a Frozen,
    cancel: &'a Cancel,
    report: &'a dyn Fn(&str),
}

impl<'a> Tester<'a> {
    pub fn new(
        workspace: &'a Workspace,
        frozen: &'a Frozen,
        cancel: &'a Cancel,
        report: &'a dyn Fn(&str),
    ) -> Result<Self> {
        let judge = Judge::new(workspace, frozen.clone())?;
        Ok(Self { workspace, judge, frozen, cancel, report })
    }

    pub fn watcher(&self) -> Watcher<'_> {
        Watcher { cancel: self.cancel, progress: self.report }
    }

    fn settings(&self) -> &'a Evolve {
        &self.frozen.evolve
    }
}

/// Why a trial ends before its last step.
enum Halt {
    /// The candidate is not to be kept.
    Rejected(Rejection),
    /// The machine failed, which says nothing of the candidate.
    Fault(Error),
}

/// Why a candidate is not to be kept.
struct Rejection {
    reason: Reason,
    detail: String,
    /// The end of the output of the command that failed.
    output: Option<String>,
}

impl Halt {
    fn rejected(reason: Reason, detail: impl Into<String>) -> Self {
        Self::Rejected(Rejection { reason, detail: detail.into(), output: None })
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Fault(error)
    }
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Change(error) => {
                Self::rejected(Reason::Error, format!("It could not be judged: {error}"))
            }
            Fault::Agent(error) | Fault::Machine(error) => Self::Fault(error),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_trial_that_the_first_release_queued_can_be_read() {
        let (commit, frozen) = ("0".repeat(40), whetstone_gate::Frozen::default());
        let stored = serde_json::json!({"run": "r-1", "parent": commit, "candidate": commit, "frozen": frozen});
        let trial: super::Trial = serde_json::from_value(stored).unwrap();
        assert_eq!((trial.start, trial.baseline), (None, None));
    }
}
