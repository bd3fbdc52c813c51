//! The exam: tests for a task, written by someone who has not seen the change.
//!
//! This is the part that needs no agent and no store. `paper` has its files, `subject` says what an examiner may be told of
//! a change, and `vet` whether what it wrote can be held against that change.

mod paper;
mod subject;
mod vet;

pub use paper::{Paper, Sitting};
pub use subject::Subject;
pub use vet::Vetted;
pub use whetstone_ecosystem::code::outline::{Declaration, render as render_declarations};

/// The id of the criterion that an exam answers.
pub const CRITERION: &str = "exam";
