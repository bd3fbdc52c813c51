//! What is kept about the tokens of a team.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};
use whetstone_core::{Actor, ActorKind};
use whetstone_store::Timestamp;

/// What a token may do. No role includes another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    /// Call the task tools.
    Agent,
    /// Lease verification jobs and post their evidence.
    Bridge,
    /// Read and review tasks.
    Reviewer,
    /// Read the board.
    Viewer,
}

/// What is known of a token.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Token {
    /// The actor of its calls.
    pub name: String,
    /// What it may do.
    pub role: Role,
    /// When it was made.
    pub created_at: Timestamp,
    /// When it stopped working.
    pub revoked_at: Option<Timestamp>,
}

impl Token {
    /// Whoever bears it.
    pub fn actor(&self) -> Actor {
        Actor { name: self.name.clone(), kind: ActorKind::Token }
    }
}
