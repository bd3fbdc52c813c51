//! The report on a shift: its journal, compared with the tasks as they are now.

pub(crate) mod runs;
pub(crate) mod tasks;

mod merging;
mod model;
mod replay;

use std::time::SystemTime;

use whetstone_core::{Caller, Result, Workspace};

use crate::journal::Folder;
use crate::queue::Records;
pub use model::{Attempt, FORGE_BRANCH, Landed, Need, NeedKind, Pending, Report, Run, ToMerge};
use replay::Assignment;

/// The report on `shift`, or on the latest. `None` if no shift has run here.
///
/// The latest also has whatever earlier shifts have landed, and the person has yet to merge.
pub fn report(
    records: &dyn Records,
    workspace: &Workspace,
    caller: &Caller,
    shift: Option<&str>,
) -> Result<Option<Report>> {
    let state = workspace.state()?;
    let latest = Folder::all(&state).pop();
    let named = shift.map(|id| Folder::named(&state, id)).transpose()?;
    let Some(folder) = named.as_ref().or(latest.as_ref()) else { return Ok(None) };
    let (mut report, assignment) = from_journal(folder)?;
    report.notices.extend(whetstone_gate::agent_notice(workspace)?);
    tasks::add_needs(&mut report, &assignment, records, caller)?;
    if report.is_on_the_loop() {
        runs::add_runs(&mut report, workspace)?;
    } else {
        tasks::add_tasks(&mut report, &assignment, records, caller)?;
    }
    let is_latest = latest.as_ref().is_some_and(|latest| latest.id == folder.id);
    merging::add_work_to_merge(&mut report, is_latest, records, workspace, caller)?;
    Ok(Some(report))
}

/// What the journal alone says of each shift that can be read, oldest first. These list no tasks.
pub fn shifts(workspace: &Workspace) -> Result<Vec<Report>> {
    let folders = Folder::all(&workspace.state()?);
    Ok(folders.iter().filter_map(|folder| Some(from_journal(folder).ok()?.0)).collect())
}

/// The tasks on Whetstone's landing branches that the person has yet to merge.
pub fn tasks_to_merge(
    records: &dyn Records,
    workspace: &Workspace,
    caller: &Caller,
) -> Result<Vec<ToMerge>> {
    merging::tasks_on(&merging::branches(workspace)?, records, caller)
}

fn from_journal(folder: &Folder) -> Result<(Report, Assignment)> {
    // Asked first, so that a shift that ends meanwhile does not seem to have been killed.
    let running_at = folder.is_running().then(|| SystemTime::now().into());
    replay::replay(folder, folder.lines()?, running_at)
}

#[cfg(test)]
mod tests;
