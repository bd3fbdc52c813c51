//! The further metrics that may not get worse.
//!
//! They are compared with the commit that the loop started from, so small losses do not add up.

use fastrand::Rng;
use whetstone_core::settings::{Evolve, Guard};
use whetstone_gate::Side;

use super::pairs::{Meter, Problem, Sites};
use super::site::Probe;
use super::{Halt, Tester, Trial};
use crate::{Metric, Reason, Ruling, stats};

/// Measures each guard, and notes in `ruling` how it went.
pub(super) fn check<'a>(
    tester: &'a Tester<'a>,
    trial: &Trial,
    sites: &mut Sites<'a>,
    ruling: &mut Ruling,
) -> Result<(), Halt> {
    let (start, is_repair) =
        (trial.start.as_ref().unwrap_or(&trial.parent), !ruling.repaired.is_empty());
    for guard in &tester.settings().guards {
        let name = &guard.metric;
        let Some(probe) = probe(tester.settings(), guard) else {
            let detail = format!("The guard {name} has no `measure` command.");
            return Err(Halt::rejected(Reason::BadMetric, detail));
        };
        let base = sites.get(Side::Base);
        base.switch_to(start);
        if base.read(tester, &probe)?.is_err() {
            // The loop started from something broken, which a run may have repaired since.
            base.switch_to(&trial.parent);
        }
        let meter = &mut Meter::new(tester, &probe, sites);
        let (is_worse, estimate) = match stats::find_loss(meter, guard.direction, &mut Rng::new()) {
            Ok(found) => found,
            Err(Problem::NoScore(Side::Base, _)) if is_repair => continue,
            Err(Problem::NoScore(Side::Base, failure)) => {
                let subject = format!("The guard {name} has no score for the Parent");
                return Err(failure.reject(Reason::BadMetric, &subject));
            }
            Err(Problem::NoScore(Side::Candidate, failure)) => {
                let subject = format!("The guard {name} has no score for the candidate");
                return Err(failure.reject(Reason::GuardFailed, &subject));
            }
            Err(other) => return Err(other.into()),
        };
        let metric = Metric::new(name, &estimate);
        ruling.guards.push(metric.clone());
        if is_worse && -estimate.gain > guard.tolerance.of(estimate.parent) {
            let detail = format!(
                "A guard is more than {} worse than when the loop started: {metric}.",
                guard.tolerance
            );
            return Err(Halt::rejected(Reason::GuardFailed, detail));
        }
    }
    Ok(())
}

/// `None` if neither the guard nor the loop has a `measure` command.
pub(super) fn probe<'a>(settings: &'a Evolve, guard: &'a Guard) -> Option<Probe<'a>> {
    let command = guard.measure.as_ref().or(settings.measure.as_ref())?;
    Some(Probe { command, metric: &guard.metric, direction: guard.direction, env: &[] })
}
