//! Putting accepted work on a branch. What lands is what was judged.
//!
//! `merge` makes the merge apart from any checkout, and has it judged. Only then does the branch
//! move: through `checkout` if a person asked for it there, or `automatic` as the last step of acceptance.

pub(crate) mod automatic;
mod checkout;
pub(crate) mod merge;

use std::collections::HashSet;

use serde::Serialize;
use whetstone_core::files::Lock;
use whetstone_core::{Caller, Code, Digest, Error, Result, State};
use whetstone_gate::Watcher;
use whetstone_repo::{Commit, Repository};

use crate::db::Db;
use crate::history::History;
use crate::operations::lifecycle;
use crate::operations::upkeep::upkeep;
use crate::records::{self, EventKind, Task};
use crate::{TaskId, Tasks};
use checkout::UserCheckout;
pub(crate) use merge::is_in;
use merge::{Destination, Merge};
pub use merge::{NotLanded, judged_merge};

/// The landing branch of a shift, unless the settings name another.
pub const DEFAULT_BRANCH: &str = "whetstone/landed";
/// How often a merge is made again because its branch has moved meanwhile.
const TRIES: usize = 5;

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
    let history = tasks.read(|db| db.history(&db.task(id)?))?;
    let (_, attempt) = history.accepted().ok_or_else(|| {
        let message =
            format!("task {id} is {}. Only an accepted one can be landed.", history.task.state);
        Error::new(Code::InvalidState, message)
    })?;
    let repository = Repository::open(tasks.workspace.root())?;
    let candidate = attempt.candidate.clone();
    if repository.git().resolve(candidate.as_str())?.is_none() {
        let message = format!("this clone lacks the accepted commit {candidate}. Fetch it.");
        return Err(Error::new(Code::NotFound, message).into());
    }
    let state = &tasks.local()?.state;
    let here = UserCheckout::at(tasks.workspace.root(), state)?;
    let branch = options.onto.clone().or(here.branch.clone());
    let _lock = lock(state, branch.as_deref().unwrap_or("HEAD"))?;
    let is_here = branch == here.branch;
    let other_branch = branch.as_deref().filter(|_| !is_here);
    let mut warnings = if is_here { finish_interrupted(tasks, caller, &here)? } else { Vec::new() };

    let watcher = Watcher { cancel: &caller.cancel, progress: &|note| caller.report(note) };
    for _ in 0..TRIES {
        let tip = match other_branch {
            Some(branch) => repository.tip(branch)?,
            None => Some(here.head()?),
        };
        let head = tip.clone().map_or_else(|| here.head(), Ok)?;
        let destination =
            Destination { branch: branch.as_deref(), head: &head, verify: !options.no_verify };
        let merge = merge::make(&tasks.store, &tasks.workspace, &history, destination, watcher)?;
        let landed = merge.record(branch.as_deref());
        if merge.commit != head || tip.is_none() {
            let has_moved = match other_branch {
                Some(branch) => {
                    advance_unused(&repository, branch, tip.as_ref(), &merge.commit, id)?
                }
                None => here.advance(&history, &head, &landed, &mut warnings)?,
            };
            if !has_moved {
                continue;
            }
        }
        tasks.write(caller, |db| record(db, id, &landed))?;
        if is_here {
            here.forget_journal()?;
        }
        warnings.extend(unlanded_dependencies(tasks, &repository, &history, &merge)?);
        let merged = merge.commit != head;
        return Ok(Landed {
            task: id.clone(),
            candidate,
            branch,
            head: merge.commit,
            merged,
            warnings,
        });
    }
    let message =
        format!("the branch moved {TRIES} times while its merge was being judged. Try again.");
    Err(Error::new(Code::InvalidState, message).into())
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
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let is_free =
            |task: &Task| waiting.iter().all(|other| !task.depends_on.contains(&other.id));
        ordered.push(waiting.remove(waiting.iter().position(is_free).unwrap_or(0)).id);
    }
    Ok(ordered)
}

/// Notes as landed those of `ids` that someone has merged into their target with plain git. With
/// `thorough` it finds a squash or a cherry-pick too, which takes a merge for each.
pub(crate) fn notice_merges(tasks: &Tasks, ids: &[TaskId], thorough: bool) -> Result<bool> {
    if ids.is_empty() || tasks.local.is_none() || tasks.workspace.git_common_dir().is_none() {
        return Ok(false);
    }
    let repository = Repository::open(tasks.workspace.root())?;
    let fallback = whetstone_repo::branch_at(tasks.workspace.root())?;
    let (mut branches, mut noticed) = (std::collections::HashMap::new(), false);
    for id in ids {
        let history = tasks.read(|db| db.history(&db.task(id)?))?;
        let Some((execution, attempt)) = history.accepted() else { continue };
        for branch in execution.target.iter().chain(&fallback) {
            if !branches.contains_key(branch) {
                let tip = repository.tip(branch)?;
                let within =
                    tip.as_ref().map(|tip| repository.pins_within("tasks", tip)).transpose()?;
                branches.insert(branch.clone(), tip.zip(within));
            }
            let Some((tip, within)) = &branches[branch] else { continue };
            let commit = match within.contains(&attempt.candidate) {
                true => &attempt.candidate,
                false
                    if thorough
                        && repository.would_change(tip, &attempt.candidate) == Ok(false) =>
                {
                    tip
                }
                false => continue,
            };
            let landed = records::Landed {
                branch: Some(branch.clone()),
                commit: commit.clone(),
                verified: false,
            };
            // Whetstone did nothing, so this is no event.
            let note =
                |db: &Db| db.save_task(&mut Task { landed: Some(landed.clone()), ..db.task(id)? });
            tasks.store.write(|tx| Db::within(tx, None, note))?;
            noticed = true;
            break;
        }
    }
    Ok(noticed)
}

/// The right to move `branch`. Hold it from reading the branch until it has moved.
pub fn lock(state: &State, branch: &str) -> Result<Lock> {
    Lock::acquire(&lock_path(state, branch))
}

fn lock_path(state: &State, branch: &str) -> std::path::PathBuf {
    state.dir().join("landing").join(format!("{}.lock", &Digest::of(branch).hex()[..32]))
}

/// Moves a branch that nobody may have checked out. False if it has moved meanwhile.
fn advance_unused(
    repository: &Repository,
    branch: &str,
    old: Option<&Commit>,
    new: &Commit,
    task: &TaskId,
) -> Result<bool> {
    if repository.is_checked_out(branch)? {
        let message = format!(
            "{branch} is checked out, so it was not moved. Run `whetstone tasks land {task}` there."
        );
        return Err(Error::new(Code::BranchCheckedOut, message));
    }
    repository.advance(branch, old, new, &format!("whetstone: land {task}"))
}

fn finish_interrupted(tasks: &Tasks, caller: &Caller, here: &UserCheckout) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    if let Some((task, landed)) = here.recover(&mut warnings)? {
        tasks.write(caller, |db| record(db, &task, &landed))?;
        warnings
            .insert(0, format!("The landing of {task} had been cut short, and is now finished."));
    }
    here.forget_journal()?;
    Ok(warnings)
}

/// Puts a landing on record, also for the accepted work that came along with the task.
fn record(db: &Db, id: &TaskId, landed: &records::Landed) -> Result<()> {
    let how = if landed.verified { "" } else { "its merge was not verified" };
    mark(db, id, landed, how)?;
    let history = db.history(&db.task(id)?)?;
    for other in history.accepted().iter().flat_map(|(_, attempt)| &attempt.builds_on) {
        if db.find_task(other)?.is_some_and(|task| task.landed.is_none()) {
            mark(db, other, landed, &format!("with {id}"))?;
        }
    }
    Ok(())
}

fn mark(db: &Db, id: &TaskId, landed: &records::Landed, how: &str) -> Result<()> {
    let mut task = db.task(id)?;
    if task
        .landed
        .as_ref()
        .is_some_and(|old| (&old.branch, &old.commit) == (&landed.branch, &landed.commit))
    {
        return Ok(());
    }
    task.landed = Some(landed.clone());
    let text = if how.is_empty() {
        landed.commit.to_string()
    } else {
        format!("{} ({how})", landed.commit)
    };
    lifecycle::record(db, &mut task, EventKind::Landed, Some(text))?;
    db.save_task(&mut task)
}

fn unlanded_dependencies(
    tasks: &Tasks,
    repository: &Repository,
    history: &History,
    merge: &Merge,
) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for need in &history.task.depends_on {
        let need = tasks.read(|db| db.history(&db.task(need)?))?;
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
