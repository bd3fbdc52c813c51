//! Reading the two runs with swapped tests, which tell honest changes to tests from the rest.

use super::lists::{fails_on_base, is_flaky};
use crate::compare::observations::Observed;
use crate::compare::tally::Counts;
use crate::log;
use crate::test_lists::{List, Tests};

/// What `changed` lists if the base's tests leave no report on the candidate's code.
const ALL_TESTS: &str = "(the base's tests as a whole)";

/// Fills the lists `changed` and `proves`.
pub fn add_to(tests: &mut Tests, command: &Observed) {
    match &command.base_tests.unreported {
        Some(result) if command.base.tally.runs > 0 => {
            let reason = result.reason.as_deref().unwrap_or_default();
            let message = format!("{reason}\n{}", log::end(&result.log_tail, 800));
            tests.add(List::Changed, ALL_TESTS, Some(&message));
        }
        // They did not build on the base either.
        Some(_) => {}
        None => {
            for id in changed(command) {
                tests.add(List::Changed, id, command.base_tests.tally.messages.get(id));
            }
        }
    }
    for id in showing_the_change(command) {
        tests.add(List::Proves, id, None);
    }
}

/// The tests that fail, or stop running, on the candidate's code only when they are as the base has them.
pub fn changed(command: &Observed) -> impl Iterator<Item = &String> {
    let (candidate, swapped) = (&command.candidate.tally, &command.base_tests.tally);
    let failing =
        swapped.ids(Counts::always_fails).filter(|id| !candidate.counts(id).always_fails());
    let stopped = command.base.tally.ids(Counts::always_passes).filter(|id| {
        swapped.runs > 0 && swapped.counts(id).runs() == 0 && candidate.counts(id).passed > 0
    });
    failing.chain(stopped).filter(|id| !is_flaky(command, id))
}

/// The candidate's tests that fail on the base's code. If they do not even build there, that is all
/// the tests that it added.
fn showing_the_change(command: &Observed) -> impl Iterator<Item = &String> {
    let swapped = &command.candidate_tests;
    let is_added = |id: &str| !command.base.tally.tests.contains_key(id);
    let fails_there = move |id: &&String| match swapped.unreported {
        Some(_) => is_added(id),
        None => swapped.tally.fails(id) && (is_added(id) || swapped.tally.tests.contains_key(*id)),
    };
    let passing = command.candidate.tally.ids(Counts::always_passes);
    passing.filter(fails_there).filter(|id| !fails_on_base(command, id) && !is_flaky(command, id))
}
