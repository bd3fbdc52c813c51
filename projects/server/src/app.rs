//! The features of one workspace, as MCP and the command line share them.

use std::sync::{Arc, OnceLock};

use whetstone_core::{Error, Result, Workspace};
use whetstone_evolve::Evolution;
use whetstone_plugins::Plugins;
use whetstone_store::Store;
use whetstone_tasks::Tasks;

/// Creating this does nothing slow: each feature starts at the first call that needs it.
pub struct App {
    /// The repository.
    pub workspace: Workspace,
    tasks: OnceLock<Arc<Tasks>>,
    /// Its plugins.
    pub plugins: Plugins,
    /// Its improvement loop.
    pub evolution: Evolution,
}

impl App {
    /// The features of `workspace`.
    pub fn new(workspace: Workspace) -> Arc<Self> {
        Arc::new(Self {
            evolution: Evolution::new(workspace.clone()),
            plugins: Plugins::new(&workspace),
            workspace,
            tasks: OnceLock::new(),
        })
    }

    /// The tasks. A store that fails to open is tried again at the next call.
    pub fn tasks(&self) -> Result<&Tasks> {
        self.shared_tasks().map(Arc::as_ref)
    }

    /// The same, for a caller that keeps them.
    pub fn shared_tasks(&self) -> Result<&Arc<Tasks>> {
        if let Some(tasks) = self.tasks.get() {
            return Ok(tasks);
        }
        let tasks = Tasks::new(self.task_store()?, &self.workspace)?;
        Ok(self.tasks.get_or_init(|| Arc::new(tasks)))
    }

    /// Runs `work`, which blocks, on a thread of its own.
    pub async fn with_tasks<T: Send + 'static>(
        self: Arc<Self>,
        work: impl FnOnce(&Tasks) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        tokio::task::spawn_blocking(move || work(self.tasks()?)).await.map_err(Error::internal)?
    }

    /// Opens the tasks for agents on other machines, so that no later call runs a repository's code.
    pub fn open_for_remote_agents(&self) -> Result<()> {
        let tasks = Tasks::for_remote_agents(self.task_store()?, &self.workspace);
        self.tasks.set(Arc::new(tasks)).map_err(|_| Error::internal("the tasks were open already"))
    }

    /// The tasks, if they are in a team's database.
    pub fn team_tasks(&self) -> Result<Option<&Tasks>> {
        database_url().map(|_| self.tasks()).transpose()
    }

    fn task_store(&self) -> Result<Store> {
        match database_url() {
            Some(url) => Store::connect(&url),
            None => Store::open(&self.workspace.state()?),
        }
    }
}

/// Where a team's tasks are, if they are not in this clone's own store.
pub fn database_url() -> Option<String> {
    let url = std::env::var_os("WHETSTONE_DATABASE_URL").filter(|url| !url.is_empty())?;
    Some(url.to_string_lossy().into_owned())
}
