//! What the store knows of where a candidate comes from.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use whetstone_core::Result;
use whetstone_repo::{Commit, FileChange, Repository};

use crate::model::ids::TaskId;

/// Where a candidate comes from, as the store knows it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origins {
    /// The branch that it is meant for.
    pub target: Option<String>,
    /// Whether the work is done on that very branch, whose tip then moves with it.
    pub is_on_target: bool,
    /// The bases of the task's earlier claims, newest first.
    pub earlier_bases: Vec<Commit>,
    /// Commits before the base, since which the holder may have changed protected files.
    pub protected_since: Vec<Commit>,
    /// The working tree at the claim, if anything was uncommitted.
    pub start: Option<Commit>,
    /// Other tasks' work that it may hold, newest first.
    pub others: Vec<OtherWork>,
}

/// A change that was made for another task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OtherWork {
    /// That task.
    pub task: TaskId,
    /// Where the change left its target.
    pub fork: Commit,
    /// What it was made on.
    pub base: Commit,
    /// What it came to.
    pub commit: Commit,
    /// Some of the paths that it changes, or none if they are not known.
    pub paths: Vec<PathBuf>,
    /// Set if it was accepted.
    pub accepted: Option<Accepted>,
    /// Whether it was made in the same working tree as the candidate.
    pub shares_worktree: bool,
    /// Whether a reviewer refused it.
    pub is_refused: bool,
}

/// What is known of accepted work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Accepted {
    /// The commit that it landed as.
    pub landed: Option<Commit>,
    /// The tasks whose work it holds too.
    pub builds_on: Vec<TaskId>,
}

impl OtherWork {
    /// Whether its commits are in `repository`. They may be in another clone, or have been pruned.
    pub(super) fn is_in(&self, repository: &Repository) -> Result<bool> {
        let git = repository.git();
        Ok(git.resolve(self.commit.as_str())?.is_some()
            && git.resolve(self.base.as_str())?.is_some())
    }

    /// Whether it may change one of the same paths. This spares asking git about most other work.
    pub(super) fn may_overlap(&self, changes: &[FileChange]) -> bool {
        self.paths.is_empty() || changes.iter().any(|change| self.paths.contains(&change.path))
    }
}
