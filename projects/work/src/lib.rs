//! Unattended work. A *shift* starts agents on ready tasks, has their changes judged and landed,
//! and leaves a report. The report rests on the store, never on what an agent says.
//!
//! - [`work`] runs a shift on tasks, and [`improve`] runs one on the improvement loop.
//! - `agent` runs one turn of Codex, Claude Code or any command. `prompts` has all that it is told.
//! - `crew` is what the threads of a shift share, and `journal` is the shift's record.
//! - [`report()`] compares that record with the tasks as they are now.
//!
//! Two pure modules decide what happens next. `pace` decides for the whole shift: pause, go on or
//! stop. `shift::retry` decides for one task: try again, let go, or set it aside.

pub mod queue;
pub mod report;
pub mod run_checks;

mod agent;
mod awake;
mod branch;
mod closing;
mod crew;
mod disk;
mod examination;
mod filter;
mod improve;
mod journal;
mod lone_exam;
mod options;
mod pace;
mod plan;
mod prompts;
mod prune;
#[cfg(test)]
mod samples;
mod shift;
mod stop;
mod usage;
mod verdicts;

pub use agent::transcript::{Voice, read as read_transcript};
pub use agent::turn::Role;
pub use crew::{Observer, Setting};
pub use improve::improve;
pub use lone_exam::LoneExam;
pub use options::Options;
pub use plan::{Plan, Planned, plan};
pub use prune::prune;
pub use report::{Report, report};
pub use shift::work;
pub use stop::StopReason;
pub use usage::Usage;
