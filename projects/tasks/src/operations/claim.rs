//! Taking a task.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::settings::Gate;
use whetstone_core::{Caller, Code, Digest, Error, Fault, Result, Workspace, text};
use whetstone_repo::{Commit, Git, Repository, Status, branch_in};

use super::gates::gate_in_force;
use super::list::Summary;
use super::previous::{self, Previous};
use super::upkeep::upkeep;
use super::workflow::ExecutionView;
use super::{isolate, note, submit};
use crate::db::Db;
use crate::db::lists::{Filter, START};
use crate::landing::merge::is_in;
use crate::lifecycle;
use crate::lineage::gather;
use crate::model::contract::{Contract, Criterion};
use crate::model::event::EventKind;
use crate::model::history::{History, Version};
use crate::model::ids::{ExecutionId, TaskId};
use crate::model::phase::{Phase, State, Trigger};
use crate::model::records::{Execution, HOLD_LABEL, Site, Task};
use crate::tasks::Tasks;

/// How many waiting tasks of each state, and how many uncommitted paths, a reply names.
const NAMED: usize = 10;
const CARRIED: usize = 50;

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
    /// Get a worktree of the task's own, set up and with its dependencies.
    #[serde(default)]
    pub isolate: bool,
    /// For a shift: the branch that the task is judged against, and lands on.
    #[serde(skip)]
    pub landing_branch: Option<String>,
    /// For a shift: a snapshot of work to go on from, if the task has none of its own yet.
    #[serde(skip)]
    pub first_work: Option<Commit>,
}

/// What `task_claim` answers.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Reply {
    /// Null if no task is ready.
    pub task: Option<Summary>,
    /// If none is, what some of the others wait for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waiting: Vec<Waiting>,
    /// The rest, if one was.
    #[serde(flatten)]
    pub claim: Option<Claim>,
}

/// A task that cannot be claimed now.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Waiting {
    /// Its id.
    pub task: TaskId,
    /// Why not.
    pub reason: String,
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
    /// The paths that were uncommitted already. They will be part of the candidate.
    pub carried: Vec<String>,
    /// What came of its earlier claims.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<Previous>,
    /// What to know about its worktree.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

/// Where a claim is made from.
struct Origin {
    site: Option<Site>,
    base: Option<Commit>,
    lease_s: u32,
    /// The branch that is checked out there.
    branch: Option<String>,
    /// The paths that are uncommitted there.
    uncommitted: Vec<String>,
}

/// Claims a task. Of any number of callers, one wins.
pub fn claim(tasks: &Tasks, caller: &Caller, request: Request) -> Result<Reply> {
    let here = origin(tasks, &request)?;
    upkeep(tasks, caller)?;
    let claimed = tasks.write(caller, |db| {
        let Some(mut task) = choose(tasks, db, &request, &here)? else { return Ok(None) };
        let live = db.execution_of(&task)?.filter(|_| task.state.is_held());
        let is_new = live.is_none();
        let execution = match live {
            Some(live) => rejoin(tasks, db, &mut task, live, &request, &here)?,
            None => begin(tasks, db, &mut task, &request, &here)?,
        };
        let frozen = db.gate(execution.gate_digest.as_ref())?;
        Ok(Some((db.history(&task)?, execution, frozen.gate, is_new)))
    })?;
    let Some((history, mut execution, gate, is_new)) = claimed else {
        return Ok(Reply { task: None, waiting: tasks.read(waiting)?, claim: None });
    };
    let previous = previous::of(tasks, &history, &execution)?;
    let work = previous.as_ref().and_then(|it| it.commit.as_ref()).filter(|_| request.resume);
    let work = work.or(request.first_work.as_ref());
    let warnings = set_up(tasks, caller, &mut execution, &history, &gate, is_new, work)
        .inspect_err(|error| {
            let release = note::Request {
                execution: execution.id.clone(),
                text: Some(error.message.clone()),
                release: true,
            };
            let _ = is_new.then(|| note::note(tasks, caller, release));
        })?;

    let task = &history.task;
    let needs_merging = tasks.local.is_some() && !task.depends_on.is_empty();
    let Version { contract, digest } = history.current();
    let summary = Summary::of(task.clone(), Some(execution.holder.clone()));
    let claim = Claim {
        contract: contract.clone(),
        digest: digest.clone(),
        gate: Criterion::of_gate(&gate).collect(),
        protected: gate.protected.patterns().to_vec(),
        unmerged: if needs_merging {
            unmerged(tasks, &task.depends_on, &execution.base)?
        } else {
            Vec::new()
        },
        carried: execution.carried.clone(),
        previous,
        warning: (!warnings.is_empty()).then(|| text::clip(&warnings.join("\n"), 2_000)),
        execution: ExecutionView::of(execution, history.in_hand().map(|(_, attempt)| attempt)),
    };
    Ok(Reply { task: Some(summary), waiting: Vec::new(), claim: Some(claim) })
}

/// The part of a claim that takes git: its landing branch, and its working tree or what is in that.
/// An isolated one starts with `work` merged in. Gives what the holder should know.
fn set_up(
    tasks: &Tasks,
    caller: &Caller,
    execution: &mut Execution,
    history: &History,
    gate: &Gate,
    is_new: bool,
    work: Option<&Commit>,
) -> Result<Vec<String>> {
    if let Some(branch) = execution.landing_branch().filter(|_| is_new && tasks.local.is_some()) {
        let repository = Repository::open(tasks.workspace.root())?;
        if repository.tip(branch)?.is_none() {
            let source = history.task.written_on.as_deref().unwrap_or(branch);
            let start =
                gather::local_tip(&repository, Some(source))?.unwrap_or(execution.base.clone());
            repository.advance(branch, None, &start, "whetstone: start the landing branch")?;
        }
    }
    if execution.is_isolated && isolate::is_worktree_gone(tasks, execution) {
        let submitted = history.in_hand().map(|(_, attempt)| attempt.work());
        let warnings = isolate::prepare(tasks, caller, &execution.id, submitted.or(work))?;
        *execution = tasks.read(|db| db.execution(&execution.id))?.1;
        return Ok(warnings);
    }
    if let Some(site) = execution.site.as_ref().filter(|_| is_new && !execution.carried.is_empty())
    {
        let start = match whetstone_repo::snapshot(
            &site.worktree,
            "The working tree at a claim",
            Some(gate),
        ) {
            Err(Fault::Change(error)) => return Ok(vec![error.message]),
            other => other?.commit,
        };
        Repository::open(tasks.workspace.root())?
            .pin(&format!("{}-start", isolate::pin_of(execution)), &start)?;
        *execution = tasks.write(caller, |db| {
            let execution =
                Execution { start: Some(start.clone()), ..db.execution(&execution.id)?.1 };
            db.save_execution(&execution).map(|()| execution)
        })?;
    }
    if !execution.is_isolated {
        return Ok(Vec::new());
    }
    Ok(isolate::catch_up(tasks, caller, &execution.task)?.into_iter().collect())
}

fn origin(tasks: &Tasks, request: &Request) -> Result<Origin> {
    let lease_s = tasks.workspace.settings()?.tasks.lease_s.get();
    let Some(local) = &tasks.local else {
        if request.worktree.is_some() || request.isolate {
            let field = if request.isolate { "isolate" } else { "worktree" };
            return Err(Error::invalid_arguments(format!(
                "{field}: a team's server has no worktrees. Leave it out, and give base."
            )));
        }
        let base = request.base.clone().map(|id| submit::full_commit("base", id)).transpose()?;
        return Ok(Origin { site: None, base, lease_s, branch: None, uncommitted: Vec::new() });
    };
    let worktree = match &request.worktree {
        Some(_) if request.isolate => {
            return Err(Error::invalid_arguments(
                "isolate: this makes a new worktree, so leave out worktree.",
            ));
        }
        Some(path) => sibling_worktree(tasks, path)?,
        None => tasks.workspace.root().to_owned(),
    };
    let git = Git::at(&worktree);
    let Status { head, branch, uncommitted } = match request.isolate {
        true => Status { head: git.head()?, branch: None, uncommitted: Vec::new() },
        false => Status::of(&worktree)?,
    };
    let uncommitted = uncommitted
        .iter()
        .take(CARRIED)
        .map(|it| text::clip(&it.display().to_string(), 100))
        .collect();
    if let Some(base) = &request.base
        && git.resolve(base)?.as_ref() != Some(&head)
    {
        let message =
            format!("base: the work starts from the worktree's HEAD, {head}. Leave base out.");
        return Err(Error::invalid_arguments(message));
    }
    let site = Site { repository: local.id.clone(), worktree };
    Ok(Origin { site: Some(site), base: Some(head), lease_s, branch, uncommitted })
}

fn sibling_worktree(tasks: &Tasks, path: &Path) -> Result<PathBuf> {
    let other = Workspace::at(&tasks.workspace.root().join(path)).ok();
    let other = other.filter(|other| other.git_common_dir() == tasks.workspace.git_common_dir());
    other.iter().try_for_each(Workspace::require_utf8_path)?;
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

fn begin(
    tasks: &Tasks,
    db: &Db,
    task: &mut Task,
    request: &Request,
    here: &Origin,
) -> Result<Execution> {
    let is_shift = request.landing_branch.is_some();
    if !task.can_be_claimed() || (is_shift && !task.is_ready()) {
        let cause = why_not_ready(task);
        let message = format!("task {} {cause}. Leave out task to get one that is ready.", task.id);
        return Err(Error::new(Code::NotReady, message));
    }
    let base = here.base.clone().ok_or_else(|| {
        Error::invalid_arguments("base: give the full id of the pushed commit that you start from.")
    })?;
    let gate_digest = gate_in_force(tasks, db)?;
    let landing_branch =
        request.landing_branch.clone().or(db.gate(gate_digest.as_ref())?.gate.land_on);
    let main_branch = || {
        tasks.workspace.git_common_dir().filter(|_| here.site.is_some()).map(|dir| branch_in(&dir))
    };
    let target = match landing_branch.clone().or(task.written_on.clone()) {
        None => main_branch().transpose()?.flatten(),
        named => named,
    };
    let mut site = here.site.clone();
    if let Some(site) = site.as_mut().filter(|_| request.isolate) {
        site.worktree = isolate::path(tasks, &task.id, is_shift)?;
    }
    let mut execution = Execution {
        id: ExecutionId::random(),
        task: task.id.clone(),
        version: task.version,
        base,
        gate_digest,
        holder: db.actor.unwrap_or_default().to_owned(),
        held_by: Vec::new(),
        site,
        lease_s: here.lease_s,
        lease_expires_at: None,
        attempt: None,
        claimed_at: db.now(),
        ended: None,
        is_on_target: target.is_some() && target == here.branch,
        target,
        lands: landing_branch.is_some() && (here.site.is_some() || is_shift),
        is_isolated: request.isolate,
        is_in_shift: is_shift,
        is_left: false,
        carried: here.uncommitted.clone(),
        start: None,
    };
    task.execution = Some(execution.id.clone());
    lifecycle::add_holder(db, task, &mut execution);
    db.save_execution(&execution)?;
    lifecycle::advance(db, task, Trigger::Claim, None)?;
    Ok(Execution { lease_expires_at: Some(db.lease_end(execution.lease_s)), ..execution })
}

fn why_not_ready(task: &Task) -> String {
    let waits: Vec<_> = task.blocked_by.iter().map(TaskId::as_str).collect();
    match task.state {
        State::Open if task.is_on_hold() => format!("is on hold, by its label {HOLD_LABEL}"),
        State::Open if task.phase == Phase::SetAside => {
            format!("waits for a person to run `whetstone tasks retry {}`", task.id)
        }
        State::Open => format!("waits for {}", text::clip(&waits.join(", "), 300)),
        state => format!("is {state}"),
    }
}

fn waiting(db: &Db) -> Result<Vec<Waiting>> {
    let mut waiting = Vec::new();
    for state in [State::Review, State::Verifying, State::Claimed, State::Open] {
        let filter = Filter { state: Some(state), ..Filter::default() };
        for (_, task) in db.page(&filter, START, NAMED)? {
            let reason = match (state, db.execution_of(&task)?) {
                (State::Review, _) => "It waits for a reviewer.".to_owned(),
                (_, Some(execution)) => {
                    format!("It is {state}, held by {}.", text::clip(&execution.holder, 100))
                }
                (_, None) => format!("It {}.", why_not_ready(&task)),
            };
            waiting.push(Waiting { task: task.id, reason });
        }
    }
    Ok(waiting)
}

fn unmerged(tasks: &Tasks, needs: &[TaskId], base: &Commit) -> Result<Vec<TaskId>> {
    let repository = Repository::open(tasks.workspace.root())?;
    let mut unmerged = Vec::new();
    for need in needs {
        let history = tasks.history(need)?;
        if history.accepted().is_some() && !is_in(&repository, &history, base) {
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
        let is_gone = |it: &Execution| {
            !it.is_isolated && !request.isolate && isolate::is_worktree_gone(tasks, it)
        };
        let found = db.executions_of_unfinished_tasks()?.into_iter().filter(|execution| {
            execution.ended.is_none()
                && (execution.site == here.site
                    || is_at(execution, request, here)
                    || is_gone(execution))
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

/// Whether `execution` has its working tree where the caller is, or is isolated in this clone as the caller asks.
fn is_at(execution: &Execution, request: &Request, here: &Origin) -> bool {
    execution.site.as_ref().zip(here.site.as_ref()).is_some_and(|(site, here)| {
        match request.isolate {
            true => execution.is_isolated && site.repository == here.repository,
            false => site == here,
        }
    })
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
    let is_moving = isolate::is_worktree_gone(tasks, &live)
        || (live.holder == actor && request.worktree.is_some());
    if is_moving && !live.is_isolated {
        live.site = here.site.clone();
        live.is_on_target = live.target.is_some() && live.target == here.branch;
    }
    // Every shift would put the task in the same place, and none may take it from another.
    let same_site = is_at(&live, request, here) && request.landing_branch.is_none();
    if live.holder == actor {
        live.is_left = false;
    } else if request.resume && same_site {
        let from = std::mem::replace(&mut live.holder, actor.to_owned());
        live.is_left = false;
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
