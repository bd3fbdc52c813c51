//! Keeping the rules from changing under an open run.

use std::path::Path;

use whetstone_core::{Digest, Result};
use whetstone_gate::Frozen;

use crate::Evolution;

impl Evolution {
    /// Refuses with `run_open` while a run is open. A loop that is blocked refuses nothing, since
    /// freezing may be what mends it.
    pub fn require_no_open_run(&self) -> Result<()> {
        self.look().map_or(Ok(()), |standing| standing.require_no_open_run())
    }

    /// Puts `frozen` into force, and replaces the sealed data with a copy of `holdout` if that is
    /// given. It refuses while a run is open. No MCP tool may reach this.
    pub fn freeze(&self, frozen: &Frozen, holdout: Option<&Path>) -> Result<Digest> {
        let state = self.workspace.state()?;
        let _lock = Self::lock(&state)?;
        self.require_no_open_run()?;
        if let Some(dir) = holdout {
            whetstone_gate::seal_holdout(dir, &state)?;
        }
        frozen.store(&state)
    }
}
