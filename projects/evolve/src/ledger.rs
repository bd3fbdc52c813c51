//! Opening the loop's state, to look at it or to change it.

use std::sync::OnceLock;

use whetstone_core::files::Lock;
use whetstone_core::{Code, Error, Result, State, Workspace};
use whetstone_gate::Frozen;
use whetstone_repo::{Commit, Git, Repository};
use whetstone_store::{Store, Transaction};

use crate::db;
use crate::view::LoopView;

/// The branch that follows the Parent.
pub const BRANCH: &str = "whetstone/evolve";

/// The stored state of one workspace's loop. Creating this does nothing.
pub struct Ledger {
    pub workspace: Workspace,
    storage: OnceLock<Storage>,
}

/// The state directory and the store. Opening these creates them.
pub struct Storage {
    pub state: State,
    pub store: Store,
}

/// The loop, locked against every other process. Only a trial that ends changes it without this.
pub struct LockedLoop<'a> {
    pub workspace: &'a Workspace,
    pub storage: &'a Storage,
    pub repository: Repository,
    pub view: LoopView,
    _lock: Lock,
}

impl Ledger {
    pub fn new(workspace: Workspace) -> Self {
        Self { workspace, storage: OnceLock::new() }
    }

    /// Where the loop stands. This writes nothing, and an error means that the loop is blocked.
    pub fn view(&self) -> Result<LoopView> {
        if self.workspace.git_common_dir().is_none() {
            let root = self.workspace.root().display();
            let message = format!("{root} is not in a git repository. Run `git init`, and commit.");
            return Err(Error::new(Code::NotAGitRepo, message));
        }
        let (record, runs) = self.read(db::record_and_runs)?.unwrap_or_default();
        let parent = record.parent.clone().map_or_else(|| self.head(), Ok)?;
        let (is_frozen, frozen) =
            Frozen::load(&self.workspace)?.map_or_else(Default::default, |it| (true, it));
        Ok(LoopView { record, runs, parent, digest: frozen.digest()?, frozen, is_frozen })
    }

    /// Reads the store, and writes nothing. `None` if the loop's tables do not exist yet.
    pub fn read<T>(&self, work: impl FnMut(&Transaction) -> Result<T>) -> Result<Option<T>> {
        self.read_only_store()?.map(|store| store.read(work)).transpose()
    }

    pub fn read_only_store(&self) -> Result<Option<Store>> {
        let Some(state) = self.workspace.existing_state()? else { return Ok(None) };
        Store::open_read_only(&state, db::MIGRATION)
    }

    pub fn storage(&self) -> Result<&Storage> {
        if let Some(storage) = self.storage.get() {
            return Ok(storage);
        }
        let state = self.workspace.state()?;
        let store = Store::open(&state)?;
        Ok(self.storage.get_or_init(|| Storage { state, store }))
    }

    pub fn lock_file(state: &State) -> Result<Lock> {
        Lock::acquire(&state.dir().join("evolve/lock"))
    }

    /// Waits until nobody else is changing the loop.
    pub fn lock(&self) -> Result<LockedLoop<'_>> {
        if self.storage.get().is_none() {
            // A loop that is blocked gets no state.
            self.view()?;
        }
        let storage = self.storage()?;
        let _lock = Self::lock_file(&storage.state)?;
        let (view, repository) = (self.view()?, Repository::open(self.workspace.root())?);
        Ok(LockedLoop { workspace: &self.workspace, storage, repository, view, _lock })
    }

    pub fn head(&self) -> Result<Commit> {
        Git::at(self.workspace.root()).head()
    }
}

impl LockedLoop<'_> {
    /// Changes the store, and brings [`Self::view`] up to date.
    pub fn write(&mut self, change: impl FnMut(&Transaction) -> Result<()>) -> Result<()> {
        let view = &mut self.view;
        self.storage.store.write(change)?;
        // SQLite touches a file at the first read after a write. Read now, so that a later
        // `swarm_status` changes no file.
        (view.record, view.runs) = self.storage.store.read(db::record_and_runs)?;
        if let Some(parent) = &view.record.parent {
            view.parent = parent.clone();
        }
        Ok(())
    }

    /// Moves the branch to the Parent, and says why not if it cannot. The store is the truth, so
    /// this comes after it changes. After a crash in between, the next call moves the branch.
    pub fn follow_parent(&self) -> Option<String> {
        let parent = &self.view.parent;
        let follow = || {
            let tip = self.repository.tip(BRANCH)?;
            match tip {
                Some(tip) if tip == *parent => return Ok(true),
                // Someone's own commits, or gains from before a restart.
                Some(tip) if !self.repository.is_ancestor(&tip, parent)? => {
                    self.repository.pin(&format!("evolve/displaced/{}", tip.short()), &tip)?;
                }
                _ => {}
            }
            self.repository.move_branch(BRANCH, parent)
        };
        let cause = match follow() {
            Ok(true) => return None,
            Ok(false) => "it is checked out".to_owned(),
            Err(Error { message, .. }) => message,
        };
        let (parent, cause) = (parent.short(), cause.trim_end_matches('.'));
        Some(format!("The branch {BRANCH} could not be moved to the Parent {parent}: {cause}."))
    }
}
