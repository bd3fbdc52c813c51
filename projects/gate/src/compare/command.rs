//! Running one command on the candidate, and on the base as far as that tells more.

use whetstone_core::{Code, Error, Fault, Result};
use whetstone_repo::Tree;

use super::lane::{Command, Lane};
use super::{Purpose, Request};
use crate::checkout::Sample;
use crate::tests::classify::Samples;
use crate::tests::memory::Memory;
use crate::tests::tally::{Counts, Tally};
use crate::{CommandResult, Compared, Evidence, Failure, Judge, Side, Tests, Verdict};

/// The two sides of a comparison that is under way.
pub struct Sides<'a, 'w> {
    pub judge: &'a Judge,
    pub plan: &'w Request<'w>,
    pub(super) purpose: Purpose,
    pub base: Lane<'a, 'w>,
    pub candidate: Lane<'a, 'w>,
    pub base_tree: Tree,
    pub candidate_tree: Tree,
    /// Why the base could not be run, once that has happened.
    pub base_fault: Option<String>,
}

/// All that has been seen of one command.
pub struct Observed<'a> {
    pub command: Command<'a>,
    pub compared: Compared,
    /// Its tests, if it has a report.
    pub samples: Option<Samples>,
    /// How it ended on the base, if that gave no report to tell more.
    pub base_outcome: Option<CommandResult>,
}

impl Sides<'_, '_> {
    pub fn observe<'c>(&mut self, command: Command<'c>) -> Result<Observed<'c>, Fault> {
        let Sample { evidence, report } = self.candidate.run(self.plan.candidate, &command)?;
        let memory = Memory::of(self.judge, command.check, self.plan.base)?;
        let compared = Compared::of(evidence);
        let mut observed = Observed { command, compared, samples: None, base_outcome: None };
        if let Some(report) = report {
            let mut samples = Samples { flaky: memory.flaky()?, ..Samples::default() };
            samples.candidate.add(report);
            self.compare_tests(&mut observed, samples, &memory)?;
        } else if self.wants_base(&observed) {
            observed.base_outcome = self.base_outcome(&observed.command, &memory)?;
            observed.compared.on_base = observed.base_outcome.as_ref().map(|it| it.verdict);
        }
        Ok(observed)
    }

    fn wants_base(&self, Observed { command, compared, .. }: &Observed<'_>) -> bool {
        match self.purpose {
            Purpose::Measurement => false,
            Purpose::Proof if command.is_own => true,
            Purpose::Proof | Purpose::Merge => !compared.passed(),
        }
    }

    fn base_outcome(
        &mut self,
        command: &Command<'_>,
        memory: &Memory,
    ) -> Result<Option<CommandResult>> {
        if let Some(outcome) = memory.outcome(&self.base_tree)? {
            return Ok(Some(outcome));
        }
        let Some(sample) = self.run_base(command)? else { return Ok(None) };
        let outcome = sample.evidence.outcome;
        if outcome.verdict != Verdict::Error {
            memory.set_outcome(&self.base_tree, &outcome)?;
        }
        Ok(Some(outcome))
    }

    fn compare_tests(
        &mut self,
        observed: &mut Observed<'_>,
        mut samples: Samples,
        memory: &Memory,
    ) -> Result<()> {
        samples.base = memory.tally(&self.base_tree)?;
        let Observed { command, compared, base_outcome, .. } = observed;
        samples.gather(memory.is_stale(&self.base_tree), |side| {
            if side == Side::Candidate {
                let Sample { evidence, report } =
                    self.candidate.run(self.plan.candidate, command)?;
                return Ok(report.filter(|_| only_tests_fail(&evidence)));
            }
            let Some(Sample { evidence, report }) = self.run_base(command)? else {
                return Ok(None);
            };
            match &report {
                Some(report) => memory.add_runs(&self.base_tree, &Tally::of(report))?,
                None => *base_outcome = Some(evidence.outcome),
            }
            Ok(report)
        })?;

        let tests = samples.classify();
        compared.on_base = match samples.base.runs {
            0 => base_outcome.as_ref().map(verdict_without_report),
            _ if samples.base.tests.keys().any(|id| samples.fails_on_base(id)) => {
                Some(Verdict::Fail)
            }
            _ => Some(Verdict::Pass),
        };
        if only_tests_fail(&compared.evidence) {
            compared.evidence.outcome.set_failure(failure_of(&tests, command.is_own));
        }
        compared.tests = Some(tests);
        // What is rejected never becomes a base, so it must leave no mark on later verdicts.
        memory.add_flaky(samples.base.ids(Counts::is_flaky))?;
        if compared.passed() {
            memory.add_flaky(samples.candidate.ids(Counts::is_flaky))?;
            memory.add_runs(&self.candidate_tree, &samples.candidate)?;
        }
        observed.samples = Some(samples);
        Ok(())
    }

    /// `None` if the base cannot be run, which must not cost the candidate its evidence.
    fn run_base(&mut self, command: &Command<'_>) -> Result<Option<Sample>> {
        if self.base_fault.is_some() {
            return Ok(None);
        }
        match self.base.run(self.plan.base, command).map_err(Error::from) {
            Err(error) if error.code != Code::Cancelled => {
                self.base_fault = Some(error.message);
                Ok(None)
            }
            other => other.map(Some),
        }
    }
}

/// Whether nothing is wrong with a run, unless its tests are.
fn only_tests_fail(evidence: &Evidence) -> bool {
    matches!(evidence.outcome.failure, None | Some(Failure::Tests))
}

/// A base that leaves no report, as when its tests do not build, fails. One that timed out, or
/// could not be set up, has shown nothing.
fn verdict_without_report(outcome: &CommandResult) -> Verdict {
    match outcome.failure {
        Some(Failure::NoReport | Failure::BadReport) => Verdict::Fail,
        _ => Verdict::Error,
    }
}

/// An old failure is no fault of the candidate, unless the task's own command is to mend it.
fn failure_of(tests: &Tests, is_own: bool) -> Option<(Failure, String)> {
    let totals = &tests.totals;
    if totals.broken > 0 || (is_own && totals.pre_existing > 0) {
        return Some((Failure::Tests, format!("its tests fail: {}", tests.summary())));
    }
    let shows_nothing = tests.passed == 0 && (is_own || totals.removed == 0);
    shows_nothing.then(|| (Failure::BadReport, "no test in its report passes".to_owned()))
}
