//! The one place that chooses the sandbox in which a task's commands run.

use whetstone_core::settings::{InnerPath, Network, Sandbox};
use whetstone_core::{Code, Error, Result, Workspace};
use whetstone_gate::{Frozen, Judge};
use whetstone_store::Store;

/// A clone in which commands are run, and what its owner lets them do.
pub struct Machine {
    clone: Workspace,
    /// The owner's checkout, which has the files of `gate.copy`.
    checkout: Workspace,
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
        let (clone, checkout) = (workspace.clone(), workspace.clone());
        Ok(Self { clone, checkout, sandbox, is_in_team: store.is_shared(), remote: None })
    }

    /// A bare clone of the team's repository at `url`.
    pub(crate) fn for_team(
        clone: &Workspace,
        url: &str,
        checkout: &Workspace,
        sandbox: Sandbox,
    ) -> Self {
        let (clone, checkout) = (clone.clone(), checkout.clone());
        Self { clone, checkout, sandbox, is_in_team: true, remote: Some(url.to_owned()) }
    }

    /// Runs the checks of `frozen` in this machine's sandbox. A team can close the network to
    /// them, but cannot open anything.
    pub fn judge(&self, mut frozen: Frozen) -> Result<Judge> {
        let is_closed_by_team = self.is_in_team && frozen.sandbox.network == Network::Closed;
        let network = if is_closed_by_team { Network::Closed } else { self.sandbox.network };
        if self.is_in_team && self.sandbox.network == Network::Closed {
            frozen.gate.checks.iter_mut().for_each(|check| check.network = false);
        }
        if self.is_in_team {
            self.require_shared(&frozen.gate.copy)?;
        }
        let sandbox = Sandbox { network, ..self.sandbox.clone() };
        let judge = Judge::new(&self.clone, Frozen { sandbox, ..frozen })?;
        let judge = judge.copying_from(self.checkout.root());
        Ok(match &self.remote {
            Some(url) => judge.fetched_from(url),
            None => judge,
        })
    }

    /// A team's gate gets only those of the owner's files that the owner has frozen too.
    fn require_shared(&self, wanted: &[InnerPath]) -> Result<()> {
        let shared = Frozen::load(&self.checkout)?.unwrap_or_default().gate.copy;
        let Some(path) = wanted.iter().find(|path| !shared.contains(path)) else { return Ok(()) };
        let message = format!(
            "the team's gate copies {} into its checkouts. To give it this machine's, list that in \
             `gate.copy` in {}, and run `whetstone freeze` there.",
            path.as_ref().display(),
            self.checkout.settings_path().display()
        );
        Err(Error::new(Code::ConfigInvalid, message))
    }
}
