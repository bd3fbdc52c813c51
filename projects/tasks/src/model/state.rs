//! A task's states, and the steps between them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// Where a task stands.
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

/// Something that happens to a task. No step leads to `accepted`: only the policy does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Claim,
    Submit,
    /// The candidate could not be judged.
    GiveBack,
    Release,
    Expire,
    Revise,
    Cancel,
    Reopen,
}

impl State {
    /// Every state, in the order in which work passes through them.
    pub const ALL: &[Self] = Self::VARIANTS;

    /// Its name in replies.
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// Whether the tasks that depend on it may begin. A task never leaves such a state.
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

    /// The state that `step` leads to, or `None` if it cannot happen here.
    pub(crate) fn after(self, step: Step) -> Option<Self> {
        let unsettled = self == Self::Open || self.is_held();
        let (allowed, next) = match step {
            Step::Claim => (self == Self::Open, Self::Claimed),
            Step::Submit => (self.is_held(), Self::Verifying),
            Step::GiveBack => (self.is_held(), Self::Claimed),
            Step::Release => (self.is_held(), Self::Open),
            Step::Expire => (self == Self::Claimed, Self::Open),
            Step::Revise => (unsettled, Self::Open),
            Step::Cancel => (unsettled, Self::Cancelled),
            Step::Reopen => (self == Self::Cancelled, Self::Open),
        };
        allowed.then_some(next)
    }
}
