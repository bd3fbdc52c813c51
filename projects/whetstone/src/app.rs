//! The features of one workspace, as MCP and the command line share them.

use std::sync::Arc;

use whetstone_workspace::Workspace;

/// Creating this does nothing slow: each feature starts at the first call that needs it.
pub struct App {
    pub workspace: Workspace,
}

impl App {
    pub fn new(workspace: Workspace) -> Arc<Self> {
        Arc::new(Self { workspace })
    }
}
