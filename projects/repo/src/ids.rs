//! The ids of commits and trees.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::{Error, Result, is_lower_hex};

/// The full id of a commit.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Commit(String);

impl Commit {
    /// The id in hex.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The first twelve digits, for people.
    pub fn short(&self) -> &str {
        &self.0[..12]
    }
}

impl TryFrom<String> for Commit {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        if matches!(text.len(), 40 | 64) && is_lower_hex(&text) {
            return Ok(Self(text));
        }
        Err(Error::invalid_arguments(format!("{text:?} is not a full commit id")))
    }
}

impl fmt::Display for Commit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// The id of a commit's contents. Two commits with one tree get one verdict.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tree(pub(crate) String);

impl Tree {
    /// The id in hex.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Tree {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
