//! Commits that were on a landing branch until a person rejected a task.
//!
//! Work that began on such a commit must not bring the rejected change back, nor answer for it.

use whetstone_repo::{Commit, Repository};

use crate::model::ids::TaskId;

/// The name of the pin that keeps the branch as it was when this attempt was rejected.
pub fn pin(task: &TaskId, attempt: u32) -> String {
    format!("rejected/{task}/{attempt}")
}

/// Whether a rejection has taken `commit` off the branch that is now at `tip`.
pub fn was_taken_off(repository: &Repository, commit: &Commit, tip: &Commit) -> bool {
    repository.is_under("refs/whetstone/rejected", commit)
        && repository.is_ancestor(commit, tip) == Ok(false)
}
