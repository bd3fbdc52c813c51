//! Telling a person of the commits that an accepted task has made in submodules.

use whetstone_core::Workspace;
use whetstone_repo::{Repository, SubmoduleCommit};

use crate::model::history::History;

/// A notice for each such commit, but for those that `clone` shows to have been pushed since.
pub fn notices(history: &History, clone: Option<&Workspace>) -> Vec<String> {
    let accepted = history.accepted().filter(|(_, attempt)| !attempt.unpushed.is_empty());
    let Some((execution, attempt)) = accepted else { return Vec::new() };
    let moved = clone.and_then(|clone| {
        let change = [attempt.fork(execution), &attempt.candidate];
        Repository::open(clone.root()).ok()?.moved_submodules(change, None).ok()
    });
    let is_pushed = |commit: &SubmoduleCommit| {
        moved.iter().flatten().any(|it| it.to == *commit && it.is_pushed())
    };

    let (task, branch) = (&history.task.id, history.task.id.branch());
    let notice = |SubmoduleCommit { path, commit }: &SubmoduleCommit| {
        let path = path.display().to_string();
        let git = format!("git -C {}", shlex::try_quote(&path).unwrap_or_default());
        // A Bridge worker has fetched it, so the remote has it, though on no branch.
        let fetch =
            attempt.repository.is_none().then(|| format!("{git} fetch origin {commit} && "));
        format!(
            "{task} needs the commit {} in the submodule {path}, which is on no branch of that \
             submodule's remote. Push it before you share this work: \
             `{}{git} push origin {commit}:refs/heads/{branch}`.",
            commit.short(),
            fetch.unwrap_or_default()
        )
    };
    attempt.unpushed.iter().filter(|commit| !is_pushed(commit)).map(notice).collect()
}
