//! Removing the records and transcripts of old shifts.

use std::fs;
use std::time::{Duration, SystemTime};

use whetstone_core::{Caller, Result, State, files};
use whetstone_evolve::Evolution;
use whetstone_store::Timestamp;
use whetstone_tasks::list::Request;

use crate::journal::{self, Folder};
use crate::queue::{self, Records};

/// Removes the shifts that did nothing in the last `age`, and tells how many. It keeps the latest,
/// and each that a later shift may have to pick up after.
pub fn prune(
    records: &dyn Records,
    evolution: &Evolution,
    state: &State,
    caller: &Caller,
    age: Duration,
) -> Result<usize> {
    let mut shifts = Folder::all(state);
    shifts.pop();
    shifts.retain(|shift| !shift.is_running());
    if shifts.is_empty() {
        return Ok(0);
    }
    let (holders, has_workspaces) = (holders(records, evolution, caller)?, has_workspaces(state));
    let (now, mut removed) = (Timestamp::from(SystemTime::now()), 0);
    for shift in shifts {
        let is_old = shift.lines()?.last().is_some_and(|line| now.since(line.at) >= age);
        let holds_work = has_workspaces || holders.iter().any(|it| it.ends_with(&shift.actor()));
        if is_old && !holds_work {
            files::remove(&shift.dir)?;
            removed += 1;
        }
    }
    Ok(removed)
}

/// Everyone who holds a task, or has a run of the loop open.
fn holders(records: &dyn Records, evolution: &Evolution, caller: &Caller) -> Result<Vec<String>> {
    use whetstone_tasks::State::{Claimed, Review, Verifying};
    let runs = whetstone_evolve::log(evolution, false)?.runs.into_iter();
    let mut holders: Vec<_> =
        runs.filter(|run| run.ruling.is_none()).map(|run| run.actor.name).collect();
    for state in [Claimed, Verifying, Review] {
        let tasks =
            queue::all(records, caller, Request { state: Some(state), ..Request::default() })?;
        holders.extend(tasks.into_iter().filter_map(|task| task.holder));
    }
    Ok(holders)
}

/// Whether a shift on a team's tasks has a workspace here, whose work may not have been pushed.
fn has_workspaces(state: &State) -> bool {
    let list = |folder| fs::read_dir(folder).into_iter().flatten().flatten();
    list(journal::home(state).join("workspaces")).any(|team| list(team.path()).next().is_some())
}
