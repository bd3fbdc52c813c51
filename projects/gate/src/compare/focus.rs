//! Runs of only some of a command's tests: which to run, and what their results allow.
//!
//! They can reject a candidate, or spare a whole run that would. They never let one pass. A test may
//! fail alone only because it needs others to run first, so one failure there is not enough.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use whetstone_ecosystem::focus::is_result_of;
use whetstone_ecosystem::names::function_of;
use whetstone_ecosystem::report::{Report, Status, cause_in};

use super::tally::Tally;
use crate::evidence::{Sample, having};

/// Running some tests is worth another start of the runner if they are at most one in this many.
const ONE_IN: usize = 4;

/// The ids of some tests.
pub type Ids = BTreeSet<String>;

/// A test that the last attempt at the same work broke, in a whole run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Suspect {
    /// If the base lacks it, why it failed.
    pub cause_if_new: Option<String>,
}

/// All that concerns such runs of one command.
#[derive(Debug, Default)]
pub struct Focus {
    pub suspects: BTreeMap<String, Suspect>,
    /// The tests that the candidate has written, as their source names them, if they are to run first.
    pub written: Vec<String>,
    /// What is remembered of the base, if there are any of those.
    pub base: Tally,
    /// Whether these two sets of tests have had their run.
    pub has_previewed: bool,
    /// That run, if it left a report.
    pub preview: Option<Sample>,
    /// The broken tests that failed again alone, once that has been tried.
    pub failed_again: Option<Ids>,
    /// The tests that were run alone on the base.
    pub tried_on_base: Ids,
    /// Those that passed there, now or lately.
    pub sound_on_base: Ids,
}

/// Whether `some` tests are few enough, among `all`, to be run by themselves.
pub fn is_few(some: usize, all: &Tally) -> bool {
    some > 0 && some * ONE_IN <= all.tests.len()
}

impl Focus {
    /// The tests to run before the rest, unless that has been done or there are none.
    pub fn to_preview(&self) -> Option<Ids> {
        let ids: Ids = self.suspects.keys().chain(&self.written).cloned().collect();
        Some(ids).filter(|ids| !ids.is_empty() && !self.has_previewed)
    }

    /// Those of `ids` that may yet turn out to pass alone on the base, if there are any.
    pub fn to_try_on_base(&self, ids: impl IntoIterator<Item = String>) -> Option<Ids> {
        let is_open =
            |id: &String| !self.tried_on_base.contains(id) && !self.sound_on_base.contains(id);
        Some(ids.into_iter().filter(is_open).collect::<Ids>()).filter(|ids| !ids.is_empty())
    }

    /// The suspects that the base has too, and that failed in the preview.
    pub fn old_failing_suspects(&self) -> Ids {
        let mut failing = having(self.preview.as_ref(), Status::Failed);
        failing.retain(|id| self.suspects.get(id).is_some_and(|it| it.cause_if_new.is_none()));
        failing
    }

    /// Whether a test that passes alone on the base has failed alone on the candidate, as it did among all.
    pub fn has_confirmed_a_failure(&self) -> bool {
        self.failed_again.as_ref().is_some_and(|ids| !ids.is_disjoint(&self.sound_on_base))
    }

    /// The preview with only the candidate's own failures in its report, if those are enough to reject it.
    pub fn rejection(&self) -> Option<Sample> {
        let Sample { evidence, report } = self.preview.as_ref()?;
        let report = report.as_ref().filter(|_| evidence.outcome.is_up_to_its_report())?;
        let mut failing = having(self.preview.as_ref(), Status::Failed);
        failing.retain(|id| !report.denials.contains_key(id));
        if !failing.iter().any(|id| self.is_new(id) || self.fails_as_before(id, report)) {
            return None;
        }
        failing.retain(|id| self.is_new(id) || self.suspects.contains_key(id));
        let mut report = Report { blind_spot: None, ..report.clone() };
        report.tests.retain(|id, _| failing.contains(id));
        Some(Sample { evidence: evidence.clone(), report: Some(report) })
    }

    /// Whether `id` is a test that the candidate has written, and of which the base has nothing.
    fn is_new(&self, id: &str) -> bool {
        let function = function_of(id);
        let is_a_case_of_it =
            |known: &String| known.contains('[') && function_of(known) == function;
        self.written.iter().any(|written| is_result_of(id, written))
            && !self.base.tests.contains_key(id)
            && !self.base.fails(id)
            && !self.base.tests.keys().any(is_a_case_of_it)
    }

    fn fails_as_before(&self, id: &str, report: &Report) -> bool {
        match self.suspects.get(id) {
            Some(Suspect { cause_if_new: Some(cause) }) => {
                report.messages.get(id).is_some_and(|message| cause_in(message) == *cause)
            }
            Some(Suspect { cause_if_new: None }) => self.sound_on_base.contains(id),
            None => false,
        }
    }
}
