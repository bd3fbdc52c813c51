//! Noticing that a person has merged an accepted task with plain git.

use std::collections::HashMap;

use whetstone_core::Result;
use whetstone_repo::{Commit, Repository};

use crate::db::{self, Db};
use crate::model::ids::TaskId;
use crate::model::records::{Landed, Task};
use crate::tasks::Tasks;

/// How hard to look.
#[derive(Clone, Copy, PartialEq)]
pub enum Search {
    /// Finds the task's own commit on a branch.
    Commits,
    /// Finds a squash or a cherry-pick too, which takes a trial merge for each task.
    Contents,
}

/// Records as landed those of `ids` that are on their target or on the current branch, and tells
/// whether there were any. This only adds to a reply, so a failure of git counts as finding nothing.
pub fn notice(tasks: &Tasks, ids: &[TaskId], search: Search) -> bool {
    let has_clone = tasks.local.is_some() && tasks.workspace.git_common_dir().is_some();
    has_clone && !ids.is_empty() && look(tasks, ids, search) == Ok(true)
}

fn look(tasks: &Tasks, ids: &[TaskId], search: Search) -> Result<bool> {
    let repository = Repository::open(tasks.workspace.root())?;
    let current = whetstone_repo::branch_at(tasks.workspace.root())?;
    let (mut branches, mut has_found) = (HashMap::new(), false);
    for id in ids {
        let history = tasks.history(id)?;
        let Some((execution, attempt)) = history.accepted() else { continue };
        for branch in execution.target.iter().chain(&current) {
            if !branches.contains_key(branch) {
                branches.insert(branch.clone(), candidates_on(&repository, branch)?);
            }
            let Some((tip, candidates)) = &branches[branch] else { continue };
            let commit = if candidates.contains(&attempt.candidate) {
                &attempt.candidate
            } else if search == Search::Contents
                && repository.would_change(tip, &attempt.candidate) == Ok(false)
            {
                tip
            } else {
                continue;
            };
            let landed =
                Landed { branch: Some(branch.clone()), commit: commit.clone(), verified: false };
            // Whetstone did nothing, so this is no event.
            let save =
                |db: &Db| db.save_task(&Task { landed: Some(landed.clone()), ..db.task(id)? });
            db::write(&tasks.store, None, save)?;
            has_found = true;
            break;
        }
    }
    Ok(has_found)
}

/// The tip of `branch`, if there is one, with the candidates that it descends from.
fn candidates_on(repository: &Repository, branch: &str) -> Result<Option<(Commit, Vec<Commit>)>> {
    let Some(tip) = repository.tip(branch)? else { return Ok(None) };
    let candidates = repository.pins_within("tasks", &tip)?;
    Ok(Some((tip, candidates)))
}
