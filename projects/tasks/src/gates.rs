//! The frozen settings that tasks are claimed under, which later freezes do not change.

use serde::{Deserialize, Serialize};
use whetstone_workspace::{Digest, Error, Frozen, Result, canonical_json};

use crate::Tasks;
use crate::ledger::Ledger;

/// Frozen settings in their RFC 8785 form, which keeps its digest when settings are added.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SealedGate {
    pub digest: Digest,
    pub canonical: String,
}

impl SealedGate {
    pub fn of(frozen: &Frozen) -> Result<Self> {
        let canonical = canonical_json(frozen)?;
        Ok(Self { digest: Digest::of(&canonical), canonical })
    }

    pub fn open(&self) -> Result<Frozen> {
        let unusable = |cause: &dyn std::fmt::Display| {
            Error::new("state_damaged", format!("cannot use the gate {}: {cause}.", self.digest))
        };
        if Digest::of(&self.canonical) != self.digest {
            return Err(unusable(&"it does not match its digest"));
        }
        serde_json::from_str(&self.canonical).map_err(|cause| unusable(&cause))
    }
}

impl Tasks {
    /// The gate that a claim made now would get: the team's in a shared store, else this clone's.
    pub(crate) fn gate_in_force(&self, ledger: &Ledger) -> Result<Option<SealedGate>> {
        let frozen = self.workspace.state()?.frozen()?;
        let gate = frozen.as_ref().map(SealedGate::of).transpose()?;
        gate.iter().try_for_each(|gate| ledger.add_gate(gate))?;
        Ok(gate)
    }
}

impl Ledger<'_> {
    pub fn add_gate(&self, gate: &SealedGate) -> Result<()> {
        let sql = "INSERT INTO gates VALUES ($1, $2) ON CONFLICT DO NOTHING";
        self.tx.execute(sql, (&gate.digest, &gate.canonical)).map(drop)
    }

    pub fn sealed_gate(&self, digest: &Digest) -> Result<SealedGate> {
        let gate = self.tx.row("SELECT digest, body FROM gates WHERE digest = $1", [digest])?;
        gate.ok_or_else(|| Error::new("state_damaged", format!("the store has no gate {digest}.")))
    }

    /// The settings with `digest`. With none, there are no checks.
    pub fn gate(&self, digest: Option<&Digest>) -> Result<Frozen> {
        digest.map_or(Ok(Frozen::default()), |digest| self.sealed_gate(digest)?.open())
    }
}
