//! Landing on a branch of this clone.

use std::path::PathBuf;
use std::time::Duration;

use whetstone_core::files::Lock;
use whetstone_core::{Cancel, Code, Digest, Error, Result, State, Workspace};
use whetstone_gate::{Frozen, Judge};
use whetstone_repo::{Commit, Repository};
use whetstone_store::Store;

use super::branch::{Branch, Tip};
use super::merge::Merge;
use crate::db;
use crate::machine::Machine;
use crate::model::history::History;
use crate::model::ids::TaskId;

/// A branch that nobody may have checked out.
pub struct LocalBranch<'a> {
    pub repository: &'a Repository,
    pub name: &'a str,
    /// Where it starts if it does not exist yet.
    pub start: Commit,
    pub task: &'a TaskId,
}

impl Branch for LocalBranch<'_> {
    fn name(&self) -> Option<&str> {
        Some(self.name)
    }

    fn tip(&self) -> Result<Tip> {
        let new = || Tip { exists: false, ..Tip::at(self.start.clone()) };
        Ok(self.repository.tip(self.name)?.map_or_else(new, Tip::at))
    }

    fn advance(&mut self, from: &Tip, merge: &Merge) -> Result<bool> {
        let Self { repository, name, task, .. } = *self;
        if repository.is_checked_out(name)? {
            let message = format!(
                "{name} is checked out in a worktree, so it was not moved. Run `whetstone tasks land {task}` in that worktree."
            );
            return Err(Error::new(Code::BranchCheckedOut, message));
        }
        let old = from.exists.then_some(&from.commit);
        repository.advance(name, old, &merge.commit, &format!("whetstone: land {task}"))
    }
}

/// A merge is judged by the gate in force now, or if there is none, by the one that judged the task.
pub fn judge_of_merges(workspace: &Workspace, store: &Store, history: &History) -> Result<Judge> {
    let of_claim = history.live().and_then(|execution| execution.gate_digest.as_ref());
    let frozen = match (store.is_shared(), Frozen::load(workspace)?) {
        (true, _) => db::read(store, |db| db.gate(db.team_gate()?.as_ref()))?,
        (false, Some(frozen)) => frozen,
        (false, None) => db::read(store, |db| db.gate(of_claim))?,
    };
    Machine::local(workspace, store)?.judge(frozen)
}

/// The right to move `branch`. Hold it from reading the branch until it has moved.
pub fn lock(state: &State, branch: &str) -> Result<Lock> {
    Lock::acquire(&lock_path(state, branch))
}

/// The same, but it gives up when `cancel` is set.
pub fn wait_for_lock(state: &State, branch: &str, cancel: &Cancel) -> Result<Lock> {
    while !cancel.is_cancelled() {
        if let Some(lock) = Lock::try_acquire(&lock_path(state, branch))? {
            return Ok(lock);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Err(Error::new(Code::Cancelled, "the landing was cancelled."))
}

/// The folder with the line of the jobs that are to land on `branch`.
pub fn line_dir(state: &State, branch: &str) -> PathBuf {
    lock_path(state, branch).with_extension("line")
}

fn lock_path(state: &State, branch: &str) -> PathBuf {
    state.dir().join("landing").join(format!("{}.lock", &Digest::of(branch).hex()[..32]))
}
