//! The one judge that tasks and the improvement loop share. It takes an exact commit, runs frozen
//! commands on a clean checkout of it and returns evidence. Nothing that an agent says is evidence.
//!
//! [`snapshot`] makes the commit, a [`Repository`] answers questions about it, and a [`Judge`]
//! gives the [`Checkout`] in which each [`Step`] yields [`Evidence`].

pub mod log;

mod changes;
mod checkout;
mod evidence;
mod judge;
mod merge;
mod mirror;
mod prune;
mod repository;
mod slot;
mod snapshot;
mod submodules;

pub use changes::{Change, Diff, protected};
pub use checkout::{Checkout, Step};
pub use evidence::{Evidence, Failure, Outcome, Verdict};
pub use judge::{Judge, Side};
pub use merge::Merged;
pub use mirror::Mirror;
pub use prune::{Pruned, prune};
pub use repository::{Repository, Tree};
pub use snapshot::{Snapshot, snapshot};
