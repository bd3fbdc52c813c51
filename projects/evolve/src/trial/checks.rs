//! Running the gate's checks on either side.

use whetstone_core::Result;
use whetstone_gate::{Checkout, Failure, Outcome, Side, log};
use whetstone_repo::Commit;

use super::Bench;
use crate::{CheckEvidence, FailedCheck, Reason, Ruling};

/// A checkout whose checks have been run.
pub(super) struct Checked<'a> {
    pub checkout: Checkout<'a>,
    pub evidence: Vec<CheckEvidence>,
    pub failing: Vec<FailedCheck>,
}

impl Bench<'_> {
    /// Runs the checks on a clean checkout. A candidate's first failure is the end of it.
    pub(super) fn check(&self, commit: &Commit, side: Side) -> Result<Checked<'_>> {
        (self.report)(&format!("preparing {}", name_of(side)));
        let checkout = self.judge.checkout(commit, side)?;
        let mut all = Vec::new();
        if let Some(evidence) = checkout.set_up(self.cancel)? {
            all.push(CheckEvidence { check: "setup".to_owned(), evidence });
        }
        for check in if all.is_empty() { &self.frozen.gate.checks[..] } else { &[] } {
            (self.report)(&format!("running {} on {}", check.id.as_str(), name_of(side)));
            let evidence = checkout.run(&check.into(), self.cancel)?;
            let failed = evidence.outcome.failure.is_some();
            all.push(CheckEvidence { check: check.id.as_str().to_owned(), evidence });
            if failed && side == Side::Candidate {
                break;
            }
        }
        let failing = all.iter().filter_map(|CheckEvidence { check, evidence }| {
            let reason = evidence.outcome.reason.as_ref()?;
            Some(failed_check(check, reason, &evidence.outcome))
        });
        Ok(Checked { checkout, failing: failing.collect(), evidence: all })
    }

    /// As [`Self::check`], but only what fails on two clean checkouts counts: one may be a flake.
    pub(super) fn check_parent(&self, parent: &Commit) -> Result<Checked<'_>> {
        let first = self.check(parent, Side::Base)?;
        if first.failing.is_empty() {
            return Ok(first);
        }
        drop(first.checkout);
        let mut second = self.check(parent, Side::Base)?;
        second.failing.retain(|again| first.failing.iter().any(|once| once.check == again.check));
        Ok(second)
    }

    /// Runs the setup and the checks only for what they build. If that fails, so will what needs it.
    pub(super) fn build(&self, checkout: &Checkout<'_>) -> Result<()> {
        checkout.set_up(self.cancel)?;
        for check in &self.frozen.gate.checks {
            checkout.probe(&check.into(), &[], self.cancel, &mut |_| {})?;
        }
        Ok(())
    }
}

impl Checked<'_> {
    /// The ruling on a candidate, if a check failed.
    pub fn rejection(&self) -> Option<Ruling> {
        let CheckEvidence { check, evidence } = self.evidence.last()?;
        let outcome = &evidence.outcome;
        let (failure, why) = outcome.failure.zip(outcome.reason.as_ref())?;
        let detail = format!("The check {check} failed: {why}.");
        Some(rejection(reason_for(failure, Reason::CheckFailed), detail, outcome))
    }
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
