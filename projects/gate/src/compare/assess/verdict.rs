//! Whether a command passes, on each side.

use super::lists;
use crate::compare::observations::{Observations, Observed};
use crate::diagnostics::Diagnostics;
use crate::evidence::{Evidence, Failure, NO_TEST_PASSES, Verdict};
use crate::test_lists::Tests;

/// A command's run on the candidate, in the light of the base.
pub struct Judged {
    pub evidence: Evidence,
    pub tests: Option<Tests>,
    pub findings: Option<Diagnostics>,
}

/// Whether it passes on the candidate.
pub fn passes(seen: &Observations, command: &Observed) -> bool {
    on_candidate(seen, command).evidence.outcome.verdict == Verdict::Pass
}

/// With a report, that decides and the exit code does not. Old failures are excused only if they
/// can hide no new one.
pub fn on_candidate(seen: &Observations, command: &Observed) -> Judged {
    let mut evidence = command.evidence.clone();
    let tests = command.has_report().then(|| lists::sort(command));
    let on_base = command.base.findings.as_deref().unwrap_or_default();
    let findings =
        command.candidate.findings.as_ref().map(|it| Diagnostics::of(on_base, it, &seen.renames));
    if evidence.outcome.is_up_to_its_report() {
        if let Some(tests) = &tests {
            let blind_spot = command.candidate.tally.blind_spot;
            let unknown = || blind_spot.map(|why| (Failure::BadReport, why.to_owned()));
            evidence.outcome.set_failure(failure_of(tests, !command.id.is_gate()).or_else(unknown));
            let denied = lists::denied(command);
            if tests.totals.broken == 0 && !denied.is_empty() {
                evidence.outcome.set_denied(&denied);
            }
        } else if let Some(findings) = &findings {
            evidence.outcome.set_failure(failure_of_checker(command, findings));
        }
    }
    if evidence.outcome.failure.is_some() && evidence.outcome.hint.is_none() && tests.is_none() {
        evidence.outcome.hint = command.base.unreported.as_ref().and_then(|it| it.hint.clone());
    }
    Judged { evidence, tests, findings }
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

fn failure_of_checker(command: &Observed, findings: &Diagnostics) -> Option<(Failure, String)> {
    if findings.new_total > 0 || (!command.id.is_gate() && findings.old > 0) {
        return Some((Failure::Findings, format!("it has {}", findings.summary())));
    }
    // A checker may crash after it has printed old findings. Pylint's code has a bit for each kind.
    let code = command.evidence.outcome.exit_code?;
    let on_base = command.base.unreported.as_ref()?.exit_code?;
    (code & !on_base != 0).then(|| {
        let reason = format!("it exited with {code} and not {on_base}, but has no new finding");
        (Failure::BadReport, reason)
    })
}
