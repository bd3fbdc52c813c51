//! `swarm_boot` and `swarm_status`. Neither writes a byte.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::{Result, text};
use whetstone_repo::Commit;

use crate::benchmark::unprotected_benchmark;
use crate::envelope::Envelope;
use crate::evolution::Evolution;
use crate::metric::{Closing, Metric};
use crate::run::brief;
use crate::run::record::{Reason, Run, Verdict};
use crate::view::{Budget, Gap, LoopView, Phase};
use crate::words::{list, one_line};

const RECENT_RUNS: usize = 10;

/// The arguments of a tool that takes none.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NoArguments {}

/// The reply of `swarm_boot`.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Boot {
    /// Whether to go on.
    #[serde(flatten)]
    pub envelope: Envelope,
    /// The aim, in a person's words.
    pub goal: Option<String>,
    /// How the loop works, and what a run may change.
    pub rules: Vec<String>,
    /// What to do now.
    pub next_step: String,
    /// What is missing, though the loop can run.
    pub gaps: Vec<Gap>,
    /// What to pass on to the user.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// The reply of `swarm_status`.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Status {
    /// Whether to go on.
    #[serde(flatten)]
    pub envelope: Envelope,
    /// The best commit so far. Null if the loop is blocked.
    pub parent: Option<Commit>,
    /// Its metric, when it was last measured.
    pub baseline: Option<f64>,
    /// What the loop has gained in all, if that has been measured for this Parent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closing: Option<Closing>,
    /// What is left before the loop stops.
    pub budget: Option<Budget>,
    /// Where the open run's edits are made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<PathBuf>,
    /// The last ten runs, newest first.
    pub runs: Vec<RecentRun>,
    /// What to do now.
    pub next_step: String,
    /// What is missing, though the loop can run.
    pub gaps: Vec<Gap>,
}

/// A run, in short.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RecentRun {
    run_id: String,
    /// Null until it is solidified.
    verdict: Option<Verdict>,
    reason: Option<Reason>,
    /// Whether a person accepted it without proof.
    waived: bool,
    /// Whether a person has taken it out of the Parent again.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    reverted: bool,
    summary: Option<String>,
    candidate: Option<Commit>,
    metric: Option<Metric>,
}

/// Tells a new agent the goal, the rules and the next step.
pub fn boot(evolution: &Evolution) -> Boot {
    let view = evolution.ledger.view();
    let Status { envelope, next_step, gaps, .. } = Status::of(&view);
    let view = view.as_ref().ok();
    let goal = view.and_then(|view| view.settings().goal.as_deref());
    let rules = view.map(rules).unwrap_or_default();
    let warning = view.and_then(|view| {
        unprotected_benchmark(evolution.workspace(), &view.frozen)
            .unwrap_or_else(|error| Some(error.message))
    });
    let goal = goal.map(|goal| text::clip(goal, 3_000));
    Boot { envelope, goal, rules, next_step, gaps, warnings: Vec::from_iter(warning) }
}

/// Where the loop stands.
pub fn status(evolution: &Evolution) -> Status {
    Status::of(&evolution.ledger.view())
}

impl Status {
    pub(crate) fn of(view: &Result<LoopView>) -> Self {
        let (phase, next_step) = (Phase::of(view), next_step(view));
        let gaps = view.as_ref().map(LoopView::gaps).unwrap_or_default();
        let envelope = Envelope::of_status(&phase, !gaps.is_empty());
        let Ok(view) = view else { return Self { envelope, next_step, ..Self::default() } };
        Self {
            envelope,
            parent: Some(view.parent.clone()),
            baseline: view.baseline().and_then(|baseline| baseline.value),
            closing: view.closing().cloned().and_then(Result::ok),
            budget: Some(view.budget()),
            worktree: view.open_run().map(|run| run.worktree.clone()),
            runs: view.runs.iter().rev().take(RECENT_RUNS).map(RecentRun::of).collect(),
            next_step,
            gaps,
        }
    }
}

impl RecentRun {
    fn of(run: &Run) -> Self {
        Self {
            run_id: run.id.clone(),
            verdict: run.verdict(),
            reason: run.reason(),
            waived: run.waiver.is_some(),
            reverted: run.reverted.is_some(),
            summary: run.summary.as_deref().map(|summary| one_line(summary, 200)),
            candidate: run.candidate.as_ref().map(|candidate| candidate.commit.clone()),
            metric: run.metric().cloned(),
        }
    }
}

pub(crate) fn next_step(view: &Result<LoopView>) -> String {
    let open = view.as_ref().ok().and_then(LoopView::open_run);
    match (Phase::of(view), open) {
        (_, Some(run)) if run.candidate.is_some() => {
            format!("The run {} is being judged. Call swarm_solidify for its verdict.", run.id)
        }
        (_, Some(run)) => format!(
            "The run {} is open. Make its change in {}, then call swarm_solidify.",
            run.id,
            run.worktree.display()
        ),
        (Phase::Done(why), _) => {
            format!(
                "Stop and report: {} `whetstone evolve log` tells what was kept, and how to merge it.",
                why.error()
            )
        }
        (Phase::Blocked(error), _) => format!("Stop and report: {error}"),
        (Phase::Idle | Phase::Pending(_), _) => "Call swarm_tick to open a run.".to_owned(),
    }
}

fn rules(view: &LoopView) -> Vec<String> {
    let checks: Vec<_> = view.frozen.gate.checks.iter().map(|it| it.run.as_str()).collect();
    let Budget { runs_left, stall_left } = view.budget();
    let mut rules = vec![
        "swarm_tick opens a run and gives a worktree and a brief. Make one change there; edits \
         anywhere else do not count. You need not commit."
            .to_owned(),
        "swarm_solidify judges it against the Parent, the best commit so far. The next run starts \
         from the Parent, so a change that was not accepted is gone from the worktree."
            .to_owned(),
        brief::measure(view),
        brief::limits(view),
        format!(
            "Do what next_action says in each reply, until it says stop_and_report. That happens \
             after {runs_left} more runs, or {stall_left} in a row without a gain."
        ),
    ];
    if !checks.is_empty() {
        rules.insert(2, format!("These must pass: {}.", list(&checks)));
    }
    if let Some(setup) = &view.frozen.gate.setup {
        let setup = one_line(setup.as_str(), 500);
        rules
            .insert(1, format!("Before you run anything in the worktree, set it up with: {setup}"));
    }
    rules
}
