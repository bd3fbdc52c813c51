//! Landing as the last step of acceptance. It is a job, so it survives its server.
//!
//! The branch moves inside the transaction that accepts the task. If that is then lost, the job
//! runs again, and finds the commit that it had pinned on the branch.

use std::time::Duration;

use whetstone_core::files::Lock;
use whetstone_core::{Code, Error, Result, Workspace};
use whetstone_gate::Watcher;
use whetstone_repo::Repository;
use whetstone_store::Store;

use super::merge::{self, Destination, Merge, NotLanded};
use crate::TaskId;
use crate::db::Db;
use crate::operations::{lifecycle, origins, verify};
use crate::policy::{self, News};
use crate::records::{Attempt, EventKind, Landed, Problem, Task};

/// A merge that has been judged, or refused, while its branch stood still.
pub struct Prepared {
    repository: Repository,
    branch: String,
    /// Whether the branch was there.
    existed: bool,
    merge: Result<Merge, NotLanded>,
    _lock: Lock,
}

pub fn prepare(
    store: &Store,
    workspace: &Workspace,
    task: &TaskId,
    branch: &str,
    watcher: Watcher<'_>,
) -> Result<Prepared> {
    let _lock = wait_for_branch(workspace, branch, watcher)?;
    let history = store.read(|tx| Db::within(tx, None, |db| db.history(&db.task(task)?)))?;
    let (execution, attempt) = history.in_hand().ok_or_else(|| history.task.refusal())?;
    let repository = Repository::open(workspace.root())?;
    let existed = repository.tip(branch)?.is_some();
    let head =
        origins::local_tip(&repository, Some(branch))?.unwrap_or(attempt.fork(execution).clone());
    let pin = format!("landings/{task}/{}", attempt.number);
    let earlier = repository.git().resolve(&format!("refs/whetstone/{pin}"))?;
    let merge = match earlier.filter(|commit| repository.is_ancestor(commit, &head) == Ok(true)) {
        Some(commit) => Ok(Merge::none(&head, commit, true)),
        None => merge::make(
            store,
            workspace,
            &history,
            Destination { branch: Some(branch), head: &head, verify: true },
            watcher,
        ),
    };
    if let Some(merge) = merge.as_ref().ok().filter(|merge| merge.commit != head) {
        repository.pin(&pin, &merge.commit)?;
    }
    Ok(Prepared { repository, branch: branch.to_owned(), existed, merge, _lock })
}

/// Moves the branch and accepts the task, or gives the task back. `attempt` has just finished its job.
pub fn settle(db: &Db, mut task: Task, attempt: Attempt, prepared: &Prepared) -> Result<()> {
    let Prepared { repository, branch, .. } = prepared;
    let merge = match &prepared.merge {
        Ok(merge) => merge,
        Err(NotLanded { error, evidence }) => {
            return verify::give_back(
                db,
                task,
                Attempt { merge_evidence: evidence.clone(), ..attempt },
                Problem::from(error),
            );
        }
    };
    let old = prepared.existed.then_some(&merge.parent);
    let has_moved = match old == Some(&merge.commit) {
        true => Ok(true),
        false => super::advance_unused(repository, branch, old, &merge.commit, &task.id),
    };
    match &has_moved {
        Ok(false) => return verify::start(db, &task),
        // The work is as good as ever, so it is accepted, and a person lands it.
        Err(error) if error.code == Code::BranchCheckedOut => {
            lifecycle::record(db, &mut task, EventKind::Noted, Some(error.message.clone()))?;
        }
        Err(error) => return verify::give_back(db, task, attempt, Problem::from(error)),
        Ok(true) => {}
    }
    db.save_attempt(&task.id, &attempt)?;
    let ruling = policy::decide(&db.history(&task)?, News::Merged)?;
    lifecycle::apply(db, &mut task, ruling)?;
    if has_moved.is_ok() {
        super::record(db, &task.id, &merge.record(Some(branch)))
    } else {
        Ok(())
    }
}

/// Accepts a task whose merge a Bridge worker has judged and pushed.
pub fn settle_pushed(db: &Db, mut task: Task, landed: &Landed) -> Result<()> {
    let ruling = policy::decide(&db.history(&task)?, News::Merged)?;
    lifecycle::apply(db, &mut task, ruling)?;
    super::record(db, &task.id, landed)
}

fn wait_for_branch(workspace: &Workspace, branch: &str, watcher: Watcher<'_>) -> Result<Lock> {
    let path = super::lock_path(&workspace.state()?, branch);
    while !watcher.cancel.is_cancelled() {
        if let Some(lock) = Lock::try_acquire(&path)? {
            return Ok(lock);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Err(Error::new(Code::Cancelled, "the job was cancelled."))
}
