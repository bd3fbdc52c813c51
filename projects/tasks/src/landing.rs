//! Putting accepted work on a branch. What lands is what was judged.
//!
//! `branch` has the one loop that lands a task: it has `merge` make and judge the merge, away from
//! any checkout, and only then moves the branch. The branch may be a `local` ref, a person's
//! `checkout`, or in a team's repository. Jobs that land on one local branch stand in a `line`, and the
//! `queue` has their merges judged side by side.
//!
//! A landing branch is made again by `rebuild` on its [`source`], or `without` a task that a person
//! has rejected.

pub mod progress;
pub mod source;

pub(crate) mod branch;
pub(crate) mod checkout;
pub(crate) mod coverage;
pub(crate) mod local;
pub(crate) mod merge;
pub(crate) mod queue;
pub(crate) mod rebuild;
pub(crate) mod record;
pub(crate) mod rejection;
pub(crate) mod unpushed;
pub(crate) mod without;

mod line;
mod message;
mod seat;

pub use merge::{DEFAULT_BRANCH, NotLanded};
pub use rebuild::{Rebuilt, Source, rebuild, source_pin};
pub use record::Move;
