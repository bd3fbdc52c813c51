//! The one loop that merges a task, judges the merge and moves a branch.

use whetstone_core::{Code, Error, Result};
use whetstone_repo::{Commit, Repository};

use super::merge::{Landing, Merge, NotLanded};

/// A branch that a task can land on, wherever it is.
pub trait Branch {
    /// How often the merge is made again because someone else has moved the branch.
    const TRIES: usize = 5;

    /// `None` for a detached `HEAD`.
    fn name(&self) -> Option<&str>;

    /// Where it is now.
    fn tip(&self) -> Result<Tip>;

    /// Moves it to `merge`. False, with nothing changed, if it is no longer at `from`.
    fn advance(&mut self, from: &Tip, merge: &Merge) -> Result<bool>;
}

/// Where a branch was when it was read.
pub struct Tip {
    /// For a branch that does not exist yet, where it is to start.
    pub commit: Commit,
    pub exists: bool,
    /// The merge that an earlier run of the same job has judged. It may have landed.
    pub earlier_merge: Option<Commit>,
}

impl Tip {
    pub fn at(commit: Commit) -> Self {
        Self { commit, exists: true, earlier_merge: None }
    }

    /// That earlier merge, if it has landed.
    pub fn landed_earlier(&self, repository: &Repository) -> Option<&Commit> {
        self.earlier_merge
            .as_ref()
            .filter(|it| repository.is_ancestor(it, &self.commit) == Ok(true))
    }
}

/// Brings the task's candidate onto `branch`, or changes nothing.
pub fn land<B: Branch>(landing: &Landing<'_>, branch: &mut B) -> Result<Merge, NotLanded> {
    let repository = landing.judge.repository();
    for _ in 0..B::TRIES {
        if landing.watcher.cancel.is_cancelled() {
            return Err(Error::new(Code::Cancelled, "the landing was cancelled.").into());
        }
        let tip = branch.tip()?;
        let merge = match tip.landed_earlier(repository) {
            Some(earlier) => Merge::already_in(branch.name(), &tip.commit, earlier, true),
            None => landing.merge(branch.name(), &tip.commit)?,
        };
        let is_there = tip.exists && merge.commit == tip.commit;
        if is_there || branch.advance(&tip, &merge)? {
            return Ok(merge);
        }
    }
    let message = format!(
        "the branch moved {} times while the merge was being checked. Try again.",
        B::TRIES
    );
    Err(Error::new(Code::InvalidState, message).into())
}
