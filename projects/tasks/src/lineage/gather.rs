//! Reading from the store where a candidate may come from.

use std::collections::HashSet;

use whetstone_core::Result;
use whetstone_repo::{Commit, Repository};

use super::origins::{Accepted, Origins, OtherWork};
use crate::db::Db;
use crate::model::history::History;
use crate::model::ids::TaskId;
use crate::model::phase::State;
use crate::model::records::{Attempt, Execution, Task};

/// How many of the latest claims, and how many dependencies, are looked at for work that a candidate may hold.
const CLAIMS: usize = 50;
const DEPENDENCIES: usize = 200;
/// Likewise, how many of the latest attempts that a reviewer refused.
const REFUSALS: usize = 200;
/// How many of a change's paths are enough to tell that it is elsewhere.
const PATHS: usize = 30;

/// What the task's own history says.
pub fn own_origins(history: &History, execution: &Execution) -> Origins {
    let earlier = history.executions.iter().rev().filter(|it| it.id != execution.id);
    Origins {
        target: execution.target.clone(),
        is_on_target: execution.is_on_target,
        earlier_bases: earlier.take(CLAIMS).map(|it| it.base.clone()).collect(),
        start: execution.start.clone(),
        ..Origins::default()
    }
}

/// The work of other tasks that the candidate of `ours` may hold, newest first.
pub fn other_work(
    db: &Db,
    of: &Task,
    execution: &Execution,
    ours: &Attempt,
) -> Result<Vec<OtherWork>> {
    let mut others = Vec::new();
    let mut is_last_here = true;
    let mut is_earlier = false;
    for other in db.recent_executions(CLAIMS)? {
        is_earlier |= other.id == execution.id;
        let is_here = other.site.is_some() && other.site == execution.site;
        if other.task == execution.task {
            continue;
        }
        let task = db.peek_task(&other.task)?;
        // What has landed on this claim's own branch is in the base, unless it was taken off again.
        let is_of_our_branch = execution.is_in_shift
            && task.landed.as_ref().is_some_and(|it| it.branch == execution.target);
        match task.state {
            State::Accepted if is_of_our_branch => {}
            State::Accepted if task.execution.as_ref() == Some(&other.id) => {
                others
                    .extend(db.latest_attempt(&other)?.and_then(|it| accepted(&task, &other, &it)));
            }
            State::Accepted => {}
            _ => {
                // What was submitted later may hold our work, and not we its.
                let attempts = db.attempts(&task.id)?;
                let is_before_ours = |it: &&Attempt| {
                    it.execution == other.id && it.submitted_at <= ours.submitted_at
                };
                others.extend(
                    attempts.iter().rfind(is_before_ours).map(|it| work(&other, it, is_here)),
                );
                others.extend(
                    left_behind(&other, execution)
                        .filter(|_| is_here && is_earlier && is_last_here),
                );
            }
        }
        is_last_here &= !(is_here && is_earlier);
    }
    others.extend(accepted_dependencies(db, of)?);
    for (task, number) in db.recent_refusals(REFUSALS)? {
        let attempt = db.attempt(&task, number)?;
        if task != execution.task && attempt.evidence.iter().any(|item| item.is_refused()) {
            others.extend(
                db.peek_execution(&attempt.execution)?.map(|it| work(&it, &attempt, false)),
            );
        }
    }
    Ok(others)
}

/// The accepted work that `task` depends on, however indirectly, the nearest first.
pub fn accepted_dependencies(db: &Db, task: &Task) -> Result<Vec<OtherWork>> {
    let (mut found, mut seen) = (Vec::new(), HashSet::<TaskId>::new());
    let mut waiting = std::collections::VecDeque::from(task.depends_on.clone());
    while let Some(id) = waiting.pop_front().filter(|_| seen.len() < DEPENDENCIES) {
        if !seen.insert(id.clone()) {
            continue;
        }
        let need = db.peek_task(&id)?;
        let execution = need.execution.as_ref().filter(|_| need.state == State::Accepted);
        let Some(execution) = execution.map(|id| db.peek_execution(id)).transpose()?.flatten()
        else {
            continue;
        };
        found
            .extend(db.latest_attempt(&execution)?.and_then(|it| accepted(&need, &execution, &it)));
        // What has landed brought along all that it needs.
        if need.landed.is_none() {
            waiting.extend(need.depends_on);
        }
    }
    Ok(found)
}

/// Where the target is in this clone. If it has been deleted, the main worktree's branch takes its place.
pub fn local_tip(repository: &Repository, target: Option<&str>) -> Result<Option<Commit>> {
    let Some(target) = target else { return Ok(None) };
    repository.tip(target)?.map_or_else(|| repository.git().resolve("HEAD"), |tip| Ok(Some(tip)))
}

/// Nothing here has judged what was imported as accepted, so it cannot be taken as a base.
fn accepted(task: &Task, execution: &Execution, attempt: &Attempt) -> Option<OtherWork> {
    let landed = task.landed.as_ref().map(|landed| landed.commit.clone());
    let accepted = Some(Accepted { landed, builds_on: attempt.builds_on.clone() });
    (!task.imported).then(|| OtherWork { accepted, ..work(execution, attempt, false) })
}

fn work(execution: &Execution, attempt: &Attempt, shares_worktree: bool) -> OtherWork {
    OtherWork {
        task: execution.task.clone(),
        fork: attempt.fork(execution).clone(),
        base: attempt.base(execution).clone(),
        commit: attempt.candidate.clone(),
        paths: attempt.changes.iter().take(PATHS).map(|change| change.path.clone()).collect(),
        accepted: None,
        shares_worktree,
        is_refused: attempt.evidence.iter().any(|item| item.is_refused()),
    }
}

/// What changed in a working tree between the claim `earlier` and the claim `later`.
fn left_behind(earlier: &Execution, later: &Execution) -> Option<OtherWork> {
    let [base, commit] = [earlier, later].map(|it| it.start.clone().unwrap_or(it.base.clone()));
    let (task, fork) = (earlier.task.clone(), earlier.base.clone());
    (base != commit).then(|| OtherWork {
        task,
        fork,
        base,
        commit,
        paths: Vec::new(),
        accepted: None,
        shares_worktree: true,
        is_refused: false,
    })
}
