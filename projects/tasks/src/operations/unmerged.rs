//! Accepted work that a person has yet to take.

use std::cmp::Reverse;

use whetstone_core::Result;
use whetstone_repo::Commit;

use super::merged_by_hand::{self, Search};
use super::undone;
use crate::db::Db;
use crate::landing::rebuild::OwnCommit;
use crate::landing::source;
use crate::model::ids::TaskId;
use crate::tasks::Tasks;

/// How many of the latest landings are looked at for one that has been undone.
const LATEST: usize = 50;

/// A commit on a landing branch that has not been merged.
pub struct UnmergedCommit {
    /// The commit.
    pub commit: Commit,
    /// `None` for a person's own.
    pub task: Option<TaskId>,
}

/// Those of `branch`, oldest first. `None` for a branch that is not Whetstone's, and so has no source.
pub fn on_branch(tasks: &Tasks, branch: &str) -> Result<Option<Vec<UnmergedCommit>>> {
    let local = tasks.local()?;
    if !source::is_own(&local.state, branch)? {
        return Ok(None);
    }
    let commits = local.unmerged.of(&tasks.workspace, branch)?;
    let shown = |OwnCommit { commit, task, .. }| UnmergedCommit { commit, task };
    Ok(commits.map(|commits| commits.into_iter().map(shown).collect()))
}

/// The tasks that were accepted here and are on no branch, oldest first.
pub fn not_landed(tasks: &Tasks) -> Result<Vec<TaskId>> {
    let read = |db: &Db| {
        let mut accepted = db.accepted_tasks()?;
        accepted.retain(|task| !task.imported && !task.is_for_an_issue());
        Ok(accepted)
    };
    let mut accepted = tasks.read(read)?;
    let unlanded = accepted.iter().filter(|task| task.landed.is_none()).map(|task| task.id.clone());
    if merged_by_hand::notice(tasks, &Vec::from_iter(unlanded), Search::Commits) {
        accepted = tasks.read(read)?;
    }
    let mut latest = Vec::from_iter(&accepted);
    latest.sort_by_key(|task| Reverse(task.updated_at));
    let landed = latest.iter().filter_map(|task| Some((&task.id, task.landed.as_ref()?)));
    let undone = undone::among(tasks, landed.take(LATEST));
    accepted.retain(|task| task.landed.is_none() || undone.contains(&task.id));
    Ok(accepted.into_iter().map(|task| task.id).collect())
}
