//! Putting a failed command into the loop's words.

use whetstone_gate::{CheckEvidence, Failure, Outcome, Side, log};

use crate::{FailedCheck, Reason, Ruling};

/// The ruling on a candidate, if one of its `checks` failed.
pub(super) fn reject_failure(checks: &[CheckEvidence]) -> Option<Ruling> {
    let CheckEvidence { check, evidence } = checks.iter().find(|check| !check.passed())?;
    let outcome = &evidence.outcome;
    let (failure, why) = outcome.failure.zip(outcome.reason.as_ref())?;
    let detail = format!("The check {check} failed: {why}.");
    Some(rejection(reason_for(failure, Reason::CheckFailed), detail, outcome))
}

/// The Parent's `failures`, as a baseline keeps them.
pub(super) fn failed_checks(failures: &[CheckEvidence]) -> Vec<FailedCheck> {
    let describe = |CheckEvidence { check, evidence }: &CheckEvidence| {
        let outcome = &evidence.outcome;
        failed_check(check, outcome.reason.as_deref().unwrap_or_default(), outcome)
    };
    failures.iter().map(describe).collect()
}

pub(super) fn reason_for(failure: Failure, otherwise: Reason) -> Reason {
    match failure {
        Failure::Timeout => Reason::Timeout,
        Failure::ProtectedPath => Reason::ProtectedPath,
        Failure::Exit | Failure::NoMatch => otherwise,
    }
}

pub(super) fn rejection(reason: Reason, detail: String, outcome: &Outcome) -> Ruling {
    let detail = outcome.hint.iter().fold(detail, |detail, hint| format!("{detail} {hint}"));
    Ruling { output: Some(outcome.log_tail.clone()), ..Ruling::rejected(reason, detail) }
}

pub(super) fn failed_check(check: &str, why: &str, outcome: &Outcome) -> FailedCheck {
    let lines =
        [why, log::end(&outcome.log_tail, 700).trim(), outcome.hint.as_deref().unwrap_or("")];
    FailedCheck { check: check.to_owned(), output: lines.join("\n").trim().to_owned() }
}

pub(super) fn name_of(side: Side) -> &'static str {
    match side {
        Side::Base => "the Parent",
        Side::Candidate => "the candidate",
    }
}
