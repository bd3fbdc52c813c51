//! Cordis plugins that an agent writes and calls at once.
//!
//! This crate owns the files and the process. One Node child, the host (`projects/plugins/host`),
//! runs the plugins. Before each call this side compares the entry lists with what the host has,
//! and the host does the same for the files that the plugin imported; whatever cannot be applied
//! in place is settled by starting a new host.

mod catalog;
mod define;
mod disk;
mod examples;
mod host;
mod invoke;
mod lifecycle;
mod list;
mod names;
mod promote;
mod scope;
mod starters;
mod supervisor;
mod watcher;
mod worktrees;

use std::sync::Arc;

use serde::de::DeserializeOwned;
use whetstone_core::{Cancel, Result, Workspace};

pub use catalog::{
    InspectReply, InspectRequest, ListReply, ListRequest, ListToolsReply, ListToolsRequest,
    Overview, Package, ToolInfo,
};
pub use define::{Activation, DefineReply, DefineRequest};
pub use examples::{ExampleOutcome, PluginOutcome};
pub use host::node_program;
pub use invoke::{InvokeReply, InvokeRequest};
pub use lifecycle::Target;
pub use names::{PluginName, Scope, State};
pub use promote::{PromoteReply, PromoteRequest};
pub use starters::install_starters;

use disk::{Disk, View};
use host::protocol::Request;
use supervisor::Supervisor;
use watcher::Watcher;
use worktrees::Worktrees;

/// The plugins of one workspace. Creating this starts nothing; the host starts at the first call.
pub struct Plugins {
    workspace: Workspace,
    disk: Arc<Disk>,
    supervisor: Arc<Supervisor>,
    watcher: Watcher,
    worktrees: Worktrees,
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

    /// Asks the host, which first catches up with `view`.
    async fn ask_json(&self, view: &View, request: Request<'_>, cancel: &Cancel) -> Result<String> {
        let answer = self.supervisor.ask(view, request, cancel).await;
        self.watcher.follow(view, &self.disk, &self.supervisor);
        answer
    }

    async fn ask<T: DeserializeOwned>(
        &self,
        view: &View,
        request: Request<'_>,
        cancel: &Cancel,
    ) -> Result<T> {
        host::protocol::decode(&self.ask_json(view, request, cancel).await?)
    }
}
