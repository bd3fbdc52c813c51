//! Merging commits without a working tree.

use whetstone_gate::{Repository, Tree};
use whetstone_workspace::git::Commit;
use whetstone_workspace::process::Exit;
use whetstone_workspace::{Error, Result};

/// What a merge comes to.
pub(crate) enum Merged {
    Clean(Tree),
    Conflicts(Vec<String>),
}

/// Whether merging `theirs` would change `ours`, which it does not after a squash or a cherry-pick.
pub(crate) fn would_change(
    repository: &Repository,
    ours: &Commit,
    theirs: &Commit,
) -> Result<bool> {
    if repository.is_ancestor(theirs, ours)? {
        return Ok(false);
    }
    Ok(match merge(repository, ours, theirs)? {
        Merged::Clean(tree) => tree != repository.tree(ours)?,
        Merged::Conflicts(_) => true,
    })
}

/// Merges two commits. Git runs unconfined here, so a file that has a merge driver gets a conflict
/// instead of that program.
pub(crate) fn merge(repository: &Repository, ours: &Commit, theirs: &Commit) -> Result<Merged> {
    let drivers = ["config", "-z", "--name-only", "--get-regexp", r"^merge\..*\.driver$"];
    let drivers = repository.git().attempt(drivers, &[])?.stdout;
    let drivers = String::from_utf8_lossy(&drivers);
    let overrides =
        drivers.split_terminator('\0').map(|key| format!("--config-env={key}=NO_DRIVER"));
    let asked = ["-c", "merge.renormalize=false", "merge-tree", "--write-tree", "--name-only"];
    let asked = asked.into_iter().chain(["--no-messages", "-z", ours.as_str(), theirs.as_str()]);
    let git = repository.git().with_env("NO_DRIVER", "false");
    let output = git.attempt(overrides.chain(asked.map(str::to_owned)), &[])?;

    let listed = String::from_utf8_lossy(&output.stdout);
    let mut listed = listed.split_terminator('\0').map(str::to_owned);
    match (output.exit, listed.next()) {
        (Exit::Code(0), Some(tree)) => {
            serde_json::from_value(tree.into()).map(Merged::Clean).map_err(Error::internal)
        }
        (Exit::Code(1), Some(_)) => Ok(Merged::Conflicts(listed.collect())),
        _ => {
            let cause = String::from_utf8_lossy(&output.stderr);
            let message = format!("git merge-tree (of git 2.38 or later) failed: {}", cause.trim());
            Err(Error::new("git_failed", message))
        }
    }
}
