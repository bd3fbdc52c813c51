//! The names and colours of the states that tasks, shifts and runs can be in.

use maud::Markup;
use whetstone_evolve::{Run, Verdict};
use whetstone_tasks::State;
use whetstone_tasks::overview::Group;
use whetstone_tasks::records::Setback;
use whetstone_work::StopReason;

use super::parts::{Tone, badge};

/// A state's name and colour.
pub fn of_task(state: State) -> (&'static str, Tone) {
    match state {
        State::Open => ("Open", Tone::Plain),
        State::Claimed => ("Claimed", Tone::Busy),
        State::Verifying => ("Verifying", Tone::Busy),
        State::Review => ("Needs review", Tone::Waiting),
        State::Accepted => ("Accepted", Tone::Good),
        State::Cancelled => ("Cancelled", Tone::Plain),
        State::ClosedUnverified => ("Closed unverified", Tone::Plain),
    }
}

/// Why a shift set a task aside. The details follow it.
pub fn setback(reason: Setback) -> &'static str {
    match reason {
        Setback::Blocked => "The agent is blocked:",
        Setback::Attempts => "All attempts failed. Last failure:",
        Setback::NoProgress => "The agent made no progress. Last failure:",
    }
}

pub fn of_group(group: Group) -> (&'static str, Tone) {
    match group {
        Group::SetAside => ("Set aside", Tone::Bad),
        Group::Failed => ("Failed", Tone::Bad),
        Group::Review => of_task(State::Review),
        Group::Accepted => of_task(State::Accepted),
        Group::Verifying => of_task(State::Verifying),
        Group::Claimed => of_task(State::Claimed),
        Group::Open => of_task(State::Open),
        Group::ClosedUnverified => of_task(State::ClosedUnverified),
        Group::Cancelled => of_task(State::Cancelled),
    }
}

/// How a shift has ended, or that it is running.
pub fn of_shift(reason: Option<StopReason>) -> (&'static str, Tone) {
    match reason {
        None => ("Running", Tone::Busy),
        Some(StopReason::Done) => ("Finished", Tone::Good),
        Some(StopReason::Time) => ("Reached its time limit", Tone::Plain),
        Some(StopReason::Budget) => ("Reached its token or cost limit", Tone::Plain),
        Some(StopReason::Waiting) => ("Cannot go on without you", Tone::Waiting),
        Some(StopReason::AgentFailed) => ("The agent could not run", Tone::Bad),
        Some(StopReason::GateFailed) => ("Changes could not be checked or landed", Tone::Bad),
        Some(StopReason::Interrupted) => ("Interrupted", Tone::Bad),
    }
}

pub fn run_badge(run: &Run) -> Markup {
    let tone = match run.verdict() {
        _ if run.reverted.is_some() => Tone::Plain,
        _ if run.waiver.is_some() => Tone::Waiting,
        Some(Verdict::Accepted) => Tone::Good,
        Some(Verdict::Rejected) => Tone::Bad,
        Some(Verdict::Unmeasured | Verdict::Discarded) => Tone::Plain,
        Some(Verdict::Running) | None => Tone::Busy,
    };
    badge(tone, run.outcome())
}

/// What the agent says that the run changed.
pub fn run_summary(run: &Run) -> &str {
    run.summary.as_deref().unwrap_or(if run.ruling.is_some() {
        "No summary"
    } else {
        "In progress"
    })
}
