//! The frozen settings that tasks are claimed under, which later freezes do not change.

use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Code, Digest, Error, Result, canonical_json};
use whetstone_gate::Frozen;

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
            Error::new(Code::StateDamaged, format!("cannot use the gate {}: {cause}.", self.digest))
        };
        if Digest::of(&self.canonical) != self.digest {
            return Err(unusable(&"it does not match its digest"));
        }
        serde_json::from_str(&self.canonical).map_err(|cause| unusable(&cause))
    }
}

impl Tasks {
    /// The settings that a team's claims get, if any have been frozen in its store.
    pub fn team_gate(&self) -> Result<Option<Frozen>> {
        self.read(|ledger| ledger.team_gate()?.map(|digest| ledger.gate(Some(&digest))).transpose())
    }

    /// Puts `frozen` into force for a team's claims from now on. No MCP tool may reach this.
    pub fn freeze_for_team(&self, caller: &Caller, frozen: &Frozen) -> Result<()> {
        let gate = SealedGate::of(frozen)?;
        self.write(caller, |ledger| {
            ledger.add_gate(&gate)?;
            let sql = "INSERT INTO team_gate VALUES (1, $1) ON CONFLICT (single) DO UPDATE SET digest = $1";
            ledger.tx.execute(sql, [&gate.digest]).map(drop)
        })
    }

    /// The gate that a claim made now would get: the team's in a shared store, else this clone's.
    pub(crate) fn gate_in_force(&self, ledger: &Ledger) -> Result<Option<Digest>> {
        if self.store.is_shared() {
            return ledger.team_gate();
        }
        let Some(frozen) = Frozen::load(&self.workspace)? else { return Ok(None) };
        let gate = SealedGate::of(&frozen)?;
        ledger.add_gate(&gate)?;
        Ok(Some(gate.digest))
    }
}

impl Ledger<'_> {
    pub fn add_gate(&self, gate: &SealedGate) -> Result<()> {
        let sql = "INSERT INTO gates VALUES ($1, $2) ON CONFLICT DO NOTHING";
        self.tx.execute(sql, (&gate.digest, &gate.canonical)).map(drop)
    }

    fn team_gate(&self) -> Result<Option<Digest>> {
        self.tx.value("SELECT digest FROM team_gate", ())
    }

    pub fn sealed_gate(&self, digest: &Digest) -> Result<SealedGate> {
        let gate = self.tx.row("SELECT digest, body FROM gates WHERE digest = $1", [digest])?;
        gate.ok_or_else(|| {
            Error::new(Code::StateDamaged, format!("the store has no gate {digest}."))
        })
    }

    /// The settings with `digest`. With none, there are no checks.
    pub fn gate(&self, digest: Option<&Digest>) -> Result<Frozen> {
        digest.map_or(Ok(Frozen::default()), |digest| self.sealed_gate(digest)?.open())
    }
}
