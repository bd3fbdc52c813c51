//! The features of one workspace, as MCP and the command line share them.

use std::sync::{Arc, OnceLock};

use whetstone_evolve::Evolution;
use whetstone_plugins::Plugins;
use whetstone_store::Store;
use whetstone_tasks::Tasks;
use whetstone_workspace::{Result, Workspace};

/// Creating this does nothing slow: each feature starts at the first call that needs it.
pub struct App {
    pub workspace: Workspace,
    tasks: OnceLock<Tasks>,
    pub plugins: Plugins,
    pub evolution: Evolution,
}

impl App {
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
        if let Some(tasks) = self.tasks.get() {
            return Ok(tasks);
        }
        let tasks = Tasks::new(Store::open(&self.workspace.state()?)?, &self.workspace)?;
        Ok(self.tasks.get_or_init(|| tasks))
    }
}
