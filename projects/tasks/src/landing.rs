//! Merging an accepted task into the checkout: the one time that Whetstone touches that.

use std::collections::BTreeMap;

use serde::Serialize;
use whetstone_core::{Caller, Code, Error, Result, text};
use whetstone_repo::{Commit, Git, Merged, Repository};

use crate::operations::lifecycle;
use crate::records::{EventKind, Task};
use crate::{TaskId, Tasks};

/// What landing a task did.
#[derive(Debug, Serialize)]
pub struct Landed {
    /// The task.
    pub task: TaskId,
    /// The commit that was accepted.
    pub candidate: Commit,
    /// Where `HEAD` is now.
    pub head: Commit,
    /// False if the candidate's changes were there already.
    pub merged: bool,
}

/// For each path that differs between two sides, `MODE ID` on the second. An absent one has zeros.
type Entries = BTreeMap<Vec<u8>, String>;

/// Merges a task's accepted commit into `HEAD`, or changes nothing. Uncommitted work stays
/// uncommitted, but for the task's own changes, which may still be in the checkout.
pub fn land(tasks: &Tasks, caller: &Caller, id: &TaskId) -> Result<Landed> {
    let history = tasks.read(|db| db.history(&db.task(id)?))?;
    let task = history.task.clone();
    let (execution, attempt) = history.accepted().ok_or_else(|| {
        let message = format!("task {id} is {}. Only an accepted one can be landed.", task.state);
        Error::new(Code::InvalidState, message)
    })?;
    let top = Git::at(tasks.workspace.root()).text(["rev-parse", "--show-toplevel"])?;
    let (git, repository) = (Git::at(top.as_ref()), Repository::open(top.as_ref())?);
    let (head, candidate) = (git.resolve("HEAD")?, attempt.candidate.clone());
    let head = head.ok_or_else(|| Error::new(Code::NoCommit, "there is no HEAD to merge into."))?;
    if git.resolve(candidate.as_str())?.is_none() {
        let message = format!("this clone lacks the accepted commit {candidate}. Fetch it.");
        return Err(Error::new(Code::NotFound, message));
    }
    if !repository.would_change(&head, &candidate)? {
        return Ok(Landed { task: task.id, candidate, head, merged: false });
    }

    let target = merge_commit(&repository, &task, &head, &candidate)?;
    let made_here = execution.site.as_ref().is_some_and(|site| site.worktree.starts_with(&top));
    let on_disk = whetstone_repo::snapshot(top.as_ref(), "Snapshot", None)?.commit;
    fast_forward(&git, &on_disk, &target, made_here && attempt.snapshot)?;
    tasks.write(caller, |db| {
        let mut task = db.task(id)?;
        lifecycle::record(db, &mut task, EventKind::Landed, Some(target.to_string()))?;
        db.save_task(&mut task)
    })?;
    Ok(Landed { task: task.id, candidate, head: target, merged: true })
}

fn merge_commit(
    repository: &Repository,
    task: &Task,
    head: &Commit,
    candidate: &Commit,
) -> Result<Commit> {
    if repository.is_ancestor(head, candidate)? {
        return Ok(candidate.clone());
    }
    match repository.merge(head, candidate)? {
        Merged::Clean(tree) => {
            let message = format!("Merge {}: {}", task.id, task.title);
            repository.commit(&tree, &[head.clone(), candidate.clone()], &message)
        }
        Merged::Conflicts(paths) => Err(Error::new(
            Code::MergeConflict,
            format!(
                "{} conflicts with HEAD in {}. Nothing was changed. Resolve it with `git merge {candidate}`.",
                task.id,
                text::clip(&paths.join(", "), 1_000)
            ),
        )),
    }
}

/// Git refuses to merge over a changed file, even one that has the very change, unless the index
/// has it too. So the files that have it are staged first. If `edited_since`, the candidate was
/// taken from these files, and what they hold besides is later work, which stays as it is.
fn fast_forward(git: &Git, on_disk: &Commit, target: &Commit, edited_since: bool) -> Result<()> {
    let incoming = entries(git, &["diff-tree", "-r", "HEAD", target.as_str()])?;
    let outgoing = entries(git, &["diff-tree", "-r", target.as_str(), "HEAD"])?;
    let edited = entries(git, &["diff-tree", "-r", "HEAD", on_disk.as_str()])?;
    let staged = entries(git, &["diff-index", "--cached", "HEAD"])?;

    let (mut stage, mut undo, mut in_the_way) = (Entries::new(), Entries::new(), Vec::new());
    for (path, wanted) in &incoming {
        let Some(found) = edited.get(path) else { continue };
        let index_is_spare = staged.get(path).is_none_or(|it| it == wanted || it == found);
        if index_is_spare && (found == wanted || edited_since) {
            stage.insert(path.clone(), wanted.clone());
            undo.insert(path.clone(), staged.get(path).unwrap_or(&outgoing[path]).clone());
        } else {
            in_the_way.push(text::decode(path));
        }
    }
    if !in_the_way.is_empty() {
        let paths = text::clip(&in_the_way.join(", "), 1_000);
        let message =
            format!("the merge would overwrite your changes to {paths}. Commit them first.");
        return Err(Error::new(Code::UncommittedChanges, message));
    }
    set_index(git, &stage)?;
    let asked = ["merge", "--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-stat"];
    let merged = git.text(asked.into_iter().chain([target.as_str()]));
    merged.map(drop).or_else(|refusal| set_index(git, &undo).and(Err(refusal)))
}

fn entries(git: &Git, diff: &[&str]) -> Result<Entries> {
    let listed =
        git.bytes([&diff[..1], &["--raw", "-z", "--no-renames"], &diff[1..]].concat(), &[])?;
    let fields: Vec<_> = listed.split(|byte| *byte == 0).collect();
    let entry = |pair: &[&[u8]]| {
        let words: Vec<_> = str::from_utf8(pair[0]).ok()?.split(' ').collect();
        Some((pair[1].to_vec(), format!("{} {}", words.get(1)?, words.get(3)?)))
    };
    Ok(fields.chunks_exact(2).filter_map(entry).collect())
}

fn set_index(git: &Git, entries: &Entries) -> Result<()> {
    let lines = entries.iter().map(|(path, entry)| [entry.as_bytes(), b"\t", path, b"\0"].concat());
    git.bytes(["update-index", "-z", "--index-info"], &lines.collect::<Vec<_>>().concat()).map(drop)
}
