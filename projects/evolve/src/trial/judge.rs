//! The steps that decide whether a candidate is kept.

use fastrand::Rng;
use whetstone_core::Result;
use whetstone_gate::Side;

use super::pairs::{Meter, Sites};
use super::site::Probe;
use super::{Halt, MEASURE, Rejection, Tester, Trial, baseline, checks, guards, holdout};
use crate::stats::{self, Gain};
use crate::words::list;
use crate::{Baseline, Metric, Reason, Ruling, Verdict, benchmark};

/// What the steps have found so far. It is kept however the trial ends.
pub(super) struct Findings {
    /// `unmeasured` until every step has passed.
    pub ruling: Ruling,
    pub baseline: Option<Baseline>,
}

/// Gives the ruling, and what is known of the commit that is the Parent after it.
pub(super) fn judge(tester: &Tester<'_>, trial: &Trial) -> Result<(Ruling, Option<Baseline>)> {
    let ruling = Ruling::new(Verdict::Unmeasured, "");
    let mut found = Findings { ruling, baseline: trial.baseline.clone() };
    match run_steps(tester, trial, &mut found) {
        Ok(()) => Ok((found.ruling, found.baseline)),
        Err(Halt::Fault(error)) => Err(error),
        Err(Halt::Rejected(Rejection { reason, detail, output })) => {
            let (verdict, reason, repaired) = (Verdict::Rejected, Some(reason), Vec::new());
            Ok((
                Ruling { verdict, reason, detail, output, repaired, ..found.ruling },
                found.baseline,
            ))
        }
    }
}

fn run_steps(tester: &Tester<'_>, trial: &Trial, found: &mut Findings) -> Result<(), Halt> {
    let mut sites = checks::run(tester, trial, found)?;
    let is_repair = !found.ruling.repaired.is_empty();
    let value = match Probe::of_metric(tester.settings()) {
        Some(probe) if is_repair => measure_repair(tester, &probe, &mut sites, found)?,
        Some(probe) => Some(require_gain(tester, &probe, &mut sites, found)?),
        None if is_repair => None,
        None => {
            found.ruling.detail =
                "Nothing failed, but no `measure` and `metric` are frozen to show \
                 a gain by. The Parent stays; a person can take the change with \
                 `whetstone evolve accept`."
                    .to_owned();
            return Ok(());
        }
    };
    guards::check(tester, trial, &mut sites, &mut found.ruling)?;
    holdout::check(tester, trial, &mut found.ruling)?;

    let commits = [&trial.parent, &trial.candidate];
    let edited = benchmark::edits(tester.judge.repository(), tester.settings(), commits)?;
    if !edited.is_empty() {
        let caution = format!("It changes what looks like the benchmark: {}.", list(&edited));
        found.ruling.cautions.push(caution);
    }
    sites.trust_candidate();
    found.ruling.verdict = Verdict::Accepted;
    found.ruling.detail = why_kept(&found.ruling);
    let passing = Baseline::passing(&trial.candidate, &tester.frozen.digest()?);
    found.baseline = Some(Baseline { value, ..passing });
    Ok(())
}

/// Gives the candidate's value if its gain is confirmed.
fn require_gain<'a>(
    tester: &'a Tester<'a>,
    probe: &Probe<'_>,
    sites: &mut Sites<'a>,
    found: &mut Findings,
) -> Result<f64, Halt> {
    let least = tester.settings().min_gain.unwrap_or_default();
    let meter = &mut Meter::new(tester, probe, sites).comparing_invariants();
    let (gain, estimate) = match stats::find_gain(meter, probe.direction, least, &mut Rng::new()) {
        Ok(found) => found,
        Err(problem) => {
            if let (Some(baseline), Some(failure)) = (&mut found.baseline, problem.of_base()) {
                baseline.failing.push(failure.as_failed_check(MEASURE));
            }
            return Err(problem.into());
        }
    };
    if let Some(baseline) = &mut found.baseline {
        baseline.value = Some(estimate.parent);
    }
    let metric = found.ruling.metric.insert(Metric::new(probe.metric, &estimate));
    let finding = match gain {
        Gain::Confirmed => return Ok(estimate.candidate),
        Gain::Unproven => "It is not measurably better".to_owned(),
        Gain::TooSmall => format!("It gains less than `min_gain`, which is {least}"),
        Gain::OnlyWhenRepeated => "It is no better the first time that it runs in a checkout, so it seems to save answers between measurements".to_owned(),
        Gain::Unconfirmed => "It won once, but not again with the checkouts swapped".to_owned(),
    };
    Err(Halt::rejected(
        Reason::NotBetter,
        format!("{finding}: {metric}, in {} pairs.", metric.pairs),
    ))
}

/// A repair need not be better, but its cost goes on record. Gives its value, if it has one.
fn measure_repair<'a>(
    tester: &'a Tester<'a>,
    probe: &Probe<'_>,
    sites: &mut Sites<'a>,
    found: &mut Findings,
) -> Result<Option<f64>, Halt> {
    if sites.get(Side::Base).read(tester, probe)?.is_err() {
        // What breaks the Parent's checks may break its benchmark too.
        let readings = baseline::sample(tester, probe, sites.get(Side::Candidate))?;
        return Ok(readings.ok().map(stats::median));
    }
    let meter = &mut Meter::new(tester, probe, sites).comparing_invariants();
    let estimate = stats::size_gain(meter, probe.direction, &mut Rng::new())?;
    found.ruling.metric = Some(Metric::new(probe.metric, &estimate));
    Ok(Some(estimate.candidate))
}

fn why_kept(Ruling { repaired, metric, .. }: &Ruling) -> String {
    let claim = match &repaired[..] {
        [] => "It is better".to_owned(),
        checks => format!("It repairs {}, which the Parent has never passed", list(checks)),
    };
    match metric {
        Some(metric) => format!("{claim}: {metric}, in {} pairs.", metric.pairs),
        None => format!("{claim}."),
    }
}
