//! Which accepted tasks the commits of a branch come from.

use std::collections::HashSet;

use whetstone_core::{Code, Error, Result};
use whetstone_repo::{Commit, Repository};

use crate::model::history::History;
use crate::model::ids::TaskId;

pub const TASK_TRAILER: &str = "Whetstone-Task";

/// Gives a task's history, if there is such a task.
pub type Load<'a> = &'a dyn Fn(&TaskId) -> Result<Option<History>>;

/// The accepted tasks that `head` has gained since `fork`.
pub fn landed_since(
    repository: &Repository,
    fork: &Commit,
    head: &Commit,
    load: Load<'_>,
) -> Result<Vec<History>> {
    let gained = repository.commits_between(fork, head, TASK_TRAILER)?;
    let mut ids: Vec<TaskId> = gained.iter().map(|(_, task)| task.clone().into()).collect();
    // An agent's own commit has no trailer.
    let untitled: HashSet<_> =
        gained.iter().filter(|(_, task)| task.is_empty()).map(|(it, _)| it).collect();
    if !untitled.is_empty() {
        let pins =
            repository.pins("tasks")?.into_iter().filter(|(_, commit)| untitled.contains(commit));
        ids.extend(pins.filter_map(|(name, _)| Some(name.split('/').nth(1)?.to_owned().into())));
    }
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    while let Some(id) = ids.pop() {
        if !id.as_str().is_empty()
            && seen.insert(id.clone())
            && let Some(history) = load(&id)?
            && let Some((_, attempt)) = history.accepted()
        {
            ids.extend(attempt.builds_on.iter().cloned());
            found.push(history);
        }
    }
    Ok(found)
}

/// Refuses commits under the candidate's base that the branch lacks, unless accepted tasks cover them.
pub fn require_judged(
    repository: &Repository,
    history: &History,
    fork: &Commit,
    head: &Commit,
    load: Load<'_>,
) -> Result<()> {
    let mut lacking = repository.commits_between(head, fork, TASK_TRAILER)?;
    if lacking.is_empty() || !repository.would_change(head, fork)? {
        return Ok(());
    }
    let mut covered: HashSet<_> =
        repository.pins("merges")?.into_iter().map(|(_, commit)| commit).collect();
    for other in landed_since(repository, head, fork, load)?.iter().filter(|it| !it.task.imported) {
        covered
            .extend(other.task.landed.iter().filter(|it| it.verified).map(|it| it.commit.clone()));
        if let Some((execution, attempt)) = other.accepted() {
            let own = repository.commits_between(
                attempt.fork(execution),
                &attempt.candidate,
                TASK_TRAILER,
            );
            covered.extend(own.into_iter().flatten().map(|(commit, _)| commit));
        }
    }
    lacking.retain(|(commit, _)| !covered.contains(commit));
    if lacking.is_empty() {
        return Ok(());
    }
    let commits: Vec<_> = lacking.iter().take(10).map(|(commit, _)| commit.short()).collect();
    let message = format!(
        "{} builds on commits that are not on this branch and belong to no accepted task: {}. \
         Nothing was changed. If you want those commits, run `git merge {fork}` first. \
         To leave a task of a landing branch out, run `whetstone tasks reject` on it first.",
        history.task.id,
        commits.join(", ")
    );
    Err(Error::new(Code::UnjudgedCommits, message))
}
