//! The improvement loop. An agent proposes one change at a time, and Whetstone measures it against
//! the Parent, the best commit so far.
//!
//! The Parent only ever advances to a commit that passed the frozen gate and was measurably better,
//! or repaired a check, unless a person waives that.
//!
//! - `run` opens and settles runs, `trial` judges them, and [`stats`] tells a gain from noise.
//! - `gep` has the strategies that agents are offered, and `db` all the SQL.
//! - Each operation is a function that takes [`Evolution`].

pub mod stats;

mod benchmark;
mod control;
mod db;
mod diagnosis;
mod envelope;
mod evolution;
mod gep;
mod history;
mod revert;
mod run;
mod status;
mod trial;
mod view;
mod words;

pub use benchmark::unprotected_benchmark;
pub use control::{
    accept, freeze, measure_baseline, prune, require_no_open_run, restart, resume, stop,
};
pub use diagnosis::{Diagnosis, Finding, diagnose};
pub use envelope::Envelope;
pub use evolution::{BRANCH, Evolution};
pub use gep::{Exported, Imported, Skipped, export, import};
pub use history::{Log, RunDetail, log, run_detail};
pub use revert::revert;
pub use run::record::{Candidate, Intervention, Metric, Reason, Ruling, Run, Verdict};
pub use run::solidify::{SolidifyReply, SolidifyRequest, solidify};
pub use run::tick::{TickReply, TickRequest, tick};
pub use status::{Boot, NoArguments, Status, boot, status};
pub use trial::baseline::Forecast;
pub use trial::closing::{Closing, close_if_done, measure_closing};
pub use view::{Baseline, Budget, FailedCheck, LoopState};
