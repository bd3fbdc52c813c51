//! Taking one measurement. Anything but exactly one finite number from a clean exit is no score.

use std::path::Path;
use std::time::Duration;

use whetstone_core::Result;
use whetstone_core::settings::{BuiltInMetric, Command, Direction, Evolve};
use whetstone_gate::{Checkout, CommandResult, Failure, Step, log};
use whetstone_repo::Commit;

use super::output::Reader;
use super::{Halt, Rejection, Tester};
use crate::{FailedCheck, Reason};

/// As long as the gate's setup may take.
const BUILD_TIMEOUT: Duration = Duration::from_secs(3600);

/// A command, and the metric to take from it.
pub(super) struct Probe<'a> {
    pub command: &'a Command,
    pub metric: &'a str,
    pub direction: Direction,
    pub env: &'a [(&'a str, &'a Path)],
}

impl<'a> Probe<'a> {
    /// The loop's own `measure` and `metric`, if it has both.
    pub fn of_metric(settings: &'a Evolve) -> Option<Self> {
        let (command, metric) = (settings.measure.as_ref()?, settings.metric.as_deref()?);
        Some(Self { command, metric, direction: settings.direction, env: &[] })
    }
}

/// One measurement.
pub(super) struct Reading {
    pub value: f64,
    /// What follows `INVARIANT` on each such line.
    pub invariants: Vec<String>,
}

/// A commit, and the checkout in which it is measured. That is made ready at the first reading.
pub(super) struct Site<'a> {
    commit: Commit,
    checkout: Checkout<'a>,
    stage: Stage,
}

/// How far a checkout is from being measured.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    HoldsAnotherCommit,
    Clean,
    Checked,
    Built,
}

impl<'a> Site<'a> {
    /// A checkout of `commit` in which nothing has run.
    pub fn clean(commit: &Commit, checkout: Checkout<'a>) -> Self {
        Self { commit: commit.clone(), checkout, stage: Stage::Clean }
    }

    /// A checkout of `commit` in which the gate has run.
    pub fn checked(commit: &Commit, checkout: Checkout<'a>) -> Self {
        Self { commit: commit.clone(), checkout, stage: Stage::Checked }
    }

    pub fn commit(&self) -> &Commit {
        &self.commit
    }

    pub fn dir(&self) -> &Path {
        self.checkout.dir()
    }

    /// Has later readings be of `commit`.
    pub fn switch_to(&mut self, commit: &Commit) {
        if *commit != self.commit {
            (self.commit, self.stage) = (commit.clone(), Stage::HoldsAnotherCommit);
        }
    }

    /// The outer error is a fault of the machine, and the inner one the commit's own.
    pub fn read(
        &mut self,
        tester: &Tester<'_>,
        probe: &Probe<'_>,
    ) -> Result<Result<Reading, CommandFailure>> {
        if let Err(failure) = self.prepare(tester)? {
            return Ok(Err(failure));
        }
        let timeout = Duration::from_secs(tester.settings().timeout_s.get().into());
        let step = Step { run: probe.command.as_str(), timeout, must_match: None };
        let mut reader = Reader::new(probe.metric);
        let (outcome, usage) =
            self.checkout
                .measure(&step, probe.env, tester.cancel, &mut |bytes| reader.push(bytes))?;
        reader.end_line();
        if outcome.failure.is_some() {
            return Ok(Err(CommandFailure::of(outcome)));
        }
        let value = match probe.metric.parse() {
            Ok(BuiltInMetric::Wall) => Ok(usage.wall.as_secs_f64()),
            Ok(BuiltInMetric::Cpu) => Ok(usage.cpu.as_secs_f64()),
            Ok(BuiltInMetric::PeakRss) => Ok(usage.peak_bytes as f64 / f64::from(1 << 20)),
            Err(_) => reader.value(),
        };
        let kind =
            if value.is_err() && !reader.has_seen_metric() { Kind::NoMetric } else { Kind::Other };
        let reading =
            value.and_then(|value| Ok(Reading { value, invariants: reader.invariants()? }));
        Ok(reading.map_err(|why| CommandFailure { why, kind, outcome: Box::new(outcome) }))
    }

    pub fn prepare(&mut self, tester: &Tester<'_>) -> Result<Result<(), CommandFailure>> {
        if self.stage == Stage::HoldsAnotherCommit {
            self.checkout.reset(&self.commit)?;
        }
        if self.stage < Stage::Checked {
            (tester.report)(&format!("building {}", self.commit.short()));
            self.checkout.build(tester.cancel)?;
            self.stage = Stage::Checked;
        }
        if let (Stage::Checked, Some(build)) = (self.stage, &tester.settings().build) {
            let step = Step { run: build.as_str(), timeout: BUILD_TIMEOUT, must_match: None };
            let outcome = self.checkout.probe(&step, tester.cancel)?;
            if let Some(reason) = &outcome.reason {
                let why = format!("`build` failed: {reason}");
                return Ok(Err(CommandFailure {
                    why,
                    kind: Kind::Build,
                    outcome: Box::new(outcome),
                }));
            }
        }
        self.stage = Stage::Built;
        Ok(Ok(()))
    }
}

/// Why a command did not pass, or gave no score.
pub(super) struct CommandFailure {
    pub why: String,
    pub kind: Kind,
    outcome: Box<CommandResult>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// `build` failed, so the command never ran.
    Build,
    /// The command passed, and said nothing of the metric.
    NoMetric,
    Other,
}

impl CommandFailure {
    pub fn of(outcome: CommandResult) -> Self {
        let why = outcome.reason.clone().unwrap_or_default();
        Self { why, kind: Kind::Other, outcome: Box::new(outcome) }
    }

    /// Rejects a candidate for `usual`, unless the way in which the command failed has a reason.
    pub fn reject(self, usual: Reason, subject: &str) -> Halt {
        let reason = match self.outcome.failure {
            Some(Failure::Timeout) => Reason::Timeout,
            Some(Failure::ProtectedPath) => Reason::ProtectedPath,
            _ => usual,
        };
        let hint = self.outcome.hint.map(|hint| format!(" {hint}")).unwrap_or_default();
        let detail = format!("{subject}: {}.{hint}", self.why);
        Halt::Rejected(Rejection { reason, detail, output: Some(self.outcome.log_tail) })
    }

    pub fn as_failed_check(&self, check: &str) -> FailedCheck {
        let CommandResult { log_tail, hint, .. } = &*self.outcome;
        let lines = [&self.why, log::end(log_tail, 700).trim(), hint.as_deref().unwrap_or("")];
        FailedCheck { check: check.to_owned(), output: lines.join("\n").trim().to_owned() }
    }
}
