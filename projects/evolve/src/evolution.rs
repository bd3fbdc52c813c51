//! Opening the loop's state, to look at it or to change it.

use std::sync::OnceLock;

use whetstone_core::files::Lock;
use whetstone_core::{Code, Error, Result, State, Workspace};
use whetstone_gate::Frozen;
use whetstone_repo::{Commit, Git, Repository};
use whetstone_store::jobs::Runner;
use whetstone_store::{Store, Transaction};

use crate::ledger::Ledger;
use crate::standing::Standing;
use crate::trial::Trials;

/// The branch that follows the Parent.
pub const BRANCH: &str = "whetstone/evolve";

/// The loop of one workspace. Creating this does nothing.
pub struct Evolution {
    pub(crate) workspace: Workspace,
    open: OnceLock<Open>,
}

/// What changing the loop takes.
pub(crate) struct Open {
    pub state: State,
    pub store: Store,
    pub trials: Runner<Trials>,
}

/// The sole right to change the loop. Only a trial that ends changes it without this.
pub(crate) struct Turn<'a> {
    pub workspace: &'a Workspace,
    pub open: &'a Open,
    pub repository: Repository,
    pub standing: Standing,
    _lock: Lock,
}

impl Evolution {
    /// The loop of `workspace`, which all worktrees of its repository share.
    pub fn new(workspace: Workspace) -> Self {
        Self { workspace, open: OnceLock::new() }
    }

    /// Where the loop stands, without a byte written. An error is what blocks it.
    pub(crate) fn look(&self) -> Result<Standing> {
        if self.workspace.git_common_dir().is_none() {
            let root = self.workspace.root().display();
            let message = format!("{root} is not in a git repository. Run `git init`, and commit.");
            return Err(Error::new(Code::NotAGitRepo, message));
        }
        let (ledger, runs) = self.read(Ledger::load_with_runs)?.unwrap_or_default();
        let parent = ledger.parent.clone().map_or_else(|| self.head(), Ok)?;
        let (is_frozen, frozen) =
            Frozen::load(&self.workspace)?.map_or_else(Default::default, |it| (true, it));
        Ok(Standing { ledger, runs, parent, digest: frozen.digest()?, frozen, is_frozen })
    }

    /// Reads the store without a byte written. `None` if it cannot hold anything of the loop's yet.
    pub(crate) fn read<T>(&self, work: impl FnMut(&Transaction) -> Result<T>) -> Result<Option<T>> {
        self.read_only_store()?.map(|store| store.read(work)).transpose()
    }

    pub(crate) fn read_only_store(&self) -> Result<Option<Store>> {
        let Some(state) = self.workspace.existing_state()? else { return Ok(None) };
        // The migration that the loop's tables last changed in.
        Store::open_read_only(&state, 3)
    }

    pub(crate) fn open(&self) -> Result<&Open> {
        if let Some(open) = self.open.get() {
            return Ok(open);
        }
        let state = self.workspace.state()?;
        let store = Store::open(&state)?;
        let trials = Runner::new(&store, &state, "evolve", Trials::new(self.workspace.clone()));
        Ok(self.open.get_or_init(|| Open { state, store, trials }))
    }

    pub(crate) fn lock(state: &State) -> Result<Lock> {
        Lock::acquire(&state.dir().join("evolve/lock"))
    }

    /// Waits until nobody else is changing the loop.
    pub(crate) fn turn(&self) -> Result<Turn<'_>> {
        if self.open.get().is_none() {
            // A loop that is blocked gets no state.
            self.look()?;
        }
        let open = self.open()?;
        let _lock = Self::lock(&open.state)?;
        let (standing, repository) = (self.look()?, Repository::open(self.workspace.root())?);
        Ok(Turn { workspace: &self.workspace, open, repository, standing, _lock })
    }

    pub(crate) fn head(&self) -> Result<Commit> {
        Git::at(self.workspace.root()).head()
    }
}

impl Turn<'_> {
    /// Changes the store, and brings [`Self::standing`] up to date.
    pub fn write(&mut self, change: impl FnMut(&Transaction) -> Result<()>) -> Result<()> {
        let standing = &mut self.standing;
        self.open.store.write(change)?;
        // SQLite marks its log's index at the first read after a write. That must not be a look.
        (standing.ledger, standing.runs) = self.open.store.read(Ledger::load_with_runs)?;
        if let Some(parent) = &standing.ledger.parent {
            standing.parent = parent.clone();
        }
        Ok(())
    }

    /// Moves the branch to the Parent, and says why not if it cannot. The store is the truth, so
    /// this comes after it changes, and every later turn makes up for a crash in between.
    pub fn follow_parent(&self) -> Option<String> {
        let parent = &self.standing.parent;
        let follow = || {
            let tip = self.repository.git().resolve(&format!("refs/heads/{BRANCH}"))?;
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
        Some(format!("The branch {BRANCH} is not at the Parent {}: {cause}.", parent.short()))
    }
}
