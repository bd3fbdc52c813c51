//! How a candidate stands to an exam.
//!
//! Each test must be in a report and pass. It must also pass on the candidate's code with the base's
//! tests and settings, where nothing that the worker has put among the tests can help it.

use super::super::observations::{Observations, Observed};
use super::swaps;
use crate::comparison::Compared;
use crate::evidence::{Evidence, Failure, NOT_RUN, Verdict};
use crate::test_lists::{List, Tests};

const NEEDS_HELP: &str =
    "It passes only with this change's edits to other tests, or to their settings.";

pub fn answer(seen: &Observations, ids: &[String]) -> Compared {
    let checks = || seen.commands.iter().filter(|it| it.id.is_gate() && it.has_report());
    let partial = checks().any(|it| it.is_partial);
    let (mut tests, mut proves) = (Tests { partial, ..Tests::default() }, true);
    for id in ids {
        let Some(check) = checks().find(|it| it.candidate.tally.counts(id).has_run()) else {
            if !partial {
                tests.add(List::Removed, id, None);
            }
            continue;
        };
        if check.candidate.tally.counts(id).passed == 0 {
            tests.add(List::Broken, id, check.candidate.tally.messages.get(id));
        } else if needs_help(check, id) {
            tests.add(List::Broken, id, Some(&NEEDS_HELP.to_owned()));
        } else {
            tests.passed += 1;
            proves &= !seen.can_swap_tests || check.base_tests.tally.counts(id).passed > 0;
        }
    }

    let (failed, absent) = (tests.totals.broken, tests.totals.removed);
    let reason = match (failed, absent) {
        (0, 0) => partial.then(|| NOT_RUN.to_owned()),
        (0, _) => Some(format!("{absent} of {} independent tests did not run", ids.len())),
        _ => Some(format!("{failed} of {} independent tests failed", ids.len())),
    };
    let mut evidence =
        checks().next().map_or_else(Evidence::of_no_command, |it| it.evidence.clone());
    evidence.outcome.log_tail.clear();
    let proves = proves && reason.is_none();
    evidence.outcome.set_failure(reason.map(|reason| (Failure::Tests, reason)));
    let on_base = Some(Verdict::Fail);
    Compared { evidence, on_base, tests: Some(tests), proves, findings: None, stalemate: None }
}

/// A change may rightly break the base's tests so that nothing beside them builds. A person hears of that.
fn needs_help(check: &Observed, id: &str) -> bool {
    let runs = &check.base_tests;
    let counts = runs.tally.counts(id);
    let breaks_the_rest = runs.unreported.is_some() || swaps::changed(check).next().is_some();
    runs.count > 0 && counts.passed == 0 && (counts.runs() > 0 || !breaks_the_rest)
}
