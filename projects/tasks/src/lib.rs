//! Tasks with frozen contracts. Nothing here marks a task done: one is accepted when its contract
//! has held for one exact commit.
//!
//! Each layer imports only those before it:
//!
//! 1. `model` is the data. `model::phase` has a task's whole life, as one pure function.
//! 2. `policy` decides whether a change passes, and nothing else does. It is pure too, as is [`proof`].
//! 3. `db` has all the SQL, and `lineage` finds what a candidate is judged against.
//! 4. `job` queues the long work, and `lifecycle` moves a task on in the store.
//! 5. `judging` and [`landing`] do that work on a `machine`, and `settle` records what came of it.
//! 6. `operations`, `transfer` and [`team`] are what callers ask for, each a function that takes [`Tasks`].

pub mod landing;
pub mod markdown;
pub mod proof;
pub mod team;

mod db;
mod job;
mod judging;
mod lifecycle;
mod lineage;
mod local_jobs;
mod machine;
mod model;
mod operations;
mod policy;
mod settle;
mod tasks;
mod transfer;

pub use lineage::base::no_change;
pub use machine::Machine;
pub use model::ids::{ExecutionId, TaskId};
pub use model::phase::{Decision, Phase, State};
pub use model::{contract, evidence, exam, history, outcome, records};
pub use operations::aside::{retry, set_aside};
pub use operations::check;
pub use operations::claim::{self, claim};
pub use operations::gates::{freeze_for_team, team_gate};
pub use operations::gc::{Collected, gc};
pub use operations::inspect::{diff, diff_since_refusal, history, log, since_refusal};
pub use operations::isolate::{CAUGHT_UP, workspace_and_base};
pub use operations::land::{self, land};
pub use operations::list::{self, list, totals};
pub use operations::note::{self, note};
pub use operations::overview::{self, overview};
pub use operations::put::{self, put};
pub use operations::refresh;
pub use operations::reject::{Rejected, keep, reject};
pub use operations::report::report;
pub use operations::review::{self, review, waive, withdraw_waiver};
pub use operations::scrutiny::{self, finish_draft, save_exam};
pub use operations::submit::{self, submit};
pub use operations::unmerged;
pub use operations::workflow::{self, workflow};
pub use policy::{
    can_do_without_idle_checks, has_proof_in_contract, idle_checks, steers_agents, steers_ci,
};
pub use tasks::Tasks;
pub use transfer::export::export;
pub use transfer::import::{self, import};
