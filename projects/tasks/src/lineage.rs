//! What a candidate is judged against, and whose work it holds.
//!
//! All that a candidate would bring to its target is judged, so its base is where it left that
//! branch. Accepted work that it builds on is added to the base. Other tasks' work that was never
//! accepted is found by its lines, since it mostly arrives uncommitted.

use std::collections::HashSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use whetstone_core::{Code, Error, Result, text};
use whetstone_repo::{Commit, FileChange, Merged, Object, Repository, Tree};

use crate::TaskId;

/// How far back a branch is searched for the commits that tasks landed as.
const RECENT_COMMITS: usize = 1_000;
/// How many files of one piece of work are compared.
const COMPARED_FILES: usize = 50;
/// So many lines of one file do not match by chance, whatever the other files hold.
const TELLING_LINES: usize = 3;

/// Where a candidate comes from, as the store knows it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origins {
    /// The branch that it is meant for.
    pub target: Option<String>,
    /// Whether the work is done on that very branch, whose tip then moves with it.
    pub is_on_target: bool,
    /// The bases of the task's earlier claims, newest first.
    pub earlier_bases: Vec<Commit>,
    /// The working tree at the claim, if anything was uncommitted.
    pub start: Option<Commit>,
    /// Other tasks' work that it may hold, newest first.
    pub others: Vec<OtherWork>,
}

/// A change that was made for another task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OtherWork {
    /// That task.
    pub task: TaskId,
    /// Where the change left its target.
    pub fork: Commit,
    /// What it was made on.
    pub base: Commit,
    /// What it came to.
    pub commit: Commit,
    /// Some of the paths that it changes, or none if they are not known.
    pub paths: Vec<PathBuf>,
    /// Set if it was accepted.
    pub accepted: Option<Accepted>,
    /// Whether any like change counts as it: it was refused, or made in the same working tree.
    pub is_suspect: bool,
    /// Whether a reviewer refused it. It then counts in other files too.
    pub is_refused: bool,
}

/// What is known of accepted work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Accepted {
    /// The commit that it landed as.
    pub landed: Option<Commit>,
    /// The tasks whose work it holds too.
    pub builds_on: Vec<TaskId>,
}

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
    pub fn fork(&self) -> Result<(Tree, Commit)> {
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
        let shared = tip
            .map(|tip| repository.merge_base(candidate, std::slice::from_ref(tip)))
            .transpose()?;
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
    fn why_unrelated(&self, tree: &Tree) -> Error {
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
            Err(error) => return error,
        };
        Error::new(Code::NotDescendant, message)
    }

    pub fn lineage(&self) -> Result<Lineage> {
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
            if is_in_base || !may_overlap(other, &changes) || !self.builds_on(other, &lineage)? {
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
        let mut all_edits = HashSet::new();
        if self.origins.others.iter().any(|other| other.is_refused) {
            for change in changes.iter().take(COMPARED_FILES) {
                all_edits.extend(self.edits(change)?);
            }
        }
        for other in self.origins.others.iter().filter(|other| other.accepted.is_none()) {
            if !lineage.carries.contains(&other.task)
                && ((may_overlap(other, &changes) && self.carries(other, &changes)?)
                    || (other.is_refused && self.has_moved(other, &all_edits)?))
            {
                lineage.carries.push(other.task.clone());
            }
        }
        Ok(lineage)
    }

    fn builds_on(&self, other: &OtherWork, lineage: &Lineage) -> Result<bool> {
        let repository = self.repository;
        // What that work took for granted must be in this base too, or it would come in unjudged.
        if !self.has(other)?
            || !repository.is_ancestor(&other.fork, &lineage.fork)?
            || !repository.would_change(&lineage.base, &other.commit)?
        {
            return Ok(false);
        }
        match repository.merge(self.candidate, &other.commit)? {
            Merged::Clean(tree) => Ok(tree == lineage.tree),
            // It may have been there at the claim, and have been edited since.
            Merged::Conflicts(_) => {
                let start = self.origins.start.as_ref().unwrap_or(self.claimed_at);
                Ok(repository.would_change(start, &other.commit) == Ok(false))
            }
        }
    }

    fn carries(&self, other: &OtherWork, changes: &[FileChange]) -> Result<bool> {
        if !self.has(other)?
            || !(other.is_suspect || self.repository.is_ancestor(&other.commit, self.candidate)?)
        {
            return Ok(false);
        }
        let (mut all, mut shared) = (0, 0);
        for theirs in
            self.repository.file_changes(&other.base, &other.commit)?.iter().take(COMPARED_FILES)
        {
            let their_edits = self.edits(theirs)?;
            let ours = changes.iter().find(|change| change.path == theirs.path);
            let our_edits = ours.map(|ours| self.edits(ours)).transpose()?.unwrap_or_default();
            // Two honest changes to one line both remove it, so removals tell only by themselves.
            let adds = their_edits.iter().any(|edit| edit.starts_with('+'));
            let telling: Vec<_> =
                their_edits.iter().filter(|edit| edit.starts_with('+') == adds).collect();
            let in_both = telling.iter().filter(|edit| our_edits.contains(**edit)).count();
            let is_same_file = ours.is_some_and(|ours| ours.new == theirs.new);
            if is_same_file || (in_both >= TELLING_LINES && 2 * in_both >= telling.len()) {
                return Ok(true);
            }
            all += telling.len();
            shared += in_both;
        }
        Ok(shared > 0 && 2 * shared >= all)
    }

    /// Whether what `other` added to some file is among `our_edits`. Nearly all of it must be, since
    /// unrelated files share their opening lines.
    fn has_moved(&self, other: &OtherWork, our_edits: &HashSet<String>) -> Result<bool> {
        if !self.has(other)? {
            return Ok(false);
        }
        let changes = self.repository.file_changes(&other.base, &other.commit)?;
        for theirs in changes.iter().take(COMPARED_FILES) {
            let mut added = self.edits(theirs)?;
            added.retain(|edit| edit.starts_with('+'));
            let shared = added.intersection(our_edits).count();
            if shared > 1 && 10 * shared >= 9 * added.len() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The lines that a change adds, each after a `+`, and that it removes, each after a `-`.
    fn edits(&self, change: &FileChange) -> Result<HashSet<String>> {
        let lines = |file: Option<&Object>| -> Result<HashSet<String>> {
            let bytes =
                file.map(|file| self.repository.read_file(file)).transpose()?.unwrap_or_default();
            let text = text::decode(&bytes);
            let telling = text.lines().filter(|line| line.contains(char::is_alphanumeric));
            Ok(telling.map(|line| line.split_whitespace().collect()).collect())
        };
        let (old, new) = (lines(change.old.as_ref())?, lines(change.new.as_ref())?);
        let added = new.difference(&old).map(|line| format!("+{line}"));
        Ok(added.chain(old.difference(&new).map(|line| format!("-{line}"))).collect())
    }

    /// Work from another clone, or that has been pruned, cannot be looked at.
    fn has(&self, other: &OtherWork) -> Result<bool> {
        let git = self.repository.git();
        Ok(git.resolve(other.commit.as_str())?.is_some()
            && git.resolve(other.base.as_str())?.is_some())
    }
}

/// The error for a candidate that is the same as its base.
pub fn no_change(base: &Commit) -> Error {
    let message = format!(
        "nothing differs from the base {}. A report is no evidence, and ignored files do not \
         count. If you work in another worktree, claim again with worktree.",
        base.short()
    );
    Error::new(Code::NoChange, message)
}

fn may_overlap(other: &OtherWork, changes: &[FileChange]) -> bool {
    other.paths.is_empty() || changes.iter().any(|change| other.paths.contains(&change.path))
}
