//! Handing in a candidate.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Code, Error, Result, page, text};
use whetstone_repo::{Commit, Git, Repository, Tree};

use crate::db::Db;
use crate::evidence::{self, Evidence};
use crate::model::limits;
use crate::model::state::Step;
use crate::operations::claim::{full_commit, is_worktree_gone};
use crate::operations::upkeep::upkeep;
use crate::operations::{lifecycle, verify};
use crate::records::{Attempt, EventKind, Execution, Problem, Progress, Task};
use crate::{ExecutionId, State, TaskId, Tasks, policy};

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
    /// Why the task's branch is not at the candidate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// Names `evidence` if that was cut to fit. `workflow_get` with `detail` gives it whole.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub truncated: Vec<&'static str>,
}

impl Reply {
    pub(crate) fn of(task: &Task, attempt: Attempt) -> Self {
        let Attempt { number, candidate, mut evidence, problem, .. } = attempt;
        let next = match task.state {
            State::Verifying => format!(
                "It is running. Wait with workflow_get, giving task {} and wait_s. That never \
                 restarts it, as task_submit does if any file has changed.",
                task.id
            ),
            State::Review => format!(
                "Someone who did not do the work, such as a sub-agent, reads {} with workflow_get \
                 and gives the pending verdicts with task_review.",
                task.id
            ),
            State::Accepted => {
                format!("Done. A person merges it with `whetstone tasks land {}`.", task.id)
            }
            _ => "The holder mends what failed, and calls task_submit again.".into(),
        };
        let cut = evidence::fit(&mut evidence, page::BUDGET - 3_000);
        let truncated = Vec::from_iter(cut.then_some("evidence"));
        let (state, attempt) = (task.state, number);
        Self { state, next, candidate, attempt, evidence, problem, warning: None, truncated }
    }
}

struct Candidate {
    commit: Commit,
    tree: Option<Tree>,
}

/// Has a candidate verified, and waits for that. Failing evidence is a reply, not an error.
pub fn submit(tasks: &Tasks, caller: &Caller, request: Request) -> Result<Reply> {
    limits::check_size("report", &request.report, limits::TEXT_BYTES)?;
    upkeep(tasks, caller)?;
    let (task, execution) = tasks.read(|db| lifecycle::live_execution(db, &request.execution))?;
    let commit = request.commit.as_deref();
    let repository =
        tasks.local.as_ref().map(|_| Repository::open(tasks.workspace.root())).transpose()?;
    let candidate = match &repository {
        Some(repository) => find_candidate(tasks, repository, &task, &execution, commit)?,
        None => pushed_candidate(&execution, request.commit.clone())?,
    };
    let attempt = tasks.write(caller, |db| start_attempt(tasks, db, &request, &candidate))?;
    let warning = repository.and_then(|it| put_on_branch(&it, &task.id, &attempt.candidate));
    verify::wait(tasks, caller, &task.id, request.wait_s.unwrap_or(25))?;
    tasks.read(|db| {
        let (task, execution) = lifecycle::live_execution(db, &request.execution)?;
        let latest = db.attempt(&task.id, execution.attempt.unwrap_or(attempt.number))?;
        Ok(Reply { warning: warning.clone(), ..Reply::of(&task, latest) })
    })
}

fn find_candidate(
    tasks: &Tasks,
    repository: &Repository,
    task: &Task,
    execution: &Execution,
    revision: Option<&str>,
) -> Result<Candidate> {
    let local = tasks.local()?;
    let site = execution.site.as_ref().filter(|site| site.repository == local.id);
    let worktree = site.map_or(tasks.workspace.root(), |site| &site.worktree);
    let is_gone = is_worktree_gone(tasks, execution);
    let commit = match revision {
        Some(revision) => {
            let dir = if is_gone { tasks.workspace.root() } else { worktree };
            Git::at(dir).resolve(revision)?.ok_or_else(|| {
                let revision = text::clip(revision, 100);
                Error::invalid_arguments(format!("commit: {revision:?} names no commit."))
            })?
        }
        None if is_gone => {
            let message = format!(
                "{} was claimed in {}, which has been moved or removed. Where the work is now, call \
                 task_claim with resume: true, and submit again.",
                task.id,
                worktree.display()
            );
            return Err(Error::new(Code::InvalidState, message));
        }
        None => {
            let message = format!("{}\n\nWhetstone-Task: {}", task.title, task.id);
            let gate = tasks.read(|db| db.gate(execution.gate_digest.as_ref()))?.gate;
            whetstone_repo::snapshot(worktree, &message, Some(&gate))?.commit
        }
    };
    let tree = whetstone_gate::check_candidate(repository, &execution.base, &commit)?;
    Ok(Candidate { commit, tree: Some(tree) })
}

/// Starts an attempt, unless the latest one already answers for the same contents.
fn start_attempt(
    tasks: &Tasks,
    db: &Db,
    request: &Request,
    candidate: &Candidate,
) -> Result<Attempt> {
    let (mut task, mut execution) = lifecycle::live_execution(db, &request.execution)?;
    lifecycle::add_holder(db, &mut task, &mut execution);
    let history = db.history(&task)?;
    let (commit, tree) = (&candidate.commit, candidate.tree.as_ref());
    if let Some(attempt) = policy::standing_attempt(&history, commit, tree, request.rerun) {
        lifecycle::save_held(db, &mut task, &mut execution)?;
        return Ok(attempt.clone());
    }
    task.advance(Step::Submit)?;
    lifecycle::cancel_verification(db, &execution)?;
    task.attempts += 1;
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
    };
    let text = format!("attempt {}: {}", attempt.number, attempt.candidate);
    lifecycle::record(db, &mut task, EventKind::Submitted, Some(text))?;
    db.save_attempt(&task.id, &attempt)?;
    lifecycle::save_held(db, &mut task, &mut execution)?;
    verify::start(db, &task)?;
    Ok(attempt)
}

/// The worker that verifies it checks the rest.
fn pushed_candidate(execution: &Execution, commit: Option<String>) -> Result<Candidate> {
    let id = commit.ok_or_else(|| {
        Error::invalid_arguments("commit: push your work, and give the full id of its commit.")
    })?;
    let commit = full_commit("commit", id)?;
    if commit == execution.base {
        return Err(whetstone_gate::no_change(&commit));
    }
    Ok(Candidate { commit, tree: None })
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
