//! Noticing that a person has undone a landing with plain git, as `git reset` does.
//!
//! The record is left as it is. The commit may come back, and no shift is to land it again unasked.

use std::collections::BTreeMap;

use whetstone_core::Result;
use whetstone_repo::{Commit, Git, Repository};

use crate::landing::coverage::TASK_TRAILER;
use crate::landing::source::OWN_PREFIX;
use crate::model::ids::TaskId;
use crate::model::records::Landed;
use crate::tasks::Tasks;

/// Those of the `landed` tasks whose work is no longer there. This only corrects a reply, so a
/// failure of git counts as finding nothing.
pub fn among<'a>(
    tasks: &Tasks,
    landed: impl IntoIterator<Item = (&'a TaskId, &'a Landed)>,
) -> Vec<TaskId> {
    let mut by_branch = BTreeMap::<_, Vec<_>>::new();
    for (id, Landed { branch, commit, .. }) in landed {
        if let Some(branch) = branch.as_deref().filter(|_| tasks.local.is_some()) {
            by_branch.entry(branch).or_default().push((id, commit));
        }
    }
    by_branch
        .iter()
        .flat_map(|(branch, landed)| on(tasks, branch, landed).unwrap_or_default())
        .collect()
}

fn on(tasks: &Tasks, branch: &str, landed: &[(&TaskId, &Commit)]) -> Result<Vec<TaskId>> {
    let here = Git::at(tasks.workspace.root());
    let tip = match here.resolve(&format!("refs/heads/{branch}"))? {
        Some(tip) => tip,
        None if branch.starts_with(OWN_PREFIX) => here.head()?,
        // People delete a branch of their own once it has been merged, in whatever way.
        None => return Ok(Vec::new()),
    };
    let commits: String = landed.iter().map(|(_, commit)| format!("{commit}\n")).collect();
    let asked = ["rev-list", "--ignore-missing", &format!("^{tip}"), "--stdin"];
    let lacking = here.bytes(asked, commits.as_bytes())?;
    let lacking = String::from_utf8_lossy(&lacking);
    let mut undone = Vec::new();
    for (id, commit) in landed.iter().filter(|(_, commit)| lacking.contains(commit.as_str())) {
        if is_gone(tasks, id, commit, [&tip, &here.head()?])? {
            undone.push((*id).clone());
        }
    }
    Ok(undone)
}

/// Whether the work that landed as `commit` is on no branch of the user's, and in no other form in `tips`.
fn is_gone(tasks: &Tasks, id: &TaskId, commit: &Commit, tips: [&Commit; 2]) -> Result<bool> {
    let history = tasks.history(id)?;
    let Some((execution, attempt)) = history.accepted() else { return Ok(false) };
    // A branch of the same name in another clone, or on a forge, is not this one.
    let is_of_this_clone = attempt.repository.as_ref() == Some(&tasks.local()?.id);
    if !is_of_this_clone || history.task.is_for_an_issue() {
        return Ok(false);
    }
    let repository = Repository::open(tasks.workspace.root())?;
    let (trailer, before) = (format!("--grep={TASK_TRAILER}: {id}"), format!("^{commit}"));
    let asked = ["rev-list", "-1", "--fixed-strings", &trailer, &before];
    let was_rewritten =
        !repository.git().text(asked.into_iter().chain(tips.map(Commit::as_str)))?.is_empty();
    if was_rewritten
        || repository.branches_with(commit)?.iter().any(|it| !it.starts_with(OWN_PREFIX))
    {
        return Ok(false);
    }
    for tip in tips {
        if repository.has_change(tip, attempt.base(execution), &attempt.candidate)? {
            return Ok(false);
        }
    }
    Ok(true)
}
