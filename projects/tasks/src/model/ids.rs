//! The names of tasks and of executions.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Crockford's base 32, which has no two letters that look alike.
const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

/// Names a task. Any text can be asked for; only [`TaskId::random`] makes one that is stored.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[schemars(description = "A task's id.")]
pub struct TaskId(String);

/// Names one claim of a task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(description = "An execution's id.")]
pub struct ExecutionId(String);

impl TaskId {
    pub(crate) fn random() -> Self {
        Self(random("t-", 7))
    }

    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The branch that the task's latest candidate is on.
    pub fn branch(&self) -> String {
        format!("whetstone/{self}")
    }

    /// Whether it could have been made here, and so is safe in the name of a ref.
    pub(crate) fn is_well_formed(&self) -> bool {
        let letters = self.0.strip_prefix("t-").unwrap_or_default();
        !letters.is_empty() && letters.bytes().all(|letter| ALPHABET.contains(&letter))
    }
}

impl ExecutionId {
    pub(crate) fn random() -> Self {
        Self(random("x-", 12))
    }
}

impl From<String> for TaskId {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl From<String> for ExecutionId {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl fmt::Display for ExecutionId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

fn random(prefix: &str, length: usize) -> String {
    // The low 62 bits of a version 4 UUID are random, which is enough for twelve letters.
    let bits = uuid::Uuid::new_v4().as_u128();
    let letters =
        (0..length).map(|place| char::from(ALPHABET[(bits >> (5 * place)) as usize % 32]));
    prefix.chars().chain(letters).collect()
}
