//! Sorting one command's tests by how they went on the base and on the candidate.

use std::collections::{BTreeMap, BTreeSet};

use whetstone_ecosystem::names::function_of;

use crate::compare::observations::Observed;
use crate::compare::tally::Counts;
use crate::test_lists::{List, Tests};

/// How often a test has to fail on the base to count as failing every time.
pub const BASE_RUNS: u32 = 3;

pub fn sort(command: &Observed) -> Tests {
    let (candidate, random) = (&command.candidate.tally, random_functions(command));
    let mut tests = Tests::default();
    let mut random_still_run = BTreeSet::new();
    for (id, counts) in &candidate.tests {
        tests.passed += usize::from(counts.passed > 0);
        let function = (!random.is_empty()).then(|| function_of(id));
        let list = match function.and_then(|function| random.get_key_value(&function)) {
            Some((function, on_base)) => {
                random_still_run.extend(counts.has_run().then_some(function));
                let list = if on_base.always_fails() { List::PreExisting } else { List::Broken };
                counts.always_fails().then_some(list)
            }
            None => list_of(command, id, *counts),
        };
        if let Some(list) = list {
            tests.add(list, id, candidate.messages.get(id));
        }
    }
    for id in lost(command).filter(|id| !random_still_run.contains(&function_of(id))) {
        tests.add(List::Removed, id, None);
    }
    tests
}

fn list_of(command: &Observed, id: &str, counts: Counts) -> Option<List> {
    if counts.always_fails() {
        Some(if is_pre_existing(command, id) { List::PreExisting } else { List::Broken })
    } else if counts.is_flaky() {
        Some(List::Flaky)
    } else if counts.passed == 0 {
        None
    } else if fails_on_base(command, id) {
        Some(List::Fixed)
    } else {
        (!command.base.tally.counts(id).has_run()).then_some(List::Added)
    }
}

/// Whether the test `id` has both passed and failed on one tree, now or in an earlier comparison.
pub fn is_flaky(command: &Observed, id: &str) -> bool {
    command.known_flaky.contains(id)
        || command.base.tally.counts(id).is_flaky()
        || command.candidate.tally.counts(id).is_flaky()
}

/// Whether it fails every time on the base, by itself or with its whole file, and not by chance.
pub fn fails_on_base(command: &Observed, id: &str) -> bool {
    let base = &command.base.tally;
    base.runs >= BASE_RUNS && base.fails(id) && !is_flaky(command, id)
}

/// Whether the base excuses its failure. A file that did not load there excuses none of its tests.
pub fn is_pre_existing(command: &Observed, id: &str) -> bool {
    command.base.tally.counts(id).failed > 0 && fails_on_base(command, id)
}

/// The tests that ran every time on the base, and not on the candidate. A file that could not be
/// loaded, and now can, is not among them.
fn lost(command: &Observed) -> impl Iterator<Item = &String> {
    let (base, candidate) = (&command.base.tally, &command.candidate.tally);
    let now_loads = |id: &String| {
        let mut within =
            candidate.tests.range(id.clone()..).take_while(|(it, _)| it.starts_with(id));
        base.counts(id).always_fails()
            && within.any(|(it, _)| !base.tests.contains_key(it) && base.fails(it))
    };
    let never_skipped = base.ids(|counts| counts.skipped == 0);
    never_skipped.filter(move |id| !candidate.counts(id).has_run() && !now_loads(id))
}

/// Whether some function has both lost a test and gained one.
pub fn may_have_random_ids(command: &Observed) -> bool {
    let (base, candidate) = (&command.base.tally, &command.candidate.tally);
    let lost: BTreeSet<_> = lost(command).map(|id| function_of(id)).collect();
    let mut gained = candidate.tests.keys().filter(|id| !base.tests.contains_key(*id));
    !lost.is_empty() && gained.any(|id| lost.contains(&function_of(id)))
}

/// The functions whose tests have other ids in each run of the base, and how they went there.
pub fn random_functions(command: &Observed) -> BTreeMap<String, Counts> {
    let base = &command.base.tally;
    let mut functions = BTreeMap::<_, Counts>::new();
    for (id, counts) in base.tests.iter().filter(|(_, counts)| counts.runs() < base.runs) {
        functions.entry(function_of(id)).or_default().add(*counts);
    }
    functions
}
