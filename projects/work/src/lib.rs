//! Unattended work. A *shift* starts agents on ready tasks, has what they leave judged and landed,
//! and leaves a report that rests on the store and not on their word.
//!
//! - [`work`] is the supervisor, and [`improve`] drives the improvement loop in its place.
//! - `agent` runs one turn of Codex, Claude Code or any command, and `prompts` has all it is told.
//! - `crew` keeps a shift's caps and pauses, and `journal` its record.
//! - [`report`] sets that record against the tasks as they are now.

pub mod queue;
pub mod report;

mod agent;
mod awake;
mod branch;
mod crew;
mod improve;
mod journal;
mod options;
mod plan;
mod prompts;
mod shift;
mod usage;
mod verdicts;

pub use agent::Role;
pub use crew::Observer;
pub use improve::improve;
pub use journal::StopReason;
pub use options::Options;
pub use plan::{Plan, Planned, plan};
pub use report::{Report, report, shifts};
pub use shift::{Setting, work};
pub use usage::Usage;
