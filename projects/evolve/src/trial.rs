//! The job that judges a candidate: its checks, the Parent's, the metric, and the holdout.

mod checks;
mod holdout;
mod measure;
mod pairs;

use serde::{Deserialize, Serialize};
use whetstone_core::{Cancel, Result, Workspace};
use whetstone_gate::{Checkout, Checkouts, Frozen, Judge, Plan, Purpose, Watcher};
use whetstone_repo::Commit;
use whetstone_store::Transaction;
use whetstone_store::jobs::{Attempt, Payload, Work};

use crate::stats::median;
use crate::words::list;
use crate::{Baseline, FailedCheck, Reason, Ruling, Verdict, db};
use measure::{MetricCommand, NoScore};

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

impl Payload for Trial {
    const VERSION: u32 = 1;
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
        let tester = Tester::new(&self.workspace, &trial.frozen, &attempt.cancel, &report)?;
        tester.judge(&trial.parent, &trial.candidate)
    }

    fn settle(&self, tx: &Transaction, run: &str, outcome: &Result<Judgement>) -> Result<()> {
        let ruling = match outcome {
            Ok(Judgement { ruling, baseline }) => {
                if baseline.is_some() {
                    db::update_record(tx, |record| record.baseline = baseline.clone())?;
                }
                ruling.clone()
            }
            Err(error) => unjudged(&error.message),
        };
        db::settle(tx, db::run(tx, run)?, ruling)
    }
}

/// Where commits are checked and measured under one set of frozen settings.
pub(crate) struct Tester<'a> {
    workspace: &'a Workspace,
    judge: Judge,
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
        let (checkout, failures) =
            whetstone_gate::check_alone(&self.judge, parent, self.watcher())?;
        self.measure_alone(parent, &checkout, checks::failed_checks(&failures))
    }

    fn watcher(&self) -> Watcher<'_> {
        Watcher { cancel: self.cancel, progress: self.report }
    }

    fn judge(&self, parent: &Commit, candidate: &Commit) -> Result<Judgement> {
        let purpose = Purpose::Measurement;
        let plan = Plan { base: parent, candidate, earlier: &[], own: &[], purpose };
        let (comparison, checkouts) = whetstone_gate::compare(&self.judge, &plan, self.watcher())?;
        let mut judgement = match checkouts {
            Some(checkouts) => {
                let parent_fails = checks::failed_checks(&comparison.base_failures);
                self.measure([parent, candidate], checkouts, parent_fails)?
            }
            None => {
                let fault = comparison.base_fault.as_deref().unwrap_or_default();
                let failure = checks::reject_failure(&comparison.checks);
                Judgement { ruling: failure.unwrap_or_else(|| unjudged(fault)), baseline: None }
            }
        };
        judgement.ruling.evidence = comparison.checks;
        Ok(judgement)
    }

    /// Judges a candidate that has passed its checks.
    fn measure(
        &self,
        commits: [&Commit; 2],
        mut checkouts: Checkouts<'_>,
        parent_fails: Vec<FailedCheck>,
    ) -> Result<Judgement> {
        let [parent, candidate] = commits;
        let changed = &mut checkouts.candidate;
        let mut before = self.blank_baseline(parent, parent_fails)?;
        let mut ruling = match MetricCommand::of_metric(self) {
            _ if !before.failing.is_empty() => repair(&before.failing),
            Some(command) => self.measure_pairs(&command, &checkouts.base, changed, &mut before)?,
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
            (Verdict::Accepted, None) => self.measure_alone(candidate, changed, Vec::new())?,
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
        let Some(command) = MetricCommand::of_metric(self) else { return Ok(baseline) };
        (self.report)("measuring the baseline");
        match (0..3).map(|_| command.read(checkout)).collect::<Result<Result<_, NoScore>>>()? {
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

fn unjudged(cause: &str) -> Ruling {
    Ruling::rejected(Reason::Error, format!("It could not be judged: {cause}"))
}

fn repair(failing: &[FailedCheck]) -> Ruling {
    let repaired: Vec<_> = failing.iter().map(|failed| failed.check.clone()).collect();
    let detail = format!("It passes what the Parent failed twice: {}.", list(&repaired));
    Ruling { repaired, ..Ruling::new(Verdict::Accepted, detail) }
}
