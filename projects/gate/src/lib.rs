//! The one judge. It runs frozen commands on clean checkouts of exact commits, and reports what it
//! saw. Nothing that an agent says is evidence.
//!
//! Start at [`compare`], which takes a [`Request`] and gives a [`Comparison`]. Beneath it, a
//! [`Judge`] gives the [`Checkout`] in which each command yields [`Evidence`]. The [`exam`] and the
//! [`probe`] ask what passing does not show: whether the task is done, and whether a test would notice.

pub mod exam;
pub mod log;
pub mod probe;

mod checkout;
mod command_id;
mod compare;
mod comparison;
mod copies;
mod diagnostics;
mod edits;
mod environment;
mod evidence;
mod freezing;
mod frozen;
mod judge;
mod pace;
mod parking;
mod protected;
mod prune;
mod queue;
mod services;
mod slot;
mod sources;
mod test_lists;
mod trial;
mod user_trees;
mod watcher;
mod workspace;

pub use checkout::{Checkout, SETTING_UP, Step};
pub use command_id::CommandId;
pub use compare::measuring::{
    Checked, Checkouts, Readiness, check_alone, check_both, last_results,
};
pub use compare::request::{InLine, Named, Request};
pub use compare::{alters_the_checks, compare, compare_merge};
pub use comparison::{Compared, Comparison, Stalemate, Timing};
pub use diagnostics::Diagnostics;
pub use environment::Environment;
pub use evidence::{CheckEvidence, CommandResult, Evidence, Failure, Verdict};
pub use freezing::{Proposal, agent_notice, note_freezer, seal_holdout};
pub use frozen::{Frozen, SealedGate};
pub use judge::{Judge, Side};
pub use parking::Parking;
pub use protected::protected;
pub use prune::{Pruned, prune};
pub use services::{ServiceFailure, Services};
pub use test_lists::{List, Lists, Test, Tests};
pub use watcher::Watcher;
pub use whetstone_ecosystem::edits::Alteration;
pub use whetstone_ecosystem::names::{TestGlob, fail_together};
pub use workspace::{AgentWorkspace, EarlierWork};
