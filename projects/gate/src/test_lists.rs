//! The lists that tests are sorted into, by how they went on the candidate and on the base.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};
use whetstone_ecosystem::report::cause_in;

/// How many tests of one list are kept by name.
const LISTED: usize = 1_000;

/// What can have become of a test. A test that passes on both sides is in no list.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum List {
    /// It fails, and did not on the base.
    Broken,
    /// It ran on the base, and is now absent or skipped.
    Removed,
    /// As the base has it, it fails on the candidate's code.
    Changed,
    /// It fails, as it does every time on the base.
    PreExisting,
    /// It has both failed and passed.
    Flaky,
    /// It passes, and fails every time on the base.
    Fixed,
    /// It passes, and did not run on the base.
    Added,
    /// As the candidate has it, it fails on the base's code.
    Proves,
}

/// One test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Test {
    /// Its id in the runner's report.
    pub name: String,
    /// Why it failed, in the runner's words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// The tests of one command.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Tests {
    /// How many pass on the candidate.
    pub passed: usize,
    /// Whether only the likeliest tests were run, since those failed. The lists then lack the rest.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
    /// How long each list is in full.
    pub totals: Lists<usize>,
    /// The beginning of each list.
    #[serde(flatten)]
    pub lists: Lists<Vec<Test>>,
}

/// Something for each [`List`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[expect(missing_docs, reason = "each field is described where `List` names it")]
pub struct Lists<T> {
    pub broken: T,
    pub removed: T,
    pub changed: T,
    pub pre_existing: T,
    pub flaky: T,
    pub fixed: T,
    pub added: T,
    pub proves: T,
}

impl<T> std::ops::Index<List> for Lists<T> {
    type Output = T;

    fn index(&self, list: List) -> &T {
        match list {
            List::Broken => &self.broken,
            List::Removed => &self.removed,
            List::Changed => &self.changed,
            List::PreExisting => &self.pre_existing,
            List::Flaky => &self.flaky,
            List::Fixed => &self.fixed,
            List::Added => &self.added,
            List::Proves => &self.proves,
        }
    }
}

impl<T> std::ops::IndexMut<List> for Lists<T> {
    fn index_mut(&mut self, list: List) -> &mut T {
        match list {
            List::Broken => &mut self.broken,
            List::Removed => &mut self.removed,
            List::Changed => &mut self.changed,
            List::PreExisting => &mut self.pre_existing,
            List::Flaky => &mut self.flaky,
            List::Fixed => &mut self.fixed,
            List::Added => &mut self.added,
            List::Proves => &mut self.proves,
        }
    }
}

impl List {
    /// Every list, the worst news first.
    pub const ALL: &[Self] = Self::VARIANTS;
}

impl Tests {
    /// Whether `list` names all of its tests.
    pub fn is_whole(&self, list: List) -> bool {
        self.lists[list].len() == self.totals[list]
    }

    /// The tests of `list` in groups that fail for one cause, so that each cause can be shown once.
    pub fn by_cause(&self, list: List) -> Vec<Vec<&Test>> {
        let (mut groups, mut places) = (Vec::<Vec<_>>::new(), HashMap::new());
        for test in &self.lists[list] {
            let cause = test.message.as_deref().map(cause_in).filter(|cause| !cause.is_empty());
            let place = cause.map_or(groups.len(), |it| *places.entry(it).or_insert(groups.len()));
            match groups.get_mut(place) {
                Some(group) => group.push(test),
                None => groups.push(vec![test]),
            }
        }
        groups
    }

    /// The counts in words, as in `5 failed before, 20 pass after; 3 added`.
    pub fn summary(&self) -> String {
        if self.partial {
            return format!("{} broken, so the rest were not run", self.totals.broken);
        }
        let mut summary = match self.totals.fixed + self.totals.proves {
            0 => format!("{} pass", self.passed),
            before => format!("{before} failed before, {} pass after", self.passed),
        };
        let counted =
            List::ALL.iter().filter(|list| **list != List::Proves && self.totals[**list] > 0);
        for (index, list) in counted.enumerate() {
            let joint = if index == 0 { ";" } else { "," };
            summary +=
                &format!("{joint} {} {}", self.totals[*list], list.to_string().replace('_', "-"));
        }
        summary
    }

    pub(crate) fn add(&mut self, list: List, id: &str, message: Option<&String>) {
        self.totals[list] += 1;
        if self.lists[list].len() < LISTED {
            self.lists[list].push(Test { name: id.to_owned(), message: message.cloned() });
        }
    }
}
