//! Merging commits without a working tree, as the user's own git would.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::bytes::Regex;
use whetstone_core::{Result, text};
use whetstone_exec::process::Exit;

use crate::git::Git;
use crate::ids::{Commit, Tree};
use crate::objects::{FileChange, Object};
use crate::repository::Repository;

/// The first or last line of a conflict that Whetstone has left for an agent. It names a commit,
/// which tells it from any other. Attributes can give it any width.
const MARKER: &str = "^(<+|>+) [0-9a-f]{40}";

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
        let mut output =
            git.clone().with_env("GIT_ATTR_SOURCE", ours.as_str()).run(&args).capture()?;
        // Git 2.41 and 2.42 crash on that variable. They then go by the working tree's attributes,
        // as the user's own merges do.
        if matches!(output.exit, Exit::Signal(_)) {
            output = git.run(&args).capture()?;
        }

        let listed = text::decode(&output.stdout);
        let mut listed = listed.split_terminator('\0').map(str::to_owned);
        match (output.exit, listed.next()) {
            (Exit::Code(0), Some(tree)) => Ok((Tree(tree), None)),
            (Exit::Code(1), Some(tree)) => Ok((Tree(tree), Some(listed.collect()))),
            _ => Err(git.failure(&args, &output)),
        }
    }

    /// Whether `commit` has all that changed from `before` to `after`, whatever else differs in it.
    pub fn has_change(&self, commit: &Commit, before: &Commit, after: &Commit) -> Result<bool> {
        let merged = self.merge_from(Some(before), commit, after)?;
        Ok(matches!(merged, Merged::Clean(tree) if tree == self.tree(commit)?))
    }

    /// The paths in which `commit` has more of the markers of [`Self::merge_with_markers`] than `base`.
    pub fn unresolved(&self, base: &Commit, commit: &Commit) -> Result<Vec<PathBuf>> {
        static LINES: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(&format!("(?m){MARKER}")).expect("it is valid"));
        let markers = |file: &Option<Object>| -> Result<usize> {
            file.as_ref().map_or(Ok(0), |file| Ok(LINES.find_iter(&self.read_file(file)?).count()))
        };
        // With --text, no attribute and no NUL byte can pass a file off as binary.
        let asked = [
            "diff-tree",
            "-r",
            "--raw",
            "-z",
            "--no-renames",
            "--text",
            "--no-textconv",
            "-G",
            MARKER,
        ];
        let listed =
            self.git().bytes(asked.into_iter().chain([base.as_str(), commit.as_str()]), &[])?;
        let mut paths = Vec::new();
        for FileChange { path, old, new } in FileChange::parse_all(&listed)? {
            if markers(&new)? > markers(&old)? {
                paths.push(path);
            }
        }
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
