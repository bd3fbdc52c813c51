//! The report on a shift: its journal, compared with the tasks as they are now.

pub(crate) mod tasks;

mod model;
mod replay;

use std::time::SystemTime;

use whetstone_core::{Caller, Result, Workspace};

use crate::journal::Folder;
use crate::queue::Records;
pub use model::{Attempt, FORGE_BRANCH, Kept, Landed, Need, Pending, Report};

/// The report on `shift`, or on the latest. `None` if no shift has run here.
pub fn report(
    records: &dyn Records,
    workspace: &Workspace,
    caller: &Caller,
    shift: Option<&str>,
) -> Result<Option<Report>> {
    let state = workspace.state()?;
    let folder = match shift {
        Some(id) => Some(Folder::named(&state, id)?),
        None => Folder::all(&state).pop(),
    };
    let Some(folder) = folder else { return Ok(None) };
    // Asked first, so that a shift that ends meanwhile does not seem to have been killed.
    let running_at = folder.is_running().then(|| SystemTime::now().into());
    let (mut report, assignment) = replay::replay(&folder, folder.lines()?, running_at)?;
    report.notices.extend(whetstone_gate::agent_notice(workspace)?);
    if report.branch != whetstone_evolve::BRANCH {
        tasks::add_tasks(&mut report, &assignment, records, caller)?;
    }
    Ok(Some(report))
}

#[cfg(test)]
mod tests;
