//! The steps that decide whether a candidate is kept.

use fastrand::Rng;
use whetstone_core::Result;
use whetstone_core::settings::Percent;
use whetstone_gate::Side;

use super::findings::{Findings, Halt, Trial};
use super::lab::{Lab, Place, Probe};
use super::pairs::{Meter, Pairing, Problem};
use super::{checks, guards, holdout, parent};
use crate::baseline::Baseline;
use crate::metric::Metric;
use crate::run::record::{Reason, Ruling, Verdict};
use crate::stats::{self, Gain};
use crate::words::list;

const UNMEASURED: &str = "The checks pass, but a gain cannot be measured: `measure` and `metric` are \
    not frozen under [evolve]. The change was not kept. A person can keep it with \
    `whetstone evolve accept`.";

/// Judges a candidate, of whose Parent `baseline` is what is known. An error is the machine's.
pub fn judge(lab: &mut dyn Lab, trial: &Trial<'_>, baseline: Option<Baseline>) -> Result<Findings> {
    let mut found = Findings { ruling: Ruling::new(Verdict::Unmeasured, UNMEASURED), baseline };
    match run_steps(lab, trial, &mut found) {
        Ok(()) => Ok(found),
        Err(Halt::Machine(error)) => Err(error),
        Err(Halt::Rejected { reason, detail, output }) => {
            let (verdict, reason, repaired) = (Verdict::Rejected, Some(reason), Vec::new());
            let ruling = Ruling { verdict, reason, detail, output, repaired, ..found.ruling };
            Ok(Findings { ruling, ..found })
        }
    }
}

fn run_steps(lab: &mut dyn Lab, trial: &Trial<'_>, found: &mut Findings) -> Result<(), Halt> {
    checks::run(lab, trial, found)?;
    let is_repair = !found.ruling.repaired.is_empty();
    let pairing = &mut Pairing::new(trial.parent, trial.candidate, Place::Open);
    let least = trial.settings.min_gain.unwrap_or_default();
    let value = match Probe::of_metric(trial.settings) {
        Some(probe) if is_repair => measure_repair(lab, trial, &probe, pairing, found)?,
        Some(probe) => Some(require_gain(lab, least, &probe, pairing, found)?),
        None if is_repair => None,
        None => return Ok(()),
    };
    guards::check(lab, trial, pairing, &mut found.ruling)?;
    holdout::check(lab, trial, &mut found.ruling)?;

    found.ruling.verdict = Verdict::Accepted;
    found.ruling.detail = why_kept(&found.ruling);
    found.baseline = Some(Baseline { value, ..Baseline::passing(trial.candidate, &trial.digest) });
    Ok(())
}

/// Gives the candidate's value if its gain is confirmed, and is at least `least`.
fn require_gain(
    lab: &mut dyn Lab,
    least: Percent,
    probe: &Probe<'_>,
    pairing: &mut Pairing<'_>,
    found: &mut Findings,
) -> Result<f64, Halt> {
    let meter = &mut Meter::new(lab, probe, pairing).comparing_invariants();
    let measured = stats::find_gain(meter, probe.direction, least, &mut Rng::new());
    match (&mut found.baseline, &measured) {
        (Some(baseline), Ok((_, estimate))) => baseline.value = Some(estimate.parent),
        (Some(baseline), Err(Problem::NoScore(Side::Base, no_score))) => {
            baseline.failing.push(no_score.as_failed_check())
        }
        _ => {}
    }
    let (gain, estimate) = measured?;
    let metric = found.ruling.metric.insert(Metric::new(probe.metric, &estimate));
    let finding = match gain {
        Gain::Confirmed => return Ok(estimate.candidate),
        Gain::Unproven => "The change is not measurably better",
        Gain::TooSmall => &format!("The gain is under the {least} that `min_gain` asks for"),
        Gain::OnlyWhenRepeated => {
            "The change is better only from its second measurement on, so it seems to cache its answers"
        }
        Gain::Unconfirmed => {
            "The change looked better at first, but not when it was measured again"
        }
    };
    Err(Halt::rejected(Reason::NotBetter, format!("{finding}: {}.", metric.with_pairs())))
}

/// A repair need not be better, but its cost goes on record. Gives its value, if it has one.
fn measure_repair(
    lab: &mut dyn Lab,
    trial: &Trial<'_>,
    probe: &Probe<'_>,
    pairing: &mut Pairing<'_>,
    found: &mut Findings,
) -> Result<Option<f64>, Halt> {
    if pairing.read(lab, Side::Base, probe)?.is_err() {
        // What breaks the Parent's checks may break its benchmark too.
        let values = parent::sample(lab, Side::Candidate, trial.candidate, probe)?;
        return Ok(values.ok().map(stats::median));
    }
    let meter = &mut Meter::new(lab, probe, pairing).comparing_invariants();
    let estimate = stats::size_gain(meter, probe.direction, &mut Rng::new())?;
    found.ruling.metric = Some(Metric::new(probe.metric, &estimate));
    Ok(Some(estimate.candidate))
}

fn why_kept(Ruling { repaired, metric, .. }: &Ruling) -> String {
    let claim = match &repaired[..] {
        [] => "The change is better".to_owned(),
        checks => format!("The change repairs {}, which the Parent has never passed", list(checks)),
    };
    match metric {
        Some(metric) => format!("{claim}: {}.", metric.with_pairs()),
        None => format!("{claim}."),
    }
}
