//! Telling a check that the change made fail from one that could never have passed.

use super::verdict;
use crate::compare::observations::{Observations, Observed};
use crate::comparison::Stalemate;
use crate::evidence::{CommandResult, Failure, Verdict};

/// How often a check has to fail on the base to count as failing there, since once may be chance.
const BASE_FAILURES: u32 = 2;

pub fn of(seen: &Observations, command: &Observed) -> Option<Stalemate> {
    let is_settled = !needs_another_failure(seen, command);
    apparent(seen, command).filter(|_| is_settled)
}

/// Whether one more failure on the base would show that the check fails alike on both sides.
pub fn needs_another_failure(seen: &Observations, command: &Observed) -> bool {
    apparent(seen, command) == Some(Stalemate::FailsAlike) && command.base.failures < BASE_FAILURES
}

fn apparent(seen: &Observations, command: &Observed) -> Option<Stalemate> {
    let candidate = verdict::on_candidate(seen, command).evidence.outcome;
    if candidate.verdict == Verdict::Pass || !command.id.is_gate() {
        return None;
    }
    if command.base.tally.runs > 0 {
        return is_without_answer(command, &candidate).then_some(Stalemate::NoAnswer);
    }
    let Some(base) = &command.base.unreported else {
        return seen.base_fault.as_ref().map(|_| Stalemate::NoAnswer);
    };
    let tampers = |result: &CommandResult| result.failure == Some(Failure::ProtectedPath);
    if base.is_of_setup() || base.failure == Some(Failure::Timeout) {
        Some(Stalemate::NoAnswer)
    } else if base.is_up_to_its_report() || candidate.is_of_setup() {
        None
    } else if tampers(&candidate) {
        tampers(base).then_some(Stalemate::NoAnswer)
    } else if seen.test_runners.contains(&command.id) || command.candidate.findings.is_some() {
        Some(Stalemate::NoAnswer)
    } else if base.hint.is_some() {
        // The sandbox is in its way, and a line in the settings would mend that.
        Some(Stalemate::NoAnswer)
    } else {
        (candidate.failure != Some(Failure::Timeout)).then_some(Stalemate::FailsAlike)
    }
}

/// Both sides have a report. But no test passes on either, old failures may hide new ones, or the
/// sandbox keeps some from passing.
fn is_without_answer(command: &Observed, candidate: &CommandResult) -> bool {
    let mut tests = command.base.tally.tests.values().chain(command.candidate.tally.tests.values());
    matches!(candidate.failure, Some(Failure::BadReport | Failure::Denied))
        || tests.all(|counts| counts.passed == 0)
}
