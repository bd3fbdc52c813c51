//! What all the runs of one command on one tree have shown.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use whetstone_ecosystem::names::{self, Move};
use whetstone_ecosystem::report::{Report, Status};

/// In how many runs a test passed, failed and was skipped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[u32; 3]", into = "[u32; 3]")]
pub struct Counts {
    pub passed: u32,
    pub failed: u32,
    pub skipped: u32,
}

impl Counts {
    pub fn always_fails(self) -> bool {
        self.failed > 0 && self.passed == 0
    }

    pub fn always_passes(self) -> bool {
        self.passed == self.runs()
    }

    /// Whether it was ever more than skipped.
    pub fn has_run(self) -> bool {
        self.passed + self.failed > 0
    }

    pub fn is_flaky(self) -> bool {
        self.failed > 0 && self.passed > 0
    }

    pub fn runs(self) -> u32 {
        self.passed + self.failed + self.skipped
    }

    pub fn add(&mut self, other: Self) {
        self.passed += other.passed;
        self.failed += other.failed;
        self.skipped += other.skipped;
    }
}

impl From<Status> for Counts {
    fn from(status: Status) -> Self {
        [Status::Passed, Status::Failed, Status::Skipped].map(|it| u32::from(it == status)).into()
    }
}

impl From<[u32; 3]> for Counts {
    fn from([passed, failed, skipped]: [u32; 3]) -> Self {
        Self { passed, failed, skipped }
    }
}

impl From<Counts> for [u32; 3] {
    fn from(counts: Counts) -> Self {
        [counts.passed, counts.failed, counts.skipped]
    }
}

/// The tests of several runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// How many runs gave a report.
    pub runs: u32,
    pub tests: BTreeMap<String, Counts>,
    /// The message of each test's first failure.
    #[serde(skip)]
    pub messages: BTreeMap<String, String>,
    /// What the sandbox refused each test that failed for that reason.
    #[serde(default)]
    pub denials: BTreeMap<String, String>,
    /// Why the failures of the latest run may hide others.
    #[serde(skip)]
    pub blind_spot: Option<&'static str>,
}

impl Tally {
    pub fn add(&mut self, report: Report) {
        self.runs += 1;
        self.blind_spot = report.blind_spot;
        self.denials.extend(report.denials);
        for (id, status) in report.tests {
            self.tests.entry(id).or_default().add(status.into());
        }
        for (id, message) in report.messages {
            self.messages.entry(id).or_insert(message);
        }
    }

    /// Forgets all runs if `report` has a test fail, or skips one, for the first time. The tree is
    /// the same, so something else has changed since, such as the date.
    pub fn forget_if_outdated(&mut self, report: &Report) {
        let is_news = |(id, status): (&String, &Status)| match status {
            Status::Passed => false,
            Status::Failed => self.counts(id).failed == 0,
            Status::Skipped => self.counts(id).skipped == 0 && self.counts(id).has_run(),
        };
        if report.tests.iter().any(is_news) {
            *self = Self::default();
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.runs += other.runs;
        for (id, counts) in &other.tests {
            self.tests.entry(id.clone()).or_default().add(*counts);
        }
    }

    /// Renames the tests that `moves` have given another id in `after`.
    pub fn follow(&mut self, moves: &[Move], after: &Self) {
        if moves.is_empty() {
            return;
        }
        let lost: Vec<_> =
            self.tests.keys().filter(|id| !after.tests.contains_key(*id)).cloned().collect();
        // One that an earlier run has followed already has fewer runs than the rest.
        let is_gained = |id: &&String| self.counts(id).runs() < self.runs;
        let gained: Vec<_> = after.tests.keys().filter(is_gained).map(String::as_str).collect();
        for (old, new) in
            names::follow(moves, &Vec::from_iter(lost.iter().map(String::as_str)), &gained)
        {
            let counts = self.tests.remove(old).unwrap_or_default();
            self.tests.entry(new.to_owned()).or_default().add(counts);
        }
    }

    /// All zeros for a test that no run had.
    pub fn counts(&self, id: &str) -> Counts {
        self.tests.get(id).copied().unwrap_or_default()
    }

    pub fn ids(&self, wanted: fn(Counts) -> bool) -> impl Iterator<Item = &String> {
        self.tests.iter().filter(move |(_, counts)| wanted(**counts)).map(|(id, _)| id)
    }

    /// Whether `id` fails every time: by itself, or because its whole file or package does. A
    /// runner reports a file that it cannot load as one failing test, named as the file.
    pub fn fails(&self, id: &str) -> bool {
        if let Some(counts) = self.tests.get(id) {
            return counts.always_fails();
        }
        let mut ends = id.match_indices([':', ' ', '/', '.']).map(|(end, _)| end);
        ends.any(|end| self.counts(&id[..end]).always_fails())
    }
}
