//! Whether a command passes, on each side.

use super::lists;
use crate::compare::observations::Observed;
use crate::evidence::{Evidence, Failure, NO_TEST_PASSES, Verdict};
use crate::test_lists::Tests;

/// Whether it passes on the candidate.
pub fn passes(command: &Observed) -> bool {
    on_candidate(command).0.outcome.verdict == Verdict::Pass
}

/// With a report, the tests decide and the exit code does not. Old failures are excused only if they
/// can hide no new one.
pub fn on_candidate(command: &Observed) -> (Evidence, Option<Tests>) {
    let mut evidence = command.evidence.clone();
    let tests = command.has_report().then(|| lists::sort(command));
    if let Some(tests) = tests.as_ref().filter(|_| evidence.outcome.is_up_to_its_tests()) {
        let blind_spot = command.candidate.tally.blind_spot;
        let unknown = || blind_spot.map(|why| (Failure::BadReport, why.to_owned()));
        evidence.outcome.set_failure(failure_of(tests, !command.id.is_gate()).or_else(unknown));
    }
    (evidence, tests)
}

/// `None` if it was not run there.
pub fn on_base(command: &Observed) -> Option<Verdict> {
    let base = &command.base;
    if base.tally.runs > 0 {
        let fails = base.tally.tests.keys().any(|id| lists::fails_on_base(command, id));
        return Some(if fails { Verdict::Fail } else { Verdict::Pass });
    }
    let result = base.unreported.as_ref()?;
    Some(match result.failure {
        _ if !command.has_report() => result.verdict,
        // The base's tests do not build.
        Some(Failure::NoReport | Failure::BadReport) => Verdict::Fail,
        // It timed out or could not be set up, which shows nothing.
        _ => Verdict::Error,
    })
}

/// An old failure is no fault of the candidate, unless the task's own command is there to fix it.
fn failure_of(tests: &Tests, is_own: bool) -> Option<(Failure, String)> {
    let totals = &tests.totals;
    if totals.broken > 0 || (is_own && totals.pre_existing > 0) {
        return Some((Failure::Tests, format!("its tests fail: {}", tests.summary())));
    }
    // If a check's tests were removed, a reviewer is asked about that.
    let shows_nothing = tests.passed == 0 && (is_own || totals.removed == 0);
    shows_nothing.then(|| (Failure::BadReport, NO_TEST_PASSES.to_owned()))
}
