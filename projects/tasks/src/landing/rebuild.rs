//! Rebuilding a landing branch: its source's tip, plus only the commits that the source never took.
//!
//! Merging the source in would not do. A person who squashes the branch and later reverts or edits
//! that work would get it back, or a conflict.

use whetstone_core::{Code, Error, Fault, Result, text};
use whetstone_gate::{Judge, Watcher};
use whetstone_repo::{Commit, Merged, Repository};

use super::coverage::TASK_TRAILER;
use super::merge::{NotLanded, judge_merge};
use crate::model::ids::TaskId;

/// How many commits of a source are looked at for each commit that it may have taken.
const SEARCHED: usize = 200;
/// How many of a commit's paths are enough to find those.
const PATHS: usize = 50;

/// A commit that was made on the landing branch.
pub struct OwnCommit {
    pub commit: Commit,
    parent: Commit,
    /// `None` for a person's commit.
    pub task: Option<TaskId>,
    /// The commit by which a source has had this change at some time, if one has.
    pub taken_as: Option<Commit>,
}

/// The commits up to `tip` that none of `sources` descends from, oldest first.
pub fn own_commits(
    repository: &Repository,
    tip: &Commit,
    sources: &[Commit],
) -> Result<Vec<OwnCommit>> {
    let format = format!("--format=%H %P:%(trailers:key={TASK_TRAILER},valueonly,separator=%x20)");
    let asked = [
        "rev-list",
        "--first-parent",
        "--reverse",
        "--no-commit-header",
        &format,
        tip.as_str(),
        "--not",
    ];
    let listed =
        repository.git().text(asked.into_iter().chain(sources.iter().map(Commit::as_str)))?;
    let mut own = Vec::new();
    for (ids, task) in listed.lines().filter_map(|line| line.split_once(':')) {
        let ids = ids.split_whitespace().map(|id| Commit::try_from(id.to_owned()));
        match &ids.collect::<Result<Vec<_>>>()?[..] {
            // A merge of a source into the branch brings nothing of the branch's own.
            [_, _, merged]
                if sources.iter().any(|it| repository.is_ancestor(merged, it) == Ok(true)) => {}
            [commit, parent, ..] => {
                let task = (!task.is_empty()).then(|| task.to_owned().into());
                own.push(OwnCommit {
                    commit: commit.clone(),
                    parent: parent.clone(),
                    task,
                    taken_as: None,
                });
            }
            _ => {
                return Err(Error::new(
                    Code::NotDescendant,
                    "it has no history in common with its source.",
                ));
            }
        }
    }
    find_taken(repository, tip, sources, &mut own)?;
    Ok(own)
}

/// Whether `source` has at some time had all that the landing branch at `tip` adds to it.
pub fn has_taken_all(repository: &Repository, source: &Commit, tip: &Commit) -> Result<bool> {
    let own = own_commits(repository, tip, std::slice::from_ref(source))?;
    Ok(own.iter().all(|it| it.taken_as.is_some()))
}

/// Makes `commits` again on top of `source`, and has the result judged. Gives the new commits in
/// the same order, or the very same ones where they are on `source` already.
pub fn replay(
    judge: &Judge,
    source: &Commit,
    commits: &[&OwnCommit],
    watcher: Watcher<'_>,
) -> Result<Vec<Commit>, NotLanded> {
    let repository = judge.repository();
    let (mut tip, mut replayed) = (source.clone(), Vec::new());
    for own in commits {
        if own.parent == tip {
            tip = own.commit.clone();
        } else {
            let message = repository.git().text([
                "show",
                "--no-patch",
                "--no-show-signature",
                "--format=%B",
                own.commit.as_str(),
            ])?;
            let tree = match repository.merge_from(Some(&own.parent), &tip, &own.commit)? {
                Merged::Clean(tree) => tree,
                Merged::Conflicts(paths) => {
                    let title = text::clip(message.lines().next().unwrap_or_default(), 100);
                    let message =
                        format!("\"{title}\" conflicts in {}.", text::clip(&paths.join(", "), 700));
                    return Err(Fault::Change(Error::new(Code::MergeConflict, message)).into());
                }
            };
            tip = repository.commit_for_branch(&tree, std::slice::from_ref(&tip), &message)?;
        }
        replayed.push(tip.clone());
    }
    if commits.last().is_some_and(|last| last.commit != tip) {
        judge_merge(judge, None, &[], [source, &tip], watcher)?;
    }
    Ok(replayed)
}

/// A source has taken a commit if one of its own names the task, or has the commit's change. In a
/// squash a later change may hide an earlier one, so a commit is also tried with all before it.
fn find_taken(
    repository: &Repository,
    tip: &Commit,
    sources: &[Commit],
    own: &mut [OwnCommit],
) -> Result<()> {
    let Some(start) = own.first().map(|first| first.parent.clone()) else { return Ok(()) };
    let in_sources = |filter: &[&std::ffi::OsStr]| -> Result<Vec<Commit>> {
        let asked =
            ["--literal-pathspecs", "rev-list", "--reverse", "--full-history", &format!("^{tip}")]
                .map(std::ffi::OsString::from);
        let asked = asked.into_iter().chain(sources.iter().map(|it| it.as_str().into()));
        let listed = repository.git().text(asked.chain(filter.iter().map(Into::into)))?;
        listed.lines().take(SEARCHED).map(|id| id.to_owned().try_into()).collect()
    };
    if in_sources(&["--max-count=1".as_ref()])?.is_empty() {
        return Ok(());
    }
    for last in (0..own.len()).rev() {
        let OwnCommit { commit, parent, task, .. } = &own[last];
        let changes = repository.file_changes(parent, commit)?;
        let paths = changes.iter().take(PATHS).map(|change| change.path.as_os_str());
        let mut taken_as = None;
        for theirs in in_sources(&["--".as_ref()].into_iter().chain(paths).collect::<Vec<_>>())? {
            if repository.has_change(&theirs, &start, commit)? {
                own[..=last].iter_mut().for_each(|it| it.taken_as = Some(theirs.clone()));
                return Ok(());
            }
            if taken_as.is_none() && repository.has_change(&theirs, parent, commit)? {
                taken_as = Some(theirs);
            }
        }
        if let Some(task) = task.as_ref().filter(|_| taken_as.is_none()) {
            let trailer = format!("--grep={TASK_TRAILER}: {task}");
            taken_as =
                in_sources(&["--fixed-strings".as_ref(), trailer.as_ref()])?.into_iter().next();
        }
        own[last].taken_as = taken_as;
    }
    Ok(())
}
