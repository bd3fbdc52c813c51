//! A person's last word on accepted work: keeping it, or sending it back. No MCP tool may reach these.

use serde::Serialize;
use whetstone_core::{Caller, Code, Error, Result};
use whetstone_gate::{Judge, Watcher};
use whetstone_repo::{Commit, Repository};

use super::inspect;
use crate::landing::local;
use crate::landing::merge::NotLanded;
use crate::landing::progress::{self, Action};
use crate::landing::rebuild::OwnCommit;
use crate::landing::rejection::{self, Rejection, Rewrite};
use crate::landing::source::{self, OWN_PREFIX};
use crate::landing::without::{Remainder, Removal};
use crate::lifecycle;
use crate::lineage::rejected;
use crate::model::event::EventKind;
use crate::model::history::History;
use crate::model::ids::TaskId;
use crate::model::limits;
use crate::model::phase::Phase;
use crate::policy;
use crate::tasks::Tasks;

/// How often the branch is made again because someone else has moved it.
const TRIES: usize = 5;

/// What rejecting a task did.
#[derive(Debug, Serialize)]
pub struct Rejected {
    /// The task, which is open again.
    pub task: TaskId,
    /// The landing branch that it was taken off, if it was on one.
    pub branch: Option<String>,
    /// Where that is now.
    pub head: Option<Commit>,
    /// The ref that keeps the branch as it was.
    pub saved_as: Option<String>,
    /// The other tasks that came off the branch, because they need it.
    pub taken_off: Vec<TaskId>,
    /// Every task that now waits for it, including those.
    pub waiting: Vec<TaskId>,
    /// What the person should know.
    pub warnings: Vec<String>,
}

/// Records that a person has read the accepted `attempt` of a task, and wants it.
pub fn keep(tasks: &Tasks, caller: &Caller, id: &TaskId, attempt: u32) -> Result<()> {
    let history = accepted(tasks, caller, id, Some(attempt))?;
    progress::forget_refusal(&tasks.local()?.state, &history.task)?;
    if history.kept_by().is_some() {
        return Ok(());
    }
    tasks.write(caller, |db| {
        let mut task = db.task(id)?;
        if task.phase != Phase::Accepted || task.attempts != attempt {
            return Err(changed(id));
        }
        lifecycle::record(db, &mut task, EventKind::Kept, None)?;
        db.save_task(&task)
    })
}

/// Takes an accepted task off its landing branch and opens it again, or changes nothing. The next
/// agent gets its work and the `note`. `seen` is the attempt that the person read, if that is known.
pub fn reject(
    tasks: &Tasks,
    caller: &Caller,
    id: &TaskId,
    note: &str,
    seen: Option<u32>,
) -> Result<Rejected, NotLanded> {
    limits::check_text("note", note, limits::TEXT_BYTES)?;
    let (state, history) = (&tasks.local()?.state, accepted(tasks, caller, id, seen)?);
    let attempt = history.task.attempts;
    progress::track(state, &history.task, Action::Reject, || {
        let judge = &local::judge_of_merges(&tasks.workspace, &tasks.store, &history)?;
        let branch = landing_branch(tasks, &history)?;
        let lock = |branch: &String| local::wait_for_lock(state, branch, &caller.cancel);
        let _lock = branch.as_ref().map(lock).transpose()?;
        for _ in 0..TRIES {
            let history = accepted(tasks, caller, id, Some(attempt))?;
            require_unmerged(tasks, &history)?;
            let rewrite = branch.as_ref().map(|it| rewrite(tasks, caller, judge, &history, it));
            let rewrite = rewrite.transpose()?.flatten();
            let (by, note) = (caller.actor.clone(), note.to_owned());
            let rejection = Rejection { task: id.clone(), attempt, by, note, rewrite };
            if let Some(waiting) = rejection.carry_out(&tasks.store, state, judge.repository())? {
                return Ok(Rejected::of(judge.repository(), &history, rejection, waiting));
            }
        }
        let message =
            format!("the branch moved {TRIES} times while it was being checked. Try again.");
        Err(Error::new(Code::InvalidState, message).into())
    })
}

impl Rejected {
    fn of(
        repository: &Repository,
        history: &History,
        rejection: Rejection,
        waiting: Vec<TaskId>,
    ) -> Self {
        let Rejection { task, attempt, rewrite, .. } = rejection;
        let rewrite = rewrite.as_ref();
        Self {
            branch: rewrite.map(|it| it.branch.clone()),
            head: rewrite.map(|it| it.to.clone()),
            saved_as: rewrite.map(|_| format!("refs/whetstone/{}", rejected::pin(&task, attempt))),
            taken_off: rewrite.map(|it| it.off.clone()).unwrap_or_default(),
            warnings: rewrite.map(|it| warnings(repository, history, it)).unwrap_or_default(),
            task,
            waiting,
        }
    }
}

/// The task's history, if the caller is a person and its accepted attempt is the one they have `seen`.
fn accepted(tasks: &Tasks, caller: &Caller, id: &TaskId, seen: Option<u32>) -> Result<History> {
    let history = inspect::history(tasks, caller, id)?;
    let task = &history.task;
    if !policy::counts_as_person(&history, &caller.actor) {
        let message =
            "only a person can keep or reject a task. Ask one to do that in their own terminal.";
        return Err(Error::new(Code::NotIndependent, message));
    }
    if seen.is_some_and(|seen| seen != task.attempts) {
        return Err(changed(id));
    }
    if history.accepted().is_none() {
        let message = format!("task {id} is {}, so it has no accepted change.", task.state);
        return Err(Error::new(Code::InvalidState, message));
    }
    Ok(history)
}

fn changed(id: &TaskId) -> Error {
    Error::new(
        Code::CandidateChanged,
        format!("{id} has changed since you read it. Read it again."),
    )
}

/// The branch of Whetstone's own that the task may have a commit on.
fn landing_branch(tasks: &Tasks, history: &History) -> Result<Option<String>> {
    let recorded = history.task.landed.as_ref().and_then(|it| it.branch.as_deref());
    for branch in recorded.into_iter().chain(history.live().and_then(|it| it.landing_branch())) {
        if source::is_own(&tasks.local()?.state, branch)? {
            return Ok(Some(branch.to_owned()));
        }
    }
    Ok(None)
}

/// Refuses a task whose work is on a branch that is not Whetstone's to rewrite.
fn require_unmerged(tasks: &Tasks, history: &History) -> Result<()> {
    let (task, local) = (&history.task, tasks.local()?);
    let refusal = |message| Err(Error::new(Code::InvalidState, message));
    if task.is_for_an_issue() {
        return refusal(format!(
            "{} is for an issue. Ask for changes in its pull request.",
            task.id
        ));
    }
    let Some(landed) = &task.landed else { return Ok(()) };
    let branch = landed.branch.as_deref().unwrap_or("HEAD");
    let is_of_this_clone =
        history.accepted().is_some_and(|(_, it)| it.repository.as_ref() == Some(&local.id));
    if !is_of_this_clone {
        return Err(too_late(
            &task.id,
            &format!("has landed on {branch} in another clone"),
            &landed.commit,
        ));
    }
    if !source::is_own(&local.state, branch)? {
        return Err(too_late(&task.id, &format!("is on your branch {branch}"), &landed.commit));
    }
    Ok(())
}

fn too_late(id: &TaskId, why: &str, commit: &Commit) -> Error {
    let message = format!(
        "{id} {why}, so nothing was changed. Undo its commit, {}, with `git revert`, and add a new task.",
        commit.short()
    );
    Error::new(Code::InvalidState, message)
}

/// Makes and judges `branch` without the task. `None` if it has no commit of the task.
fn rewrite(
    tasks: &Tasks,
    caller: &Caller,
    judge: &Judge,
    history: &History,
    branch: &str,
) -> Result<Option<Rewrite>, NotLanded> {
    let (repository, task) = (judge.repository(), &history.task.id);
    let Some(from) = repository.tip(branch)? else {
        return Ok(own_commit(history, branch, &[]).map(|_| None)?);
    };
    let unrelated = || {
        let message = format!("{branch} has no history in common with the branch that you are on.");
        Error::new(Code::NotDescendant, message)
    };
    let Some(unmerged) = tasks.local()?.unmerged.of(&tasks.workspace, branch)? else {
        rejection::require_free(repository, branch)?;
        return Err(unrelated().into());
    };
    let Some(unwanted) = own_commit(history, branch, &unmerged)? else { return Ok(None) };
    rejection::require_free(repository, branch)?;
    let source = repository.merge_base(&from, &source::tips(&tasks.workspace, branch)?)?;
    let removal = Removal {
        judge,
        watcher: Watcher { cancel: &caller.cancel, progress: &|note| caller.report(note) },
        branch,
        tip: &from,
        source: &source.ok_or_else(unrelated)?,
        task,
        unwanted,
        unmerged: &unmerged,
        load: &|id| tasks.read(|db| db.find_history(id)),
        dependents: &|id| tasks.read(|db| db.all_dependents(id)),
    };
    let Remainder { tip: to, moves, off, entangled } = removal.remainder()?;
    let (branch, unwanted) = (branch.to_owned(), unwanted.commit.clone());
    Ok(Some(Rewrite { branch, unwanted, from, to, moves, off, entangled }))
}

/// The task's commit among the `unmerged` ones of `branch`. `None` if it has not landed.
fn own_commit<'a>(
    history: &History,
    branch: &str,
    unmerged: &'a [OwnCommit],
) -> Result<Option<&'a OwnCommit>> {
    let id = &history.task.id;
    let is_on_record =
        |own: &&OwnCommit| history.task.landed.iter().any(|it| it.commit == own.commit);
    let mut named = unmerged.iter().filter(|own| own.task.as_ref() == Some(id));
    let own = named.clone().find(is_on_record).or_else(|| named.next());
    let Some(landed) = history.task.landed.as_ref().filter(|_| own.is_none()) else {
        return Ok(own);
    };
    let Some(carrier) = unmerged.iter().find(is_on_record) else {
        return Err(too_late(id, "has been merged", &landed.commit));
    };
    let carrier = carrier.task.as_ref().map_or(carrier.commit.short(), TaskId::as_str);
    let message = format!(
        "{id} has no commit of its own: {branch} had its changes by the time of {carrier}. Take \
         those off first."
    );
    Err(Error::new(Code::InvalidState, message))
}

/// Names each other branch that still has the task's commit, and says if that was a person's work too.
fn warnings(repository: &Repository, history: &History, rewrite: &Rewrite) -> Vec<String> {
    let (format, commit) = ("--format=%(refname:lstrip=2)", &rewrite.unwanted);
    let asked =
        ["for-each-ref", format, "--contains", commit.as_str(), "refs/heads", "refs/remotes"];
    let names = repository.git().text(asked).unwrap_or_default();
    let others = names.lines().filter(|name| !name.starts_with(OWN_PREFIX));
    let was_edited = history.task.landed.iter().any(|it| it.commit != *commit);
    let edits = was_edited.then(|| {
        format!(
            "Its commit was rewritten after it had landed, and the next agent does not get what that \
             changed. To see it, run `git show {}`.",
            commit.short()
        )
    });
    others.map(|name| format!("{name} still has the rejected commit.")).chain(edits).collect()
}
