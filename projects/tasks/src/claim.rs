//! Taking a task.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Code, Digest, Error, Result, Workspace};
use whetstone_repo::{Commit, Git, Repository};

use crate::contract::{Contract, Criterion};
use crate::ledger::Ledger;
use crate::lifecycle::advance;
use crate::list::Summary;
use crate::records::{EventKind, Execution, Site, Task};
use crate::state::Step;
use crate::workflow::ExecutionView;
use crate::{ExecutionId, State, TaskId, Tasks, verify};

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
struct Standpoint {
    site: Option<Site>,
    base: Option<Commit>,
    lease_s: u32,
}

impl Tasks {
    /// Claims a task. Of any number of callers, one wins.
    pub fn claim(&self, caller: &Caller, request: Request) -> Result<Reply> {
        let here = self.standpoint(&request)?;
        self.tend(caller)?;
        let claimed = self.write(caller, |ledger| {
            let Some(mut task) = choose(ledger, &request, &here)? else { return Ok(None) };
            let execution = match ledger.execution_of(&task)?.filter(|_| task.state.is_held()) {
                Some(live) => rejoin(ledger, &mut task, live, &request, &here)?,
                None => self.begin(ledger, &mut task, &here)?,
            };
            let sealed = ledger.contract(&task.id, task.version)?;
            let frozen = ledger.gate(execution.gate_digest.as_ref())?;
            let attempt = ledger.latest_attempt(&execution)?;
            let summary = Summary::of(task, Some(execution.holder.clone()));
            let claim = Claim {
                execution: ExecutionView::of(execution, attempt.as_ref()),
                contract: sealed.open()?,
                digest: sealed.digest,
                gate: verify::gate_criteria(&frozen.gate).collect(),
                protected: frozen.gate.protected.patterns().to_vec(),
                unmerged: Vec::new(),
            };
            Ok(Some((summary, claim)))
        })?;
        let Some((task, mut claim)) = claimed else { return Ok(Reply { task: None, claim: None }) };
        if self.local.is_some() && !task.depends_on.is_empty() {
            claim.unmerged = self.unmerged(&task.depends_on, &claim.execution.base)?;
        }
        Ok(Reply { task: Some(task), claim: Some(claim) })
    }

    fn standpoint(&self, request: &Request) -> Result<Standpoint> {
        let lease_s = self.workspace.settings()?.tasks.lease_s.get();
        let Some(local) = &self.local else {
            if request.worktree.is_some() {
                return Err(Error::invalid_arguments("worktree: over HTTP, give base instead."));
            }
            let base = request.base.clone().map(|id| full_commit("base", id)).transpose()?;
            return Ok(Standpoint { site: None, base, lease_s });
        };
        let worktree = match &request.worktree {
            Some(path) => self.sibling_worktree(path)?,
            None => self.workspace.root().to_owned(),
        };
        let git = Git::at(&worktree);
        let Some(head) = git.resolve("HEAD")? else {
            Repository::open(&worktree)?;
            let message = "the repository has no commit for the work to start from. Make one.";
            return Err(Error::new(Code::NoCommit, message));
        };
        if let Some(base) = &request.base
            && git.resolve(base)?.as_ref() != Some(&head)
        {
            let message = format!("base: here it is the worktree's HEAD, {head}. Leave it out.");
            return Err(Error::invalid_arguments(message));
        }
        let site = Site { repository: local.id.clone(), worktree };
        Ok(Standpoint { site: Some(site), base: Some(head), lease_s })
    }

    fn sibling_worktree(&self, path: &Path) -> Result<PathBuf> {
        let other = Workspace::at(&self.workspace.root().join(path)).ok();
        let other = other.filter(|other| other.git_common_dir() == self.workspace.git_common_dir());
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

    fn begin(&self, ledger: &Ledger, task: &mut Task, here: &Standpoint) -> Result<Execution> {
        if !task.is_ready() {
            let waits: Vec<_> = task.blocked_by.iter().map(TaskId::as_str).collect();
            let cause = match task.state {
                State::Open => format!("waits for {}", waits.join(", ")),
                state => format!("is {state}"),
            };
            let message =
                format!("task {} {cause}. Leave out task to get one that is ready.", task.id);
            return Err(Error::new(Code::NotReady, message));
        }
        let base = here.base.clone().ok_or_else(|| {
            Error::invalid_arguments(
                "base: give the full id of the pushed commit that you start from.",
            )
        })?;
        advance(task, Step::Claim)?;
        let mut execution = Execution {
            id: ExecutionId::random(),
            task: task.id.clone(),
            version: task.version,
            base,
            gate_digest: self.gate_in_force(ledger)?,
            holder: ledger.actor.unwrap_or_default().to_owned(),
            held_by: Vec::new(),
            site: here.site.clone(),
            lease_s: here.lease_s,
            lease_expires_at: None,
            attempt: None,
            claimed_at: ledger.tx.now(),
            ended: None,
        };
        task.execution = Some(execution.id.clone());
        ledger.hold(task, &mut execution);
        ledger.note(task, EventKind::Claimed, None)?;
        ledger.save_held(task, &mut execution)?;
        Ok(execution)
    }

    fn unmerged(&self, needs: &[TaskId], base: &Commit) -> Result<Vec<TaskId>> {
        let repository = Repository::open(self.workspace.root())?;
        let mut unmerged = Vec::new();
        for need in needs {
            let accepted = self.read(|ledger| ledger.accepted_attempt(&ledger.task(need)?))?;
            let Some((_, attempt)) = accepted else { continue };
            // A commit that this clone lacks is not in the base either.
            if repository.would_change(base, &attempt.candidate).unwrap_or(true) {
                unmerged.push(need.clone());
            }
        }
        Ok(unmerged)
    }
}

fn choose(ledger: &Ledger, request: &Request, here: &Standpoint) -> Result<Option<Task>> {
    if let Some(id) = &request.task {
        return ledger.task(id).map(Some);
    }
    if request.resume {
        let unfinished =
            "WHERE task IN (SELECT id FROM tasks WHERE state IN ('claimed', 'verifying'))
                          ORDER BY seq";
        let is_own = |execution: &Execution| Some(&*execution.holder) == ledger.actor;
        let found = ledger.executions(unfinished, ())?.into_iter().filter(|execution| {
            execution.ended.is_none()
                && execution.site == here.site
                && (here.site.is_some() || is_own(execution))
        });
        if let Some(latest) = found.max_by_key(is_own) {
            // It may have ended before its task was locked.
            let task = ledger.task(&latest.task)?;
            if task.state.is_held() && task.execution == Some(latest.id) {
                return Ok(Some(task));
            }
        }
    }
    let best = "WHERE ready = 1 ORDER BY priority, seq LIMIT 1 FOR UPDATE SKIP LOCKED";
    Ok(ledger.tasks(best, ())?.pop())
}

/// Gives a live execution to its holder again, or to whoever resumes in its worktree.
fn rejoin(
    ledger: &Ledger,
    task: &mut Task,
    mut live: Execution,
    request: &Request,
    here: &Standpoint,
) -> Result<Execution> {
    let actor = ledger.actor.unwrap_or_default();
    let same_site = live.site.is_some() && live.site == here.site;
    if live.holder == actor {
        if request.worktree.is_some() {
            live.site = here.site.clone();
        }
    } else if request.resume && same_site {
        let from = std::mem::replace(&mut live.holder, actor.to_owned());
        ledger.hold(task, &mut live);
        ledger.note(task, EventKind::Resumed, Some(format!("from {from}")))?;
    } else {
        let until = live.lease_expires_at.map(|end| format!(" until {end}")).unwrap_or_default();
        let way_out = match same_site {
            true => "If that was you before a restart, pass resume: true.",
            false => "Leave out task to get one that is ready.",
        };
        let message = format!("task {} is held by {}{until}. {way_out}", task.id, live.holder);
        return Err(Error::new(Code::AlreadyClaimed, message));
    }
    ledger.save_held(task, &mut live)?;
    Ok(live)
}

/// A commit that a remote agent names, which this server has no repository to look up in.
pub(crate) fn full_commit(field: &str, id: String) -> Result<Commit> {
    Commit::try_from(id).map_err(|error| {
        Error::invalid_arguments(format!("{field}: {error}. `git rev-parse HEAD` gives one."))
    })
}
