//! Tasks with frozen contracts. Nothing here marks a task done: one is accepted when its contract
//! has held for one exact commit.
//!
//! - `policy` decides that, and nothing else does. It is pure.
//! - `lineage` finds what a candidate is judged against.
//! - `model` has the data, and `db` all the SQL.
//! - `operations`, [`landing`], `transfer` and [`team`] are what callers ask for. Each is a function
//!   that takes [`Tasks`], loads records, consults the policy and stores the result.

pub mod landing;
pub mod markdown;
pub mod team;

mod db;
mod lineage;
mod model;
mod operations;
mod policy;
mod tasks;
mod transfer;

pub use landing::land;
pub use lineage::no_change;
pub use model::ids::{ExecutionId, TaskId};
pub use model::state::State;
pub use model::{contract, evidence, history, outcome, records};
pub use operations::aside::{retry, set_aside};
pub use operations::check;
pub use operations::claim::{self, claim};
pub use operations::gates::{freeze_for_team, team_gate};
pub use operations::gc::{Collected, gc};
pub use operations::inspect::{diff, diff_since_refusal, history, log};
pub use operations::list::{self, list, totals};
pub use operations::note::{self, note};
pub use operations::overview::{self, overview};
pub use operations::put::{self, put};
pub use operations::report::report;
pub use operations::review::{self, review, waive};
pub use operations::submit::{self, submit};
pub use operations::workflow::{self, workflow};
pub use policy::steers_agents;
pub use tasks::Tasks;
pub use transfer::export::export;
pub use transfer::import::{self, import};
