//! Trying the Parent by itself, for its baseline.

use std::time::{Duration, Instant};

use whetstone_core::Result;
use whetstone_gate::Side;
use whetstone_repo::Commit;

use super::lab::{Lab, Place, Probe};
use super::machine::Machine;
use super::{holdout, pairs};
use crate::baseline::{Baseline, CheckName, FailedCheck};
use crate::stats::{self, EXACT_WIN_PAIRS, FEWEST_PAIRS, FIRST_LOOK, MOST_PAIRS};
use crate::view::LoopView;

const MOST_READINGS: usize = 12;
/// After this long, a slow benchmark gets no more than the fewest readings.
const PATIENCE: Duration = Duration::from_secs(60);
const FEWEST_READINGS: usize = 3;

/// What a benchmark can show on this machine, and what that takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Forecast {
    /// The gain that is found 9 times in 10, in the metric's unit. It is 0 for an exact metric.
    pub smallest_gain: f64,
    /// How long it takes to judge a run that is no better.
    pub plain_run: Duration,
    /// How long it takes to judge and confirm a winner.
    pub winning_run: Duration,
}

/// Checks and measures the Parent.
pub fn measure(machine: &mut Machine<'_>, view: &LoopView) -> Result<(Baseline, Option<Forecast>)> {
    let (parent, settings, began) = (&view.parent, view.settings(), Instant::now());
    let failures = machine.check_alone(parent)?;
    let mut baseline = match view.baseline() {
        Some(known) => Baseline { value: None, ..known.after(&failures) },
        None => Baseline::first(parent, &view.digest, &failures),
    };
    let (place, mut forecast) = (Place::Open(Side::Base), None);
    if let Some(probe) = Probe::of_metric(settings) {
        let build_failure = machine.build(place, parent)?.err();
        let (preparing, began) = (began.elapsed(), Instant::now());
        let sampled = match build_failure {
            None => sample(machine, Side::Base, parent, &probe)?,
            Some(no_score) => Err(no_score.as_failed_check()),
        };
        match sampled {
            Ok(values) => {
                let one_reading = began.elapsed().div_f64(values.len() as f64);
                forecast =
                    Some(Forecast::new(&values, preparing, one_reading, settings.guards.len()));
                baseline.value = Some(stats::median(values));
            }
            Err(failed) => baseline.failing.push(failed),
        }
    }
    for probe in settings.guards.iter().filter_map(|guard| Probe::of_guard(settings, guard)) {
        let no_score = machine.read(place, parent, &probe)?.err();
        baseline.failing.extend(no_score.map(|it| it.as_failed_check()));
    }
    baseline.fails_holdout = holdout::fails(machine, settings, parent)?;
    Ok((baseline, forecast))
}

/// Measures `commit` several times, in the open checkout of `side`.
pub fn sample(
    lab: &mut dyn Lab,
    side: Side,
    commit: &Commit,
    probe: &Probe<'_>,
) -> Result<Result<Vec<f64>, FailedCheck>> {
    lab.report("measuring the baseline");
    let (began, mut values, mut first_invariants) = (Instant::now(), Vec::new(), None);
    while values.len() < if began.elapsed() < PATIENCE { MOST_READINGS } else { FEWEST_READINGS } {
        let reading = match lab.read(Place::Open(side), commit, probe)? {
            Ok(reading) => reading,
            Err(no_score) => return Ok(Err(no_score.as_failed_check())),
        };
        let expected = first_invariants.get_or_insert_with(|| reading.invariants.clone());
        if *expected != reading.invariants {
            let output = pairs::unstable(&pairs::differences(expected, &reading.invariants));
            return Ok(Err(FailedCheck { check: CheckName::Measure, output }));
        }
        values.push(reading.value);
    }
    Ok(Ok(values))
}

impl Forecast {
    pub(super) fn new(
        values: &[f64],
        preparing: Duration,
        one_reading: Duration,
        guards: usize,
    ) -> Self {
        // The first reading warms caches, and is not typical.
        let values = &values[1..];
        let is_exact = values.iter().all(|value| *value == values[0]);
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        let deviation = if is_exact { 0.0 } else { (squares / (values.len() - 1) as f64).sqrt() };

        let (whole_test, early_win) =
            if is_exact { (FEWEST_PAIRS, EXACT_WIN_PAIRS) } else { (MOST_PAIRS, FIRST_LOOK) };
        let both_sides =
            |builds: u32, pairs: usize| 2 * (builds * preparing + pairs as u32 * one_reading);
        Self {
            smallest_gain: 2.0 * deviation,
            plain_run: both_sides(1, whole_test),
            winning_run: both_sides(2, 2 * early_win + guards * whole_test),
        }
    }
}
