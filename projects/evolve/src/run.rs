//! A run, from the tick that opens it to the verdict that settles it.

pub mod brief;
pub mod limits;
pub mod record;
pub mod solidify;
pub mod tick;
pub mod worktree;
