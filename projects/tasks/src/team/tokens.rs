//! Bearer tokens. Each is random and long, so a plain digest keeps it safe in the store.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use whetstone_core::{Actor, ActorKind, Code, Digest, Error, Result, text};
use whetstone_store::Timestamp;

use crate::Tasks;

/// What a token may do. No role includes another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Call the task tools.
    Agent,
    /// Lease verification jobs and post their evidence.
    Bridge,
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

const TOKENS: &str = "SELECT name, role, created_at, revoked_at FROM tokens";

impl Token {
    /// Whoever bears it.
    pub fn actor(&self) -> Actor {
        Actor { name: self.name.clone(), kind: ActorKind::Token }
    }
}

impl Tasks {
    /// Makes a token and gives its secret, which cannot be had again. A revoked name may be reused.
    pub fn create_token(&self, name: &str, role: Role) -> Result<String> {
        let allowed = |letter: char| letter.is_ascii_alphanumeric() || "_-.@".contains(letter);
        if !(1..=64).contains(&name.len()) || !name.chars().all(allowed) {
            return Err(Error::invalid_arguments(format!(
                "name: {:?} will not do. Use 1 to 64 letters, digits, '_', '-', '.' and '@'.",
                text::clip(name, 100)
            )));
        }
        let [first, second] = [(); 2].map(|()| uuid::Uuid::new_v4().simple());
        let secret = format!("wst_{first}{second}");
        let sql = "INSERT INTO tokens VALUES ($1, $2, $3, $4, NULL) ON CONFLICT (name)
                   DO UPDATE SET digest = $2, role = $3, created_at = $4, revoked_at = NULL
                   WHERE tokens.revoked_at IS NOT NULL";
        match self.store.write(|tx| tx.execute(sql, (name, Digest::of(&secret), role, tx.now())))? {
            0 => Err(Error::new(
                Code::AlreadyExists,
                format!("there is a token {name:?}. Revoke it first."),
            )),
            _ => Ok(secret),
        }
    }

    /// Stops a token from working, from the next request on.
    pub fn revoke_token(&self, name: &str) -> Result<()> {
        let sql = "UPDATE tokens SET revoked_at = coalesce(revoked_at, $2) WHERE name = $1";
        if self.store.write(|tx| tx.execute(sql, (name, tx.now())))? == 1 {
            return Ok(());
        }
        // It does not repeat the name, which may be a token that was given in its place.
        let tokens = self.tokens()?;
        let nearest = text::nearest(name, tokens.iter().map(|token| &*token.name));
        Err(Error::new(Code::NotFound, format!("no token has that name. {nearest}")))
    }

    /// Every token, by name.
    pub fn tokens(&self) -> Result<Vec<Token>> {
        self.store.read(|tx| tx.rows(&format!("{TOKENS} ORDER BY name"), ()))
    }

    /// The token whose secret this is, unless there is none or it has been revoked.
    pub fn authenticate(&self, secret: &str) -> Result<Option<Token>> {
        let sql = format!("{TOKENS} WHERE digest = $1 AND revoked_at IS NULL");
        self.store.read(|tx| tx.row(&sql, [Digest::of(secret)]))
    }
}

impl FromStr for Role {
    type Err = serde_json::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        serde_json::from_value(name.into())
    }
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
