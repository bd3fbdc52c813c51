//! What every call begins with, so that no process has to run for time to take effect.

use whetstone_core::{Caller, Result};

use super::isolate;
use crate::db::{self, Db};
use crate::landing::rejection;
use crate::lifecycle;
use crate::model::ids::TaskId;
use crate::model::phase::Trigger;
use crate::tasks::Tasks;

/// Reopens the tasks whose leases have run out, renews the caller's, and takes up the work of
/// processes that have died.
pub fn upkeep(tasks: &Tasks, caller: &Caller) -> Result<()> {
    if let Some(local) = &tasks.local
        && let Err(error) =
            rejection::finish_interrupted(&tasks.store, &local.state, &tasks.workspace)
    {
        tracing::warn!("cannot finish a rejection that was interrupted: {error}");
    }
    let holder = &caller.actor.name;
    let (lapsed, due) =
        tasks.read(|db| Ok((db.tasks_with_lapsed_leases()?, db.leases_due(holder)?)))?;
    for batch in lapsed.chunks(100) {
        let expire_all = |db: &Db| batch.iter().try_for_each(|id| expire(db, id));
        db::write(&tasks.store, None, expire_all)?;
    }
    for lease_s in due {
        tasks.write(caller, |db| db.renew_leases(holder, lease_s))?;
    }
    isolate::tidy(tasks);
    // A command exits too soon to finish a job that it does not wait for.
    if caller.patient { Ok(()) } else { tasks.resume_orphaned_jobs() }
}

fn expire(db: &Db, id: &TaskId) -> Result<()> {
    let mut task = db.task(id)?;
    if db.execution_of(&task)?.is_some_and(|execution| execution.has_lapsed(db.now())) {
        lifecycle::advance(db, &mut task, Trigger::Expire, None)?;
    }
    Ok(())
}
