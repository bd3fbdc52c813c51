//! Merging commits without a working tree.

use whetstone_core::{Result, text};
use whetstone_exec::process::Exit;

use crate::{Commit, Repository, Tree};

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

    /// Merges two commits. Git runs unconfined here, so a file that has a merge driver gets a conflict
    /// instead of that program.
    pub fn merge(&self, ours: &Commit, theirs: &Commit) -> Result<Merged> {
        let drivers = ["config", "-z", "--name-only", "--get-regexp", r"^merge\..*\.driver$"];
        let drivers = self.git().ask(drivers)?.unwrap_or_default();
        let drivers = text::decode(&drivers);
        let overrides =
            drivers.split_terminator('\0').map(|key| format!("--config-env={key}=NO_DRIVER"));
        let asked = ["-c", "merge.renormalize=false", "merge-tree", "--write-tree", "--name-only"];
        let asked =
            asked.into_iter().chain(["--no-messages", "-z", ours.as_str(), theirs.as_str()]);
        let git = self.git().with_env("NO_DRIVER", "false");
        let args: Vec<_> = overrides.chain(asked.map(str::to_owned)).collect();
        let output = git.run(&args).capture()?;

        let listed = text::decode(&output.stdout);
        let mut listed = listed.split_terminator('\0').map(str::to_owned);
        match (output.exit, listed.next()) {
            (Exit::Code(0), Some(tree)) => Ok(Merged::Clean(Tree(tree))),
            (Exit::Code(1), Some(_)) => Ok(Merged::Conflicts(listed.collect())),
            _ => Err(git.failure(&args, &output)),
        }
    }
}
