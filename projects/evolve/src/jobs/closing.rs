//! The job that measures the loop's start against its last Parent.

use fastrand::Rng;
use serde::{Deserialize, Serialize};
use whetstone_core::{Code, Error, Result, Workspace};
use whetstone_gate::{Frozen, Judge, Side, Watcher};
use whetstone_repo::Commit;
use whetstone_store::Transaction;
use whetstone_store::jobs::{Attempt, Payload, Work};

use crate::metric::Closing;
use crate::trial::lab::{Place, Probe};
use crate::trial::machine::Machine;
use crate::trial::pairs::{Meter, Pairing, Problem};
use crate::view::ClosingRecord;
use crate::{db, stats};

pub const KIND: &str = "evolve-closing";

#[derive(Serialize, Deserialize)]
pub struct ClosingJob {
    pub start: Commit,
    pub parent: Commit,
    pub frozen: Frozen,
}

impl Payload for ClosingJob {
    const VERSION: u32 = 1;
}

/// Measures total gains as jobs.
pub struct Closings(pub Workspace);

impl Work for Closings {
    type Payload = ClosingJob;
    type Output = Closing;

    fn run(&self, job: &ClosingJob, attempt: &Attempt) -> Result<Closing> {
        let progress = |note: &str| attempt.report(&format!("for the total gain: {note}"));
        let watcher = Watcher { cancel: &attempt.cancel, progress: &progress };
        let (judge, settings) =
            (Judge::new(&self.0, job.frozen.clone())?.for_measuring(), &job.frozen.evolve);
        let probe = Probe::of_metric(settings).ok_or_else(|| Error::internal("no metric"))?;
        let machine = &mut Machine::new(&self.0, &judge, settings, watcher);
        let pairing = &mut Pairing::new(&job.start, &job.parent, Place::Open);
        let meter = &mut Meter::new(machine, &probe, pairing);
        let estimate =
            stats::size_gain(meter, probe.direction, &mut Rng::new()).map_err(describe)?;
        Ok(Closing::new(probe.metric, &estimate))
    }

    fn settle(&self, tx: &Transaction, key: &str, outcome: &Result<Closing>) -> Result<()> {
        let outcome = outcome.clone().map_err(|error| error.message);
        db::update_record(tx, |it| {
            it.closing = Some(ClosingRecord { key: key.to_owned(), outcome })
        })
    }
}

fn describe(problem: Problem) -> Error {
    match problem {
        Problem::NoScore(side, no_score) => {
            let whose = if side == Side::Base { "the loop's first commit" } else { "the Parent" };
            let reason = no_score.result.reason.unwrap_or_default();
            Error::new(Code::CheckFailed, format!("`measure` failed on {whose}: {reason}."))
        }
        Problem::Machine(error) => error,
        Problem::OutputChanged(_) | Problem::UnstableOutput(_) => {
            Error::internal("invariants were compared")
        }
    }
}
