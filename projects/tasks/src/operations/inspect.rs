//! Reading all that is on record about a task, for people.

use whetstone_core::{Caller, Code, Digest, Error, Result, files, text};
use whetstone_repo::{Diff, Merged, Repository};

use super::merged_by_hand::{self, Search};
use super::upkeep::upkeep;
use super::{undone, waiting};
use crate::db::Db;
use crate::landing::unpushed;
use crate::model::evidence::{Evidence, Ran};
use crate::model::history::History;
use crate::model::ids::TaskId;
use crate::model::phase::State;
use crate::model::records::Landed;
use crate::tasks::Tasks;
use crate::{policy, proof};

/// Everything about a task, as it stands: this waits for no job.
pub fn history(tasks: &Tasks, caller: &Caller, id: &TaskId) -> Result<History> {
    upkeep(tasks, caller)?;
    notice_merge(tasks, id)?;
    let of_gate = tasks.local.as_ref().map(|_| whetstone_gate::agent_notice(&tasks.workspace));
    let of_gate = of_gate.transpose()?.flatten();
    let mut history = tasks.read(|db| {
        let task = db.task(id)?;
        let imported = task.imported.then(|| {
            "Its results came from an export. No check has been run on it here.".to_owned()
        });
        let notices = of_gate.iter().cloned().chain(imported).collect();
        let events = db.events(id, 0, task.events as usize)?;
        let stalled = waiting::why_stalled(tasks, db, &task)?;
        Ok(History { events, stalled, notices, ..db.history(&task)? })
    })?;
    let latest = history.latest().filter(|(_, it)| policy::has_passed_its_checks(it));
    history.known = latest.map(|(_, attempt)| proof::of(&history, attempt)).unwrap_or_default();
    let clone = tasks.local.as_ref().map(|_| &tasks.workspace);
    history.notices.extend(unpushed::notices(&history, clone));
    let is_undone = !undone::among(tasks, history.task.landed.iter().map(|it| (id, it))).is_empty();
    if let Some(Landed { branch, commit, .. }) = history.task.landed.take_if(|_| is_undone) {
        let (branch, commit) = (branch.unwrap_or_default(), commit.short());
        history
            .notices
            .push(format!("{id} had landed as {commit}, but {branch} no longer has it."));
    }
    Ok(history)
}

/// Looks whether an accepted task has been merged with plain git.
pub fn notice_merge(tasks: &Tasks, id: &TaskId) -> Result<()> {
    let task = tasks.read(|db| db.task(id))?;
    if task.state == State::Accepted && task.landed.is_none() {
        merged_by_hand::notice(tasks, std::slice::from_ref(id), Search::Contents);
    }
    Ok(())
}

/// The first `max_bytes` of what has changed from the last refused candidate to the latest one.
/// `None` if nothing was refused, or this clone lacks either commit.
pub fn diff_since_refusal(tasks: &Tasks, history: &History, max_bytes: usize) -> Option<Diff> {
    let repository = tasks.local().and_then(|_| Repository::open(tasks.workspace.root())).ok()?;
    since_refusal(&repository, history, max_bytes)
}

/// The same, in `repository`. What has landed in between is left out, unless that conflicts.
pub fn since_refusal(repository: &Repository, history: &History, max_bytes: usize) -> Option<Diff> {
    let (refusal, (execution, latest)) = history.refusals().pop().zip(history.latest())?;
    let (earlier, refused) = history.select(None, Some(refusal.attempt)).ok()?.1?;
    let (old_base, base) = (refused.base(earlier), latest.base(execution));
    let merged = repository.merge_from(Some(old_base), base, &refused.candidate).ok()?;
    let Merged::Clean(tree) = merged else { return None };
    let rebased = repository.commit(&tree, std::slice::from_ref(base), "The refused work").ok()?;
    repository.diff(&rebased, &latest.candidate, max_bytes).ok()
}

/// The first `max_bytes` of what an attempt changes. This needs the clone that has its commit.
pub fn diff(tasks: &Tasks, id: &TaskId, attempt: u32, max_bytes: usize) -> Result<Diff> {
    tasks.local()?;
    let attempt = tasks.read(|db| db.attempt(id, attempt))?;
    let (_, execution) = tasks.read(|db| db.execution(&attempt.execution))?;
    Repository::open(tasks.workspace.root())?.diff(
        attempt.base(&execution),
        &attempt.candidate,
        max_bytes,
    )
}

/// The whole log of a criterion's command, in one attempt of a task.
pub fn log(tasks: &Tasks, task: &TaskId, attempt: u32, criterion: &str) -> Result<String> {
    log_of(tasks, &tasks.read(|db| db.attempt(task, attempt))?.evidence, criterion)
}

pub fn log_of(tasks: &Tasks, evidence: &[Evidence], criterion: &str) -> Result<String> {
    let ran = evidence
        .iter()
        .filter_map(|item| Some((item.criterion.to_string(), item.command.as_ref()?)));
    let ran: Vec<_> = ran.collect();
    let Some((_, wanted)) = ran.iter().find(|(id, _)| id == criterion) else {
        let nearest = text::nearest(criterion, ran.iter().map(|(id, _)| id.as_str()));
        let criterion = text::clip(criterion, 100);
        return Err(Error::new(Code::NotFound, format!("{criterion:?} has no log. {nearest}")));
    };
    tasks.read(|db| find_log(tasks, db, wanted))?.ok_or_else(|| {
        let message = format!(
            "the log of {criterion:?} was removed by `whetstone gc`, or is on another machine. Its last lines are still in log_tail."
        );
        Error::new(Code::NotFound, message)
    })
}

/// A command's log: from this clone's state if it ran here, and otherwise from the store.
pub fn find_log(tasks: &Tasks, db: &Db, ran: &Ran) -> Result<Option<String>> {
    // The path may have come from another machine, so nothing outside the state is read.
    let path = files::resolve(&ran.log_path);
    if tasks.local.as_ref().is_some_and(|local| path.starts_with(local.state.dir()))
        && let Some(bytes) = files::read(&path)?
        && Digest::of(&bytes).hex() == ran.log_sha256
    {
        return Ok(Some(text::decode(&bytes).into_owned()));
    }
    db.log(&ran.log_sha256)
}
