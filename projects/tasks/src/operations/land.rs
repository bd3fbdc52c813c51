//! `whetstone tasks land`: merging an accepted task because a person asks for it.

use std::collections::HashSet;

use serde::Serialize;
use whetstone_core::{Caller, Code, Error, Result};
use whetstone_gate::Watcher;
use whetstone_repo::{Commit, Repository};

use super::upkeep::upkeep;
use crate::landing::branch::{self, Branch, Tip};
use crate::landing::checkout::UserCheckout;
use crate::landing::local::{self, LocalBranch};
use crate::landing::merge::{self, Landing, Merge, NotLanded};
use crate::landing::progress::{self, Action, Progress};
use crate::landing::{record, unpushed};
use crate::model::history::History;
use crate::model::ids::TaskId;
use crate::model::phase::Phase;
use crate::model::records::Task;
use crate::tasks::Tasks;

/// How to land.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A branch that is not checked out. By default, the one that is.
    pub onto: Option<String>,
    /// Whether to run nothing on the merge. That goes on record.
    pub no_verify: bool,
}

/// What landing a task did.
#[derive(Debug, Serialize)]
pub struct Landed {
    /// The task.
    pub task: TaskId,
    /// The commit that was accepted.
    pub candidate: Commit,
    /// The branch, unless `HEAD` is detached.
    pub branch: Option<String>,
    /// Where that is now.
    pub head: Commit,
    /// False if the candidate's changes were there already.
    pub merged: bool,
    /// What the person should know.
    pub warnings: Vec<String>,
}

/// Merges a task's accepted commit into a branch, or changes nothing. In a checkout, uncommitted
/// work stays uncommitted, but for the task's own changes, which may still be there.
pub fn land(
    tasks: &Tasks,
    caller: &Caller,
    id: &TaskId,
    options: &Options,
) -> Result<Landed, NotLanded> {
    upkeep(tasks, caller)?;
    let task = tasks.read(|db| db.task(id))?;
    progress::track(&tasks.local()?.state, &task, Action::Land, || {
        merge(tasks, caller, id, options)
    })
}

/// The last landing or rejection of an accepted task, if that is running or was refused.
pub fn progress(tasks: &Tasks, task: &Task) -> Result<Option<Progress>> {
    let local = tasks.local.as_ref().filter(|_| task.phase == Phase::Accepted);
    local.map_or(Ok(None), |local| progress::last(&local.state, task))
}

fn merge(
    tasks: &Tasks,
    caller: &Caller,
    id: &TaskId,
    options: &Options,
) -> Result<Landed, NotLanded> {
    let history = &tasks.history(id)?;
    let candidate =
        history.accepted().map(|(_, attempt)| attempt.candidate.clone()).ok_or_else(|| {
            let message = format!(
                "task {id} is {}. Only an accepted task can be landed.",
                history.task.state
            );
            Error::new(Code::InvalidState, message)
        })?;
    let judge = &local::judge_of_merges(&tasks.workspace, &tasks.store, history)?;
    let repository = judge.repository();
    if repository.git().resolve(candidate.as_str())?.is_none() {
        let message =
            format!("the task's commit {candidate} is not in this clone. Fetch it first.");
        return Err(Error::new(Code::NotFound, message).into());
    }
    let load = &|id: &_| tasks.read(|db| db.find_history(id));
    let watcher = Watcher { cancel: &caller.cancel, progress: &|note| caller.report(note) };
    let landing =
        Landing { verify: !options.no_verify, ..Landing::new(judge, history, load, watcher) };

    let state = &tasks.local()?.state;
    let checkout = &UserCheckout::at(tasks.workspace.root(), state)?;
    let name = options.onto.clone().or(checkout.branch.clone());
    let _lock = local::lock(state, name.as_deref().unwrap_or("HEAD"))?;
    let mut warnings = Vec::new();
    let merge = match name.as_deref().filter(|_| name != checkout.branch) {
        Some(name) => {
            let start = repository.tip(name)?.map_or_else(|| checkout.head(), Ok)?;
            let merge =
                branch::land(&landing, &mut LocalBranch { repository, name, start, task: id })?;
            tasks.write(caller, |db| record::landing(db, id, &merge.landed))?;
            merge
        }
        None => {
            finish_interrupted(tasks, caller, checkout, &mut warnings)?;
            let merge = branch::land(
                &landing,
                &mut CurrentBranch { checkout, history, warnings: &mut warnings },
            )?;
            tasks.write(caller, |db| record::landing(db, id, &merge.landed))?;
            checkout.forget_journal()?;
            merge
        }
    };
    warnings.extend(unlanded_dependencies(tasks, repository, history, &merge)?);
    warnings.extend(unpushed::notices(history, Some(&tasks.workspace)));
    let merged = merge.commit != merge.parent;
    Ok(Landed { task: id.clone(), candidate, branch: name, head: merge.commit, merged, warnings })
}

/// The accepted tasks that have not landed on the branch, each after those that it depends on.
pub fn unlanded(tasks: &Tasks, options: &Options) -> Result<Vec<TaskId>> {
    let repository = Repository::open(tasks.workspace.root())?;
    let tip = options.onto.as_deref().map(|branch| repository.tip(branch)).transpose()?.flatten();
    let tip = tip.map_or_else(|| whetstone_repo::Git::at(tasks.workspace.root()).head(), Ok)?;
    let there: HashSet<_> = repository.recent(&tip, i32::MAX as usize)?.into_iter().collect();
    let mut waiting = tasks.read(|db| db.accepted_tasks())?;
    waiting
        .retain(|task| task.landed.as_ref().is_none_or(|landed| !there.contains(&landed.commit)));
    waiting.retain(|task| !task.is_for_an_issue());
    Ok(dependencies_first(waiting))
}

pub(super) fn dependencies_first(mut waiting: Vec<Task>) -> Vec<TaskId> {
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let is_free =
            |task: &Task| waiting.iter().all(|other| !task.depends_on.contains(&other.id));
        ordered.push(waiting.remove(waiting.iter().position(is_free).unwrap_or(0)).id);
    }
    ordered
}

/// The branch that the person has checked out, whose files move with it.
struct CurrentBranch<'a> {
    checkout: &'a UserCheckout,
    history: &'a History,
    warnings: &'a mut Vec<String>,
}

impl Branch for CurrentBranch<'_> {
    fn name(&self) -> Option<&str> {
        self.checkout.branch.as_deref()
    }

    fn tip(&self) -> Result<Tip> {
        self.checkout.head().map(Tip::at)
    }

    fn advance(&mut self, from: &Tip, merge: &Merge) -> Result<bool> {
        self.checkout.advance(self.history, &from.commit, &merge.landed, self.warnings)
    }
}

fn finish_interrupted(
    tasks: &Tasks,
    caller: &Caller,
    checkout: &UserCheckout,
    warnings: &mut Vec<String>,
) -> Result<()> {
    if let Some((task, landed)) = checkout.recover(warnings)? {
        tasks.write(caller, |db| record::landing(db, &task, &landed))?;
        warnings.insert(
            0,
            format!("An earlier landing of {task} was interrupted. It is now finished."),
        );
    }
    checkout.forget_journal()
}

fn unlanded_dependencies(
    tasks: &Tasks,
    repository: &Repository,
    history: &History,
    merge: &Merge,
) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for need in &history.task.depends_on {
        let need = tasks.history(need)?;
        let id = &need.task.id;
        if need.accepted().is_none() || merge::is_in(repository, &need, &merge.parent) {
            continue;
        }
        warnings.push(match merge::is_in(repository, &need, &merge.commit) {
            true => {
                format!("It depends on {id}, which had not landed. That work came along with it.")
            }
            false => format!("It depends on {id}, which has not landed."),
        });
    }
    Ok(warnings)
}
