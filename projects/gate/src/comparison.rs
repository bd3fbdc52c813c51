//! What was seen of a candidate and its base. Bridge workers send this to their server.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::Result;
use whetstone_core::settings::Gate;
use whetstone_ecosystem::edits::Alteration;
use whetstone_repo::Change;

use crate::command_id::CommandId;
use crate::diagnostics::Diagnostics;
use crate::evidence::{CheckEvidence, Evidence, Verdict};
use crate::log;
use crate::test_lists::{List, Tests};

/// The most that one comparison carries of its logs, as JSON.
const SHARED_LOG_BYTES: usize = 1 << 20;

/// A candidate against its base. It states facts, and decides nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    /// The first thousand paths at which the two differ.
    pub changes: Vec<Change>,
    /// How many such paths there are.
    pub changed_files: usize,
    /// The changed paths that the gate protects.
    pub protected: Vec<String>,
    /// The paths in which it changes existing tests, or how they are run, and does not only add some.
    pub altered_tests: Vec<String>,
    /// The first of those changes, each with its test and its lines.
    #[serde(default)]
    pub alterations: Vec<Alteration>,
    /// The changed source files that no check reaches.
    #[serde(default)]
    pub uncovered: Vec<String>,
    /// Where its time went.
    pub timing: Timing,
    /// How each command went.
    pub commands: BTreeMap<CommandId, Compared>,
    /// The ends of the logs, by their SHA-256, for readers on other machines.
    pub logs: BTreeMap<String, String>,
    /// Why the base could not be run, if it could not. What the candidate did still stands.
    pub base_fault: Option<String>,
}

/// One command on both sides.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compared {
    /// How it went on the candidate.
    pub evidence: Evidence,
    /// How it went on the base, if it was run there.
    pub on_base: Option<Verdict>,
    /// What became of each test, if it has a report.
    pub tests: Option<Tests>,
    /// For a task's own: it fails on the base, and passes on the candidate's code with the base's tests.
    pub proves: bool,
    /// What it found, if it is a checker.
    #[serde(default)]
    pub findings: Option<Diagnostics>,
    /// For one of the gate's that does not pass: why that may be no fault of the candidate.
    #[serde(default)]
    pub stalemate: Option<Stalemate>,
}

/// How the base keeps a failing check from saying anything about a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stalemate {
    /// It fails there too, twice, and has no report that could tell the two failures apart.
    FailsAlike,
    /// The base cannot be set up, or gives no results to compare with.
    NoAnswer,
}

/// The time that a comparison took besides running commands on the candidate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
// Tasks store this, and their oldest records have none of it.
#[serde(default)]
pub struct Timing {
    /// Waiting for other checks to end. No timeout counts this.
    pub waited_ms: u64,
    /// Checking the candidate out, and the gate's `setup`.
    pub setup_ms: u64,
    /// All that was done on the base.
    pub base_ms: u64,
}

impl Timing {
    pub(crate) fn new(waited: Duration, setup: Duration, base: Duration) -> Self {
        let [waited_ms, setup_ms, base_ms] =
            [waited, setup, base].map(|time| time.as_millis().try_into().unwrap_or(u64::MAX));
        Self { waited_ms, setup_ms, base_ms }
    }
}

impl Compared {
    /// Whether it passed on the candidate.
    pub fn passed(&self) -> bool {
        self.evidence.outcome.verdict == Verdict::Pass
    }
}

impl Comparison {
    /// How each of the checks of `gate` that was run went on the candidate, in their order.
    pub fn checks(&self, gate: &Gate) -> Vec<CheckEvidence> {
        let ran = gate.checks.iter().filter_map(|check| {
            let evidence = self.commands.get(&CommandId::of_gate(check))?.evidence.clone();
            Some(CheckEvidence { check: check.id.as_str().to_owned(), evidence })
        });
        ran.collect()
    }

    /// The names of the tests in `list`, of every command.
    pub fn listed(&self, list: List) -> impl Iterator<Item = &str> {
        let tests = self.commands.values().flat_map(|compared| &compared.tests);
        tests.flat_map(move |tests| &tests.lists[list]).map(|test| test.name.as_str())
    }

    /// The tests and the paths in which the candidate may have weakened the tests.
    pub(crate) fn weakened_tests(&self) -> Vec<String> {
        let tests = self.listed(List::Removed).chain(self.listed(List::Changed));
        tests.map(str::to_owned).chain(self.altered_tests.iter().cloned()).collect()
    }

    /// Adds the ends of the logs, which otherwise stay on this machine.
    pub fn attach_logs(&mut self) -> Result<()> {
        let share = SHARED_LOG_BYTES / self.commands.len().max(1);
        for Compared { evidence, .. } in self.commands.values() {
            let whole = log::read(&evidence.log_path)?;
            let end = log::end(&whole, share);
            let text = match whole.len() - end.len() {
                0 => whole,
                left_out => format!("[{left_out} bytes left out]\n{end}"),
            };
            self.logs.insert(evidence.log_sha256.clone(), text);
        }
        Ok(())
    }
}
