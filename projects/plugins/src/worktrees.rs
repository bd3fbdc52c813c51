//! Hosts for the repository's other worktrees.
//!
//! Each runs the workspace's own plugins, but is started and sandboxed in its worktree. So a plugin
//! needs to do nothing to work there, whether it asks its context or uses relative paths.

use std::collections::VecDeque;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use whetstone_core::{Context, Error, Result, Workspace};

use crate::supervisor::Supervisor;

/// Each host is a Node process, so only those that were used last are kept.
const HOSTS_KEPT: usize = 4;

#[derive(Default)]
pub struct Worktrees(Mutex<VecDeque<(Directory, Arc<Supervisor>)>>);

/// The inode tells a worktree from an earlier one at the same path.
#[derive(PartialEq)]
struct Directory {
    path: PathBuf,
    inode: u64,
}

impl Worktrees {
    /// The supervisor for the worktree around `path`. That is `main` for the workspace itself.
    pub fn supervisor(
        &self,
        workspace: &Workspace,
        main: &Arc<Supervisor>,
        path: &Path,
    ) -> Result<Arc<Supervisor>> {
        let worktree = worktree_around(workspace, path)?;
        let path = worktree.root().to_owned();
        if path == workspace.root() {
            return Ok(main.clone());
        }
        let inode = path.metadata().cannot("open", &path)?.ino();
        let directory = Directory { path, inode };

        let mut hosts = self.hosts();
        let position = hosts.iter().position(|(known, _)| *known == directory);
        let supervisor = match position.and_then(|position| hosts.remove(position)) {
            Some((_, supervisor)) => supervisor,
            None => Arc::new(main.beside(&worktree)),
        };
        hosts.retain(|(known, _)| known.path != directory.path && known.path.exists());
        hosts.push_front((directory, supervisor.clone()));
        hosts.truncate(HOSTS_KEPT);
        Ok(supervisor)
    }

    /// Lets each host finish its calls, and ends it.
    pub fn end_hosts(&self) {
        self.hosts().clear();
    }

    fn hosts(&self) -> MutexGuard<'_, VecDeque<(Directory, Arc<Supervisor>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn worktree_around(workspace: &Workspace, path: &Path) -> Result<Workspace> {
    let named = workspace.root().join(path).canonicalize().ok();
    let is_top = |dir: &&Path| *dir == workspace.root() || dir.join(".git").exists();
    let top = named.as_deref().and_then(|named| named.ancestors().find(is_top));
    // The checkouts that Whetstone makes inside the workspace may have git directories of their own.
    let is_ours = |other: &Workspace| {
        other.root().starts_with(workspace.root())
            || workspace.git_common_dir().is_some_and(|dir| other.git_common_dir() == Some(dir))
    };
    let worktree = top.and_then(|top| Workspace::at(top).ok()).filter(is_ours).ok_or_else(|| {
        Error::invalid_arguments(format!(
            "worktree: {} is not a worktree of this repository. `git worktree list` shows them.",
            path.display()
        ))
    })?;
    Ok(worktree.with_state_home(workspace.state_home()?))
}
