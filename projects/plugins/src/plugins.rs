//! The state that all operations on plugins share.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use whetstone_core::{Cancel, Result, Workspace};

use crate::disk::{Disk, View};
use crate::host::protocol::{Request, decode};
use crate::names::Scope;
use crate::scope::ScopeDir;
use crate::supervisor::Supervisor;
use crate::watcher::Watcher;
use crate::worktrees::Worktrees;

/// The plugins of one workspace. Creating this starts nothing; the host starts at the first call.
pub struct Plugins {
    pub(crate) workspace: Workspace,
    pub(crate) disk: Arc<Disk>,
    pub(crate) supervisor: Arc<Supervisor>,
    watcher: Watcher,
    pub(crate) worktrees: Worktrees,
}

impl Plugins {
    /// The plugins of `workspace`. Its operations must all run on one Tokio runtime.
    pub fn new(workspace: &Workspace) -> Self {
        Self {
            workspace: workspace.clone(),
            disk: Arc::new(Disk::new(workspace)),
            supervisor: Arc::new(Supervisor::new(workspace)),
            watcher: Watcher::default(),
            worktrees: Worktrees::default(),
        }
    }

    pub(crate) fn dir(&self, view: &View, scope: Scope) -> ScopeDir {
        ScopeDir::new(&self.workspace, &view.launch.settings, scope)
    }

    /// Asks the host, which first catches up with `view`.
    pub(crate) async fn ask_json(
        &self,
        view: &View,
        request: Request<'_>,
        cancel: &Cancel,
    ) -> Result<String> {
        let answer = self.supervisor.ask(view, request, cancel).await;
        self.watcher.follow(view, &self.disk, &self.supervisor);
        answer
    }

    pub(crate) async fn ask<T: DeserializeOwned>(
        &self,
        view: &View,
        request: Request<'_>,
        cancel: &Cancel,
    ) -> Result<T> {
        decode(&self.ask_json(view, request, cancel).await?)
    }
}
