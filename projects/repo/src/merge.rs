//! Merging commits without a working tree, as the user's own git would.

use whetstone_core::{Result, text};
use whetstone_exec::process::Exit;

use crate::git::Git;
use crate::ids::{Commit, Tree};
use crate::repository::Repository;

/// What a merge comes to.
pub enum Merged {
    /// This tree.
    Clean(Tree),
    /// Conflicts in these paths.
    Conflicts(Vec<String>),
}

impl Repository {
    /// Whether merging `theirs` would change `ours`, which it does not after a squash or a cherry-pick.
    pub fn would_change(&self, ours: &Commit, theirs: &Commit) -> Result<bool> {
        if self.is_ancestor(theirs, ours)? {
            return Ok(false);
        }
        Ok(match self.merge(ours, theirs)? {
            Merged::Clean(tree) => tree != self.tree(ours)?,
            Merged::Conflicts(_) => true,
        })
    }

    /// Merges two commits, under the `.gitattributes` of `ours`.
    pub fn merge(&self, ours: &Commit, theirs: &Commit) -> Result<Merged> {
        self.merge_from(None, ours, theirs)
    }

    /// The same, from `base` if that is given, and not from the commit that the two have in common.
    pub fn merge_from(
        &self,
        base: Option<&Commit>,
        ours: &Commit,
        theirs: &Commit,
    ) -> Result<Merged> {
        let (tree, conflicts) = self.merge_with_markers(base, ours, theirs)?;
        Ok(conflicts.map_or(Merged::Clean(tree), Merged::Conflicts))
    }

    /// The same, but it gives a tree in any case, and the paths that have conflict markers in that.
    pub fn merge_with_markers(
        &self,
        base: Option<&Commit>,
        ours: &Commit,
        theirs: &Commit,
    ) -> Result<(Tree, Option<Vec<String>>)> {
        let mut args = Vec::from(
            ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"].map(String::from),
        );
        args.extend(base.map(|base| format!("--merge-base={base}")));
        args.extend([ours.to_string(), theirs.to_string()]);
        // A merge driver's command may be relative to the top of the working tree.
        let git = self.top.as_deref().map_or_else(|| self.git(), Git::at);
        let git = git.with_env("GIT_ATTR_SOURCE", ours.as_str());
        let output = git.run(&args).capture()?;

        let listed = text::decode(&output.stdout);
        let mut listed = listed.split_terminator('\0').map(str::to_owned);
        match (output.exit, listed.next()) {
            (Exit::Code(0), Some(tree)) => Ok((Tree(tree), None)),
            (Exit::Code(1), Some(tree)) => Ok((Tree(tree), Some(listed.collect()))),
            _ => Err(git.failure(&args, &output)),
        }
    }

    /// The paths that `commit` has changed since `base`, and that still hold a marker which
    /// [`Self::merge_with_markers`] wrote. Those are told from any others by their commit ids.
    pub fn unresolved(&self, base: &Commit, commit: &Commit) -> Result<Vec<String>> {
        let marker = "-G^(<{7}|>{7}) [0-9a-f]{40}";
        let asked = ["diff-tree", "-r", "-U0", "--no-ext-diff", "--no-textconv", marker];
        let diff = self.git().text(asked.into_iter().chain([base.as_str(), commit.as_str()]))?;
        let (mut path, mut paths) = ("", Vec::new());
        for line in diff.lines() {
            path = line.strip_prefix("+++ ").map_or(path, |name| name.trim_start_matches("b/"));
            if line.starts_with("+<<<<<<< ") || line.starts_with("+>>>>>>> ") {
                paths.push(path.to_owned());
            }
        }
        paths.dedup();
        Ok(paths)
    }

    /// A commit with the changes of both, unless they conflict. It is for Whetstone's own use.
    pub fn combine(&self, ours: &Commit, theirs: &Commit) -> Result<Option<Commit>> {
        if self.is_ancestor(ours, theirs)? {
            return Ok(Some(theirs.clone()));
        }
        let Merged::Clean(tree) = self.merge(ours, theirs)? else { return Ok(None) };
        self.commit(&tree, &[ours.clone(), theirs.clone()], "Merge accepted work").map(Some)
    }
}
