//! Running the frozen commands on a commit.

use std::path::{Path, PathBuf};

use whetstone_core::{Result, State, Workspace};
use whetstone_repo::{Commit, Mirror, Remote, Repository};

use crate::slot::Slot;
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
    remote: Option<Remote>,
}

impl Judge {
    /// The judge of `workspace`, which may be a bare repository.
    pub fn new(workspace: &Workspace, frozen: Frozen) -> Result<Self> {
        let repository = Repository::open(workspace.root())?;
        let state = workspace.state()?;
        Ok(Self { workspace: workspace.clone(), state, frozen, repository, remote: None })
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

    /// A clean checkout of `commit`, in which nothing has run yet.
    pub fn checkout(&self, commit: &Commit, side: Side) -> Result<Checkout<'_>> {
        self.open(commit, side, false)
    }

    /// A checkout whose commands can read the sealed data. No other confined child can read the
    /// checkout or its caches, and what runs in it leaves no log.
    pub fn sealed_checkout(&self, commit: &Commit, side: Side) -> Result<Checkout<'_>> {
        self.open(commit, side, true)
    }

    fn open(&self, commit: &Commit, side: Side, sealed: bool) -> Result<Checkout<'_>> {
        // Paths end up in binaries and on the stack, so names of unequal length bias a measurement.
        let lane = match side {
            Side::Base => "base",
            Side::Candidate => "cand",
        };
        let slot = Slot::take(&Slot::home(&self.state, sealed), lane)?;
        let mut checkout = Checkout::new(self, slot, sealed);
        checkout.reset(commit)?;
        Ok(checkout)
    }

    /// Brings `mirror` to `commit`, and gives the paths of the commit's files.
    pub(crate) fn fill(&self, mirror: &Mirror, commit: &Commit) -> Result<Vec<PathBuf>> {
        let cache: Vec<&Path> = self.frozen.gate.cache.iter().map(AsRef::as_ref).collect();
        mirror.fill(&self.repository, self.remote.as_ref(), commit, &cache)
    }
}
