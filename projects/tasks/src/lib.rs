//! Tasks with frozen contracts. Nothing here marks a task done: one is accepted when its contract
//! has held for one exact commit.
//!
//! Each operation is a method of [`Tasks`], in the module that has its request and its reply.
//! Beneath them, `lifecycle` makes every change of a task's [`State`], and `ledger` has the SQL.

pub mod claim;
pub mod contract;
pub mod evidence;
pub mod export;
pub mod gc;
pub mod history;
pub mod import;
pub mod land;
pub mod list;
pub mod note;
pub mod put;
pub mod records;
pub mod review;
pub mod submit;
pub mod team;
pub mod workflow;

mod gates;
mod graph;
mod ids;
mod leases;
mod ledger;
mod lifecycle;
mod limits;
mod logs;
mod report;
mod service;
mod state;
mod verify;

pub use ids::{ExecutionId, TaskId};
pub use service::Tasks;
pub use state::State;
