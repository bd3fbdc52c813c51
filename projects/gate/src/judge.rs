//! Running the frozen commands on a commit.

use std::sync::OnceLock;

use whetstone_core::{Fault, Result, State, Workspace};
use whetstone_repo::{Commit, Remote, Repository};

use crate::slot::Slot;
use crate::user_trees::UserTrees;
use crate::{Checkout, Frozen};

/// Which side of a comparison a commit is on. The two never share a checkout or its caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    user_trees: OnceLock<Result<UserTrees>>,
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
            user_trees: OnceLock::new(),
        })
    }

    /// The same, for a repository that was fetched from `url`: it fetches submodules as needed.
    pub fn fetched_from(self, url: &str) -> Self {
        let store = self.state.dir().join("submodules");
        Self { remote: Some(Remote { url: url.to_owned(), store }), ..self }
    }

    /// The repository whose commits it judges.
    pub fn repository(&self) -> &Repository {
        &self.repository
    }

    /// The settings that it judges by.
    pub fn frozen(&self) -> &Frozen {
        &self.frozen
    }

    /// A clean checkout of `commit`, in which nothing has run yet.
    pub fn checkout(&self, commit: &Commit, side: Side) -> Result<Checkout<'_>, Fault> {
        self.open(commit, side, false)
    }

    /// A checkout whose commands can read the sealed data. No other confined child can read the
    /// checkout or its caches, and what runs in it leaves no log.
    pub fn sealed_checkout(&self, commit: &Commit, side: Side) -> Result<Checkout<'_>, Fault> {
        self.open(commit, side, true)
    }

    fn open(&self, commit: &Commit, side: Side, sealed: bool) -> Result<Checkout<'_>, Fault> {
        // Paths end up in binaries and on the stack, so names of unequal length bias a measurement.
        let lane = match side {
            Side::Base => "base",
            Side::Candidate => "cand",
        };
        let slot = Slot::take(&Slot::home(&self.state, sealed), lane)?;
        let mut checkout = Checkout::new(self, slot, commit, sealed);
        checkout.reset(commit)?;
        Ok(checkout)
    }

    pub(crate) fn user_trees(&self) -> Result<&UserTrees> {
        let find = || UserTrees::find(&self.repository, self.workspace.root());
        self.user_trees.get_or_init(find).as_ref().map_err(Clone::clone)
    }
}
