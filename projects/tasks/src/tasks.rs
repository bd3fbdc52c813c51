//! What every operation starts from.

use whetstone_core::{Caller, Code, Error, Result, State, Workspace};
use whetstone_store::Store;
use whetstone_store::jobs::Runner;

use crate::db::{self, Db};
use crate::job;
use crate::landing::source::Unmerged;
use crate::local_jobs::LocalJobs;
use crate::model::history::History;
use crate::model::ids::TaskId;

/// The tasks of one repository.
pub struct Tasks {
    pub(crate) store: Store,
    pub(crate) workspace: Workspace,
    /// Absent in a server for remote agents, which never reads the repository or runs its code.
    pub(crate) local: Option<Local>,
}

/// The clone that this process works in.
pub(crate) struct Local {
    pub state: State,
    /// Tells it from the other clones that share a store.
    pub id: String,
    pub runner: Runner<LocalJobs>,
    pub unmerged: Unmerged,
}

impl Tasks {
    /// The tasks in `store`, for agents and people who work in `workspace`.
    pub fn new(store: Store, workspace: &Workspace) -> Result<Self> {
        let state = workspace.state()?;
        let id = state.dir().file_name().unwrap_or_default().to_string_lossy().into_owned();
        let jobs = LocalJobs { store: store.clone(), workspace: workspace.clone() };
        let runner = Runner::new(&store, &state, job::queue_name(Some(&id)), jobs);
        let local = Local { state, id, runner, unmerged: Unmerged::default() };
        Ok(Self { store, workspace: workspace.clone(), local: Some(local) })
    }

    /// The tasks in `store`, for agents on other machines. Bridge workers verify what those submit,
    /// and `workspace` gives nothing but settings.
    pub fn for_remote_agents(store: Store, workspace: &Workspace) -> Self {
        Self { store, workspace: workspace.clone(), local: None }
    }

    /// Fails unless the store answers.
    pub fn ping(&self) -> Result<()> {
        self.store.read(|_| Ok(()))
    }

    /// Takes up the verifications of this clone's servers that have died, without waiting for any.
    pub fn resume_orphaned_jobs(&self) -> Result<()> {
        self.local.as_ref().map_or(Ok(()), |local| local.runner.resume_orphans())
    }

    pub(crate) fn local(&self) -> Result<&Local> {
        self.local.as_ref().ok_or_else(|| {
            Error::new(
                Code::NoRepository,
                "this needs the repository, and a team's server has no clone of it.",
            )
        })
    }

    /// A task with all its records but the events.
    pub(crate) fn history(&self, id: &TaskId) -> Result<History> {
        self.read(|db| db.history(&db.task(id)?))
    }

    pub(crate) fn read<T>(&self, work: impl FnMut(&Db) -> Result<T>) -> Result<T> {
        db::read(&self.store, work)
    }

    pub(crate) fn write<T>(
        &self,
        caller: &Caller,
        work: impl FnMut(&Db) -> Result<T>,
    ) -> Result<T> {
        db::write(&self.store, Some(&caller.actor.name), work)
    }
}
