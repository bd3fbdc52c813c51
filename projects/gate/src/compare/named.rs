//! Criteria that name tests, which are answered from the reports of the gate's checks.

use whetstone_core::{Result, State};

use super::command::Observed;
use crate::tests::tally::Tally;
use crate::{Compared, Evidence, Failure, List, TestGlob, Tests, Verdict, log};

/// A criterion that holds if each glob matches a test, and all that match pass.
#[derive(Clone, Copy, Debug)]
pub struct Named<'a> {
    /// Its id.
    pub criterion: &'a str,
    /// See [`TestGlob`].
    pub globs: &'a [String],
}

/// `with_base_tests` has, for each of `all`, the base's tests as they went on the candidate's code,
/// or nothing if the two have the same tests. `may_be_new` says that the candidate wrote tests that
/// could not be swapped out.
pub fn answer(
    named: Named<'_>,
    all: &[Observed<'_>],
    with_base_tests: &[Tally],
    may_be_new: bool,
    state: &State,
) -> Result<Compared> {
    let globs: Vec<_> = named.globs.iter().map(|glob| TestGlob::new(glob)).collect();
    let mut is_matched = vec![false; globs.len()];
    let (mut tests, mut source) = (Tests::default(), None);
    let (mut passes_on_base, mut proves) = (true, false);
    for (index, observed) in all.iter().enumerate().filter(|(_, it)| !it.command.is_own) {
        let Some(samples) = &observed.samples else { continue };
        let base_does_not_build =
            samples.base.runs == 0 && observed.compared.on_base == Some(Verdict::Fail);
        for (id, counts) in &samples.candidate.tests {
            let mut matching =
                globs.iter().zip(&mut is_matched).filter(|(glob, _)| glob.matches(id)).peekable();
            if matching.peek().is_none() {
                continue;
            }
            matching.for_each(|(_, is_matched)| *is_matched = true);
            source.get_or_insert(&observed.compared.evidence);
            let failed_before = samples.fails_on_base(id);
            let list = match (counts.passed > 0, failed_before) {
                (true, _) => failed_before.then_some(List::Fixed),
                (false, true) => Some(List::PreExisting),
                (false, false) => {
                    Some(if counts.failed > 0 { List::Broken } else { List::Removed })
                }
            };
            list.into_iter().for_each(|list| tests.add(list, id, &samples.candidate.messages));
            tests.passed += usize::from(counts.passed > 0);
            passes_on_base &= samples.base.counts(id).passed > 0;
            let as_base_has_it =
                with_base_tests.get(index).map_or(*counts, |tally| tally.counts(id));
            proves |= (failed_before || (base_does_not_build && !may_be_new))
                && as_base_has_it.passed > 0;
        }
    }

    let unmatched = named.globs.iter().zip(is_matched).find(|(_, is_matched)| !is_matched);
    let failing = tests.totals.broken + tests.totals.pre_existing + tests.totals.removed;
    let failure = if !all.iter().any(|it| !it.command.is_own && it.samples.is_some()) {
        Some((
            Failure::NoReport,
            "no check of the gate gave a report to find its tests in".to_owned(),
        ))
    } else if let Some((glob, _)) = unmatched {
        Some((Failure::NoMatch, format!("no test in the gate's reports matches `{glob}`")))
    } else {
        (failing > 0)
            .then(|| (Failure::Tests, format!("its tests do not all pass: {}", tests.summary())))
    };
    let mut evidence = match source {
        Some(evidence) => evidence.clone(),
        None => log::store(state, &[]).map(Evidence::of_no_command)?,
    };
    evidence.outcome.log_tail.clear();
    evidence.outcome.set_failure(failure);
    let on_base = source.map(|_| if passes_on_base { Verdict::Pass } else { Verdict::Fail });
    Ok(Compared { on_base, proves, tests: Some(tests), ..Compared::of(evidence) })
}
