//! Taking a task.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Code, Digest, Error, Result, Workspace};
use whetstone_repo::{Commit, Git, Repository};

use crate::contract::{Contract, Criterion};
use crate::db::Db;
use crate::model::state::Step;
use crate::operations::gates::gate_in_force;
use crate::operations::lifecycle;
use crate::operations::list::Summary;
use crate::operations::upkeep::upkeep;
use crate::operations::workflow::ExecutionView;
use crate::records::{EventKind, Execution, HOLD_LABEL, Site, Task};
use crate::{ExecutionId, State, TaskId, Tasks};

/// What `task_claim` takes.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// Default: the best ready task.
    pub task: Option<TaskId>,
    /// After a restart: take over the task claimed in this worktree.
    #[serde(default)]
    pub resume: bool,
    /// Where you work, if in another worktree of this repository.
    pub worktree: Option<PathBuf>,
    /// Over HTTP: the full id of the commit you start from.
    pub base: Option<String>,
}

/// What `task_claim` answers.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Reply {
    /// Null if no task is ready.
    pub task: Option<Summary>,
    /// The rest, if one was.
    #[serde(flatten)]
    pub claim: Option<Claim>,
}

/// All that is needed to do a task.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Claim {
    /// The claim itself.
    pub execution: ExecutionView,
    /// The whole contract.
    pub contract: Contract,
    /// Its digest.
    pub digest: Digest,
    /// The gate's checks, which must pass too.
    pub gate: Vec<Criterion>,
    /// Changing these paths, or the settings, calls for a review.
    pub protected: Vec<String>,
    /// Dependencies that are accepted but not in the base. `whetstone tasks land` merges one.
    pub unmerged: Vec<TaskId>,
}

/// Where a claim is made from.
struct Origin {
    site: Option<Site>,
    base: Option<Commit>,
    lease_s: u32,
}

/// Claims a task. Of any number of callers, one wins.
pub fn claim(tasks: &Tasks, caller: &Caller, request: Request) -> Result<Reply> {
    let here = origin(tasks, &request)?;
    upkeep(tasks, caller)?;
    let claimed = tasks.write(caller, |db| {
        let Some(mut task) = choose(tasks, db, &request, &here)? else { return Ok(None) };
        let execution = match db.execution_of(&task)?.filter(|_| task.state.is_held()) {
            Some(live) => rejoin(tasks, db, &mut task, live, &request, &here)?,
            None => begin(tasks, db, &mut task, &here)?,
        };
        let sealed = db.contract(&task.id, task.version)?;
        let frozen = db.gate(execution.gate_digest.as_ref())?;
        let attempt = db.latest_attempt(&execution)?;
        let summary = Summary::of(task, Some(execution.holder.clone()));
        let claim = Claim {
            execution: ExecutionView::of(execution, attempt.as_ref()),
            contract: sealed.open()?,
            digest: sealed.digest,
            gate: Criterion::of_gate(&frozen.gate).collect(),
            protected: frozen.gate.protected.patterns().to_vec(),
            unmerged: Vec::new(),
        };
        Ok(Some((summary, claim)))
    })?;
    let Some((task, mut claim)) = claimed else { return Ok(Reply { task: None, claim: None }) };
    if tasks.local.is_some() && !task.depends_on.is_empty() {
        claim.unmerged = unmerged(tasks, &task.depends_on, &claim.execution.base)?;
    }
    Ok(Reply { task: Some(task), claim: Some(claim) })
}

fn origin(tasks: &Tasks, request: &Request) -> Result<Origin> {
    let lease_s = tasks.workspace.settings()?.tasks.lease_s.get();
    let Some(local) = &tasks.local else {
        if request.worktree.is_some() {
            return Err(Error::invalid_arguments("worktree: over HTTP, give base instead."));
        }
        let base = request.base.clone().map(|id| full_commit("base", id)).transpose()?;
        return Ok(Origin { site: None, base, lease_s });
    };
    let worktree = match &request.worktree {
        Some(path) => sibling_worktree(tasks, path)?,
        None => tasks.workspace.root().to_owned(),
    };
    let git = Git::at(&worktree);
    let head = git.head()?;
    if let Some(base) = &request.base
        && git.resolve(base)?.as_ref() != Some(&head)
    {
        let message = format!("base: here it is the worktree's HEAD, {head}. Leave it out.");
        return Err(Error::invalid_arguments(message));
    }
    let site = Site { repository: local.id.clone(), worktree };
    Ok(Origin { site: Some(site), base: Some(head), lease_s })
}

fn sibling_worktree(tasks: &Tasks, path: &Path) -> Result<PathBuf> {
    let other = Workspace::at(&tasks.workspace.root().join(path)).ok();
    let other = other.filter(|other| other.git_common_dir() == tasks.workspace.git_common_dir());
    let top = other
        .as_ref()
        .and_then(|other| other.root().ancestors().find(|dir| dir.join(".git").exists()));
    top.map(Path::to_owned).ok_or_else(|| {
        Error::invalid_arguments(format!(
            "worktree: {} is not a worktree of this repository. `git worktree list` shows them.",
            path.display()
        ))
    })
}

fn begin(tasks: &Tasks, db: &Db, task: &mut Task, here: &Origin) -> Result<Execution> {
    if !task.is_ready() {
        let waits: Vec<_> = task.blocked_by.iter().map(TaskId::as_str).collect();
        let cause = match task.state {
            State::Open if task.is_on_hold() => format!("is on hold, by its label {HOLD_LABEL}"),
            State::Open => format!("waits for {}", waits.join(", ")),
            state => format!("is {state}"),
        };
        let message = format!("task {} {cause}. Leave out task to get one that is ready.", task.id);
        return Err(Error::new(Code::NotReady, message));
    }
    let base = here.base.clone().ok_or_else(|| {
        Error::invalid_arguments("base: give the full id of the pushed commit that you start from.")
    })?;
    task.advance(Step::Claim)?;
    let mut execution = Execution {
        id: ExecutionId::random(),
        task: task.id.clone(),
        version: task.version,
        base,
        gate_digest: gate_in_force(tasks, db)?,
        holder: db.actor.unwrap_or_default().to_owned(),
        held_by: Vec::new(),
        site: here.site.clone(),
        lease_s: here.lease_s,
        lease_expires_at: None,
        attempt: None,
        claimed_at: db.now(),
        ended: None,
    };
    task.execution = Some(execution.id.clone());
    lifecycle::add_holder(db, task, &mut execution);
    lifecycle::record(db, task, EventKind::Claimed, None)?;
    lifecycle::save_held(db, task, &mut execution)?;
    Ok(execution)
}

fn unmerged(tasks: &Tasks, needs: &[TaskId], base: &Commit) -> Result<Vec<TaskId>> {
    let repository = Repository::open(tasks.workspace.root())?;
    let mut unmerged = Vec::new();
    for need in needs {
        let history = tasks.read(|db| db.history(&db.task(need)?))?;
        let Some((_, attempt)) = history.accepted() else { continue };
        // A commit that this clone lacks is not in the base either.
        if repository.would_change(base, &attempt.candidate).unwrap_or(true) {
            unmerged.push(need.clone());
        }
    }
    Ok(unmerged)
}

fn choose(tasks: &Tasks, db: &Db, request: &Request, here: &Origin) -> Result<Option<Task>> {
    if let Some(id) = &request.task {
        return db.task(id).map(Some);
    }
    if request.resume {
        let is_own = |execution: &Execution| Some(&*execution.holder) == db.actor;
        let found = db.executions_of_unfinished_tasks()?.into_iter().filter(|execution| {
            execution.ended.is_none()
                && (execution.site == here.site || is_worktree_gone(tasks, execution))
                && (here.site.is_some() || is_own(execution))
        });
        if let Some(latest) = found.max_by_key(|it| (it.site == here.site, is_own(it))) {
            // It may have ended before its task was locked.
            let task = db.task(&latest.task)?;
            if task.state.is_held() && task.execution == Some(latest.id) {
                return Ok(Some(task));
            }
        }
    }
    db.best_ready_task()
}

/// Whether an execution was claimed in this clone, in a worktree that has been moved or removed.
pub(crate) fn is_worktree_gone(tasks: &Tasks, execution: &Execution) -> bool {
    let Some((site, local)) = execution.site.as_ref().zip(tasks.local.as_ref()) else {
        return false;
    };
    let git_dir = Workspace::at(&site.worktree).ok().and_then(|it| it.git_common_dir());
    site.repository == local.id && git_dir != tasks.workspace.git_common_dir()
}

/// Gives a live execution to its holder again, or to whoever resumes in its worktree. If that is
/// gone, the execution moves to the caller's.
fn rejoin(
    tasks: &Tasks,
    db: &Db,
    task: &mut Task,
    mut live: Execution,
    request: &Request,
    here: &Origin,
) -> Result<Execution> {
    let actor = db.actor.unwrap_or_default();
    if is_worktree_gone(tasks, &live) {
        live.site = here.site.clone();
    }
    let same_site = live.site.is_some() && live.site == here.site;
    if live.holder == actor {
        if request.worktree.is_some() {
            live.site = here.site.clone();
        }
    } else if request.resume && same_site {
        let from = std::mem::replace(&mut live.holder, actor.to_owned());
        lifecycle::add_holder(db, task, &mut live);
        lifecycle::record(db, task, EventKind::Resumed, Some(format!("from {from}")))?;
    } else {
        let until = live.lease_expires_at.map(|end| format!(" until {end}")).unwrap_or_default();
        let way_out = match same_site {
            true => "If that was you before a restart, pass resume: true.",
            false => "Leave out task to get one that is ready.",
        };
        let message = format!("task {} is held by {}{until}. {way_out}", task.id, live.holder);
        return Err(Error::new(Code::AlreadyClaimed, message));
    }
    lifecycle::save_held(db, task, &mut live)?;
    Ok(live)
}

/// A commit that a remote agent names, which this server has no repository to look up in.
pub(crate) fn full_commit(field: &str, id: String) -> Result<Commit> {
    Commit::try_from(id).map_err(|error| {
        Error::invalid_arguments(format!("{field}: {error}. `git rev-parse HEAD` gives one."))
    })
}
