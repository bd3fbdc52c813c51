//! Keeping a landing branch of this clone up to date, for a shift.

use whetstone_core::{Caller, Code, Error, Result};
use whetstone_gate::{Judge, Watcher};

use super::land;
use super::merged_by_hand::{self, Search};
use crate::db::{self, Db};
use crate::landing::local::{self, LocalBranch};
use crate::landing::merge::{Landing, NotLanded};
use crate::landing::rebuild::{self, Rebuilt, Source};
use crate::landing::{branch, record};
use crate::model::ids::TaskId;
use crate::model::records::{Execution, Landed};
use crate::tasks::Tasks;

/// Makes `branch` hold its source and the commits that the source has never taken, or changes nothing.
pub fn rebuild(
    tasks: &Tasks,
    caller: &Caller,
    judge: &Judge,
    branch: &str,
    source: &Source<'_>,
) -> Result<(), NotLanded> {
    let _lock = local::lock(&tasks.local()?.state, branch)?;
    let repository = judge.repository();
    let old = repository.tip(branch)?;
    let Rebuilt { tip, moves } = rebuild::rebuild(judge, caller, (branch, old.as_ref()), source)?;
    if old.as_ref() == Some(&tip) {
        return Ok(());
    }
    let why = format!("whetstone: rebuild on {}", source.name);
    if repository.is_checked_out(branch)?
        || !repository.advance(branch, old.as_ref(), &tip, &why)?
    {
        let message =
            format!("{branch} was moved or checked out while the shift began. Start it again.");
        return Err(Error::new(Code::InvalidState, message).into());
    }
    Ok(db::write(&tasks.store, None, |db| record::moves(db, &moves))?)
}

/// The tasks that were accepted while someone had `branch` checked out, and have not landed since.
/// Each comes after those that it depends on.
pub fn waiting_to_land(tasks: &Tasks, branch: &str) -> Result<Vec<TaskId>> {
    // In a team's store, another clone may have a branch of the same name.
    let here = tasks.local.as_ref().map(|local| &local.id);
    let is_for_it = |claim: Execution| {
        claim.landing_branch() == Some(branch)
            && claim.site.is_some_and(|site| Some(&site.repository) == here)
    };
    let read = |db: &Db| {
        let mut waiting = Vec::new();
        for task in db.accepted_tasks()? {
            if task.landed.is_none()
                && !task.imported
                && db.execution_of(&task)?.is_some_and(is_for_it)
            {
                waiting.push(task);
            }
        }
        Ok(land::dependencies_first(waiting))
    };
    let waiting = tasks.read(read)?;
    if merged_by_hand::notice(tasks, &waiting, Search::Contents) {
        tasks.read(read)
    } else {
        Ok(waiting)
    }
}

/// Lands one of those tasks on the branch `name`. Unlike `tasks land`, this never changes a checkout.
pub fn land_waiting(tasks: &Tasks, caller: &Caller, id: &TaskId, name: &str) -> Result<()> {
    let history = &tasks.history(id)?;
    let judge = &local::judge_of_merges(&tasks.workspace, &tasks.store, history)?;
    let load = &|id: &_| tasks.read(|db| db.find_history(id));
    let watcher = Watcher { cancel: &caller.cancel, progress: &|note| caller.report(note) };
    let landing = Landing::new(judge, history, load, watcher);

    let _lock = local::wait_for_lock(&tasks.local()?.state, name, &caller.cancel)?;
    let repository = judge.repository();
    let gone = || Error::new(Code::NotFound, format!("the branch {name} has been deleted."));
    let start = repository.tip(name)?.ok_or_else(gone)?;
    let merge = branch::land(&landing, &mut LocalBranch { repository, name, start, task: id });
    let landed = merge.map_err(|failure| failure.error)?.landed;
    tasks.write(caller, |db| record::landing(db, id, &landed))
}

/// Records that a person has merged an accepted task somewhere else, as in a pull request.
pub fn note_merge(tasks: &Tasks, caller: &Caller, id: &TaskId, landed: &Landed) -> Result<()> {
    tasks.write(caller, |db| record::landing(db, id, landed))
}
