//! The frozen settings that tasks are claimed under, which later freezes do not change.

use whetstone_core::{Caller, Digest, Result};
use whetstone_gate::{Frozen, SealedGate};

use crate::db::Db;
use crate::tasks::Tasks;

/// The settings that a team's claims get, if any have been frozen in its store.
pub fn team_gate(tasks: &Tasks) -> Result<Option<Frozen>> {
    tasks.read(|db| db.team_gate()?.map(|digest| db.gate(Some(&digest))).transpose())
}

/// Puts `frozen` into force for a team's claims from now on. No MCP tool may reach this.
pub fn freeze_for_team(tasks: &Tasks, caller: &Caller, frozen: &Frozen) -> Result<()> {
    let gate = SealedGate::of(frozen)?;
    tasks.write(caller, |db| {
        db.add_gate(&gate)?;
        db.set_team_gate(&gate.digest)
    })
}

/// The gate that a claim made now would get: the team's in a shared store, else this clone's.
pub fn gate_in_force(tasks: &Tasks, db: &Db) -> Result<Option<Digest>> {
    if tasks.store.is_shared() {
        return db.team_gate();
    }
    let Some(frozen) = Frozen::load(&tasks.workspace)? else { return Ok(None) };
    let gate = SealedGate::of(&frozen)?;
    db.add_gate(&gate)?;
    Ok(Some(gate.digest))
}
