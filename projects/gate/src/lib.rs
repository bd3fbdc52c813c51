//! The one judge. It runs frozen commands on clean checkouts of exact commits, and reports what it
//! saw. Nothing that an agent says is evidence.
//!
//! Start at [`compare`], which tasks, the loop and Bridge workers all call: it takes a [`Request`] and
//! gives a [`Comparison`]. Beneath it, a [`Judge`] gives the [`Checkout`] in which each command
//! yields [`Evidence`].

pub mod log;
pub mod reports;

mod checkout;
mod command_id;
mod compare;
mod comparison;
mod edits;
mod evidence;
mod freezing;
mod frozen;
mod judge;
mod protected;
mod prune;
mod queue;
mod slot;
mod tests;
mod user_trees;
mod workspace;

pub use checkout::{Checkout, Step};
pub use command_id::CommandId;
pub use compare::{
    Checked, Checkouts, Named, Readiness, Request, Watcher, check_alone, check_both, compare,
    compare_merge,
};
pub use comparison::{Compared, Comparison, Timing};
pub use evidence::{CheckEvidence, CommandResult, Evidence, Failure, Verdict};
pub use freezing::{Proposal, agent_notice, note_freezer, seal_holdout};
pub use frozen::{Frozen, SealedGate};
pub use judge::{Judge, Side};
pub use protected::protected;
pub use prune::{Pruned, prune};
pub use tests::names::TestGlob;
pub use tests::{List, Lists, Test, Tests};
pub use workspace::AgentWorkspace;
