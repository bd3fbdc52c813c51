//! Why a shift ends.

use serde::{Deserialize, Serialize};
use whetstone_core::Fault;

/// Why a shift ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum StopReason {
    /// No task was left that it could take.
    Done,
    /// `--for` ran out.
    Time,
    /// `--max-tokens` or `--max-cost` was reached.
    Budget,
    /// `--max-waiting` tasks are waiting for a person.
    Waiting,
    /// The agent's program cannot run.
    AgentFailed,
    /// No change could pass the gate, or a fault of the machine kept changes from being judged.
    GateFailed,
    /// A signal or a crash ended it.
    Interrupted,
}

impl StopReason {
    /// Whether the shift ended as planned, and not by a failure or a signal.
    pub fn is_orderly(self) -> bool {
        !matches!(self, Self::AgentFailed | Self::GateFailed | Self::Interrupted)
    }
}

/// A reason to stop, and what a person should know about it.
#[derive(Clone, Debug, PartialEq)]
pub struct Stop {
    pub reason: StopReason,
    pub detail: Option<String>,
}

impl Stop {
    pub fn new(reason: StopReason, detail: String) -> Self {
        Self { reason, detail: Some(detail) }
    }
}

impl From<StopReason> for Stop {
    fn from(reason: StopReason) -> Self {
        Self { reason, detail: None }
    }
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Agent(error) => Self::new(StopReason::AgentFailed, error.message),
            Fault::Change(error) | Fault::Machine(error) => {
                Self::new(StopReason::GateFailed, error.message)
            }
        }
    }
}
