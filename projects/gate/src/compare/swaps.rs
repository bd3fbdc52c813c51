//! The two runs that tell honest changes to tests from the rest.

use std::collections::BTreeMap;

use whetstone_core::{Fault, Result};
use whetstone_repo::Commit;

use super::command::Observed;
use super::lane::Lane;
use crate::tests::tally::{Counts, Tally};
use crate::{List, Verdict};

/// What `changed` lists if the base's tests leave no report on the candidate's code.
const UNBUILDABLE: &str = "(the base's tests as a whole)";

/// Runs the base's tests on the candidate's code, in `swapped`. Lists what fails only there as
/// `changed`, takes back any proof that does not hold there, and gives the tests that it ran.
pub fn with_base_tests(
    lane: &mut Lane<'_, '_>,
    swapped: &Commit,
    observed: &mut Observed<'_>,
) -> Result<Tally, Fault> {
    let Observed { command, compared, samples, .. } = observed;
    let mut tally = Tally::default();
    let (Some(samples), Some(tests)) = (samples, &mut compared.tests) else {
        if compared.proves {
            compared.proves = lane.run(swapped, command)?.evidence.outcome.verdict == Verdict::Pass;
        }
        return Ok(tally);
    };
    let fails_only_here = |tally: &Tally| -> Vec<String> {
        let stopped = samples
            .base
            .ids(|it| it.passed == it.runs())
            .filter(|id| tally.counts(id).runs() == 0 && samples.candidate.counts(id).passed > 0);
        let failing = tally
            .ids(Counts::always_fails)
            .filter(|id| !samples.candidate.counts(id).always_fails());
        failing.chain(stopped).filter(|id| !samples.flaky.contains(*id)).cloned().collect()
    };
    // As on the candidate, one failure may be chance.
    while tally.runs == 0 || (tally.runs == 1 && !fails_only_here(&tally).is_empty()) {
        let sample = lane.run(swapped, command)?;
        let Some(report) = sample.report else {
            let outcome = sample.evidence.outcome;
            let message = format!(
                "{}\n{}",
                outcome.reason.unwrap_or_default(),
                crate::log::end(&outcome.log_tail, 800)
            );
            if samples.base.runs > 0 {
                tests.add(
                    List::Changed,
                    UNBUILDABLE,
                    &BTreeMap::from([(UNBUILDABLE.to_owned(), message)]),
                );
            }
            compared.proves = false;
            return Ok(tally);
        };
        tally.add(report);
    }
    for id in fails_only_here(&tally) {
        tests.add(List::Changed, &id, &tally.messages);
    }
    compared.proves &= tally.ids(Counts::always_fails).next().is_none();
    Ok(tally)
}

/// Runs the candidate's tests on the base's code, in `swapped`, and lists those that fail there as
/// `proves`. If they do not even build there, that is all that were added.
pub fn with_candidate_tests(
    lane: &mut Lane<'_, '_>,
    swapped: &Commit,
    observed: &mut Observed<'_>,
) -> Result<(), Fault> {
    let Observed { command, compared, samples, .. } = observed;
    let (Some(samples), Some(tests)) = (samples, &mut compared.tests) else { return Ok(()) };
    let tally = lane.run(swapped, command)?.report.as_ref().map(Tally::of);
    for id in samples.candidate.ids(|counts| counts.passed == counts.runs()) {
        let fails_there = match &tally {
            Some(tally) => tally.fails(id),
            None => !samples.base.tests.contains_key(id),
        };
        if fails_there && !samples.fails_on_base(id) && !samples.flaky.contains(id) {
            tests.add(List::Proves, id, &BTreeMap::new());
        }
    }
    Ok(())
}
