//! The job that judges a candidate: its checks, the Parent's, the metric, and the holdout.

mod checks;
mod holdout;
mod measure;
mod race;

use serde::{Deserialize, Serialize};
use whetstone_core::{Cancel, Error, Result, Workspace};
use whetstone_gate::{Checkout, Frozen, Judge, Side};
use whetstone_repo::Commit;
use whetstone_store::Transaction;
use whetstone_store::jobs::{Attempt, Work};

use crate::compare::median;
use crate::ledger::{self, Ledger};
use crate::screen::list;
use crate::{Baseline, FailedCheck, Reason, Ruling, Verdict};
use checks::Checked;
use measure::{Gauge, NoScore};

/// The name under which a baseline lists a failure of the `measure` command.
pub(crate) const MEASURE: &str = "measure";

/// All that is needed to judge a run, in any process.
#[derive(Serialize, Deserialize)]
pub(crate) struct Trial {
    pub run: String,
    pub parent: Commit,
    pub candidate: Commit,
    pub frozen: Frozen,
}

/// How a trial went, and what it showed of the commit that is the Parent after it.
pub(crate) struct Judgement {
    ruling: Ruling,
    baseline: Option<Baseline>,
}

pub(crate) struct Trials {
    workspace: Workspace,
}

impl Trials {
    pub fn new(workspace: Workspace) -> Self {
        Self { workspace }
    }
}

impl Work for Trials {
    type Payload = Trial;
    type Output = Judgement;

    fn run(&self, trial: &Trial, attempt: &Attempt) -> Result<Judgement> {
        let report = |note: &str| attempt.report(note);
        let bench = Bench::new(&self.workspace, &trial.frozen, &attempt.cancel, &report)?;
        bench.judge(&trial.parent, &trial.candidate)
    }

    fn settle(&self, tx: &Transaction, trial: &Trial, outcome: &Result<Judgement>) -> Result<()> {
        let ruling = match outcome {
            Ok(Judgement { ruling, baseline }) => {
                if baseline.is_some() {
                    Ledger::update(tx, |ledger| ledger.baseline = baseline.clone())?;
                }
                ruling.clone()
            }
            Err(Error { message, .. }) => {
                Ruling::rejected(Reason::Error, format!("It could not be judged: {message}"))
            }
        };
        ledger::settle(tx, ledger::run(tx, &trial.run)?, ruling)
    }
}

/// Where commits are checked and measured under one set of frozen settings.
pub(crate) struct Bench<'a> {
    workspace: &'a Workspace,
    judge: Judge,
    frozen: &'a Frozen,
    cancel: &'a Cancel,
    report: &'a dyn Fn(&str),
}

impl<'a> Bench<'a> {
    pub fn new(
        workspace: &'a Workspace,
        frozen: &'a Frozen,
        cancel: &'a Cancel,
        report: &'a dyn Fn(&str),
    ) -> Result<Self> {
        Ok(Self {
            workspace,
            judge: Judge::new(workspace, frozen.clone())?,
            frozen,
            cancel,
            report,
        })
    }

    /// Checks and measures the Parent by itself.
    pub fn baseline(&self, parent: &Commit) -> Result<Baseline> {
        let Checked { checkout, failing, .. } = self.check_parent(parent)?;
        self.measure_alone(parent, &checkout, failing)
    }

    fn judge(&self, parent: &Commit, candidate: &Commit) -> Result<Judgement> {
        let mut ours = self.check(candidate, Side::Candidate)?;
        let mut judgement = match ours.rejection() {
            Some(ruling) => Judgement { ruling, baseline: None },
            None => self.weigh([parent, candidate], &mut ours.checkout)?,
        };
        judgement.ruling.evidence = ours.evidence;
        Ok(judgement)
    }

    /// Judges a candidate that has passed its checks in the checkout `ours`.
    fn weigh(&self, commits: [&Commit; 2], ours: &mut Checkout<'_>) -> Result<Judgement> {
        let [parent, candidate] = commits;
        // The Parent's checks run every time, as they may build what is measured.
        let theirs = self.check_parent(parent)?;
        let mut before = self.blank_baseline(parent, theirs.failing.clone())?;
        let mut ruling = match Gauge::of_metric(self) {
            _ if !theirs.failing.is_empty() => repair(&theirs.failing),
            Some(gauge) => self.race(&gauge, &theirs.checkout, ours, &mut before)?,
            None => Ruling::new(
                Verdict::Unmeasured,
                "Nothing failed, but no `measure` and `metric` are frozen to show a gain by. The \
                 Parent stays; a person can take the change with `whetstone evolve accept`.",
            ),
        };
        if ruling.verdict == Verdict::Accepted {
            ruling.holdout_passed = self.holdout(commits, ruling.repaired.is_empty())?;
        }
        if ruling.holdout_passed == Some(false) {
            let detail = "It did not pass the holdout, of which nothing more is told.";
            let rejected = Ruling::rejected(Reason::HoldoutFailed, detail);
            ruling = Ruling { metric: ruling.metric, holdout_passed: Some(false), ..rejected };
        }
        let baseline = match (ruling.verdict, &ruling.metric) {
            (Verdict::Accepted, Some(metric)) => {
                Baseline { commit: candidate.clone(), value: Some(metric.candidate), ..before }
            }
            (Verdict::Accepted, None) => self.measure_alone(candidate, ours, Vec::new())?,
            _ => before,
        };
        // A comparison that the candidate cut short says nothing new of the Parent.
        let is_news = baseline.value.is_some()
            || !baseline.failing.is_empty()
            || ruling.verdict == Verdict::Unmeasured
            || ruling.verdict == Verdict::Accepted;
        Ok(Judgement { ruling, baseline: is_news.then_some(baseline) })
    }

    fn measure_alone(
        &self,
        commit: &Commit,
        checkout: &Checkout<'_>,
        failing: Vec<FailedCheck>,
    ) -> Result<Baseline> {
        let mut baseline = self.blank_baseline(commit, failing)?;
        let Some(gauge) = Gauge::of_metric(self) else { return Ok(baseline) };
        (self.report)("measuring the baseline");
        match (0..3).map(|_| gauge.read(checkout)).collect::<Result<Result<_, NoScore>>>()? {
            Ok(values) => baseline.value = Some(median(values)),
            Err(no_score) => baseline.failing.push(no_score.as_failed_check()),
        }
        Ok(baseline)
    }

    fn blank_baseline(&self, commit: &Commit, failing: Vec<FailedCheck>) -> Result<Baseline> {
        Ok(Baseline {
            commit: commit.clone(),
            settings: self.frozen.digest()?,
            value: None,
            failing,
        })
    }
}

fn repair(failing: &[FailedCheck]) -> Ruling {
    let repaired: Vec<_> = failing.iter().map(|failed| failed.check.clone()).collect();
    let detail = format!("It passes what the Parent failed twice: {}.", list(&repaired));
    Ruling { repaired, ..Ruling::new(Verdict::Accepted, detail) }
}
