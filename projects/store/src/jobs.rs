//! Work that may outlast a call, or the server that began it.
//!
//! A job is a row for as long as it has not ended. Whoever runs it holds a lease; when that lapses
//! another may take the job, and the first one's result is refused. The row goes in the same
//! transaction in which the feature records the result, so a job is settled exactly once.
//!
//! [`Queue`] is the table, and [`Runner`] does its jobs in this process.

mod queue;
mod runner;
mod waiting;

pub use queue::{Lease, Leased, Payload, Queue};
pub use runner::{Attempt, Runner, Work};
pub use waiting::Status;
