//! The improvement loop. An agent proposes one change at a time, and Whetstone measures it against
//! the Parent, the best commit so far.
//!
//! The Parent only ever advances to a commit that passed the frozen gate and was measurably better,
//! or repaired a check, unless a person waives that.
//!
//! - Each operation is a function that takes [`Evolution`]. `run` has those that open and settle runs.
//! - `jobs` does the long work. `trial` judges a candidate, and [`stats`] tells a gain from noise.
//! - `gep` has the strategies that agents are offered, and `db` all the SQL.

pub mod stats;

mod baseline;
mod benchmark;
mod closing;
mod control;
mod db;
mod diagnosis;
mod envelope;
mod evolution;
mod gep;
mod history;
mod jobs;
mod ledger;
mod metric;
mod revert;
mod run;
#[cfg(test)]
mod samples;
mod status;
mod trial;
mod view;
mod words;

pub use baseline::{Baseline, CheckName, FailedCheck};
pub use benchmark::unprotected_benchmark;
pub use closing::{close_if_done, measure_closing};
pub use control::{
    accept, freeze, measure_baseline, prune, require_no_open_run, restart, resume, stop,
};
pub use diagnosis::{Area, Diagnosis, Finding, diagnose};
pub use envelope::Envelope;
pub use evolution::Evolution;
pub use gep::export::{Exported, export};
pub use gep::import::{Imported, Skipped, import};
pub use history::{Log, RunDetail, log, run_detail};
pub use ledger::BRANCH;
pub use metric::{Closing, Metric};
pub use revert::revert;
pub use run::record::{Candidate, Intervention, Reason, Ruling, Run, Verdict};
pub use run::solidify::{SolidifyReply, SolidifyRequest, solidify};
pub use run::tick::{TickReply, TickRequest, open_worktree, tick};
pub use status::{Boot, NoArguments, Status, boot, status};
pub use trial::parent::Forecast;
pub use view::{Budget, LoopState, Stop};
