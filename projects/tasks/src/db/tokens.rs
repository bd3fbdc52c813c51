//! A team's tokens.

use whetstone_core::{Digest, Result};

use super::Db;
use crate::model::token::{Role, Token};

impl Db<'_> {
    /// Adds a token, or replaces a revoked one. False if the name is in use.
    pub fn add_token(&self, name: &str, secret: &Digest, role: Role) -> Result<bool> {
        let sql = "INSERT INTO tokens VALUES ($1, $2, $3, $4, NULL) ON CONFLICT (name)
                   DO UPDATE SET digest = $2, role = $3, created_at = $4, revoked_at = NULL
                   WHERE tokens.revoked_at IS NOT NULL";
        Ok(self.tx.execute(sql, (name, secret, role, self.now()))? == 1)
    }

    /// False if there is no such token.
    pub fn revoke_token(&self, name: &str) -> Result<bool> {
        let sql = "UPDATE tokens SET revoked_at = coalesce(revoked_at, $2) WHERE name = $1";
        Ok(self.tx.execute(sql, (name, self.now()))? == 1)
    }

    pub fn tokens(&self) -> Result<Vec<Token>> {
        self.tx.rows("SELECT name, role, created_at, revoked_at FROM tokens ORDER BY name", ())
    }

    pub fn live_token(&self, secret: &Digest) -> Result<Option<Token>> {
        let sql = "SELECT name, role, created_at, revoked_at FROM tokens
                   WHERE digest = $1 AND revoked_at IS NULL";
        self.tx.row(sql, [secret])
    }
}
