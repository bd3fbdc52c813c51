//! Cordis plugins that an agent writes and calls at once.
//!
//! This crate owns the files and the process. One Node child, the host (`projects/plugins/host`),
//! runs the plugins. Before each call this side compares the entry lists with what the host has,
//! and the host does the same for the files that the plugin imported; if a change cannot be applied
//! in place, a new host is started.

mod catalog;
mod define;
mod disk;
mod examples;
mod host;
mod invoke;
mod lifecycle;
mod list;
mod names;
mod plugins;
mod promote;
mod scope;
mod starters;
mod supervisor;
mod watcher;
mod worktrees;

pub use catalog::{
    InspectReply, InspectRequest, ListReply, ListRequest, ListToolsReply, ListToolsRequest,
    Overview, Package, ToolInfo,
};
pub use define::{Activation, DefineReply, DefineRequest};
pub use examples::{ExampleResult, TestedPlugin};
pub use host::node_program;
pub use invoke::{InvokeReply, InvokeRequest};
pub use lifecycle::Target;
pub use names::{PluginName, Scope, State};
pub use plugins::Plugins;
pub use promote::{PromoteReply, PromoteRequest};
pub use starters::install_starters;
