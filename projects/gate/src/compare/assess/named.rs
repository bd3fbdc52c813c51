//! Criteria that name tests, which are answered from the reports of the gate's checks.

use whetstone_ecosystem::names::TestGlob;

use super::{lists, proof};
use crate::compare::observations::{Observations, Observed};
use crate::comparison::Compared;
use crate::evidence::{Evidence, Failure, NOT_RUN, Verdict};
use crate::test_lists::{List, Tests};

/// A test, and the check whose report has it.
type Found<'a> = (&'a Observed, &'a String);

/// The criterion holds if each of `globs` matches a test, and all that match pass.
pub fn answer(seen: &Observations, globs: &[String]) -> Compared {
    let checks: Vec<_> =
        seen.commands.iter().filter(|it| it.id.is_gate() && it.has_report()).collect();
    let matchers: Vec<_> = globs.iter().map(|glob| TestGlob::new(glob)).collect();
    let found: Vec<Found<'_>> = checks
        .iter()
        .flat_map(|check| check.candidate.tally.tests.keys().map(move |id| (*check, id)))
        .filter(|(_, id)| matchers.iter().any(|glob| glob.matches(id)))
        .collect();
    let unmatched = matchers.iter().position(|glob| !found.iter().any(|(_, id)| glob.matches(id)));

    let tests = Tests { partial: checks.iter().any(|it| it.is_partial), ..sort(&found) };
    let failure = if checks.is_empty() {
        Some((Failure::NoReport, "no check of the gate gave a report to find its tests in".into()))
    } else if tests.partial && tests.passed == found.len() {
        Some((Failure::NoReport, NOT_RUN.to_owned()))
    } else if let Some(index) = unmatched.filter(|_| !tests.partial) {
        Some((
            Failure::NoMatch,
            format!("no test in the gate's reports matches `{}`", globs[index]),
        ))
    } else if tests.passed < found.len() {
        Some((Failure::Tests, format!("its tests do not all pass: {}", tests.summary())))
    } else {
        None
    };
    let mut evidence =
        found.first().map_or_else(Evidence::of_no_command, |(check, _)| check.evidence.clone());
    evidence.outcome.log_tail.clear();
    evidence.outcome.set_failure(failure);

    let passes_on_base = found.iter().all(|(check, id)| check.base.tally.counts(id).passed > 0);
    let on_base = found
        .first()
        .filter(|_| !tests.partial)
        .map(|_| if passes_on_base { Verdict::Pass } else { Verdict::Fail });
    let proves = found.iter().any(|(check, id)| proof::by_test(seen, check, id));
    Compared { evidence, on_base, tests: Some(tests), proves, findings: None, stalemate: None }
}

fn sort(found: &[Found<'_>]) -> Tests {
    let mut tests = Tests::default();
    for (check, id) in found {
        let counts = check.candidate.tally.counts(id);
        tests.passed += usize::from(counts.passed > 0);
        let list = match (counts.passed > 0, lists::fails_on_base(check, id)) {
            (true, false) => continue,
            (true, true) => List::Fixed,
            (false, true) => List::PreExisting,
            (false, false) if counts.failed > 0 => List::Broken,
            (false, false) => List::Removed,
        };
        tests.add(list, id, check.candidate.tally.messages.get(*id));
    }
    tests
}
