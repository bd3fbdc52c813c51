//! The working tree of a claim with `isolate`.
//!
//! It is there only while its claim lasts. Then its work goes under a ref, and the folder is parked,
//! to give the next claim warm caches. A shift's lies outside the user's checkout. Any other lies
//! inside, where the sandbox of the agent who claimed it can write. A shift's also keeps its path from
//! claim to claim, and with that what `setup` has installed.

use std::fs;
use std::path::PathBuf;

use whetstone_core::files::{self, Lock};
use whetstone_core::{Caller, Code, Error, Result, State, Workspace, text};
use whetstone_gate::{AgentWorkspace, EarlierWork, Parking, Watcher};
use whetstone_repo::{Commit, Repository};

use crate::lifecycle;
use crate::lineage::gather;
use crate::lineage::origins::OtherWork;
use crate::lineage::rejected::was_taken_off;
use crate::machine::Machine;
use crate::model::ids::{ExecutionId, TaskId};
use crate::model::phase::Phase;
use crate::model::records::Execution;
use crate::tasks::Tasks;

/// How many folders are kept for later claims inside the checkout.
const PARKED: usize = 4;

/// What an agent is told when its work has been moved onto a newer tip.
pub const CAUGHT_UP: &str = "The branch's latest commits have been merged into your working tree.";

/// Where a claim's working tree is to be. A shift's is given its name when it is filled.
pub fn path(tasks: &Tasks, task: &TaskId, is_in_shift: bool) -> Result<PathBuf> {
    let folder = match is_in_shift {
        true => AgentWorkspace::folder_for_shifts(&tasks.local()?.state),
        false => AgentWorkspace::folder_in(&tasks.workspace),
    };
    Ok(folder.join(task.as_str()))
}

/// The working tree of the isolated claim `id`, and the commit that it is based on.
pub fn workspace_and_base(tasks: &Tasks, id: &ExecutionId) -> Result<(AgentWorkspace, Commit)> {
    let execution = tasks.read(|db| db.execution(id))?.1;
    let gone =
        || Error::new(Code::InvalidState, format!("the workspace of {id} has been removed."));
    Ok((workspace(tasks, &execution)?.ok_or_else(gone)?, execution.base))
}

/// The working tree of an isolated claim, unless it has gone. A folder that has only taken its
/// place has no `.git`.
pub fn workspace(tasks: &Tasks, execution: &Execution) -> Result<Option<AgentWorkspace>> {
    let is_intact = |it: &AgentWorkspace| it.exists() && it.dir().join(".git").exists();
    Ok(place_of(&tasks.local()?.state, execution).filter(is_intact))
}

/// Whether an execution was claimed in this clone, in a working tree that has been moved or removed.
pub fn is_worktree_gone(tasks: &Tasks, execution: &Execution) -> bool {
    let Some((site, local)) = execution.site.as_ref().zip(tasks.local.as_ref()) else {
        return false;
    };
    if site.repository != local.id {
        return false;
    }
    if execution.is_isolated {
        return !matches!(workspace(tasks, execution), Ok(Some(_)));
    }
    // A folder that has taken a worktree's place inside another must not pass for that other.
    let is_top = site.worktree == tasks.workspace.root() || site.worktree.join(".git").exists();
    let git_dir = Workspace::at(&site.worktree).ok().and_then(|it| it.git_common_dir());
    !is_top || git_dir != tasks.workspace.git_common_dir()
}

/// Brings the working tree of a claim to its target's tip, with its accepted dependencies and
/// `work` merged in. Gives what its holder should know.
pub fn prepare(
    tasks: &Tasks,
    caller: &Caller,
    id: &ExecutionId,
    work: Option<&Commit>,
) -> Result<Vec<String>> {
    let (task, execution) = tasks.read(|db| db.execution(id))?;
    let (needs, frozen) = tasks.read(|db| {
        Ok((gather::accepted_dependencies(db, &task)?, db.gate(execution.gate_digest.as_ref())?))
    })?;
    let judge = Machine::local(&tasks.workspace, &tasks.store)?.judge(frozen)?;
    let repository = judge.repository();
    let tip = gather::local_tip(repository, execution.target.as_deref())?;
    let base =
        with_dependencies(repository, tip.clone().unwrap_or(execution.base.clone()), &needs)?;
    if Some(&base) != tip.as_ref() {
        repository.pin(&format!("work/{}/{id}-base", task.id), &base)?;
    }

    let history = tasks.history(&task.id)?;
    let is_snapshot = history.executions.iter().all(|it| it.is_isolated)
        && history.attempts.iter().all(|it| it.snapshot);
    let work = work.map(|commit| EarlierWork { commit, is_snapshot });
    let workspace = unpark(tasks, caller, execution)?;
    caller.report("setting the working tree up");
    let watcher = Watcher { cancel: &caller.cancel, progress: &|note| caller.report(note) };
    workspace.fill(&judge, (&base, work), watcher, || {
        tasks.write(caller, |db| {
            let (task, execution) = lifecycle::live_execution(db, id)?;
            lifecycle::save_held(db, &task, &mut Execution { base: base.clone(), ..execution })
        })
    })
}

/// If the merge of an isolated claim has just failed, merges the target's new tip into its working
/// tree. Gives what the holder should know.
pub fn catch_up(tasks: &Tasks, caller: &Caller, id: &TaskId) -> Result<Option<String>> {
    let failed = tasks.read(|db| {
        let task = db.task(id)?;
        let execution =
            db.execution_of(&task)?.filter(|it| it.is_isolated && task.phase == Phase::Working);
        let Some(execution) = execution else { return Ok(None) };
        let problem = db.latest_attempt(&execution)?.and_then(|attempt| attempt.problem);
        Ok(problem.is_some_and(|problem| problem.is_failed_merge()).then_some(execution))
    })?;
    let Some(execution) = failed.filter(|_| tasks.local.is_some()) else { return Ok(None) };
    let Some(workspace) = workspace(tasks, &execution)? else { return Ok(None) };
    let repository = Repository::open(tasks.workspace.root())?;
    let tip = gather::local_tip(&repository, execution.target.as_deref())?;
    let is_up_to_date = |tip| {
        repository.is_ancestor(&tip, &execution.base) == Ok(true)
            && !was_taken_off(&repository, &execution.base, &tip)
    };
    if tip.is_none_or(is_up_to_date) {
        return Ok(None);
    }
    let work = keep(&repository, &workspace, &execution, "")?;
    let mut warnings = prepare(tasks, caller, &execution.id, work.as_ref())?;
    warnings.insert(0, CAUGHT_UP.to_owned());
    Ok(Some(text::clip(&warnings.join(" "), 1_500)))
}

/// Puts away the working trees of claims that have ended, or whose holders have left. A failure
/// costs only disk, so it is just logged.
pub fn tidy(tasks: &Tasks) {
    let Some(local) = &tasks.local else { return };
    for entry in
        fs::read_dir(all_records(&local.state).join("in-use")).into_iter().flatten().flatten()
    {
        let id = ExecutionId::from(entry.file_name().display().to_string());
        if entry.path().is_dir()
            && let Err(error) = put_away(tasks, &id)
        {
            tracing::warn!("cannot put away the working tree of {id}: {error}");
        }
    }
}

/// The name of the pin that keeps what was last in the working tree of a claim.
pub fn pin_of(execution: &Execution) -> String {
    format!("work/{}/{}", execution.task, execution.id)
}

fn put_away(tasks: &Tasks, id: &ExecutionId) -> Result<()> {
    let state = &tasks.local()?.state;
    let execution = tasks.read(|db| db.peek_execution(id))?;
    let Some(execution) = execution.filter(|it| it.ended.is_some() || it.is_left) else {
        return Ok(());
    };
    let Some(place) = place_of(state, &execution) else { return Ok(()) };
    let (_all, records) = (lock_all(state)?, records_of(state, id));
    // Its setup may still be running, or another process may have been quicker.
    let Some(_idle) = place.try_lock()? else { return Ok(()) };
    if records.exists() {
        let repository = Repository::open(tasks.workspace.root())?;
        // Without its `.git` the folder may be another one, so the next claim does not start from it.
        let suffix = if place.dir().join(".git").exists() { "" } else { "-remains" };
        keep(&repository, &place, &execution, suffix)?;
        let name = match is_inside(tasks, &place) {
            true => id.to_string(),
            false => place.dir().file_name().unwrap_or_default().display().to_string(),
        };
        parking_beside(tasks, &place)?.put(&place, &name)?;
    }
    files::remove(&records)?;
    files::remove(&records.with_extension("lock"))
}

/// Pins the work in `workspace`, under the claim's own pin with `suffix` added.
fn keep(
    repository: &Repository,
    workspace: &AgentWorkspace,
    execution: &Execution,
    suffix: &str,
) -> Result<Option<Commit>> {
    let message = format!("Keep the work on {}", execution.task);
    let work = workspace.unsaved_work(repository, &execution.base, &message)?;
    if let Some(work) = &work {
        repository.pin(&(pin_of(execution) + suffix), work)?;
    }
    Ok(work)
}

fn with_dependencies(repository: &Repository, tip: Commit, needs: &[OtherWork]) -> Result<Commit> {
    let mut base = tip;
    for need in needs {
        let landed = need.accepted.as_ref().and_then(|accepted| accepted.landed.as_ref());
        let has_landed =
            landed.is_some_and(|commit| repository.is_ancestor(commit, &base) == Ok(true));
        // One that conflicts, or that this clone lacks, is left out, and the reply names it as unmerged.
        if !has_landed && repository.would_change(&base, &need.commit) == Ok(true) {
            base = repository.combine(&base, &need.commit)?.unwrap_or(base);
        }
    }
    Ok(base)
}

/// The workspace for a claim: the one that it has already, else a parked one, else a new one.
fn unpark(tasks: &Tasks, caller: &Caller, execution: Execution) -> Result<AgentWorkspace> {
    let state = &tasks.local()?.state;
    let _all = lock_all(state)?;
    let mut workspace =
        place_of(state, &execution).ok_or_else(|| Error::internal("the claim is not isolated"))?;
    if is_inside(tasks, &workspace) {
        AgentWorkspace::make_folder_in(&tasks.workspace)?;
    }
    let records = records_of(state, &execution.id);
    if records.exists() {
        return Ok(workspace);
    }
    let parking = parking_beside(tasks, &workspace)?;
    let parked = parking.next();
    if !is_inside(tasks, &workspace) {
        let dir = workspace.dir().with_file_name(parked.clone().unwrap_or_else(Parking::new_name));
        tasks.write(caller, |db| {
            let (task, mut execution) = lifecycle::live_execution(db, &execution.id)?;
            execution.site.iter_mut().for_each(|site| site.worktree = dir.clone());
            lifecycle::save_held(db, &task, &mut execution)
        })?;
        workspace = AgentWorkspace::new(dir, records);
    }
    if workspace.dir().exists() {
        let message = format!(
            "cannot make a working tree at {}, because a folder is there already. It may hold work, so move it elsewhere.",
            workspace.dir().display()
        );
        return Err(Error::new(Code::IoError, message));
    }
    if let Some(name) = parked {
        parking.take(&name, &workspace)?;
    }
    workspace.disown()?;
    Ok(workspace)
}

/// The one on the file system of `workspace`.
fn parking_beside(tasks: &Tasks, workspace: &AgentWorkspace) -> Result<Parking> {
    let state = &tasks.local()?.state;
    let records = all_records(state);
    Ok(match tasks.workspace.git_common_dir().filter(|_| is_inside(tasks, workspace)) {
        Some(git_dir) => Parking {
            trees: git_dir.join("whetstone-parked"),
            records: records.join("parked"),
            room: PARKED,
        },
        None => Parking::for_shifts(
            &AgentWorkspace::folder_for_shifts(state),
            records.join("parked-outside"),
        ),
    })
}

fn is_inside(tasks: &Tasks, workspace: &AgentWorkspace) -> bool {
    let outside = tasks.local.as_ref().map(|it| AgentWorkspace::folder_for_shifts(&it.state));
    !outside.is_some_and(|folder| workspace.dir().starts_with(folder))
}

fn place_of(state: &State, execution: &Execution) -> Option<AgentWorkspace> {
    let site = execution.site.as_ref().filter(|_| execution.is_isolated)?;
    Some(AgentWorkspace::new(site.worktree.clone(), records_of(state, &execution.id)))
}

fn lock_all(state: &State) -> Result<Lock> {
    Lock::acquire(&all_records(state).join("lock"))
}

fn all_records(state: &State) -> PathBuf {
    state.dir().join("workspaces")
}

fn records_of(state: &State, execution: &ExecutionId) -> PathBuf {
    all_records(state).join("in-use").join(execution.to_string())
}
