//! All that a trial needs of the machine: running the checks, and taking one measurement.

use whetstone_core::settings::{Command, Direction, Evolve, Guard};
use whetstone_core::{Fault, Result};
use whetstone_gate::{CheckEvidence, CommandResult, Side};
use whetstone_repo::Commit;

use super::findings::Halt;
use crate::baseline::{CheckName, FailedCheck};

pub trait Lab {
    /// Runs the gate's checks on both commits, each in the open checkout of its side.
    fn check(&mut self, parent: &Commit, candidate: &Commit) -> Result<Checks, Fault>;

    /// Measures `commit` once in `place`, after building it there if need be. The outer error is a
    /// fault of the machine, and the inner one the commit's own.
    fn read(
        &mut self,
        place: Place,
        commit: &Commit,
        probe: &Probe<'_>,
    ) -> Result<Result<Reading, NoScore>>;

    /// Tells whoever waits what is being done.
    fn report(&self, note: &str);
}

/// How the gate's checks went.
pub struct Checks {
    /// Those that ran on the candidate.
    pub evidence: Vec<CheckEvidence>,
    /// Those that it passes and the Parent has just failed, unless it is rejected.
    pub repaired: Result<Vec<CheckEvidence>, Halt>,
}

/// One of the four checkouts that a trial can use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Open(Side),
    /// Commands here can read the holdout's data, and nothing of their output is kept.
    Sealed(Side),
}

/// A command, and the metric to take from it.
pub struct Probe<'a> {
    pub command: &'a Command,
    pub metric: &'a str,
    pub direction: Direction,
}

/// One measurement.
pub struct Reading {
    pub value: f64,
    /// What follows `INVARIANT` on each such line.
    pub invariants: Vec<String>,
}

/// A measurement that gave no number.
pub struct NoScore {
    pub cause: Cause,
    /// Its `reason` says why.
    pub result: Box<CommandResult>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// `build` failed, so the command never ran.
    Build,
    /// The command passed, and said nothing of the metric.
    NoMetric,
    Other,
}

impl<'a> Probe<'a> {
    /// The loop's own `measure` and `metric`, if it has both.
    pub fn of_metric(settings: &'a Evolve) -> Option<Self> {
        let (command, metric) = (settings.measure.as_ref()?, settings.metric.as_deref()?);
        Some(Self { command, metric, direction: settings.direction })
    }

    /// `None` if neither the guard nor the loop has a `measure` command.
    pub fn of_guard(settings: &'a Evolve, guard: &'a Guard) -> Option<Self> {
        let command = guard.measure.as_ref().or(settings.measure.as_ref())?;
        Some(Self { command, metric: &guard.metric, direction: guard.direction })
    }

    /// `None` if there is no holdout.
    pub fn of_holdout(settings: &'a Evolve) -> Option<Self> {
        let (command, metric) = (settings.holdout.as_ref()?, settings.metric.as_deref());
        Some(Self { command, metric: metric.unwrap_or_default(), direction: settings.direction })
    }
}

impl NoScore {
    pub fn new(cause: Cause, reason: Option<String>, result: CommandResult) -> Self {
        Self { cause, result: Box::new(CommandResult { reason, ..result }) }
    }

    pub fn as_failed_check(&self) -> FailedCheck {
        FailedCheck { check: CheckName::Measure, output: self.result.explanation() }
    }
}
