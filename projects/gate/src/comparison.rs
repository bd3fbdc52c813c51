//! What was seen of a candidate and its base. Bridge workers send this, so a new field needs a default.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::settings::Check;
use whetstone_core::{Code, Error, Result};
use whetstone_repo::Change;

use crate::{CheckEvidence, Evidence, List, Tests, Verdict, log};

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
    #[serde(default)]
    pub altered_tests: Vec<String>,
    /// Where its time went.
    #[serde(default)]
    pub timing: Timing,
    /// Each command by its criterion. See [`gate_criterion`].
    pub commands: BTreeMap<String, Compared>,
    /// The ends of the logs, by their SHA-256, for readers on other machines.
    pub logs: BTreeMap<String, String>,
    /// Why the base could not be run, if it could not. What the candidate did still stands.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_fault: Option<String>,
    /// How each check went on the candidate, in order, or else how the setup failed.
    #[serde(skip)]
    pub checks: Vec<CheckEvidence>,
    /// For a measurement: what failed on the base both times that it was tried.
    #[serde(skip)]
    pub base_failures: Vec<CheckEvidence>,
}

/// One command on both sides.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compared {
    /// How it went on the candidate.
    pub evidence: Evidence,
    /// How it went on the base, if it was run there.
    pub on_base: Option<Verdict>,
    /// What became of each test, if it has a report.
    #[serde(default)]
    pub tests: Option<Tests>,
    /// For a task's own: it fails on the base, and passes on the candidate's code with the base's tests.
    #[serde(default)]
    pub proves: bool,
}

/// The time that a comparison took besides running commands on the candidate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Timing {
    /// Waiting for other checks to end. No timeout counts this.
    pub waited_ms: u64,
    /// Checking the candidate out, and the gate's `setup`.
    pub setup_ms: u64,
    /// All that was done on the base.
    pub base_ms: u64,
}

impl Compared {
    pub(crate) fn of(evidence: Evidence) -> Self {
        Self { evidence, on_base: None, tests: None, proves: false }
    }

    /// Whether it passed on the candidate.
    pub fn passed(&self) -> bool {
        self.evidence.outcome.verdict == Verdict::Pass
    }
}

/// Why there is no comparison. Neither kind is a verdict on the candidate's code.
#[derive(Debug)]
pub enum Unjudged {
    /// The commit cannot be judged as it is, and would fare the same anywhere.
    Refused(Error),
    /// This machine failed, as with a full disk. Another try, or another machine, may succeed.
    Fault(Error),
}

/// The id of the criterion that one of the gate's checks is for every task.
pub fn gate_criterion(check: &Check) -> String {
    format!("gate:{}", check.id.as_str())
}

impl Comparison {
    /// The names of the tests in `list`, of every command.
    pub fn listed(&self, list: List) -> impl Iterator<Item = &str> {
        let tests = self.commands.values().flat_map(|compared| &compared.tests);
        tests.flat_map(move |tests| &tests.lists[list]).map(|test| test.name.as_str())
    }

    /// The tests and the paths in which the candidate may have weakened the tests.
    pub fn weakened_tests(&self) -> Vec<&str> {
        let paths = self.altered_tests.iter().map(String::as_str);
        self.listed(List::Removed).chain(self.listed(List::Changed)).chain(paths).collect()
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

impl From<Error> for Unjudged {
    fn from(error: Error) -> Self {
        match error.code {
            Code::Cancelled | Code::IoError => Self::Fault(error),
            _ => Self::Refused(error),
        }
    }
}

impl From<Unjudged> for Error {
    fn from((Unjudged::Refused(error) | Unjudged::Fault(error)): Unjudged) -> Self {
        error
    }
}
