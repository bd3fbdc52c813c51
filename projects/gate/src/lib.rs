//! The one judge that tasks and the improvement loop share. It takes an exact commit, runs frozen
//! commands on a clean checkout of it and returns evidence. Nothing that an agent says is evidence.
//!
//! [`snapshot`] makes the commit, a [`Repository`] answers questions about it, and a [`Judge`]
//! gives the [`Checkout`] in which each [`Step`] yields [`Evidence`].

pub mod log;

mod checkout;
mod evidence;
mod freezing;
mod frozen;
mod judge;
mod protected;
mod prune;
mod slot;

pub use checkout::{Checkout, Step};
pub use evidence::{Evidence, Failure, Outcome, Verdict};
pub use freezing::{Proposal, seal_holdout};
pub use frozen::Frozen;
pub use judge::{Judge, Side};
pub use protected::protected;
pub use prune::{Pruned, prune};
