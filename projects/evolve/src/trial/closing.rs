//! The closing figure: the loop's start against its last Parent, measured afresh.
//!
//! The gains of single runs were measured hours apart, and do not add up to this.

use std::fmt;

use fastrand::Rng;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Code, Digest, Error, Result, Workspace};
use whetstone_gate::{Frozen, Side};
use whetstone_repo::Commit;
use whetstone_store::Transaction;
use whetstone_store::jobs::{Attempt, Payload, Work};

use super::Tester;
use super::pairs::{Meter, Problem, Sites};
use super::site::{Probe, Site};
use crate::evolution::LockedLoop;
use crate::view::{LoopView, Phase};
use crate::{Evolution, Metric, db, stats};

/// What the loop has gained in all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Closing {
    /// The metric's name.
    pub name: String,
    /// Its value for the commit that the loop started from.
    pub start: f64,
    /// Its value for the last Parent.
    pub parent: f64,
    /// In the metric's unit. Above 0 is better.
    pub gain: f64,
    /// The gain's 95% interval.
    pub interval: [f64; 2],
    /// How many times each was measured.
    pub pairs: usize,
}

impl Closing {
    /// The same figures, with the start in the Parent's place.
    pub fn as_metric(&self) -> Metric {
        let Self { name, start, parent, gain, interval, pairs } = self.clone();
        Metric { name, parent: start, candidate: parent, gain, interval, pairs }
    }
}

impl fmt::Display for Closing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}, in {} pairs", self.as_metric(), self.pairs)
    }
}

/// The last attempt at a closing figure.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClosingRecord {
    /// What it holds for. See [`key`].
    pub key: String,
    /// The figure, or why there is none.
    pub outcome: Result<Closing, String>,
}

/// Names what a closing figure is of.
pub fn key(start: &Commit, parent: &Commit, settings: &Digest) -> String {
    format!("{start}..{parent}@{settings}")
}

/// Measures the closing figure now, and waits for it. It refuses while a run is open.
pub fn measure_closing(evolution: &Evolution, caller: &Caller) -> Result<Closing> {
    let locked = evolution.lock()?;
    locked.view.require_no_open_run()?;
    if locked.view.metric().is_none() {
        let message =
            "no `measure` and `metric` are frozen under [evolve], so there is nothing to measure.";
        return Err(Error::new(Code::NotFound, message));
    }
    start_and_wait(locked, caller, u64::MAX)?;
    match evolution.view()?.closing() {
        Some(Ok(closing)) => Ok(closing.clone()),
        Some(Err(cause)) => Err(Error::new(Code::CheckFailed, cause)),
        None => Err(Error::new(Code::Cancelled, "the loop moved on while it was being measured.")),
    }
}

/// Measures the closing figure if the loop is done, has kept something and lacks one. The job goes
/// on after `wait_s`, unless the caller is patient. Its outcome is in the [`log`](crate::log).
pub fn close_if_done(evolution: &Evolution, caller: &Caller, wait_s: u64) -> Result<()> {
    let locked = evolution.lock()?;
    if is_due(&locked.view) { start_and_wait(locked, caller, wait_s) } else { Ok(()) }
}

pub fn is_due(view: &LoopView) -> bool {
    matches!(view.phase(), Phase::Done(_))
        && view.metric().is_some()
        && view.runs.iter().any(|run| run.is_kept())
        && view.closing().is_none()
}

fn start_and_wait(mut locked: LockedLoop<'_>, caller: &Caller, wait_s: u64) -> Result<()> {
    let (view, runner) = (&locked.view, &locked.storage.closings);
    let job = Job {
        start: view.start().clone(),
        parent: view.parent.clone(),
        frozen: view.frozen.clone(),
    };
    let key = key(&job.start, &job.parent, &view.digest);
    locked.write(|tx| runner.queue().start(tx, &key, &job).map(drop))?;
    drop(locked);
    runner.wait(&key, caller, wait_s).map(drop)
}

#[derive(Serialize, Deserialize)]
pub struct Job {
    start: Commit,
    parent: Commit,
    frozen: Frozen,
}

impl Payload for Job {
    const VERSION: u32 = 1;
}

/// Measures closing figures as jobs.
pub struct Closings(pub Workspace);

impl Work for Closings {
    type Payload = Job;
    type Output = Closing;

    fn run(&self, job: &Job, attempt: &Attempt) -> Result<Closing> {
        let report = |note: &str| attempt.report(&format!("for the closing figure: {note}"));
        let tester = Tester::new(&self.0, &job.frozen, &attempt.cancel, &report)?;
        let probe =
            Probe::of_metric(tester.settings()).ok_or_else(|| Error::internal("no metric"))?;
        let site =
            |commit, side| tester.judge.checkout(commit, side).map(|it| Site::clean(commit, it));
        let mut sites =
            Sites::new(site(&job.start, Side::Base)?, site(&job.parent, Side::Candidate)?);
        sites.trust_candidate();

        let meter = &mut Meter::new(&tester, &probe, &mut sites);
        let estimate =
            stats::size_gain(meter, probe.direction, &mut Rng::new()).map_err(describe)?;
        Ok(Closing {
            name: probe.metric.to_owned(),
            start: estimate.parent,
            parent: estimate.candidate,
            gain: estimate.gain,
            interval: estimate.interval,
            pairs: estimate.pairs,
        })
    }

    fn settle(&self, tx: &Transaction, key: &str, outcome: &Result<Closing>) -> Result<()> {
        let outcome = outcome.clone().map_err(|error| error.message);
        db::update_record(tx, |it| {
            it.closing = Some(ClosingRecord { key: key.to_owned(), outcome })
        })
    }
}

fn describe(problem: Problem) -> Error {
    match problem {
        Problem::NoScore(side, failure) => {
            let whose = if side == Side::Base { "the loop's start" } else { "the Parent" };
            Error::new(
                Code::CheckFailed,
                format!("`measure` gave no score for {whose}: {}.", failure.why),
            )
        }
        Problem::Fault(error) => error,
        Problem::OutputChanged(_) | Problem::UnstableOutput(_) => {
            Error::internal("invariants were compared")
        }
    }
}
