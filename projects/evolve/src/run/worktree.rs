//! The private checkout in which an agent edits. One directory serves run after run, so that its
//! builds stay warm, and whatever is in it goes under a ref before it is reset.

use std::path::PathBuf;

use whetstone_core::{Code, Error, Result, files};
use whetstone_repo::{Change, Mirror};

use crate::evolution::LockedLoop;
use crate::{Candidate, Run, db};

/// Makes the worktree hold the Parent, and gives its path.
pub fn reset(locked: &LockedLoop) -> Result<PathBuf> {
    if let Some(last) = locked.storage.store.read(db::last_run)? {
        keep_late_edits(locked, &last)?;
    }
    let home = home(locked);
    if home.is_symlink() {
        let message = format!("{} is a symlink. Remove it.", home.display());
        return Err(Error::new(Code::IoError, message));
    }
    files::create_ignored_dir(&home)?;
    let mirror = mirror(locked, home.join("evolve"));
    mirror.reset(&locked.repository, &locked.view.parent, &locked.view.frozen.gate.cache)?;
    Ok(mirror.dir().to_owned())
}

/// The worktree of `run`. If it is not where it was, the repository may have been moved.
pub fn of_run(locked: &LockedLoop, run: &Run) -> Mirror {
    let recorded = mirror(locked, run.worktree.clone());
    if recorded.exists() { recorded } else { mirror(locked, home(locked).join("evolve")) }
}

/// Commits and pins the edits of the open `run`, unless it has none.
pub fn take_edits(locked: &LockedLoop, run: &Run) -> Result<Option<(Candidate, Vec<Change>)>> {
    let worktree = of_run(locked, run);
    if !worktree.exists() {
        return Ok(None);
    }
    let summary = run.summary.as_deref().unwrap_or("Improve on the Parent");
    let message = format!("{summary}\n\nWhetstone-Run: {}", run.id);
    let snapshot = worktree.snapshot(&locked.repository, &run.parent, &message)?;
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
    };
    Ok(Some((candidate, changes)))
}

/// An agent may go on editing after it has solidified.
fn keep_late_edits(locked: &LockedLoop, run: &Run) -> Result<()> {
    let worktree = of_run(locked, run);
    if !worktree.exists() {
        return Ok(());
    }
    let judged = run.candidate.as_ref().map_or(&run.parent, |candidate| &candidate.commit);
    // What was judged may have been pruned since.
    let base = locked.repository.git().resolve(judged.as_str())?;
    let base = base.as_ref().unwrap_or(&locked.view.parent);
    let message = format!("Keep what was edited after the run {}", run.id);
    let late = worktree.snapshot(&locked.repository, base, &message)?.commit;
    if late != *base {
        locked.repository.pin(&format!("{}-late-{}", pin_of(run), late.short()), &late)?;
    }
    Ok(())
}

fn home(locked: &LockedLoop) -> PathBuf {
    files::resolve(&locked.workspace.root().join(".whetstone")).join("work")
}

fn mirror(locked: &LockedLoop, dir: PathBuf) -> Mirror {
    Mirror::new(dir, locked.storage.state.dir().join("evolve/control"))
}

/// The name of a run's pin, and the beginning of the names of its others.
pub(crate) fn pin_of(run: &Run) -> String {
    format!("evolve/{}", run.id)
}
