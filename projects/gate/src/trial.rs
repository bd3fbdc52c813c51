//! Running single checks on commits that nobody will judge, such as a mutant or the draft of an exam.
//!
//! A trial has checkouts of its own, so nothing that it builds reaches the caches that verdicts use.

use std::collections::{BTreeMap, BTreeSet};

use whetstone_core::settings::Check;
use whetstone_core::{Fault, Result};
use whetstone_ecosystem::report::Status;
use whetstone_repo::Commit;

use crate::command_id::CommandId;
use crate::compare::lane::{Command, Lane};
use crate::evidence::{CommandResult, Sample};
use crate::judge::Judge;
use crate::queue::{Need, Place};
use crate::watcher::Watcher;

/// A checkout, and a place in the machine's queue.
pub struct Trial<'a, 'w> {
    lane: Lane<'a>,
    watcher: Watcher<'w>,
    checks: &'a [Check],
    _place: Place,
}

/// What all the checks that report tests gave for one commit.
#[derive(Default)]
pub struct TestResults {
    pub tests: BTreeMap<String, Status>,
    pub messages: BTreeMap<String, String>,
    /// The checks that left no report, by their place in the gate.
    pub unreported: BTreeMap<usize, CommandResult>,
    /// The output of those that failed.
    pub failing_output: String,
}

impl<'a, 'w> Trial<'a, 'w> {
    /// Waits for a place in the queue. `base` is what the checks get as `$WHETSTONE_BASE`.
    pub fn begin(judge: &'a Judge, base: &Commit, watcher: Watcher<'w>) -> Result<Self> {
        Ok(Self {
            lane: Lane::for_trials(judge, base),
            watcher,
            checks: &judge.frozen.gate.checks,
            _place: Need::of(judge)?.wait(watcher)?,
        })
    }

    pub fn checks(&self) -> &'a [Check] {
        self.checks
    }

    /// Runs `check` on `commit`, in place of the gate's check at `place`.
    pub fn run(&mut self, commit: &Commit, place: usize, check: &Check) -> Result<Sample, Fault> {
        let id = CommandId::of_gate(check);
        let command = Command { id, check, before: &self.checks[..place], only: None };
        self.lane.run(commit, &command, self.watcher)
    }

    pub fn run_tests(&mut self, commit: &Commit) -> Result<TestResults, Fault> {
        let mut results = TestResults::default();
        for (place, check) in self.checks.iter().enumerate().filter(|(_, it)| it.reports_tests()) {
            let Sample { evidence, report } = self.run(commit, place, check)?;
            if evidence.outcome.failure.is_some() {
                results.failing_output += &evidence.outcome.log_tail;
            }
            if let Some(report) = report {
                results.tests.extend(report.tests);
                results.messages.extend(report.messages);
            } else {
                results.unreported.insert(place, evidence.outcome);
            }
        }
        Ok(results)
    }
}

impl TestResults {
    pub fn status(&self, id: &str) -> Option<Status> {
        self.tests.get(id).copied()
    }

    /// The tests that are here, and that `other` lacks.
    pub fn beyond(&self, other: &Self) -> BTreeSet<String> {
        self.tests.keys().filter(|id| !other.tests.contains_key(*id)).cloned().collect()
    }
}
