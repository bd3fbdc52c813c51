//! Telling whoever claims a task of the work that was done on it before.

use schemars::JsonSchema;
use serde::Serialize;
use whetstone_core::{Result, Workspace, text};
use whetstone_repo::{Commit, Repository};

use super::isolate;
use crate::model::event::EventKind;
use crate::model::evidence::Evidence;
use crate::model::fit;
use crate::model::history::{History, Refusal};
use crate::model::records::{Execution, Problem};
use crate::tasks::Tasks;

/// How many notes and refusals are given, and how much of each.
const LATEST: usize = 5;
const TEXT_BYTES: usize = 600;
const EVIDENCE_BYTES: usize = 5_000;

/// What came of a task's earlier claims.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Previous {
    /// Who held it last.
    pub holder: String,
    /// What ended that claim.
    pub ended: Option<EventKind>,
    /// The ref that keeps the latest work. `task_submit` takes it as `commit`.
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    /// That work's commit.
    pub commit: Option<Commit>,
    /// The last notes, oldest first.
    pub notes: Vec<String>,
    /// For the last candidate.
    pub evidence: Vec<Evidence>,
    /// What kept that from being verified or landed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<Problem>,
    /// The last reasons for which reviewers refused it.
    pub refusals: Vec<Refusal>,
}

/// `None` for a task's first claim.
pub fn of(tasks: &Tasks, history: &History, live: &Execution) -> Result<Option<Previous>> {
    let earlier: Vec<_> = history.executions.iter().rev().filter(|it| it.id != live.id).collect();
    let Some(last) = earlier.first() else { return Ok(None) };
    let task = &history.task;
    let attempt = history.attempts.iter().rev().find(|it| it.execution != live.id);
    let mut work =
        attempt.map(|it| (format!("tasks/{}/{}", task.id, it.number), it.work().clone()));
    if tasks.local.is_some() {
        let repository = Repository::open(tasks.workspace.root())?;
        keep_unsubmitted(tasks, &repository, &task.title, last, live)?;
        let kept = repository.pins(&format!("work/{}", task.id))?;
        let since_attempt = earlier.iter().take_while(|it| {
            attempt.is_none_or(|last| it.claimed_at >= last.submitted_at || it.id == last.execution)
        });
        let mut later = since_attempt
            .filter_map(|it| kept.iter().find(|(name, _)| *name == isolate::pin_of(it)));
        work = later.next().cloned().or(work);
    }

    let events = tasks.read(|db| db.events(&task.id, task.events.saturating_sub(100), 100))?;
    let said = events.into_iter().filter(|it| {
        matches!(
            it.kind,
            EventKind::Noted | EventKind::Released | EventKind::SetAside | EventKind::Retried
        )
    });
    let notes: Vec<_> = said.filter_map(|it| Some(text::clip(&it.text?, TEXT_BYTES))).collect();
    let mut evidence = attempt.map(|it| it.evidence.clone()).unwrap_or_default();
    fit::fit(&mut evidence, EVIDENCE_BYTES);
    let mut refusals = latest(history.refusals());
    refusals.iter_mut().for_each(|it| it.evidence = text::clip(&it.evidence, TEXT_BYTES));
    let (name, commit) = work.unzip();
    Ok(Some(Previous {
        holder: last.holder.clone(),
        ended: last.ended,
        reference: name
            .filter(|_| tasks.local.is_some())
            .map(|name| format!("refs/whetstone/{name}")),
        commit,
        notes: latest(notes),
        evidence,
        problem: attempt.and_then(|it| it.problem.clone()),
        refusals,
    }))
}

/// Pins what `last` left in a working tree of the user's, unless another task has been there since.
fn keep_unsubmitted(
    tasks: &Tasks,
    repository: &Repository,
    title: &str,
    last: &Execution,
    live: &Execution,
) -> Result<()> {
    let Some(site) = last.site.as_ref().filter(|_| !last.is_isolated) else { return Ok(()) };
    let git_dir = Workspace::at(&site.worktree).ok().and_then(|it| it.git_common_dir());
    let recent = tasks.read(|db| db.recent_executions(50))?;
    let last_there = recent.iter().find(|it| it.id != live.id && it.site == last.site);
    if !site.worktree.join(".git").exists()
        || git_dir != tasks.workspace.git_common_dir()
        || last_there.is_none_or(|it| it.id != last.id)
    {
        return Ok(());
    }
    let gate = tasks.read(|db| db.gate(live.gate_digest.as_ref()))?.gate;
    let message = format!("{}\n\nWhetstone-Task: {}", whetstone_repo::subject(title), last.task);
    // What is too large to store is still in that working tree.
    let Ok(snapshot) = whetstone_repo::snapshot(&site.worktree, &message, Some(&gate)) else {
        return Ok(());
    };
    let began_with = repository.tree(last.start.as_ref().unwrap_or(&last.base));
    if began_with.is_ok_and(|tree| tree != snapshot.tree) {
        repository.pin(&isolate::pin_of(last), &snapshot.commit)?;
    }
    Ok(())
}

fn latest<T>(mut items: Vec<T>) -> Vec<T> {
    items.split_off(items.len().saturating_sub(LATEST))
}
