//! What was seen of a candidate and its base. Bridge workers send this, so a new field needs a default.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use whetstone_core::settings::Check;
use whetstone_core::{Code, Error, Result};
use whetstone_repo::Change;

use crate::{CheckEvidence, Evidence, Verdict, log};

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
