//! Deciding what became of each test, and how many more runs that takes. It runs nothing itself.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use whetstone_core::Result;

use super::names::function_of;
use super::tally::{Counts, Tally};
use super::{List, Tests};
use crate::Side;
use crate::reports::Report;

/// How often a test has to fail on the base to count as failing every time.
const BASE_RUNS: u32 = 3;
/// How often a test that passes on the base is tried on the candidate.
const TRIES: u32 = 2;
/// The same, for one that is known to be flaky.
const FLAKY_TRIES: u32 = 5;

/// All that is known of one command's tests.
#[derive(Debug, Default)]
pub struct Samples {
    pub base: Tally,
    pub candidate: Tally,
    /// The tests that have both passed and failed on one tree, this or any other.
    pub flaky: BTreeSet<String>,
}

impl Samples {
    /// Adds the runs that a verdict needs to the candidate's first. `run` runs the command once
    /// more on a side, and gives `None` if that left no report.
    ///
    /// With `doubt_base`, what fails on the base is run once more however often it has failed.
    pub fn gather(
        &mut self,
        mut doubt_base: bool,
        mut run: impl FnMut(Side) -> Result<Option<Report>>,
    ) -> Result<()> {
        while self.needs_base(std::mem::take(&mut doubt_base)) {
            let Some(report) = run(Side::Base)? else { break };
            self.base.add(report);
            self.flaky.extend(self.base.ids(Counts::is_flaky).cloned());
        }
        let mut tries = 1;
        while self.needs_another_try(tries) {
            run(Side::Candidate)?.into_iter().for_each(|report| self.candidate.add(report));
            tries += 1;
        }
        self.flaky.extend(self.candidate.ids(Counts::is_flaky).cloned());
        Ok(())
    }

    /// Sorts the tests into their lists.
    pub fn classify(&self) -> Tests {
        let random = self.random_functions();
        let mut tests = Tests::default();
        for (id, counts) in &self.candidate.tests {
            tests.passed += usize::from(counts.passed > 0);
            let function = (!random.is_empty()).then(|| function_of(id));
            let list = match function.and_then(|function| random.get(&function)) {
                Some(on_base) if counts.always_fails() && on_base.always_fails() => {
                    Some(List::PreExisting)
                }
                Some(_) => counts.always_fails().then_some(List::Broken),
                None => self.list_of(id, *counts),
            };
            list.into_iter().for_each(|list| tests.add(list, id, &self.candidate.messages));
        }
        let still_run = self.functions_on_candidate(&random);
        for id in self.lost().filter(|id| !still_run.contains(&function_of(id))) {
            tests.add(List::Removed, id, &BTreeMap::new());
        }
        tests
    }

    /// Whether `id` fails every time on the base, and not by chance.
    pub fn fails_on_base(&self, id: &str) -> bool {
        self.base.runs >= BASE_RUNS && self.base.fails(id) && !self.flaky.contains(id)
    }

    fn list_of(&self, id: &str, counts: Counts) -> Option<List> {
        let on_base = self.base.counts(id);
        if counts.always_fails() {
            let is_old = on_base.failed > 0 && self.fails_on_base(id);
            Some(if is_old { List::PreExisting } else { List::Broken })
        } else if counts.is_flaky() {
            Some(List::Flaky)
        } else if counts.passed == 0 {
            None
        } else if self.fails_on_base(id) {
            Some(List::Fixed)
        } else {
            (on_base.passed + on_base.failed == 0).then_some(List::Added)
        }
    }

    fn needs_base(&self, is_doubted: bool) -> bool {
        let mut failing = self.base.ids(Counts::always_fails);
        let has_old_failure = failing.any(|id| !self.flaky.contains(id));
        match self.base.runs {
            0 => true,
            runs if has_old_failure && (runs < BASE_RUNS || is_doubted) => true,
            1 => self.may_have_random_ids(),
            _ => false,
        }
    }

    /// Another try is of use only while every failing test has one left.
    fn needs_another_try(&self, tries: u32) -> bool {
        let random = self.random_functions();
        let allowed = |id: &String| match self.base.tests.contains_key(id) {
            _ if random.contains_key(&function_of(id)) => 1,
            _ if self.flaky.contains(id) => FLAKY_TRIES,
            true => TRIES,
            false => 1,
        };
        let failing = self.candidate.ids(Counts::always_fails);
        let unexcused =
            failing.filter(|id| self.list_of(id, self.candidate.counts(id)) == Some(List::Broken));
        unexcused.map(allowed).min().is_some_and(|fewest| tries < fewest)
    }

    /// The tests that ran every time on the base, and not on the candidate. A file that could not
    /// be loaded, and now can, is not among them.
    fn lost(&self) -> impl Iterator<Item = &String> {
        let now_loads = |id: &String| {
            let mut within =
                self.candidate.tests.range(id.clone()..).take_while(|(it, _)| it.starts_with(id));
            self.base.counts(id).always_fails()
                && within.any(|(it, _)| !self.base.tests.contains_key(it) && self.base.fails(it))
        };
        self.base.ids(|counts| counts.skipped == 0).filter(move |id| {
            let counts = self.candidate.counts(id);
            counts.passed + counts.failed == 0 && !now_loads(id)
        })
    }

    /// Whether some function has both lost a test and gained one.
    fn may_have_random_ids(&self) -> bool {
        let lost: BTreeSet<_> = self.lost().map(|id| function_of(id)).collect();
        let mut gained =
            self.candidate.tests.keys().filter(|id| !self.base.tests.contains_key(*id));
        !lost.is_empty() && gained.any(|id| lost.contains(&function_of(id)))
    }

    /// The functions whose tests have other ids in each run of the base, and how they went there.
    fn random_functions(&self) -> BTreeMap<String, Counts> {
        let mut functions = BTreeMap::<_, Counts>::new();
        for (id, counts) in self.base.tests.iter().filter(|(_, it)| it.runs() < self.base.runs) {
            functions.entry(function_of(id)).or_default().add(*counts);
        }
        functions
    }

    fn functions_on_candidate(&self, among: &BTreeMap<String, Counts>) -> BTreeSet<String> {
        if among.is_empty() {
            return BTreeSet::new();
        }
        let ran = self.candidate.ids(|counts| counts.passed + counts.failed > 0);
        ran.map(|id| function_of(id)).filter(|function| among.contains_key(function)).collect()
    }
}
