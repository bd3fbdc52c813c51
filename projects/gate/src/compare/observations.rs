//! All that the runs of a comparison have shown so far. Planning and assessing read nothing else.

use std::collections::BTreeSet;

use whetstone_ecosystem::diagnostics::{Diagnostic, Renames};
use whetstone_ecosystem::names::Move;
use whetstone_ecosystem::report::Report;

use super::focus::Focus;
use super::tally::Tally;
use crate::command_id::CommandId;
use crate::evidence::{CommandResult, Evidence};

/// How much a comparison is to find out.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Run a task's own commands on the base even if they pass on the candidate.
    pub seeks_proof: bool,
    /// Start no command after one has failed.
    pub stops_at_first_failure: bool,
}

/// A comparison that is under way.
#[derive(Debug, Default)]
pub struct Observations {
    pub options: Options,
    /// Every command, in the order in which they run.
    pub ids: Vec<CommandId>,
    /// Those that are meant to report each test.
    pub test_runners: BTreeSet<CommandId>,
    /// Those of other tasks, which need prove nothing.
    pub inherited: BTreeSet<CommandId>,
    /// Those whose results on the base are neither remembered nor expected from another comparison.
    pub unknown_on_base: BTreeSet<CommandId>,
    /// For each command, its runs of only some tests.
    pub focus: Vec<Focus>,
    /// Those that have run at least once, in the same order.
    pub commands: Vec<Observed>,
    /// Whether the candidate changes test files, which can be swapped with the base's.
    pub can_swap_tests: bool,
    /// Whether it adds tests inside source files, which cannot.
    pub adds_inline_tests: bool,
    /// The tests that it has added or extended, if it has done nothing else to any.
    pub only_writes: Option<Vec<String>>,
    /// The tests that it has only renamed or moved.
    pub moves: Vec<Move>,
    /// The files that the candidate may have renamed.
    pub renames: Renames,
    /// Why the base cannot be run, once that has happened.
    pub base_fault: Option<String>,
}

/// The runs of one command.
#[derive(Debug)]
pub struct Observed {
    pub id: CommandId,
    /// Its first run on the candidate, which is the one that is shown.
    pub evidence: Evidence,
    pub candidate: Runs,
    /// These include what is remembered from earlier comparisons.
    pub base: Runs,
    /// The base's tests on the candidate's code.
    pub base_tests: Runs,
    /// The candidate's tests on the base's code.
    pub candidate_tests: Runs,
    /// The tests that earlier comparisons found flaky.
    pub known_flaky: BTreeSet<String>,
    /// Whether what is remembered of the base is too old to be believed without another run.
    pub is_base_stale: bool,
    /// Whether a few tests have rejected the candidate, so that it has had no whole run.
    pub is_partial: bool,
}

/// The runs of one kind.
#[derive(Debug, Default)]
pub struct Runs {
    /// How many this comparison has performed.
    pub count: u32,
    /// The tests of those that left a report.
    pub tally: Tally,
    /// How the last one that reported no tests ended.
    pub unreported: Option<CommandResult>,
    /// What that one found, if it was a checker's.
    pub findings: Option<Vec<Diagnostic>>,
    /// How many of those have failed in a row.
    pub failures: u32,
}

impl Observed {
    pub fn new(id: CommandId, evidence: Evidence) -> Self {
        let (candidate, base, base_tests, candidate_tests, known_flaky) = Default::default();
        Self {
            id,
            evidence,
            candidate,
            base,
            base_tests,
            candidate_tests,
            known_flaky,
            is_base_stale: false,
            is_partial: false,
        }
    }

    /// Gives the base's tests that have moved the ids that they have on the candidate.
    pub fn follow(&mut self, moves: &[Move]) {
        for runs in [&mut self.base, &mut self.base_tests] {
            runs.tally.follow(moves, &self.candidate.tally);
        }
    }

    /// Whether it is judged test by test, and not by its exit code.
    pub fn has_report(&self) -> bool {
        self.candidate.tally.runs > 0
    }
}

impl Runs {
    pub fn add(&mut self, result: CommandResult, report: Option<Report>) {
        self.count += 1;
        match report {
            Some(report) if report.findings.is_none() => self.tally.add(report),
            other => {
                self.failures = if result.failure.is_some() { self.failures + 1 } else { 0 };
                (self.unreported, self.findings) = (Some(result), other.and_then(|it| it.findings));
            }
        }
    }
}
