//! Recording where tasks have landed.

use serde::{Deserialize, Serialize};
use whetstone_core::Result;
use whetstone_repo::Commit;

use crate::db::Db;
use crate::lifecycle;
use crate::model::event::EventKind;
use crate::model::ids::TaskId;
use crate::model::records::{Landed, Task};

/// Says that a task's work is in another commit, now that its landing branch has been rebuilt.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Move {
    /// The task.
    pub task: TaskId,
    /// The commit that it had landed as.
    pub from: Commit,
    /// Where its work is now.
    pub to: Landed,
}

/// Has each task's record follow its work, so that `tasks land --all` brings none of it back.
pub fn moves(db: &Db, moves: &[Move]) -> Result<()> {
    for Move { task, from, to } in moves {
        let Some(task) = db.find_task(task)? else { continue };
        if task.landed.as_ref().is_some_and(|landed| landed.commit == *from) {
            db.save_task(&Task { landed: Some(to.clone()), ..task })?;
        }
    }
    Ok(())
}

/// Records a landing, also for the accepted work that came along with the task.
pub fn landing(db: &Db, id: &TaskId, landed: &Landed) -> Result<()> {
    mark(db, id, landed, if landed.verified { "" } else { " (its merge was not verified)" })?;
    let history = db.history(&db.task(id)?)?;
    for other in history.accepted().iter().flat_map(|(_, attempt)| &attempt.builds_on) {
        if db.find_task(other)?.is_some_and(|task| task.landed.is_none()) {
            mark(db, other, landed, &format!(" (with {id})"))?;
        }
    }
    Ok(())
}

fn mark(db: &Db, id: &TaskId, landed: &Landed, remark: &str) -> Result<()> {
    let mut task = db.task(id)?;
    let is_same = |old: &Landed| old.branch == landed.branch && old.commit == landed.commit;
    if task.landed.as_ref().is_some_and(is_same) {
        return Ok(());
    }
    task.landed = Some(landed.clone());
    lifecycle::record(
        db,
        &mut task,
        EventKind::Landed,
        Some(format!("{}{remark}", landed.commit)),
    )?;
    db.save_task(&task)
}
