//! The private checkout in which an agent edits. One directory serves run after run, so that its
//! builds stay warm, and whatever is in it goes under a ref before it is reset.

use std::path::PathBuf;

use whetstone_core::{Code, Error, Result, files};
use whetstone_repo::{Change, Mirror};

use crate::evolution::Turn;
use crate::{Candidate, Run, ledger};

impl Turn<'_> {
    /// Makes the worktree hold the Parent, and gives its path.
    pub fn reset_worktree(&self) -> Result<PathBuf> {
        if let Some(last) = self.open.store.read(ledger::last_run)? {
            self.keep_late_edits(&last)?;
        }
        let home = self.worktree_home();
        if home.is_symlink() {
            let message = format!("{} is a symlink. Remove it.", home.display());
            return Err(Error::new(Code::IoError, message));
        }
        files::create_ignored_dir(&home)?;
        let mirror = self.mirror(home.join("evolve"));
        mirror.reset(&self.repository, &self.standing.parent, &self.standing.frozen.gate.cache)?;
        Ok(mirror.dir().to_owned())
    }

    /// The worktree of `run`. If it is not where it was, the repository may have been moved.
    pub fn worktree_of(&self, run: &Run) -> Mirror {
        let recorded = self.mirror(run.worktree.clone());
        if recorded.exists() { recorded } else { self.mirror(self.worktree_home().join("evolve")) }
    }

    /// Commits and pins the edits of the open `run`, unless it has none.
    pub fn take_edits(&self, run: &Run) -> Result<Option<(Candidate, Vec<Change>)>> {
        let worktree = self.worktree_of(run);
        if !worktree.exists() {
            return Ok(None);
        }
        let summary = run.summary.as_deref().unwrap_or("Improve on the Parent");
        let message = format!("{summary}\n\nWhetstone-Run: {}", run.id);
        let snapshot = worktree.snapshot(&self.repository, &run.parent, &message)?;
        if snapshot.commit == run.parent {
            return Ok(None);
        }
        let reference = self.repository.pin(&pin_of(run), &snapshot.commit)?;
        let changes = self.repository.changes(&run.parent, &snapshot.commit)?;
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
    fn keep_late_edits(&self, run: &Run) -> Result<()> {
        let worktree = self.worktree_of(run);
        if !worktree.exists() {
            return Ok(());
        }
        let judged = run.candidate.as_ref().map_or(&run.parent, |candidate| &candidate.commit);
        // What was judged may have been pruned since.
        let base = self.repository.git().resolve(judged.as_str())?;
        let base = base.as_ref().unwrap_or(&self.standing.parent);
        let message = format!("Keep what was edited after the run {}", run.id);
        let late = worktree.snapshot(&self.repository, base, &message)?.commit;
        if late != *base {
            self.repository.pin(&format!("{}-late-{}", pin_of(run), late.short()), &late)?;
        }
        Ok(())
    }

    fn worktree_home(&self) -> PathBuf {
        files::resolve(&self.workspace.root().join(".whetstone")).join("work")
    }

    fn mirror(&self, dir: PathBuf) -> Mirror {
        Mirror::new(dir, self.open.state.dir().join("evolve/control"))
    }
}

/// The name of a run's pin, and the beginning of the names of its others.
pub(crate) fn pin_of(run: &Run) -> String {
    format!("evolve/{}", run.id)
}
