//! Trying a commit on the holdout's hidden data. Nothing leaves this module but whether it passed.

use fastrand::Rng;
use whetstone_core::Result;
use whetstone_core::settings::Evolve;
use whetstone_gate::Side;
use whetstone_repo::Commit;

use super::findings::{Halt, Trial};
use super::lab::{Cause, Lab, Place, Probe};
use super::pairs::{Meter, Pairing, Problem};
use crate::run::record::{Reason, Ruling};
use crate::stats;

const FAILED: &str =
    "The change fails the holdout, a test on hidden data. Its output is not shown.";
const PARENT_FAILS: &str = "The Parent fails the holdout, so the change cannot be compared with it. \
                            A person must fix the `holdout` command or its data.";

/// How the `holdout` command went on one commit.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tried {
    Failed,
    PassedWithoutMetric,
    Scored,
}

/// Rejects a candidate that fails there, or does worse than the Parent.
pub fn check(lab: &mut dyn Lab, trial: &Trial<'_>, ruling: &mut Ruling) -> Result<(), Halt> {
    let Some(probe) = Probe::of_holdout(trial.settings) else { return Ok(()) };
    let objection = objection(lab, &probe, trial, !ruling.repaired.is_empty())?;
    ruling.holdout_passed = Some(objection.is_none());
    objection.map_or(Ok(()), |detail| Err(Halt::rejected(Reason::HoldoutFailed, detail)))
}

/// Whether there is a holdout, and `parent` fails it.
pub fn fails(lab: &mut dyn Lab, settings: &Evolve, parent: &Commit) -> Result<bool> {
    let Some(probe) = Probe::of_holdout(settings) else { return Ok(false) };
    Ok(try_once(lab, &probe, Side::Base, parent)? == Tried::Failed)
}

fn objection(
    lab: &mut dyn Lab,
    probe: &Probe<'_>,
    trial: &Trial<'_>,
    is_repair: bool,
) -> Result<Option<&'static str>> {
    let on_candidate = try_once(lab, probe, Side::Candidate, trial.candidate)?;
    if on_candidate == Tried::Failed {
        return Ok(Some(FAILED));
    }
    match try_once(lab, probe, Side::Base, trial.parent)? {
        Tried::Failed if !is_repair => return Ok(Some(PARENT_FAILS)),
        Tried::Scored if on_candidate != Tried::Scored => return Ok(Some(FAILED)),
        Tried::Scored if !is_repair => {}
        _ => return Ok(None),
    }
    let pairing = &mut Pairing::new(trial.parent, trial.candidate, Place::Sealed);
    let meter = &mut Meter::new(lab, probe, pairing).comparing_invariants();
    match stats::find_loss(meter, probe.direction, &mut Rng::new()) {
        Ok((false, _)) => Ok(None),
        Err(Problem::Machine(error)) => Err(error),
        Ok((true, _)) | Err(_) => Ok(Some(FAILED)),
    }
}

fn try_once(lab: &mut dyn Lab, probe: &Probe<'_>, side: Side, commit: &Commit) -> Result<Tried> {
    lab.report("running the holdout");
    Ok(match lab.read(Place::Sealed(side), commit, probe)? {
        Ok(_) => Tried::Scored,
        Err(no_score) if no_score.cause == Cause::NoMetric => Tried::PassedWithoutMetric,
        Err(_) => Tried::Failed,
    })
}
