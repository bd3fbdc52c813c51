//! Where the loop stands, worked out from what is stored. Nothing here changes anything.

#[cfg(test)]
mod tests;

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::settings::Evolve;
use whetstone_core::{Code, Digest, Error, Result};
use whetstone_gate::Frozen;
use whetstone_repo::Commit;

use crate::baseline::{Baseline, CheckName, FailedCheck};
use crate::metric::Closing;
use crate::run::record::Run;

/// Faults of the machine cost no run, so without this limit a full disk would never end the loop.
const MOST_FAULTS_IN_A_ROW: usize = 5;

/// What the loop knows besides its runs.
#[derive(Clone, Debug, Default)]
pub(crate) struct LoopRecord {
    /// How many times it has been restarted. Each era has a budget of its own.
    pub era: u32,
    /// `None` until the era's first run, and until then the Parent is whatever `HEAD` is.
    pub parent: Option<Commit>,
    /// Whether a person has stopped it.
    pub stopped: bool,
    /// The last run before a person resumed it. Only later ones count towards a stall.
    pub resumed_after: u32,
    /// It holds only for the commit and the settings that it names.
    pub baseline: Option<Baseline>,
    pub closing: Option<ClosingRecord>,
}

/// The last attempt to measure the total gain.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ClosingRecord {
    /// What it holds for. See [`LoopView::closing_key`].
    pub key: String,
    /// The total, or why there is none.
    pub outcome: Result<Closing, String>,
}

/// The four states of the loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LoopState {
    /// A tick would open a run.
    #[default]
    Idle,
    /// A run is open.
    Pending,
    /// Its budget is spent, or a person stopped it.
    Done,
    /// It cannot run here.
    Blocked,
}

/// A [`LoopState`] with its cause.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Phase {
    Idle,
    /// With the open run's id.
    Pending(String),
    Done(Stop),
    Blocked(Error),
}

impl Phase {
    pub fn of(view: &Result<LoopView>) -> Self {
        view.as_ref().map_or_else(|error| Self::Blocked(error.clone()), LoopView::phase)
    }

    pub fn state(&self) -> LoopState {
        match self {
            Self::Idle => LoopState::Idle,
            Self::Pending(_) => LoopState::Pending,
            Self::Done(_) => LoopState::Done,
            Self::Blocked(_) => LoopState::Blocked,
        }
    }
}

/// Why the loop is done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[serde(into = "&str")]
#[strum(serialize_all = "snake_case")]
pub enum Stop {
    /// A person stopped it.
    #[strum(serialize = "stopped")]
    ByPerson,
    /// It has used its budget of runs.
    MaxRuns,
    /// Too many runs in a row brought no gain.
    Stall,
    /// Too many runs in a row could not be judged.
    MachineFaults,
}

impl fmt::Display for Stop {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::ByPerson => "a person stopped it",
            Self::MaxRuns => "it has used all the runs that `max_runs` allows",
            Self::Stall => "too many runs in a row brought no gain (the setting `stall`)",
            Self::MachineFaults => {
                "errors on this machine kept several runs in a row from being judged"
            }
        })
    }
}

impl Stop {
    pub(crate) fn error(self) -> Error {
        let command = if self == Self::MaxRuns { "restart" } else { "resume" };
        let message = format!(
            "the loop is done: {self}. To go on, a person can run `whetstone evolve {command}`."
        );
        Error::new(Code::LoopDone, message)
    }
}

/// Something missing that lets the loop run, though it may then keep nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Gap {
    /// No settings are frozen.
    GateUnfrozen,
    /// The frozen settings lack `measure` or `metric`.
    NoMetric,
    /// The Parent has not been measured under these settings.
    NoBaseline,
}

/// What is left before the loop stops by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Budget {
    /// Runs that can still be opened.
    pub runs_left: u32,
    /// Runs that may still go by without a gain.
    pub stall_left: u32,
}

/// The loop at one moment, unless it is blocked.
#[derive(Clone, Debug)]
pub(crate) struct LoopView {
    pub record: LoopRecord,
    /// This era's, oldest first.
    pub runs: Vec<Run>,
    pub parent: Commit,
    /// The defaults, if nothing is frozen.
    pub frozen: Frozen,
    pub is_frozen: bool,
    pub digest: Digest,
}

impl LoopView {
    pub fn settings(&self) -> &Evolve {
        &self.frozen.evolve
    }

    /// An open run comes first, so that no stop ever strands one.
    pub fn phase(&self) -> Phase {
        if let Some(run) = self.open_run() {
            return Phase::Pending(run.id.clone());
        }
        let faults = self.settled().take_while(|run| !run.counts() && self.is_since_resume(run));
        match self.budget() {
            _ if self.record.stopped => Phase::Done(Stop::ByPerson),
            Budget { runs_left: 0, .. } => Phase::Done(Stop::MaxRuns),
            Budget { stall_left: 0, .. } => Phase::Done(Stop::Stall),
            _ if faults.count() >= MOST_FAULTS_IN_A_ROW => Phase::Done(Stop::MachineFaults),
            _ => Phase::Idle,
        }
    }

    pub fn open_run(&self) -> Option<&Run> {
        self.runs.last().filter(|run| run.ruling.is_none())
    }

    /// The settled runs, newest first.
    pub fn settled(&self) -> impl Iterator<Item = &Run> {
        self.runs.iter().rev().filter(|run| run.ruling.is_some())
    }

    /// The runs that were judged or given up since the last one that was kept, newest first.
    pub fn since_last_gain(&self) -> impl Iterator<Item = &Run> {
        self.settled().take_while(|run| !run.was_kept()).filter(|run| run.counts())
    }

    pub fn budget(&self) -> Budget {
        let stalled = self.since_last_gain().filter(|run| self.is_since_resume(run)).count();
        let left = |limit: u32, used: usize| limit.saturating_sub(used.try_into().unwrap_or(limit));
        Budget {
            runs_left: left(
                self.settings().max_runs.get(),
                self.runs.iter().filter(|run| run.counts()).count(),
            ),
            stall_left: left(self.settings().stall.get(), stalled),
        }
    }

    fn is_since_resume(&self, run: &Run) -> bool {
        run.number > self.record.resumed_after
    }

    /// The commit that the loop started, or last restarted, from.
    pub fn start(&self) -> &Commit {
        self.runs.first().map_or(&self.parent, |first| &first.parent)
    }

    /// Names the two commits and the settings that the total gain is measured for.
    pub fn closing_key(&self) -> String {
        format!("{}..{}@{}", self.start(), self.parent, self.digest)
    }

    /// The total gain of this Parent, or why measuring it failed. `None` if it was not tried.
    pub fn closing(&self) -> Option<&Result<Closing, String>> {
        let ClosingRecord { key, outcome } = self.record.closing.as_ref()?;
        (*key == self.closing_key()).then_some(outcome)
    }

    pub fn baseline(&self) -> Option<&Baseline> {
        let baseline = self.record.baseline.as_ref();
        baseline
            .filter(|baseline| baseline.commit == self.parent && baseline.settings == self.digest)
    }

    /// What failed when the Parent was last tried.
    pub fn parent_failures(&self) -> &[FailedCheck] {
        self.baseline().map_or(&[], |baseline| &baseline.failing)
    }

    /// The metric's name, if there is also a command that measures it.
    pub fn metric(&self) -> Option<&str> {
        self.settings().measure.as_ref().and(self.settings().metric.as_deref())
    }

    /// The gate's commands that the Parent has never passed.
    pub fn failing_checks(&self) -> impl Iterator<Item = &FailedCheck> {
        self.parent_failures().iter().filter(|failed| failed.check != CheckName::Measure)
    }

    pub fn gaps(&self) -> Vec<Gap> {
        let measured =
            self.baseline().is_some_and(|it| it.value.is_some() || self.metric().is_none());
        let gaps = [
            (Gap::GateUnfrozen, !self.is_frozen),
            (Gap::NoMetric, self.metric().is_none()),
            (Gap::NoBaseline, !measured),
        ];
        gaps.into_iter().filter_map(|(gap, found)| found.then_some(gap)).collect()
    }

    /// Refuses what would change the rules or the Parent under an open run.
    pub fn require_no_open_run(&self) -> Result<()> {
        let Some(run) = self.open_run() else { return Ok(()) };
        let message = format!(
            "the run {} is still open. Let the agent finish it with swarm_solidify, or close it \
             with `whetstone evolve stop --discard`, which saves its edits under a git ref.",
            run.id
        );
        Err(Error::new(Code::RunOpen, message))
    }
}
