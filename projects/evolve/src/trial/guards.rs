//! The further metrics that may not get worse.
//!
//! They are compared with the commit that the loop started from, so small losses do not add up.

use fastrand::Rng;
use whetstone_gate::Side;

use super::findings::{Halt, Trial};
use super::lab::{Lab, Probe};
use super::pairs::{Meter, Pairing, Problem};
use crate::metric::Metric;
use crate::run::record::{Reason, Ruling};
use crate::stats;

/// Measures each guard, and notes in `ruling` how it went.
pub fn check<'a>(
    lab: &mut dyn Lab,
    trial: &Trial<'a>,
    pairing: &mut Pairing<'a>,
    ruling: &mut Ruling,
) -> Result<(), Halt> {
    let is_repair = !ruling.repaired.is_empty();
    for guard in &trial.settings.guards {
        let name = &guard.metric;
        let Some(probe) = Probe::of_guard(trial.settings, guard) else {
            let detail = format!("The guard {name} has no `measure` command.");
            return Err(Halt::rejected(Reason::BadMetric, detail));
        };
        pairing.base = trial.start;
        if pairing.read(lab, Side::Base, &probe)?.is_err() {
            // The loop started from something broken, which a run may have repaired since.
            pairing.base = trial.parent;
        }
        let meter = &mut Meter::new(lab, &probe, pairing);
        let (is_worse, estimate) = match stats::find_loss(meter, guard.direction, &mut Rng::new()) {
            Ok(found) => found,
            Err(Problem::NoScore(Side::Base, _)) if is_repair => continue,
            Err(Problem::NoScore(Side::Base, no_score)) => {
                let subject = format!("The guard {name} could not be measured on the Parent");
                return Err(Halt::failed(Reason::BadMetric, &subject, *no_score.result));
            }
            Err(Problem::NoScore(Side::Candidate, no_score)) => {
                let subject = format!("The guard {name} could not be measured on the change");
                return Err(Halt::failed(Reason::GuardFailed, &subject, *no_score.result));
            }
            Err(other) => return Err(other.into()),
        };
        let metric = Metric::new(name, &estimate);
        ruling.guards.push(metric.clone());
        if is_worse && -estimate.gain > guard.tolerance.of(estimate.parent) {
            let detail = format!(
                "The guard {name} is more than {} worse than when the loop started: {metric}.",
                guard.tolerance
            );
            return Err(Halt::rejected(Reason::GuardFailed, detail));
        }
    }
    Ok(())
}
