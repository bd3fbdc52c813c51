//! The loop's long work. A job outlives the call that starts it, and is settled exactly once.

pub mod closing;
pub mod trial;
