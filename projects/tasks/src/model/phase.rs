//! A task's life: the phases that it passes through, and the one function that moves it on.
//!
//! To add a phase, add it to [`Phase`], say which [`State`] replies show for it, and give it its
//! rows in [`step`]. `lifecycle` carries out the effects that `step` asks for.

#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::event::EventKind;

/// Where a task is in its life.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// Nobody holds it.
    #[default]
    Open,
    /// A shift gave up on it. No shift takes it again until a person retries or revises it.
    SetAside,
    /// Its holder is working on it, under a lease.
    Working,
    /// A job is running its commands on the candidate.
    Judging,
    /// The commands passed, and the other criteria wait for a reviewer.
    Review,
    /// Every criterion is met, and a job is merging the candidate into the landing branch.
    Landing,
    /// Its contract held for one commit.
    Accepted,
    /// It is no longer wanted.
    Cancelled,
    /// It was imported as done, with no evidence.
    ImportedAsDone,
}

/// What the policy makes of a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Decision {
    /// Every criterion is met.
    Pass,
    /// No criterion has failed, and some wait for a reviewer.
    Review,
    /// A criterion has failed.
    Fail,
    /// None has, but it is a draft, which its shift has yet to examine or probe.
    Draft,
}

/// Something that may move a task to another phase.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trigger {
    Claim,
    Submit,
    /// The policy has ruled on the candidate, after its commands, a review or a waiver.
    Decide(Decision),
    /// The candidate has passed after a turn in its branch's line, and the same job goes on to its landing.
    PassInLine,
    /// The job ended with a problem: the candidate could not be judged, or not be merged.
    JobFailed,
    /// The candidate's merge has passed the gate.
    MergePassed,
    /// The holder says that it will not come back.
    Leave,
    Release,
    Expire,
    SetAside,
    Retry,
    /// A person lets the last candidate of a task that nobody holds go on after all.
    Revive,
    /// A person sends accepted work back.
    Reject,
    /// The task needs work that has been sent back.
    Recall,
    Revise,
    Cancel,
    Reopen,
}

/// What [`step`] needs to know about the claim on a task.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Terms {
    /// Whether landing on a branch is the last step of acceptance.
    pub lands: bool,
    pub has_holder_left: bool,
}

/// What must be done along with a change of phase, in the same transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// Add an event to the task's history.
    Record(EventKind),
    /// Queue the job of the new phase for the latest attempt, in place of any other job.
    StartJob,
    /// The latest attempt has its result, so it needs no job any more.
    FinishJob,
    /// Stop any job, record this event, and end the claim for that reason.
    EndClaim(EventKind),
    /// Record the acceptance, and let the tasks that depend on this one begin.
    Accept,
}

/// The phase that `trigger` leads to and its effects, or `None` if it cannot happen in `phase`.
pub(crate) fn step(phase: Phase, trigger: Trigger, terms: Terms) -> Option<(Phase, Vec<Effect>)> {
    use Effect::{Accept, EndClaim, FinishJob, Record, StartJob};
    use Phase::{Accepted, Cancelled, Judging, Landing, Open, Review, SetAside, Working};

    let is_held = phase.state().is_held();
    let is_unsettled = is_held || matches!(phase, Open | SetAside);
    let back_to_holder = match terms.has_holder_left {
        true => (Open, vec![FinishJob, EndClaim(EventKind::Released)]),
        false => (Working, vec![FinishJob]),
    };
    Some(match (phase, trigger) {
        // From a claim to acceptance.
        (Open | SetAside, Trigger::Claim) => (Working, vec![Record(EventKind::Claimed)]),
        (_, Trigger::Submit) if is_held => (Judging, vec![Record(EventKind::Submitted), StartJob]),
        (_, Trigger::Decide(decision)) if is_held => match decision {
            Decision::Fail | Decision::Draft => back_to_holder,
            Decision::Review => (Review, vec![FinishJob]),
            Decision::Pass if terms.lands => (Landing, vec![FinishJob, StartJob]),
            Decision::Pass => (Accepted, vec![FinishJob, Accept]),
        },
        (Judging, Trigger::PassInLine) if terms.lands => (Landing, vec![]),
        (Judging | Landing, Trigger::JobFailed) => back_to_holder,
        (Landing, Trigger::MergePassed) => (Accepted, vec![FinishJob, Accept]),

        // A claim ends early. A candidate that is on its way goes on without its holder.
        (Judging | Review | Landing | Accepted, Trigger::Leave) => (phase, vec![]),
        (Working, Trigger::Leave) => (Open, vec![EndClaim(EventKind::Released)]),
        (Working, Trigger::Expire) => (Open, vec![EndClaim(EventKind::Expired)]),
        (_, Trigger::Release) if is_held => (Open, vec![EndClaim(EventKind::Released)]),
        (_, Trigger::SetAside) if is_held => (SetAside, vec![EndClaim(EventKind::SetAside)]),

        // Someone changes their mind about the task.
        (SetAside, Trigger::Retry) => (Open, vec![Record(EventKind::Retried)]),
        (Open | SetAside, Trigger::Revive) => (Review, vec![]),
        (Accepted, Trigger::Reject) => (Open, vec![EndClaim(EventKind::Rejected)]),
        (_, Trigger::Recall) if is_held || phase == Accepted => {
            (Open, vec![EndClaim(EventKind::Released)])
        }
        (_, Trigger::Revise) if is_unsettled => (Open, vec![EndClaim(EventKind::Revised)]),
        (_, Trigger::Cancel) if is_unsettled => (Cancelled, vec![EndClaim(EventKind::Cancelled)]),
        (Cancelled, Trigger::Reopen) => (Open, vec![Record(EventKind::Reopened)]),

        _ => return None,
    })
}

impl Phase {
    /// The state that replies show for it.
    pub fn state(self) -> State {
        match self {
            Self::Open | Self::SetAside => State::Open,
            Self::Working => State::Claimed,
            Self::Judging | Self::Landing => State::Verifying,
            Self::Review => State::Review,
            Self::Accepted => State::Accepted,
            Self::Cancelled => State::Cancelled,
            Self::ImportedAsDone => State::ClosedUnverified,
        }
    }

    /// Whether a job runs in it.
    pub(crate) fn has_job(self) -> bool {
        self.state() == State::Verifying
    }
}

/// Where a task stands, as replies show it. Programs match on these names.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schemars(description = "")]
pub enum State {
    /// Nobody holds it.
    Open,
    /// Someone is working on it, under a lease.
    Claimed,
    /// Its commands are being run on a candidate.
    Verifying,
    /// Its commands have passed, and the rest waits for a reviewer.
    Review,
    /// Its contract has held for one commit.
    Accepted,
    /// It is no longer wanted.
    Cancelled,
    /// It was imported as done, with no evidence.
    ClosedUnverified,
}

impl State {
    /// Every state, in the order in which work passes through them.
    pub const ALL: &[Self] = Self::VARIANTS;

    /// Its name in replies.
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// Whether the tasks that depend on it may begin. Only a person can undo that.
    pub fn is_done(self) -> bool {
        matches!(self, Self::Accepted | Self::ClosedUnverified)
    }

    /// Whether the next step is a worker's.
    pub fn awaits_work(self) -> bool {
        matches!(self, Self::Open | Self::Claimed)
    }

    /// Whether someone holds it.
    pub fn is_held(self) -> bool {
        matches!(self, Self::Claimed | Self::Verifying | Self::Review)
    }
}
