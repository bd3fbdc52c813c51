//! Recording where tasks have landed.

use whetstone_core::Result;

use crate::db::Db;
use crate::lifecycle;
use crate::model::event::EventKind;
use crate::model::ids::TaskId;
use crate::model::records::Landed;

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
