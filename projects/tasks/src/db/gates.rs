//! The frozen settings that tasks were claimed under.

use whetstone_core::{Code, Digest, Error, Result};
use whetstone_gate::{Frozen, SealedGate};

use super::Db;

impl Db<'_> {
    /// The settings with `digest`. With none, there are no checks.
    pub fn gate(&self, digest: Option<&Digest>) -> Result<Frozen> {
        digest.map_or(Ok(Frozen::default()), |digest| self.sealed_gate(digest)?.open())
    }

    pub fn sealed_gate(&self, digest: &Digest) -> Result<SealedGate> {
        let gate = self.tx.row("SELECT digest, body FROM gates WHERE digest = $1", [digest])?;
        gate.ok_or_else(|| {
            Error::new(Code::StateDamaged, format!("the store has no gate {digest}."))
        })
    }

    pub fn sealed_gates(&self) -> Result<Vec<SealedGate>> {
        self.tx.rows("SELECT digest, body FROM gates ORDER BY digest", ())
    }

    pub fn add_gate(&self, gate: &SealedGate) -> Result<()> {
        let sql = "INSERT INTO gates VALUES ($1, $2) ON CONFLICT DO NOTHING";
        self.run(sql, (&gate.digest, &gate.canonical))
    }

    pub fn team_gate(&self) -> Result<Option<Digest>> {
        self.tx.value("SELECT digest FROM team_gate", ())
    }

    pub fn set_team_gate(&self, digest: &Digest) -> Result<()> {
        let sql =
            "INSERT INTO team_gate VALUES (1, $1) ON CONFLICT (single) DO UPDATE SET digest = $1";
        self.run(sql, [digest])
    }
}
