//! A repository, and the frozen settings that its commits are judged by.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use whetstone_core::settings::{Check, Globs, Network};
use whetstone_core::{Digest, Result, State, Workspace};
use whetstone_repo::{Remote, Repository};

use crate::copies::Copies;
use crate::frozen::Frozen;
use crate::user_trees::UserTrees;

/// Which side of a comparison a commit is on. The two never share a checkout or its caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    /// What work starts from: a task's base, or the loop's Parent.
    Base,
    /// What is being judged.
    Candidate,
}

/// The gate of one repository under one set of frozen settings.
#[derive(Clone, Debug)]
pub struct Judge {
    pub(crate) workspace: Workspace,
    pub(crate) state: State,
    pub(crate) frozen: Frozen,
    repository: Repository,
    pub(crate) remote: Option<Remote>,
    /// The checkout that has the files of `gate.copy`.
    copies_from: PathBuf,
    user_trees: OnceLock<Result<UserTrees>>,
    heeds_inputs: bool,
}

impl Judge {
    /// The judge of `workspace`, which may be a bare repository.
    pub fn new(workspace: &Workspace, frozen: Frozen) -> Result<Self> {
        let repository = Repository::open(workspace.root())?;
        let state = workspace.state()?;
        Ok(Self {
            workspace: workspace.clone(),
            state,
            frozen,
            repository,
            remote: None,
            copies_from: workspace.root().to_owned(),
            user_trees: OnceLock::new(),
            heeds_inputs: true,
        })
    }

    /// The same, for a repository that was fetched from `url`: it fetches submodules as needed.
    pub fn fetched_from(self, url: &str) -> Self {
        let store = self.state.dir().join("submodules");
        Self { remote: Some(Remote { url: url.to_owned(), store }), ..self }
    }

    /// Where its repository was fetched from, unless that is the user's own.
    pub fn remote(&self) -> Option<&Remote> {
        self.remote.as_ref()
    }

    /// The same, with the files of `gate.copy` taken from `checkout`.
    pub fn copying_from(self, checkout: &Path) -> Self {
        Self { copies_from: checkout.to_owned(), ..self }
    }

    /// The same, but every check runs in one whole checkout, whatever its `inputs`. A measurement
    /// needs all that the checks build.
    pub fn for_measuring(self) -> Self {
        Self { heeds_inputs: false, ..self }
    }

    /// The repository whose commits it judges.
    pub fn repository(&self) -> &Repository {
        &self.repository
    }

    /// The settings that it judges by.
    pub fn frozen(&self) -> &Frozen {
        &self.frozen
    }

    /// The files that `check` is held to, unless it gets all.
    pub(crate) fn inputs_of<'c>(&self, check: &'c Check) -> Option<&'c Globs> {
        Some(&check.inputs).filter(|inputs| self.heeds_inputs && !inputs.is_empty())
    }

    /// Whether two runs of the checks have nothing outside their checkouts that they could fight over.
    pub(crate) fn keeps_runs_apart(&self) -> bool {
        let Frozen { gate, sandbox, .. } = &self.frozen;
        let has_network =
            sandbox.network == Network::Open || gate.checks.iter().any(|it| it.network);
        let has_grants = !(sandbox.writable.is_empty()
            && sandbox.ports.is_empty()
            && sandbox.sockets.is_empty());
        sandbox.confine && !has_network && !has_grants
    }

    pub(crate) fn copies(&self) -> Result<Copies> {
        Copies::find(&self.copies_from, &self.frozen.gate.copy)
    }

    /// A digest of all that the gate's commands depend on, besides a commit and their own text.
    pub(crate) fn surroundings(&self) -> Result<Digest> {
        let Frozen { gate, sandbox, .. } = &self.frozen;
        Digest::of_json(&(&gate.env, &gate.services, self.copies()?.stamp, sandbox))
    }

    pub(crate) fn user_trees(&self) -> Result<&UserTrees> {
        let find = || UserTrees::find(&self.repository, self.workspace.root());
        self.user_trees.get_or_init(find).as_ref().map_err(Clone::clone)
    }
}
