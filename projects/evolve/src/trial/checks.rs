//! The gate's checks on both sides, and telling a repair from a flaky check.

use whetstone_core::{Code, Error};
use whetstone_gate::{CheckEvidence, Comparison, Plan, Purpose, Unjudged};

use super::judge::Findings;
use super::pairs::Sites;
use super::site::{CommandFailure, Site};
use super::{Halt, Tester, Trial, baseline};
use crate::Reason;
use crate::words::list;

/// How many comparisons must show a repair. In each, the candidate passes once and the Parent fails
/// twice. A flaky check does that four times running at most 1 time in 2,000, whatever its odds.
const REPAIR_ROUNDS: usize = 4;

/// Gives both checkouts if the candidate passes, and notes in `found` what it repairs.
pub(super) fn run<'a>(
    tester: &'a Tester<'a>,
    trial: &Trial,
    found: &mut Findings,
) -> Result<Sites<'a>, Halt> {
    let mut round = 1;
    loop {
        let sites = compare_once(tester, trial, found)?;
        if found.ruling.repaired.is_empty() || round == REPAIR_ROUNDS {
            return Ok(sites);
        }
        round += 1;
    }
}

fn compare_once<'a>(
    tester: &'a Tester<'a>,
    trial: &Trial,
    found: &mut Findings,
) -> Result<Sites<'a>, Halt> {
    let (base, candidate, purpose) = (&trial.parent, &trial.candidate, Purpose::Measurement);
    let plan = Plan::new(base, candidate, purpose);
    let (comparison, checkouts) =
        match whetstone_gate::compare(&tester.judge, &plan, tester.watcher()) {
            Ok(compared) => compared,
            Err(Unjudged::Fault(error)) => return Err(Halt::Fault(error)),
            Err(Unjudged::Refused(error)) => {
                return Err(Halt::rejected(
                    Reason::Error,
                    format!("It could not be judged: {error}"),
                ));
            }
        };
    found.ruling.evidence = comparison.checks.clone();
    let Some(checkouts) = checkouts else { return Err(why_not_measurable(comparison)) };

    let baseline =
        baseline::after_checks(tester, base, found.baseline.as_ref(), &comparison.base_failures)?;
    if baseline.flaky.iter().any(|check| check == baseline::SETUP) {
        return Err(fault("the gate's setup failed on the Parent, where it has passed before."));
    }
    found.ruling.repaired = baseline.failing.iter().map(|failed| failed.check.clone()).collect();
    found.baseline = Some(baseline);
    Ok(Sites::new(
        Site::checked(base, checkouts.base),
        Site::checked(candidate, checkouts.candidate),
    ))
}

fn why_not_measurable(comparison: Comparison) -> Halt {
    let weakened = list(&comparison.weakened_tests());
    match comparison.checks.into_iter().find(|check| !check.passed()) {
        Some(CheckEvidence { check, evidence }) => {
            let subject = format!("The check {check} failed");
            CommandFailure::of(evidence.outcome).reject(Reason::CheckFailed, &subject)
        }
        None if !weakened.is_empty() => Halt::rejected(
            Reason::ProtectedPath,
            format!("It changes or removes tests, and a run may only add some: {weakened}."),
        ),
        None => fault(&comparison.base_fault.unwrap_or_default()),
    }
}

fn fault(cause: &str) -> Halt {
    Halt::Fault(Error::new(Code::IoError, cause))
}
