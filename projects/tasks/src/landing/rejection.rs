//! Carrying a rejection out: the branch moves and the tasks go back, both or neither.
//!
//! The branch moves inside the store's transaction. In case that is then lost, a journal is written
//! first, from which the next call to any task operation finishes the work.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use whetstone_core::files::{self, Lock};
use whetstone_core::{Actor, Code, Error, Result, State, Workspace};
use whetstone_repo::{Commit, Repository};
use whetstone_store::Store;

use super::record::{self, Move};
use crate::db::{self, Db};
use crate::lifecycle;
use crate::lineage::rejected;
use crate::model::event::EventKind;
use crate::model::evidence::{Added, Evidence, Reviewed, Verdict};
use crate::model::ids::TaskId;
use crate::model::phase::{Phase, Trigger};
use crate::model::records::Task;
use crate::policy;

/// All that is to happen because a person rejects a task.
#[derive(Serialize, Deserialize)]
pub struct Rejection {
    pub task: TaskId,
    pub attempt: u32,
    pub by: Actor,
    pub note: String,
    /// `None` if the task has no commit on a landing branch.
    pub rewrite: Option<Rewrite>,
}

/// What becomes of the landing branch.
#[derive(Serialize, Deserialize)]
pub struct Rewrite {
    pub branch: String,
    /// The task's commit.
    pub unwanted: Commit,
    pub from: Commit,
    pub to: Commit,
    pub moves: Vec<Move>,
    /// The other tasks that come off.
    pub off: Vec<TaskId>,
    /// Those of them that get a dependency on the task, each with the reason.
    pub entangled: Vec<(TaskId, String)>,
}

impl Rejection {
    /// Gives the tasks that now wait. `None`, with nothing changed, if the branch has moved meanwhile.
    pub fn carry_out(
        &self,
        store: &Store,
        state: &State,
        repository: &Repository,
    ) -> Result<Option<Vec<TaskId>>> {
        let _lock = Lock::acquire(&journal(state).with_extension("lock"))?;
        finish_journal(store, state, repository)?;
        let actor = Some(self.by.name.as_str());
        let Some(rewrite) = &self.rewrite else {
            return db::write(store, actor, |db| self.record(db)).map(Some);
        };
        repository.pin(&rejected::pin(&self.task, self.attempt), &rewrite.from)?;
        files::write_durably(&journal(state), serde_json::to_vec(self).map_err(Error::internal)?)?;

        // The transaction may be tried again, and the branch must move only once.
        let mut has_moved = None;
        let waiting = db::write(store, actor, |db| {
            let waiting = self.record(db)?;
            has_moved =
                Some(has_moved == Some(true) || rewrite.move_branch(repository, &self.task)?);
            let undo = || Error::new(Code::InvalidState, "the branch has moved.");
            (has_moved == Some(true)).then_some(waiting).ok_or_else(undo)
        });
        if has_moved == Some(false) || waiting.is_ok() {
            files::remove(&journal(state))?;
            return Ok(waiting.ok());
        }
        waiting.map(Some)
    }

    /// Sends the task back, and has all that depends on it wait. Gives those tasks.
    fn record(&self, db: &Db) -> Result<Vec<TaskId>> {
        let mut task = db.task(&self.task)?;
        if !self.applies_to(&task) {
            let message = format!("{} has changed meanwhile, so nothing was rejected.", task.id);
            return Err(Error::new(Code::CandidateChanged, message));
        }
        self.refuse_attempt(db, &mut task)?;
        task.landed = None;
        lifecycle::advance(db, &mut task, Trigger::Reject, Some(self.note.clone()))?;

        let (mut off, mut entangled) = (Vec::new(), self.built_on_it(db)?);
        if let Some(rewrite) = &self.rewrite {
            record::moves(db, &rewrite.moves)?;
            off.clone_from(&rewrite.off);
            entangled.extend(rewrite.entangled.iter().cloned());
        }
        off.extend(entangled.iter().map(|(id, _)| id.clone()));
        off.sort();
        off.dedup();
        for id in &off {
            let mut why = format!("It needs {}, which was rejected.", self.task);
            if let Some((_, cause)) = entangled.iter().find(|(other, _)| other == id) {
                self.add_dependency(db, id)?;
                why += &format!(" Without that: {cause}");
            }
            recall(db, &mut db.task(id)?, why)?;
        }
        hold_up_dependents(db, &self.task, off)
    }

    /// The tasks whose change has yet to land, and would bring the rejected one along.
    fn built_on_it(&self, db: &Db) -> Result<Vec<(TaskId, String)>> {
        let mut found = Vec::new();
        for task in db.tasks_with_attempts()? {
            let may_land = matches!(task.phase, Phase::Review | Phase::Landing | Phase::Accepted);
            if may_land
                && task.landed.is_none()
                && db.attempt(&task.id, task.attempts)?.builds_on.contains(&self.task)
            {
                found.push((task.id, "its own change is incomplete.".to_owned()));
            }
        }
        Ok(found)
    }

    fn applies_to(&self, task: &Task) -> bool {
        task.phase == Phase::Accepted && task.attempts == self.attempt
    }

    /// As a reviewer's refusal, the note reaches the next worker, and the reviewer of its change.
    fn refuse_attempt(&self, db: &Db, task: &mut Task) -> Result<()> {
        let mut attempt = db.attempt(&task.id, self.attempt)?;
        let review = Reviewed {
            reviewer: self.by.name.clone(),
            independence: self.by.kind,
            evidence: self.note.clone(),
        };
        let criterion = Added::Review.into();
        for waiver in task.waivers.iter_mut().filter(|it| it.criterion == criterion) {
            waiver.withdrawn_at.get_or_insert(db.now());
        }
        attempt.evidence.retain(|item| item.criterion != criterion);
        attempt.evidence.push(Evidence {
            verdict: Verdict::Fail,
            text: Some(policy::DOES_THE_TASK.to_owned()),
            review: Some(review),
            ..Evidence::pending(criterion)
        });
        db.save_attempt(&task.id, &attempt)
    }

    /// Makes `id` depend on the rejected task, unless the two would then wait for each other.
    fn add_dependency(&self, db: &Db, id: &TaskId) -> Result<()> {
        let mut task = db.task(id)?;
        if db.all_dependents(id)?.contains(&self.task) || task.depends_on.contains(&self.task) {
            return Ok(());
        }
        let needs = [task.depends_on.as_slice(), std::slice::from_ref(&self.task)].concat();
        lifecycle::link(db, &mut task, needs)
    }
}

/// Blocks what depends on `task` or on those that are `recalled` with it, and recalls any work on
/// that which has not landed. Gives all the tasks that wait.
fn hold_up_dependents(db: &Db, task: &TaskId, recalled: Vec<TaskId>) -> Result<Vec<TaskId>> {
    let mut reopened = [recalled.as_slice(), std::slice::from_ref(task)].concat();
    let mut waiting = recalled;
    while let Some(need) = reopened.pop() {
        for id in db.dependents(&need)? {
            let mut task = db.task(&id)?;
            if task.state.is_held() || (task.phase == Phase::Accepted && task.landed.is_none()) {
                recall(db, &mut task, format!("It needs {need}, which was sent back."))?;
                reopened.push(id.clone());
            }
            if task.state.is_done() {
                continue;
            }
            let needs = task.depends_on.clone();
            lifecycle::link(db, &mut task, needs)?;
            if task.phase != Phase::Cancelled && !waiting.contains(&id) {
                waiting.push(id);
            }
        }
    }
    Ok(waiting)
}

impl Rewrite {
    fn move_branch(&self, repository: &Repository, task: &TaskId) -> Result<bool> {
        require_free(repository, &self.branch)?;
        let why = format!("whetstone: reject {task}");
        repository.advance(&self.branch, Some(&self.from), &self.to, &why)
    }
}

/// Refuses a branch that someone is on.
pub fn require_free(repository: &Repository, branch: &str) -> Result<()> {
    if !repository.is_checked_out(branch)? {
        return Ok(());
    }
    let message = format!(
        "{branch} is checked out, so nothing was changed. Switch to another branch there, and try again."
    );
    Err(Error::new(Code::BranchCheckedOut, message))
}

/// Finishes a rejection that was killed after it had moved the branch, and forgets any other.
pub fn finish_interrupted(store: &Store, state: &State, workspace: &Workspace) -> Result<()> {
    if !journal(state).exists() {
        return Ok(());
    }
    let Some(_lock) = Lock::try_acquire(&journal(state).with_extension("lock"))? else {
        return Ok(());
    };
    finish_journal(store, state, &Repository::open(workspace.root())?)
}

fn finish_journal(store: &Store, state: &State, repository: &Repository) -> Result<()> {
    let Some(bytes) = files::read(&journal(state))? else { return Ok(()) };
    let rejection: Rejection = serde_json::from_slice(&bytes).map_err(Error::internal)?;
    if let Some(Rewrite { branch, unwanted, .. }) = &rejection.rewrite
        && !repository.branches_with(unwanted)?.contains(branch)
    {
        db::write(store, Some(&rejection.by.name), |db| {
            let is_due = rejection.applies_to(&db.task(&rejection.task)?);
            is_due.then(|| rejection.record(db)).transpose()
        })?;
    }
    files::remove(&journal(state))
}

/// Ends the claim on a task, or its acceptance. Its work is kept for the next claim.
fn recall(db: &Db, task: &mut Task, why: String) -> Result<()> {
    task.landed = None;
    lifecycle::record(db, task, EventKind::Noted, Some(why))?;
    lifecycle::advance(db, task, Trigger::Recall, None)
}

fn journal(state: &State) -> PathBuf {
    state.dir().join("landing/rejection.json")
}
