//! The gate's checks on both sides, and telling a repair from a flaky check.

use whetstone_core::{Code, Error};
use whetstone_gate::{CheckEvidence, Checked, Readiness};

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
    let (base, candidate) = (&trial.parent, &trial.candidate);
    let Checked { checks, readiness } =
        whetstone_gate::check_both(&tester.judge, base, candidate, tester.watcher())?;
    found.ruling.evidence = checks;
    let checkouts = match readiness {
        Readiness::Ready(checkouts) => checkouts,
        Readiness::CheckFailed(CheckEvidence { check, evidence }) => {
            let subject = format!("The check {check} failed");
            return Err(CommandFailure::of(evidence.outcome).reject(Reason::CheckFailed, &subject));
        }
        Readiness::WeakensTests(tests) => {
            let detail = format!(
                "It changes or removes tests, and a run may only add some: {}.",
                list(&tests)
            );
            return Err(Halt::rejected(Reason::ProtectedPath, detail));
        }
    };

    let baseline =
        baseline::after_checks(tester, base, found.baseline.as_ref(), &checkouts.repaired)?;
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

fn fault(cause: &str) -> Halt {
    Halt::Fault(Error::new(Code::IoError, cause))
}
