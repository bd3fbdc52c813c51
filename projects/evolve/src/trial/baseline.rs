//! Trying the Parent by itself, and keeping track of the checks that it has never passed.

use std::time::{Duration, Instant};

use whetstone_core::Result;
use whetstone_gate::CheckEvidence;
use whetstone_repo::Commit;

use super::site::{CommandFailure, Probe, Site};
use super::{MEASURE, Tester, guards, holdout, pairs};
use crate::stats::{self, EXACT_WIN_PAIRS, FEWEST_PAIRS, FIRST_LOOK, MOST_PAIRS};
use crate::{Baseline, FailedCheck};

/// What the gate calls a failure of its `setup`.
pub(super) const SETUP: &str = "setup";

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

/// Checks and measures `parent`, of which `known` is what earlier tries have shown.
pub fn measure(
    tester: &Tester<'_>,
    parent: &Commit,
    known: Option<&Baseline>,
) -> Result<(Baseline, Option<Forecast>)> {
    let began = Instant::now();
    let (checkout, failures) =
        whetstone_gate::check_alone(&tester.judge, parent, tester.watcher())?;
    let mut baseline = Baseline { value: None, ..after_checks(tester, parent, known, &failures)? };
    let mut site = Site::checked(parent, checkout);
    let mut forecast = None;
    if let Some(probe) = Probe::of_metric(tester.settings()) {
        let built = site.prepare(tester)?.map_err(|failure| failure.as_failed_check(MEASURE));
        let (preparing, began) = (began.elapsed(), Instant::now());
        let sampled = match built {
            Ok(()) => sample(tester, &probe, &mut site)?,
            Err(failed) => Err(failed),
        };
        match sampled {
            Ok(values) => {
                let one_reading = began.elapsed().div_f64(values.len() as f64);
                let guards = tester.settings().guards.len();
                forecast = Some(Forecast::new(&values, preparing, one_reading, guards));
                baseline.value = Some(stats::median(values));
            }
            Err(failed) => baseline.failing.push(failed),
        }
    }
    for guard in &tester.settings().guards {
        let Some(probe) = guards::probe(tester.settings(), guard) else { continue };
        let failure = site.read(tester, &probe)?.err();
        baseline.failing.extend(failure.map(|failure| failure.as_failed_check(MEASURE)));
    }
    baseline.fails_holdout = holdout::fails(tester, parent)?;
    Ok((baseline, forecast))
}

/// Measures one commit several times.
pub(super) fn sample(
    tester: &Tester<'_>,
    probe: &Probe<'_>,
    site: &mut Site<'_>,
) -> Result<Result<Vec<f64>, FailedCheck>> {
    (tester.report)("measuring the baseline");
    let (began, mut values, mut first_invariants) = (Instant::now(), Vec::new(), None);
    while values.len() < if began.elapsed() < PATIENCE { MOST_READINGS } else { FEWEST_READINGS } {
        let reading = match site.read(tester, probe)? {
            Ok(reading) => reading,
            Err(failure) => return Ok(Err(failure.as_failed_check(MEASURE))),
        };
        let expected = first_invariants.get_or_insert_with(|| reading.invariants.clone());
        if *expected != reading.invariants {
            let output = pairs::unstable(&pairs::differences(expected, &reading.invariants));
            return Ok(Err(FailedCheck { check: MEASURE.to_owned(), output }));
        }
        values.push(reading.value);
    }
    Ok(Ok(values))
}

/// What is known of `commit` once the gate has run on it again, and `failures` have failed.
/// A check that has ever passed there is flaky, not broken.
pub(super) fn after_checks(
    tester: &Tester<'_>,
    commit: &Commit,
    known: Option<&Baseline>,
    failures: &[CheckEvidence],
) -> Result<Baseline> {
    // While the setup fails, no check runs, and so none has passed.
    let has_passed = |check: &str| {
        known.is_some_and(|known| {
            known.failing.iter().all(|it| it.check != check && it.check != SETUP)
        })
    };
    let digest = tester.frozen.digest()?;
    let mut baseline = known.cloned().unwrap_or_else(|| Baseline::passing(commit, &digest));
    if !(failures.iter().any(|it| it.check == SETUP) && has_passed(SETUP)) {
        baseline.failing.clear();
    }
    baseline.flaky.clear();
    for CheckEvidence { check, evidence } in failures {
        if has_passed(check) {
            baseline.flaky.push(check.clone());
        } else {
            baseline
                .failing
                .push(CommandFailure::of(evidence.outcome.clone()).as_failed_check(check));
        }
    }
    Ok(baseline)
}

impl Forecast {
    fn new(values: &[f64], preparing: Duration, one_reading: Duration, guards: usize) -> Self {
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
