//! What agents and people ask of tasks, a module for each request.
//!
//! `lifecycle` has the changes of state that they share, `upkeep` what each of them begins with,
//! and `verify` the job that a submission starts.

pub mod aside;
pub mod check;
pub mod claim;
pub mod gates;
pub mod gc;
pub mod inspect;
pub mod isolate;
pub mod lifecycle;
pub mod list;
pub mod note;
pub mod origins;
pub mod overview;
pub mod previous;
pub mod put;
pub mod report;
pub mod review;
pub mod submit;
pub mod upkeep;
pub mod verify;
pub mod workflow;
