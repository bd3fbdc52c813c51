//! What Whetstone saw when it ran a command.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How a command went, and where its log is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    /// How it went.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The log, on the machine that ran the command.
    pub log_path: PathBuf,
    /// The SHA-256 of that file, in hex.
    pub log_sha256: String,
}

/// One check of the gate, as it went on a commit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckEvidence {
    /// The check's id, or `setup`.
    pub check: String,
    /// What Whetstone saw.
    #[serde(flatten)]
    pub evidence: Evidence,
}

impl CheckEvidence {
    /// Whether the check passed.
    pub fn passed(&self) -> bool {
        self.evidence.outcome.verdict == Verdict::Pass
    }
}

/// How a command went.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Outcome {
    /// Whether it passed.
    pub verdict: Verdict,
    /// Null if a signal or the timeout ended it.
    pub exit_code: Option<i32>,
    /// How long it ran.
    pub duration_ms: u64,
    /// Whether it was held to all that the sandbox's settings say.
    pub confined: bool,
    /// What kept it from passing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    /// The same, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The setting to change, if confinement seems to be the cause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// The end of its output.
    pub log_tail: String,
}

/// Whether a command passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It did all that it must.
    Pass,
    /// It ran to its end and did not.
    Fail,
    /// It gave no answer: it ran out of time, or the setup failed.
    Error,
}

/// What kept a command from passing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    /// It did not exit with 0.
    Exit,
    /// It ran out of time.
    Timeout,
    /// Its output lacks `must_match`.
    NoMatch,
    /// A protected file changed in the checkout.
    ProtectedPath,
}

impl Failure {
    pub(crate) fn verdict(self) -> Verdict {
        match self {
            Self::Timeout => Verdict::Error,
            Self::Exit | Self::NoMatch | Self::ProtectedPath => Verdict::Fail,
        }
    }
}
