//! Finding other tasks' work in a candidate, where that work was never accepted.
//!
//! This goes only by what git knows for certain: commits, and files that are the same to the byte.
//! Work that has been rewritten is judged as the new task's own.

#[cfg(test)]
mod tests;

use whetstone_core::Result;
use whetstone_repo::{Commit, FileChange, Repository};

use super::origins::OtherWork;
use crate::model::ids::TaskId;

/// A file with fewer lines may be the same as another by chance, as `__init__.py` often is.
const DISTINCT_LINES: usize = 3;

/// A candidate to look through.
pub struct Search<'a> {
    pub repository: &'a Repository,
    pub base: &'a Commit,
    /// The working tree as it was when the task was claimed.
    pub at_claim: &'a Commit,
    pub candidate: &'a Commit,
    /// How the candidate differs from the base.
    pub changes: &'a [FileChange],
}

impl Search<'_> {
    /// The tasks of those of `others` that were never accepted, and that the candidate holds.
    pub fn carried_tasks(&self, others: &[OtherWork]) -> Result<Vec<TaskId>> {
        let mut carried = Vec::new();
        for other in others.iter().filter(|other| other.accepted.is_none()) {
            let is_possible = other.is_refused || other.may_overlap(self.changes);
            if is_possible && !carried.contains(&other.task) && self.holds(other)? {
                carried.push(other.task.clone());
            }
        }
        Ok(carried)
    }

    fn holds(&self, other: &OtherWork) -> Result<bool> {
        if !other.is_in(self.repository)? {
            return Ok(false);
        }
        let mut theirs = self.repository.file_changes(&other.base, &other.commit)?;
        if other.is_refused && self.has_file_under_any_name(&theirs)? {
            return Ok(true);
        }
        // From here on, only the files that the candidate changes too can show anything.
        theirs.retain(|file| self.changes.iter().any(|ours| ours.path == file.path));
        if theirs.is_empty() {
            return Ok(false);
        }
        Ok(((other.shares_worktree || other.is_refused) && has_same_file(self.changes, &theirs))
            || self.descends_from(&other.commit)?
            || self.began_with(&theirs)?
            || (other.is_refused && self.contains_whole(other)?))
    }

    fn has_file_under_any_name(&self, theirs: &[FileChange]) -> Result<bool> {
        let ours = || self.changes.iter().flat_map(|change| &change.new);
        let theirs = theirs.iter().flat_map(|change| &change.new);
        for file in theirs.filter(|file| ours().any(|it| it.id == file.id)) {
            let contents = self.repository.read_file(file)?;
            if contents.split_inclusive(|byte| *byte == b'\n').count() >= DISTINCT_LINES {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn descends_from(&self, commit: &Commit) -> Result<bool> {
        Ok(self.repository.is_ancestor(commit, self.candidate)?
            && !self.repository.is_ancestor(commit, self.base)?)
    }

    /// Whether one of those files was there at the claim. It counts however it was edited since.
    fn began_with(&self, theirs: &[FileChange]) -> Result<bool> {
        // That commit may have been pruned, or be on the agent's machine alone.
        if self.repository.git().resolve(self.at_claim.as_str())?.is_none() {
            return Ok(false);
        }
        Ok(has_same_file(&self.repository.file_changes(self.base, self.at_claim)?, theirs))
    }

    /// Whether the candidate brings in all of that change, even if the files around it differ.
    fn contains_whole(&self, other: &OtherWork) -> Result<bool> {
        let has_it = |commit| self.repository.has_change(commit, &other.base, &other.commit);
        Ok(has_it(self.candidate)? && !has_it(self.base)?)
    }
}

/// Whether the two leave some path with the same contents, or both delete it.
fn has_same_file(ours: &[FileChange], theirs: &[FileChange]) -> bool {
    theirs.iter().any(|file| ours.iter().any(|it| it.path == file.path && it.new == file.new))
}
