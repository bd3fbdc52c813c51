//! Finding the commit that a candidate is judged against.
//!
//! All that a candidate would bring to its target is judged, so its base is where it left that
//! branch. Accepted work that it builds on is added to the base.

use serde::{Deserialize, Serialize};
use whetstone_core::{Code, Error, Fault, Result};
use whetstone_repo::{Commit, Merged, Repository, Tree};

use super::carried::Search;
use super::origins::{Origins, OtherWork};
use super::rejected::was_taken_off;
use crate::model::ids::TaskId;
use crate::model::records::Attempt;

/// How far back a branch is searched for the commits that tasks landed as.
const RECENT_COMMITS: usize = 1_000;

/// What a candidate turned out to be made of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lineage {
    /// The candidate's contents.
    pub tree: Tree,
    /// Where it left its target.
    pub fork: Commit,
    /// That, with the accepted work that it builds on. It is judged against this.
    pub base: Commit,
    /// The tasks of that work.
    pub builds_on: Vec<TaskId>,
    /// The tasks whose unaccepted work it holds.
    pub carries: Vec<TaskId>,
}

/// A candidate in its repository.
pub struct Subject<'a> {
    pub repository: &'a Repository,
    pub origins: &'a Origins,
    /// Where `HEAD` stood at the claim.
    pub claimed_at: &'a Commit,
    /// Where the target is now.
    pub tip: Option<Commit>,
    pub candidate: &'a Commit,
}

impl Subject<'_> {
    /// The candidate's contents and where it left its target. Refuses one that brings nothing, or
    /// that comes from neither its claim nor its target.
    pub fn fork(&self) -> Result<(Tree, Commit), Fault> {
        let (repository, candidate) = (self.repository, self.candidate);
        let leads_to_it = |commit: &&Commit| repository.is_ancestor(commit, candidate) == Ok(true);
        let tip = self.tip.as_ref().filter(|_| !self.origins.is_on_target);
        let mut claims = [self.claimed_at]
            .into_iter()
            .chain(&self.origins.earlier_bases)
            .filter(leads_to_it)
            .peekable();
        let tree = repository.tree(candidate)?;
        if claims.peek().is_none() && !tip.as_ref().is_some_and(leads_to_it) {
            return Err(self.why_unrelated(&tree));
        }
        let shared = tip.map(|tip| {
            let former = was_taken_off(repository, self.claimed_at, tip).then_some(self.claimed_at);
            repository
                .merge_base(candidate, &Vec::from_iter(former.into_iter().chain([tip]).cloned()))
        });
        let shared = shared.transpose()?;
        // If the target has it all, the work was committed there, under this claim or an earlier one.
        for start in shared.flatten().iter().chain(claims.collect::<Vec<_>>()) {
            if repository.tree(start)? != tree {
                return Ok((tree, start.clone()));
            }
            if start != candidate && tip.is_some() {
                break;
            }
        }
        Err(no_change(self.claimed_at))
    }

    /// The error for a candidate with the contents `tree` that does not descend from its claim.
    fn why_unrelated(&self, tree: &Tree) -> Fault {
        let (base, candidate) = (self.claimed_at.short(), self.candidate.short());
        let message = match self.repository.tree(self.claimed_at) {
            Ok(base_tree) if base_tree == *tree => return no_change(self.claimed_at),
            Ok(_) => format!(
                "the candidate {candidate} does not descend from the base {base}. Rebase onto the \
                 base, or release the task and claim it again from here."
            ),
            Err(error) if error.code == Code::CommitNotFound => format!(
                "the base {base} is no longer in the repository, as happens after an amend or a \
                 rebase. Release the task with task_note, and claim it again from here. Your files stay."
            ),
            Err(error) => return error.into(),
        };
        Fault::Change(Error::new(Code::NotDescendant, message))
    }

    pub fn lineage(&self) -> Result<Lineage, Fault> {
        let (tree, fork) = self.fork()?;
        let mut lineage =
            Lineage { tree, base: fork.clone(), fork, builds_on: Vec::new(), carries: Vec::new() };
        if self.origins.others.is_empty() {
            return Ok(lineage);
        }
        let mut changes = self.repository.file_changes(&lineage.base, self.candidate)?;
        let landed = self.repository.recent(&lineage.fork, RECENT_COMMITS)?;
        for other in &self.origins.others {
            let Some(accepted) = &other.accepted else { continue };
            let is_in_base = lineage.builds_on.contains(&other.task)
                || accepted.landed.as_ref().is_some_and(|commit| landed.contains(commit));
            if is_in_base || !other.may_overlap(&changes) || !self.builds_on(other, &lineage)? {
                continue;
            }
            let Some(base) = self.repository.combine(&lineage.base, &other.commit)? else {
                continue;
            };
            lineage.base = base;
            lineage.builds_on.extend(accepted.builds_on.iter().chain([&other.task]).cloned());
            changes = self.repository.file_changes(&lineage.base, self.candidate)?;
        }
        lineage.builds_on.sort();
        lineage.builds_on.dedup();
        // Accepted work in the working tree can be all that a task asks for. It is then judged anew.
        if changes.is_empty() {
            (lineage.base, lineage.builds_on) = (lineage.fork.clone(), Vec::new());
            return Ok(lineage);
        }
        let search = Search {
            repository: self.repository,
            base: &lineage.base,
            at_claim: self.files_at_claim(),
            candidate: self.candidate,
            changes: &changes,
        };
        lineage.carries = search.carried_tasks(&self.origins.others)?;
        Ok(lineage)
    }

    fn builds_on(&self, other: &OtherWork, lineage: &Lineage) -> Result<bool> {
        let repository = self.repository;
        // What that work took for granted must be in this base too, or it would come in unjudged.
        if !other.is_in(repository)?
            || !repository.is_ancestor(&other.fork, &lineage.fork)?
            || !repository.would_change(&lineage.base, &other.commit)?
        {
            return Ok(false);
        }
        match repository.merge(self.candidate, &other.commit)? {
            Merged::Clean(tree) => Ok(tree == lineage.tree),
            // It may have been there at the claim, and have been edited since.
            Merged::Conflicts(_) => {
                Ok(repository.would_change(self.files_at_claim(), &other.commit) == Ok(false))
            }
        }
    }

    /// The working tree at the claim, with what was uncommitted in it.
    fn files_at_claim(&self) -> &Commit {
        self.origins.start.as_ref().unwrap_or(self.claimed_at)
    }
}

/// The fault of a candidate that is the same as its base.
pub fn no_change(base: &Commit) -> Fault {
    let message = format!(
        "no file has changed since {}, so there is nothing to judge. Files that git ignores do not \
         count. If you work in another worktree, claim again and give its path as worktree.",
        base.short()
    );
    Fault::Change(Error::new(Code::NoChange, message))
}

impl Lineage {
    /// `attempt`, with where it comes from.
    pub fn noted_in(&self, attempt: Attempt) -> Attempt {
        Attempt {
            tree: Some(self.tree.clone()),
            fork: Some(self.fork.clone()),
            base: Some(self.base.clone()),
            builds_on: self.builds_on.clone(),
            ..attempt
        }
    }
}
