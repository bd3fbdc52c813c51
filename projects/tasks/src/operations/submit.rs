//! Handing in a candidate.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Code, Error, Fault, Result, page, text};
use whetstone_repo::{Commit, Git, Repository, Tree};

use super::upkeep::upkeep;
use super::{isolate, waiting};
use crate::db::Db;
use crate::lineage::base::{Subject, no_change};
use crate::lineage::gather;
use crate::model::evidence::Evidence;
use crate::model::exam::{Exam, Scrutiny};
use crate::model::ids::{ExecutionId, TaskId};
use crate::model::phase::{State, Trigger};
use crate::model::records::{Attempt, Execution, Landed, Problem, Progress, Task};
use crate::model::{fit, limits};
use crate::tasks::Tasks;
use crate::{lifecycle, policy};

/// How long a reply waits for a verdict, unless its request says otherwise.
pub const DEFAULT_WAIT_S: u64 = 25;

/// What `task_submit` takes.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// From task_claim.
    pub execution: ExecutionId,
    /// Default: a snapshot of the working tree. Over HTTP: a pushed commit's full id.
    pub commit: Option<String>,
    /// What you did, for the reviewer.
    pub report: Option<String>,
    /// Run again on an unchanged tree.
    #[serde(default)]
    pub rerun: bool,
    /// Default 25.
    pub wait_s: Option<u64>,
}

/// What `task_submit` and `task_review` answer.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Reply {
    /// The task's state.
    pub state: State,
    /// What to do now.
    pub next: String,
    /// The commit that the evidence is about.
    pub candidate: Commit,
    /// The attempt's number.
    pub attempt: u32,
    /// Empty while the task is `verifying`.
    pub evidence: Vec<Evidence>,
    /// What kept the candidate from being verified.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<Problem>,
    /// How the commands went on its merge, if that failed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub merge_evidence: Vec<Evidence>,
    /// Where it has landed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub landed: Option<Landed>,
    /// Why the task's branch is not at the candidate, or what was done to its working tree.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// Names `evidence` if that was cut to fit. `workflow_get` with `detail` gives it whole.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub truncated: Vec<&'static str>,
}

impl Reply {
    pub(crate) fn of(task: &Task, attempt: Attempt) -> Self {
        let Attempt { number, candidate, mut evidence, problem, mut merge_evidence, .. } = attempt;
        let next = match task.state {
            State::Verifying => format!(
                "The checks are still running. Wait for them with workflow_get, giving task {} and \
                 wait_s. Do not submit again: if any file has changed, that starts them over.",
                task.id
            ),
            State::Review => format!(
                "The checks passed. Now someone who did not do the work, such as a sub-agent, must \
                 read {} with workflow_get and decide the pending criteria with task_review.",
                task.id
            ),
            State::Accepted if task.landed.is_some() => "Done. It has landed.".into(),
            State::Open => "The agent that held it has left, so anyone can claim it again.".into(),
            State::Accepted => {
                format!("Done. A person merges it with `whetstone tasks land {}`.", task.id)
            }
            _ => "The agent that holds the task must fix what failed, then call task_submit again."
                .into(),
        };
        let mut cut = fit::fit(&mut merge_evidence, page::BUDGET / 2);
        cut |= fit::fit(&mut evidence, page::BUDGET - 3_000 - page::json_size(&merge_evidence));
        let truncated = Vec::from_iter(cut.then_some("evidence"));
        let (state, attempt) = (task.state, number);
        Self {
            state,
            next,
            candidate,
            attempt,
            evidence,
            problem,
            merge_evidence,
            landed: task.landed.clone(),
            warning: None,
            truncated,
        }
    }
}

struct Candidate {
    commit: Commit,
    tree: Option<Tree>,
    /// The snapshot, if `commit` is that with an exam added.
    work: Option<Commit>,
}

/// Has a candidate verified, and waits for that. Failing evidence is a reply, not an error.
pub fn submit(tasks: &Tasks, caller: &Caller, request: Request) -> Result<Reply, Fault> {
    submit_with(tasks, caller, request, Scrutiny::default())
}

/// The same, for a shift. The exam that it names is added to a snapshot. A commit must have it already.
pub fn submit_with(
    tasks: &Tasks,
    caller: &Caller,
    request: Request,
    scrutiny: Scrutiny,
) -> Result<Reply, Fault> {
    limits::check_size("left_out", &scrutiny.left_out, limits::TEXT_BYTES)?;
    limits::check_size("report", &request.report, limits::TEXT_BYTES)?;
    upkeep(tasks, caller)?;
    let (task, _) = tasks.read(|db| lifecycle::live_execution(db, &request.execution))?;
    // A merge may have failed after the last reply was sent.
    let caught_up = isolate::catch_up(tasks, caller, &task.id)?;
    let (task, execution) = tasks.read(|db| lifecycle::live_execution(db, &request.execution))?;
    let commit = request.commit.as_deref();
    let repository =
        tasks.local.as_ref().map(|_| Repository::open(tasks.workspace.root())).transpose()?;
    let candidate = match &repository {
        Some(repository) => {
            find_candidate(tasks, repository, &task, &execution, commit, scrutiny.exam)?
        }
        None => pushed_candidate(&execution, request.commit.clone())?,
    };
    let attempt =
        tasks.write(caller, |db| start_attempt(tasks, db, &request, &candidate, &scrutiny))?;
    let warning = repository.and_then(|it| put_on_branch(&it, &task.id, &attempt.candidate));
    let reply = reply_when_done(
        tasks,
        caller,
        &task.id,
        attempt.number,
        request.wait_s.unwrap_or(DEFAULT_WAIT_S),
    )?;
    // A release or a revision meanwhile ends the claim, and the reply would pass for a verdict.
    tasks.read(|db| lifecycle::live_execution(db, &request.execution))?;
    Ok(Reply { warning: reply.warning.or(caught_up).or(warning), ..reply })
}

/// Waits for the verification and the landing of the attempt `number`, and tells how it or its successor stands.
pub(crate) fn reply_when_done(
    tasks: &Tasks,
    caller: &Caller,
    id: &TaskId,
    number: u32,
    wait_s: u64,
) -> Result<Reply> {
    waiting::wait(tasks, caller, id, wait_s)?;
    let warning = isolate::catch_up(tasks, caller, id)?;
    isolate::tidy(tasks);
    tasks.read(|db| {
        let task = db.task(id)?;
        let latest = db.execution_of(&task)?.and_then(|it| it.attempt).unwrap_or(number);
        Ok(Reply { warning: warning.clone(), ..Reply::of(&task, db.attempt(id, latest)?) })
    })
}

fn find_candidate(
    tasks: &Tasks,
    repository: &Repository,
    task: &Task,
    execution: &Execution,
    revision: Option<&str>,
    exam: Option<u32>,
) -> Result<Candidate, Fault> {
    let local = tasks.local()?;
    let site = execution.site.as_ref().filter(|site| site.repository == local.id);
    let worktree = site.map_or(tasks.workspace.root(), |site| &site.worktree);
    let worktree = (!isolate::is_worktree_gone(tasks, execution)).then_some(worktree);
    let (history, gate) =
        tasks.read(|db| Ok((db.history(task)?, db.gate(execution.gate_digest.as_ref())?.gate)))?;
    let message =
        format!("{}\n\nWhetstone-Task: {}", whetstone_repo::subject(&task.title), task.id);
    let commit = match (revision, worktree, isolate::workspace(tasks, execution)?) {
        (Some(revision), _, isolated) => {
            let commit = named_commit(tasks, repository, revision, worktree, isolated.is_some())?;
            // Its submodules have git directories of their own too.
            if let Some(isolated) = isolated {
                for moved in repository.moved_submodules([&execution.base, &commit], None)? {
                    moved.fetch_from(&isolated.dir().join(&moved.to.path))?;
                }
            }
            commit
        }
        (None, _, Some(isolated)) => {
            isolated.snapshot(repository, &execution.base, &message, &gate)?.commit
        }
        (None, Some(worktree), None) => {
            whetstone_repo::snapshot(worktree, &message, Some(&gate))?.commit
        }
        (None, None, None) => match history.accepted() {
            Some((_, attempt)) if execution.is_isolated => attempt.candidate.clone(),
            _ => return Err(worktree_gone(execution).into()),
        },
    };
    // Once it has landed, its target no longer lacks anything.
    if let Some((_, attempt)) = history.accepted() {
        let tree = if attempt.candidate == commit {
            attempt.tree.clone()
        } else {
            Some(repository.tree(&commit)?)
        };
        return Ok(Candidate { commit, tree, work: None });
    }
    let exam = history.exams.iter().find(|it| Some(it.number) == exam).and_then(Exam::sitting);
    let (commit, work) = match exam.filter(|_| revision.is_none()) {
        Some(exam) => (exam.paper.laid_over(repository, &commit)?, Some(commit)),
        None => (commit, None),
    };
    let origins = &gather::own_origins(&history, execution);
    let tip = gather::local_tip(repository, execution.target.as_deref())?;
    let (tree, _) =
        Subject { repository, origins, claimed_at: &execution.base, tip, candidate: &commit }
            .fork()?;
    Ok(Candidate { commit, tree: Some(tree), work })
}

/// An isolated working tree has a git directory of its own, from which its commits are fetched.
fn named_commit(
    tasks: &Tasks,
    repository: &Repository,
    revision: &str,
    worktree: Option<&Path>,
    is_isolated: bool,
) -> Result<Commit> {
    let dir = worktree.unwrap_or(tasks.workspace.root());
    let found = match Git::at(dir).resolve(revision)? {
        Some(commit) if is_isolated && repository.git().resolve(commit.as_str())?.is_none() => {
            let fetch = [
                "fetch",
                "--quiet",
                "--no-tags",
                "--no-write-fetch-head",
                "--no-recurse-submodules",
                "--",
            ];
            let fetch = fetch.map(Path::new).into_iter().chain([dir, commit.as_str().as_ref()]);
            repository.git().text(fetch).map(|_| Some(commit.clone()))?
        }
        None if is_isolated => repository.git().resolve(revision)?,
        found => found,
    };
    found.ok_or_else(|| {
        let revision = text::clip(revision, 100);
        Error::invalid_arguments(format!("commit: {revision:?} names no commit."))
    })
}

fn worktree_gone(execution: &Execution) -> Error {
    let way_out = match execution.is_isolated {
        true => "Call task_claim with this task for a new one",
        false => "Where the work is now, call task_claim with resume: true",
    };
    let path =
        execution.site.as_ref().map(|site| site.worktree.display().to_string()).unwrap_or_default();
    let message = format!(
        "{} was claimed in {path}, which has been moved or removed. {way_out}, and submit again.",
        execution.task
    );
    Error::new(Code::InvalidState, message)
}

/// Starts an attempt, unless the latest one already answers for the same contents.
fn start_attempt(
    tasks: &Tasks,
    db: &Db,
    request: &Request,
    candidate: &Candidate,
    scrutiny: &Scrutiny,
) -> Result<Attempt> {
    let (mut task, mut execution) = lifecycle::live_execution(db, &request.execution)?;
    lifecycle::add_holder(db, &mut task, &mut execution);
    let history = db.history(&task)?;
    let (commit, tree) = (&candidate.commit, candidate.tree.as_ref());
    let latest = history.in_hand().map(|(_, attempt)| attempt);
    let asks_more = |it: &Attempt| {
        (it.scrutiny.exam, &it.scrutiny.left_out) != (scrutiny.exam, &scrutiny.left_out)
    };
    let rerun = request.rerun || latest.is_some_and(asks_more);
    if let Some(attempt) = policy::standing_attempt(&history, commit, tree, rerun) {
        lifecycle::save_held(db, &task, &mut execution)?;
        return Ok(attempt.clone());
    }
    task.imported = false;
    task.attempts = history.next_attempt();
    execution.attempt = Some(task.attempts);
    let attempt = Attempt {
        number: task.attempts,
        execution: execution.id.clone(),
        candidate: candidate.commit.clone(),
        tree: candidate.tree.clone(),
        snapshot: request.commit.is_none(),
        repository: tasks.local.as_ref().map(|local| local.id.clone()),
        report: request.report.clone(),
        submitted_by: db.actor.unwrap_or_default().to_owned(),
        submitted_at: db.now(),
        progress: Progress::Running,
        problem: None,
        changes: Vec::new(),
        changed_files: 0,
        evidence: Vec::new(),
        fork: None,
        base: None,
        builds_on: Vec::new(),
        carries: Vec::new(),
        merged_tree: None,
        merge_evidence: Vec::new(),
        unpushed: Vec::new(),
        scrutiny: Scrutiny {
            work: candidate.work.clone().or(scrutiny.work.clone()),
            ..scrutiny.clone()
        },
    };
    let text = format!("attempt {}: {}", attempt.number, attempt.candidate);
    db.save_attempt(&task.id, &attempt)?;
    db.save_execution(&execution)?;
    lifecycle::advance(db, &mut task, Trigger::Submit, Some(text))?;
    Ok(attempt)
}

/// The worker that verifies it checks the rest.
fn pushed_candidate(execution: &Execution, commit: Option<String>) -> Result<Candidate, Fault> {
    let id = commit.ok_or_else(|| {
        Error::invalid_arguments("commit: push your work, and give the full id of its commit.")
    })?;
    let commit = full_commit("commit", id)?;
    if commit == execution.base {
        return Err(no_change(&commit));
    }
    Ok(Candidate { commit, tree: None, work: None })
}

/// The branch is a convenience, so failing to move it gives a warning and stops nothing.
fn put_on_branch(repository: &Repository, task: &TaskId, commit: &Commit) -> Option<String> {
    let branch = task.branch();
    match repository.move_branch(&branch, commit) {
        Ok(true) => None,
        Ok(false) if repository.git().resolve(&branch).ok()?.as_ref() == Some(commit) => None,
        Ok(false) => Some(format!("{branch} is checked out, so it was not moved.")),
        Err(error) => Some(format!("{branch} was not moved: {}", text::clip(&error.message, 400))),
    }
}

/// A commit that a remote agent names. A team's server has no repository to look it up in.
pub(super) fn full_commit(field: &str, id: String) -> Result<Commit> {
    Commit::try_from(id).map_err(|error| {
        Error::invalid_arguments(format!("{field}: {error}. `git rev-parse HEAD` prints one."))
    })
}
