//! The one place that chooses the sandbox in which a task's commands run.

use whetstone_core::settings::Sandbox;
use whetstone_core::{Result, Workspace};
use whetstone_gate::{Frozen, Judge};
use whetstone_store::Store;

/// A clone in which commands are run, and what its owner lets them do.
pub struct Machine {
    clone: Workspace,
    sandbox: Sandbox,
    /// Whether the frozen settings are a team's, and not this machine's own.
    is_in_team: bool,
    /// Where the clone fetches submodules from.
    remote: Option<String>,
}

impl Machine {
    /// The user's own clone. Its sandbox is the one frozen now, so that a person can widen it
    /// between two attempts.
    pub(crate) fn local(workspace: &Workspace, store: &Store) -> Result<Self> {
        let sandbox = Frozen::load(workspace)?.unwrap_or_default().sandbox;
        Ok(Self { clone: workspace.clone(), sandbox, is_in_team: store.is_shared(), remote: None })
    }

    /// A bare clone of the team's repository at `url`.
    pub(crate) fn for_team(clone: &Workspace, url: &str, sandbox: Sandbox) -> Self {
        Self { clone: clone.clone(), sandbox, is_in_team: true, remote: Some(url.to_owned()) }
    }

    /// Runs the checks of `frozen` in this machine's sandbox. A team can close the network to
    /// them, but cannot open anything.
    pub fn judge(&self, frozen: Frozen) -> Result<Judge> {
        let network = self.sandbox.network && (frozen.sandbox.network || !self.is_in_team);
        let sandbox = Sandbox { network, ..self.sandbox.clone() };
        let judge = Judge::new(&self.clone, Frozen { sandbox, ..frozen })?;
        Ok(match &self.remote {
            Some(url) => judge.fetched_from(url),
            None => judge,
        })
    }
}
