//! The name of a command in a comparison.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};
use whetstone_core::settings::Check;

const GATE_PREFIX: &str = "gate:";

/// Names a command, and the criterion that it decides. As text it is `c1`, or `gate:unit`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(from = "String")]
pub enum CommandId {
    /// One of a task's own criteria.
    Task(String),
    /// One of the gate's checks, which every task must pass.
    Gate(String),
}

impl CommandId {
    /// The id of one of the gate's checks.
    pub fn of_gate(check: &Check) -> Self {
        Self::Gate(check.id.as_str().to_owned())
    }

    /// Whether it is one of the gate's checks.
    pub fn is_gate(&self) -> bool {
        matches!(self, Self::Gate(_))
    }
}

impl From<&str> for CommandId {
    fn from(text: &str) -> Self {
        match text.strip_prefix(GATE_PREFIX) {
            Some(check) => Self::Gate(check.to_owned()),
            None => Self::Task(text.to_owned()),
        }
    }
}

impl From<String> for CommandId {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl fmt::Display for CommandId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Task(criterion) => formatter.write_str(criterion),
            Self::Gate(check) => write!(formatter, "{GATE_PREFIX}{check}"),
        }
    }
}

impl Serialize for CommandId {
    fn serialize<S: Serializer>(&self, target: S) -> Result<S::Ok, S::Error> {
        target.collect_str(self)
    }
}
