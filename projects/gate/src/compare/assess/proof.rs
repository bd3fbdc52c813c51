//! What counts as proof: a task's command or named test that fails on the base, and passes on the
//! candidate's code with the base's tests.
//!
//! Tests that the candidate wrote are no proof, since a stub and a test of the stub would do.

use super::{lists, verdict};
use crate::compare::observations::{Observations, Observed};
use crate::compare::tally::Counts;
use crate::evidence::Verdict;

/// Whether `command` is proof.
pub fn by_command(seen: &Observations, command: &Observed) -> bool {
    fails_before_and_passes_after(seen, command)
        && (!seen.can_swap_tests || passes_with_base_tests(command))
}

/// Whether the test `id`, of the check `command`, is proof for a criterion that names it.
pub fn by_test(seen: &Observations, command: &Observed, id: &str) -> bool {
    let base_does_not_build =
        command.base.tally.runs == 0 && verdict::on_base(command) == Some(Verdict::Fail);
    // A test inside a source file cannot be swapped out, so it may be one that the candidate wrote.
    let fails_before =
        lists::fails_on_base(command, id) || (base_does_not_build && !seen.adds_inline_tests);
    let with_base_tests =
        if seen.can_swap_tests { &command.base_tests } else { &command.candidate };
    fails_before && with_base_tests.tally.counts(id).passed > 0
}

/// Whether `command` would be proof if the candidate changed no test.
pub fn fails_before_and_passes_after(seen: &Observations, command: &Observed) -> bool {
    // A command that exits with 0 and yet fails has found no test to run. If the candidate has
    // written one where it cannot be swapped out, that is all that has changed.
    let found_no_test = command.base.unreported.as_ref().is_some_and(|it| it.exit_code == Some(0));
    !command.id.is_gate()
        && verdict::on_base(command) == Some(Verdict::Fail)
        && verdict::passes(seen, command)
        && !(found_no_test && seen.adds_inline_tests)
}

/// False if that was never tried, as when another check fails. A person may yet waive that check.
fn passes_with_base_tests(command: &Observed) -> bool {
    let runs = &command.base_tests;
    match &runs.unreported {
        Some(result) => !command.has_report() && result.verdict == Verdict::Pass,
        None => runs.count > 0 && runs.tally.ids(Counts::always_fails).next().is_none(),
    }
}
