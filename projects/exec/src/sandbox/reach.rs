//! What a caller says about the program that a sandbox is for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use whetstone_core::settings::{Network, Sandbox};

use super::caches::Caches;
use super::loopback::Loopback;

/// What runs in a sandbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The gate's `setup`, which downloads into the shared caches.
    Setup,
    /// A check or a measurement.
    Check,
    /// A service beside the checks. It never runs as root.
    Service,
    /// The plugin host, in the user's own workspace.
    Plugin,
    /// An agent's command. It is held as a plugin is, but keeps its variables and the network.
    Agent,
}

impl Purpose {
    /// Whether its directory is one in which the user's own programs will be run.
    pub(super) fn is_in_a_workspace(self) -> bool {
        matches!(self, Self::Plugin | Self::Agent)
    }
}

/// What one job may touch, besides the defaults and what `[sandbox]` grants.
#[derive(Clone, Copy, Debug)]
pub struct Reach<'a> {
    /// What it is.
    pub purpose: Purpose,
    /// The directory that it works in and may write.
    pub dir: &'a Path,
    /// Its `HOME`. Without one, it gets a temporary one.
    pub home: Option<&'a Path>,
    /// Its tools' caches. Without them, it gets temporary ones.
    pub caches: Option<&'a Caches>,
    /// The loopback that it shares with others. Without one, it shares none.
    pub loopback: Option<&'a Arc<Loopback>>,
    /// More that it may write.
    pub writable: &'a [PathBuf],
    /// More that it may read.
    pub readable: &'a [PathBuf],
    /// The user's worktrees, which it may not read.
    pub hidden: &'a [PathBuf],
    /// The folders in those that it may read if `PATH` leads there, such as `.venv`.
    pub tool_folders: &'a [PathBuf],
    /// Whether it may read the sealed data.
    pub sealed: bool,
    /// Whether it may use the network, whatever the settings say.
    pub network: bool,
    /// Whether each file that it is refused is noted, which slows it.
    pub is_traced: bool,
}

impl<'a> Reach<'a> {
    /// Just `dir`.
    pub fn of(purpose: Purpose, dir: &'a Path) -> Self {
        let (home, caches, loopback, writable, readable, hidden, tool_folders) = Default::default();
        let (sealed, network, is_traced) = Default::default();
        Self {
            purpose,
            dir,
            home,
            caches,
            loopback,
            writable,
            readable,
            hidden,
            tool_folders,
            sealed,
            network,
            is_traced,
        }
    }

    /// Whether it may reach other machines.
    pub fn has_network(&self, settings: &Sandbox) -> bool {
        self.network
            || match self.purpose {
                Purpose::Agent => true,
                Purpose::Setup | Purpose::Plugin => settings.network != Network::Closed,
                Purpose::Check | Purpose::Service => settings.network == Network::Open,
            }
    }
}
