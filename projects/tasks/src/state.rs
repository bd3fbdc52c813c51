//! A task's states, and the steps between them.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Where a task stands.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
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

/// Something that happens to a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Claim,
    Submit,
    /// The evidence for the latest candidate has come in, or has changed.
    Weigh(Decision),
    Release,
    Expire,
    Revise,
    Cancel,
    Reopen,
}

/// What all the evidence for a candidate comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Decision {
    Failed,
    NeedsReview,
    Held,
}

impl State {
    /// Every state, in the order in which work passes through them.
    pub const ALL: [Self; 7] = [
        Self::Open,
        Self::Claimed,
        Self::Verifying,
        Self::Review,
        Self::Accepted,
        Self::Cancelled,
        Self::ClosedUnverified,
    ];

    /// Its name in replies.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Claimed => "claimed",
            Self::Verifying => "verifying",
            Self::Review => "review",
            Self::Accepted => "accepted",
            Self::Cancelled => "cancelled",
            Self::ClosedUnverified => "closed_unverified",
        }
    }

    /// Whether the tasks that depend on it may begin. A task never leaves such a state.
    pub fn is_done(self) -> bool {
        matches!(self, Self::Accepted | Self::ClosedUnverified)
    }

    /// Whether someone holds it.
    pub fn is_held(self) -> bool {
        matches!(self, Self::Claimed | Self::Verifying | Self::Review)
    }

    /// The state that `step` leads to, or `None` if it cannot happen here.
    pub(crate) fn after(self, step: Step) -> Option<Self> {
        let unsettled = self == Self::Open || self.is_held();
        let (allowed, next) = match step {
            Step::Claim => (self == Self::Open, Self::Claimed),
            Step::Submit => (self.is_held(), Self::Verifying),
            Step::Weigh(Decision::Failed) => (self.is_held(), Self::Claimed),
            Step::Weigh(Decision::NeedsReview) => (self.is_held(), Self::Review),
            Step::Weigh(Decision::Held) => (self.is_held(), Self::Accepted),
            Step::Release => (self.is_held(), Self::Open),
            Step::Expire => (self == Self::Claimed, Self::Open),
            Step::Revise => (unsettled, Self::Open),
            Step::Cancel => (unsettled, Self::Cancelled),
            Step::Reopen => (self == Self::Cancelled, Self::Open),
        };
        allowed.then_some(next)
    }
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STEPS: [Step; 10] = [
        Step::Claim,
        Step::Submit,
        Step::Weigh(Decision::Failed),
        Step::Weigh(Decision::NeedsReview),
        Step::Weigh(Decision::Held),
        Step::Release,
        Step::Expire,
        Step::Revise,
        Step::Cancel,
        Step::Reopen,
    ];

    #[test]
    fn only_evidence_makes_a_task_done_and_nothing_undoes_it() {
        for (state, step) in State::ALL.into_iter().flat_map(|state| STEPS.map(|s| (state, s))) {
            let earned = state.is_held() && step == Step::Weigh(Decision::Held);
            assert_eq!(state.after(step).is_some_and(State::is_done), earned, "{state} {step:?}");
            assert!(!state.is_done() || state.after(step).is_none(), "{state} {step:?}");
        }
    }

    #[test]
    fn a_state_has_one_name() {
        for state in State::ALL {
            assert_eq!(serde_json::json!(state), state.as_str());
        }
    }
}
