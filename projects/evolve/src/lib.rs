//! The improvement loop. An agent proposes one change at a time, and Whetstone measures it against
//! the Parent, the best commit so far.
//!
//! The Parent only ever advances to a commit that passed the frozen gate and was measurably better,
//! or repaired a check, unless a person waives that. Every operation is a method of [`Evolution`].

pub mod compare;

mod brief;
mod control;
mod diagnosis;
mod envelope;
mod evolution;
mod freezing;
mod genes;
mod gep;
mod history;
mod ledger;
mod run;
mod screen;
mod signals;
mod solidify;
mod standing;
mod status;
mod tick;
mod trial;
mod worktree;

pub use diagnosis::{Diagnosis, Finding};
pub use envelope::Envelope;
pub use evolution::{BRANCH, Evolution};
pub use gep::{Exported, Imported, Skipped};
pub use history::{Log, RunDetail};
pub use ledger::{Baseline, FailedCheck};
pub use run::{Candidate, Metric, Reason, Ruling, Run, Verdict, Waiver};
pub use solidify::{SolidifyReply, SolidifyRequest};
pub use standing::{Budget, LoopState};
pub use status::{Boot, NoArguments, Status};
pub use tick::{TickReply, TickRequest};
