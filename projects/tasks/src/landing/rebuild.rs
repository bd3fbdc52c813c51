//! Rebuilding a landing branch: its source's tip, plus only the commits that the source never took.
//!
//! Merging the source in would not do. A person who squashes the branch and later reverts or edits
//! that work would get it back, or a conflict.

use whetstone_core::{Caller, Code, Digest, Error, Fault, Result, text};
use whetstone_gate::{Judge, Request, Watcher};
use whetstone_repo::{Commit, Merged, Repository};

use super::coverage::TASK_TRAILER;
use super::merge::{NotLanded, judge_merge};
use super::record::Move;
use crate::model::ids::TaskId;
use crate::model::records::Landed;

/// How many commits of a source are looked at for each commit that it may have taken.
const SEARCHED: usize = 200;
/// How many of a commit's paths are enough to find those.
const PATHS: usize = 50;

/// What a landing branch is built on.
pub struct Source<'a> {
    /// The branch, or whatever else the person has named.
    pub name: &'a str,
    /// Where that is now.
    pub tip: &'a Commit,
    /// Other commits that count as the source: what they have taken is not brought back.
    pub also: &'a [Commit],
    /// The commit that the landing branch was last built on. Only tasks are kept from its history.
    pub last_built_on: Option<&'a Commit>,
}

/// What a landing branch is to become.
pub struct Rebuilt {
    /// Its new tip, which may be the old one.
    pub tip: Commit,
    /// Where the work of its tasks then is.
    pub moves: Vec<Move>,
}

/// The name of the pin that keeps the commit which `branch` was last built on.
pub fn source_pin(branch: &str) -> String {
    format!("sources/{}", Digest::of(branch).hex())
}

/// Makes and judges the commits that `branch`, which is at `old`, is to have. It moves no ref.
pub fn rebuild(
    judge: &Judge,
    caller: &Caller,
    (branch, old): (&str, Option<&Commit>),
    source: &Source<'_>,
) -> Result<Rebuilt, NotLanded> {
    let repository = judge.repository();
    let unchanged = |tip: &Commit| Ok(Rebuilt { tip: tip.clone(), moves: Vec::new() });
    let Some(old) = old else { return unchanged(source.tip) };
    // A person may have merged the source in, and resolved conflicts while doing so.
    let is_in_source = |commit| repository.is_ancestor(commit, source.tip) == Ok(true);
    if repository.is_ancestor(source.tip, old)?
        && source.also.iter().chain(source.last_built_on).all(is_in_source)
    {
        return unchanged(old);
    }
    let sources: Vec<_> = source.also.iter().chain([source.tip]).cloned().collect();
    let mut own = own_commits(repository, old, &sources)?;
    if let Some(start) = source.last_built_on {
        own.retain(|it| it.task.is_some() || repository.is_ancestor(&it.commit, start) != Ok(true));
    }
    let kept: Vec<_> = own.iter().filter(|it| it.taken_as.is_none()).collect();
    let watcher = Watcher { cancel: &caller.cancel, progress: &|note| caller.report(note) };
    let replayed = replay(judge, source.tip, &kept, watcher)?;

    let move_to = |own: &OwnCommit, branch: &str, commit: &Commit, verified| {
        let to = Landed { branch: Some(branch.to_owned()), commit: commit.clone(), verified };
        Some(Move { task: own.task.clone()?, from: own.commit.clone(), to })
    };
    let taken = own.iter().filter_map(|it| move_to(it, source.name, it.taken_as.as_ref()?, false));
    let copies = kept.iter().zip(&replayed).filter(|(it, commit)| it.commit != **commit);
    let copied = copies.filter_map(|(it, commit)| move_to(it, branch, commit, true));
    let tip = replayed.last().unwrap_or(source.tip).clone();
    Ok(Rebuilt { tip, moves: taken.chain(copied).collect() })
}

/// A commit that was made on the landing branch.
#[derive(Clone)]
pub struct OwnCommit {
    pub commit: Commit,
    pub parent: Commit,
    /// Its other parents, if it is a merge.
    pub merged: Vec<Commit>,
    /// `None` for a person's commit.
    pub task: Option<TaskId>,
    /// The commit by which a source has had this change at some time, if one has.
    pub taken_as: Option<Commit>,
}

impl OwnCommit {
    /// The same change on top of `tip`, with `merged` as its other parents.
    pub fn copy(
        &self,
        repository: &Repository,
        tip: &Commit,
        merged: &[Commit],
    ) -> Result<Commit, Fault> {
        if self.parent == *tip {
            return Ok(self.commit.clone());
        }
        match repository.merge_from(Some(&self.parent), tip, &self.commit)? {
            Merged::Clean(tree) => {
                let parents = [std::slice::from_ref(tip), merged].concat();
                Ok(repository.commit_again(&self.commit, &tree, &parents)?)
            }
            Merged::Conflicts(paths) => {
                let (title, paths) = (self.title(repository)?, text::clip(&paths.join(", "), 700));
                let message = format!("\"{title}\" conflicts in {paths}.");
                Err(Fault::Change(Error::new(Code::MergeConflict, message)))
            }
        }
    }

    pub fn title(&self, repository: &Repository) -> Result<String> {
        let asked = ["rev-list", "-1", "--no-commit-header", "--format=%s", self.commit.as_str()];
        Ok(text::clip(&repository.git().text(asked)?, 100))
    }
}

/// The commits up to `tip` that none of `sources` descends from, oldest first.
pub fn own_commits(
    repository: &Repository,
    tip: &Commit,
    sources: &[Commit],
) -> Result<Vec<OwnCommit>> {
    let mut own = first_parents(repository, tip, sources)?;
    // A merge of a source into the branch brings nothing of the branch's own.
    own.retain(|own| match &own.merged[..] {
        [merged] => sources.iter().all(|it| repository.is_ancestor(merged, it) != Ok(true)),
        _ => true,
    });
    find_taken(repository, tip, sources, &mut own)?;
    Ok(own)
}

/// The line of first parents from `tip` back to any of `starts`, oldest first.
pub fn first_parents(
    repository: &Repository,
    tip: &Commit,
    starts: &[Commit],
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
        repository.git().text(asked.into_iter().chain(starts.iter().map(Commit::as_str)))?;
    let read = |(ids, task): (&str, &str)| {
        let ids = ids.split_whitespace().map(|id| Commit::try_from(id.to_owned()));
        let [commit, parent, merged @ ..] = &ids.collect::<Result<Vec<_>>>()?[..] else {
            let message = "it has no history in common with its source.";
            return Err(Error::new(Code::NotDescendant, message));
        };
        Ok(OwnCommit {
            commit: commit.clone(),
            parent: parent.clone(),
            merged: merged.to_vec(),
            task: (!task.is_empty()).then(|| task.to_owned().into()),
            taken_as: None,
        })
    };
    listed.lines().filter_map(|line| line.split_once(':')).map(read).collect()
}

/// Makes `commits` again on top of `source`, and has the result judged. Gives the new commits in
/// the same order, or the very same ones where they are on `source` already.
fn replay(
    judge: &Judge,
    source: &Commit,
    commits: &[&OwnCommit],
    watcher: Watcher<'_>,
) -> Result<Vec<Commit>, NotLanded> {
    let (mut tip, mut replayed) = (source.clone(), Vec::new());
    for own in commits {
        tip = own.copy(judge.repository(), &tip, &[])?;
        replayed.push(tip.clone());
    }
    if commits.last().is_some_and(|last| last.commit != tip) {
        judge_merge(judge, None, &[], (Request::new(source, &tip), source.short()), watcher)?;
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
