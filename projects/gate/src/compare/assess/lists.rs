//! Sorting one command's tests by how they went on the base and on the candidate.

use std::collections::{BTreeMap, BTreeSet};

use whetstone_ecosystem::names::{failing_test_of, function_of, is_only_a_failure, names_a_script};

use crate::compare::observations::Observed;
use crate::compare::tally::Counts;
use crate::test_lists::{List, Tests};

/// How often a test has to fail on the base to count as failing every time.
pub const BASE_RUNS: u32 = 3;

pub fn sort(command: &Observed) -> Tests {
    let (candidate, random) = (&command.candidate.tally, random_functions(command));
    let mut tests = Tests { partial: command.is_partial, ..Tests::default() };
    let mut random_still_run = BTreeSet::new();
    for (id, counts) in candidate.tests.iter().filter(|(id, _)| !adds_nothing(command, id)) {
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
        let is_excused =
            |list: &List| *list != List::PreExisting || denial_of(command, id).is_none();
        if let Some(list) = list.filter(is_excused) {
            tests.add(list, id, candidate.messages.get(id));
        }
    }
    for id in lost(command).filter(|id| !random_still_run.contains(&function_of(id))) {
        tests.add(List::Removed, id, None);
    }
    tests
}

/// The tests that fail on both sides because of the sandbox, each with what it was refused. They
/// show nothing about the candidate, and so are no old failures.
pub fn denied(command: &Observed) -> Vec<(&String, &String)> {
    let failing = command.candidate.tally.ids(Counts::always_fails);
    let old = failing.filter(|id| is_pre_existing(command, id));
    old.filter_map(|id| Some((id, denial_of(command, id)?))).collect()
}

/// The base's counts too, since a candidate may break a test before it gets to what was refused.
fn denial_of<'a>(command: &'a Observed, id: &str) -> Option<&'a String> {
    command.base.tally.denials.get(id).or_else(|| command.candidate.tally.denials.get(id))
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

/// Whether `id` is a further failure of a test whose own result says enough. Only a new
/// one, of a test that the base excuses, does not.
pub fn adds_nothing(command: &Observed, id: &str) -> bool {
    let candidate = &command.candidate.tally;
    let test = failing_test_of(id).filter(|test| candidate.counts(test).failed > 0);
    test.is_some_and(|test| {
        let is_old = is_pre_existing(command, test) && candidate.fails(test);
        !is_old || is_pre_existing(command, id)
    })
}

/// The tests that have passed in every run of the base, and do not pass on the candidate.
pub fn lost_passes(command: &Observed) -> BTreeSet<String> {
    let base = &command.base.tally;
    let steady =
        base.tests.iter().filter(|(_, counts)| counts.passed == base.runs).map(|(id, _)| id);
    let is_lost =
        |id: &&String| command.candidate.tally.counts(id).passed == 0 && !is_flaky(command, id);
    steady.filter(is_lost).cloned().collect()
}

/// The tests that ran every time on the base, and not on the candidate.
fn lost(command: &Observed) -> impl Iterator<Item = &String> {
    let never_skipped = command.base.tally.ids(|counts| counts.skipped == 0);
    never_skipped
        .filter(|id| !command.candidate.tally.counts(id).has_run() && !is_mended(command, id))
}

/// Whether `id` was no test, but the failure of a hook, a group or a file whose tests now run.
fn is_mended(command: &Observed, id: &str) -> bool {
    let (base, candidate) = (&command.base.tally, &command.candidate.tally);
    let is_new = |it: &String| !base.tests.contains_key(it);
    let has_tests_within = || {
        let from_here = candidate.tests.range(id.to_owned()..).map(|(it, _)| it);
        from_here.take_while(|it| it.starts_with(id)).any(|it| {
            let is_child = ["::", " > "].iter().any(|joint| it[id.len()..].starts_with(joint));
            is_child || (is_new(it) && base.fails(it))
        })
    };
    // Node 20 does not say which file a test is in.
    let may_have_loaded = || {
        let is_file = names_a_script(id) && !id.contains("::");
        is_file && candidate.tests.keys().any(|it| is_new(it) && !names_a_script(it))
    };
    base.counts(id).always_fails()
        && (is_only_a_failure(id) || has_tests_within() || may_have_loaded())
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
