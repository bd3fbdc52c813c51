//! The private checkout in which an agent edits.
//!
//! Unless it is a shift's, it lies in the user's checkout, where a sandboxed agent may write, but where test runners would
//! also collect its tests. So between runs it is moved to the state directory, which keeps its
//! builds warm. Whatever is in it goes under a ref before it is reset or removed.

use std::path::PathBuf;

use whetstone_core::{Fault, Result, files};
use whetstone_gate::AgentWorkspace;
use whetstone_repo::Change;

use crate::db;
use crate::ledger::LockedLoop;
use crate::run::record::{Candidate, Run};

/// How many of its paths a candidate lists.
const LISTED_PATHS: usize = 100;

/// Makes the worktree hold the Parent, and gives its path.
pub fn reset(locked: &LockedLoop, is_in_shift: bool) -> Result<PathBuf> {
    put_away(locked)?;
    let worktree = if is_in_shift {
        at(locked, AgentWorkspace::folder_for_shifts(&locked.storage.state).join("evolve"))
    } else {
        AgentWorkspace::make_folder_in(locked.workspace)?;
        usual(locked)
    };
    let stored = stored(locked);
    if stored.exists() {
        keep_late_edits(locked, &stored)?;
        worktree.take_over(&stored)?;
    }
    worktree.reset(&locked.repository, &locked.view.parent, &locked.view.frozen.gate)?;
    Ok(worktree.dir().to_owned())
}

/// Takes the worktree out of the user's checkout. No agent may be at work in it.
pub fn put_away(locked: &LockedLoop) -> Result<()> {
    let Some(last) = locked.storage.store.read(db::last_run)? else { return Ok(()) };
    let (worktree, stored) = (of_run(locked, &last), stored(locked));
    if !worktree.exists() {
        return Ok(());
    }
    // This fails across file systems, and where a late edit has made the directory anew.
    if worktree.park(&stored)? {
        return Ok(());
    }
    keep_late_edits(locked, &worktree)?;
    worktree.remove()
}

/// The worktree of `run`. If it is not where it was, the repository may have been moved.
pub fn of_run(locked: &LockedLoop, run: &Run) -> AgentWorkspace {
    let recorded = at(locked, run.worktree.clone());
    if recorded.exists() { recorded } else { usual(locked) }
}

/// Commits and pins the edits of the open `run`, unless it has none.
pub fn take_edits(
    locked: &LockedLoop,
    run: &Run,
) -> Result<Option<(Candidate, Vec<Change>)>, Fault> {
    let worktree = of_run(locked, run);
    if !worktree.exists() {
        return Ok(None);
    }
    let summary = run.summary.as_deref().unwrap_or("Improve on the Parent");
    let message = format!("{}\n\nWhetstone-Run: {}", whetstone_repo::subject(summary), run.id);
    let snapshot =
        worktree.snapshot(&locked.repository, &run.parent, &message, &locked.view.frozen.gate)?;
    if snapshot.commit == run.parent {
        return Ok(None);
    }
    let reference = locked.repository.pin(&pin_of(run), &snapshot.commit)?;
    let changes = locked.repository.changes(&run.parent, &snapshot.commit)?;
    let candidate = Candidate {
        commit: snapshot.commit,
        tree: snapshot.tree,
        reference,
        files: changes.len() as u64,
        lines: changes.iter().map(|change| change.added + change.removed).sum(),
        paths: changes.iter().take(LISTED_PATHS).map(|it| it.path.display().to_string()).collect(),
    };
    Ok(Some((candidate, changes)))
}

/// An agent may go on editing after it has solidified.
fn keep_late_edits(locked: &LockedLoop, worktree: &AgentWorkspace) -> Result<()> {
    let Some(run) = &locked.storage.store.read(db::last_run)? else { return Ok(()) };
    let judged = run.candidate.as_ref().map_or(&run.parent, |candidate| &candidate.commit);
    // What was judged may have been pruned since.
    let base = locked.repository.git().resolve(judged.as_str())?;
    let base = base.as_ref().unwrap_or(&locked.view.parent);
    let message = format!("Keep what was edited after the run {}", run.id);
    if let Some(late) = worktree.unsaved_work(&locked.repository, base, &message)? {
        locked.repository.pin(&format!("{}-late-{}", pin_of(run), late.short()), &late)?;
    }
    Ok(())
}

/// The worktree as it is kept between runs.
fn stored(locked: &LockedLoop) -> AgentWorkspace {
    at(locked, files::resolve(locked.storage.state.dir()).join("evolve/worktree"))
}

fn usual(locked: &LockedLoop) -> AgentWorkspace {
    at(locked, AgentWorkspace::folder_in(locked.workspace).join("evolve"))
}

fn at(locked: &LockedLoop, dir: PathBuf) -> AgentWorkspace {
    AgentWorkspace::new(dir, locked.storage.state.dir().join("evolve"))
}

/// The name of a run's pin, and the beginning of the names of its others.
pub(crate) fn pin_of(run: &Run) -> String {
    format!("evolve/{}", run.id)
}
