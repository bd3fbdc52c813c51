//! The handle that every operation of the loop takes.

use std::sync::OnceLock;

use whetstone_core::Workspace;
use whetstone_store::jobs::Runner;

use crate::jobs::closing::{self, Closings};
use crate::jobs::trial::{self, Trials};
use crate::ledger::{Ledger, Storage};

/// The loop of one workspace. Creating this does nothing.
pub struct Evolution {
    pub(crate) ledger: Ledger,
    trials: OnceLock<Runner<Trials>>,
    closings: OnceLock<Runner<Closings>>,
}

impl Evolution {
    /// The loop of `workspace`, which all worktrees of its repository share.
    pub fn new(workspace: Workspace) -> Self {
        Self { ledger: Ledger::new(workspace), trials: OnceLock::new(), closings: OnceLock::new() }
    }

    pub(crate) fn workspace(&self) -> &Workspace {
        &self.ledger.workspace
    }

    pub(crate) fn trials(&self, Storage { state, store }: &Storage) -> &Runner<Trials> {
        self.trials.get_or_init(|| {
            Runner::new(store, state, trial::KIND, Trials(self.workspace().clone()))
        })
    }

    pub(crate) fn closings(&self, Storage { state, store }: &Storage) -> &Runner<Closings> {
        self.closings.get_or_init(|| {
            Runner::new(store, state, closing::KIND, Closings(self.workspace().clone()))
        })
    }
}
