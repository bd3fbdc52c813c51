//! A working tree of a task's own.
//!
//! It lies inside the workspace, where a host's sandbox lets an agent write, and where test runners
//! would collect it. So it is there only while its claim lasts. Then its work goes under a ref, and
//! the folder is parked in git's directory, to give the next claim warm caches.

use std::fs;
use std::path::{Path, PathBuf};

use whetstone_core::files::{self, Lock};
use whetstone_core::{Caller, Code, Context, Error, Result, State};
use whetstone_gate::{Frozen, Judge, workspace};
use whetstone_repo::{Commit, Mirror, Repository};

use super::{lifecycle, origins};
use crate::lineage::OtherWork;
use crate::records::Execution;
use crate::{ExecutionId, TaskId, Tasks};

/// How many folders are kept for later claims.
const PARKED: usize = 4;
/// A file among a working tree's records. Without it the tree is half made, or another task's, and
/// what is in it is nobody's work.
const FILLED: &str = "filled";

pub fn path(tasks: &Tasks, task: &TaskId) -> PathBuf {
    files::resolve(&tasks.workspace.root().join(".whetstone")).join("work").join(task.as_str())
}

/// The working tree of an isolated claim, unless it has gone.
pub fn mirror(tasks: &Tasks, execution: &Execution) -> Result<Option<Mirror>> {
    let Some(site) = execution.site.as_ref().filter(|_| execution.is_isolated) else {
        return Ok(None);
    };
    let mirror = workspace::mirror(&site.worktree, &home(&tasks.local()?.state, &execution.id));
    Ok((mirror.exists() && site.worktree.join(".git").exists()).then_some(mirror))
}

/// Brings the working tree of a claim to its target's tip, with its accepted dependencies and
/// `work` merged in. Gives the claim as it then is, and what its holder should know.
pub fn prepare(
    tasks: &Tasks,
    caller: &Caller,
    id: &ExecutionId,
    work: Option<&Commit>,
) -> Result<(Execution, Vec<String>)> {
    let (task, execution) = tasks.read(|db| db.execution(id))?;
    let (needs, frozen) = tasks.read(|db| {
        Ok((origins::accepted_dependencies(db, &task)?, db.gate(execution.gate_digest.as_ref())?))
    })?;
    let sandbox = Frozen::load(&tasks.workspace)?.unwrap_or_default().sandbox;
    let judge = Judge::new(&tasks.workspace, Frozen { sandbox, ..frozen })?;
    let repository = judge.repository();
    let tip = origins::local_tip(repository, execution.target.as_deref())?;
    let base = with_dependencies(repository, tip.clone().unwrap_or(execution.base), &needs)?;
    if Some(&base) != tip.as_ref() {
        repository.pin(&format!("work/{}/{id}-base", task.id), &base)?;
    }

    let (mut start, mut warnings) = (base.clone(), Vec::new());
    if let Some(work) = work {
        let (tree, conflicts) = repository.merge_with_markers(None, &base, work)?;
        start = repository.commit(&tree, std::slice::from_ref(&base), "The work so far")?;
        warnings.extend(conflicts.map(|paths| {
            format!("These files have conflict markers to resolve: {}.", paths.join(", "))
        }));
    }
    let (tree, home) = (path(tasks, &task.id), home(&tasks.local()?.state, id));
    unpark(tasks, &tree, &home)?;
    files::remove(&home.join(FILLED))?;
    caller.report("setting the working tree up");
    let failure = workspace::prepare(&judge, &tree, &home, &start, &caller.cancel)?;
    warnings.extend(failure.map(|evidence| evidence.outcome.explanation()));
    let execution = tasks.write(caller, |db| {
        let (mut task, mut execution) = lifecycle::live_execution(db, id)?;
        execution.base = base.clone();
        lifecycle::save_held(db, &mut task, &mut execution)?;
        Ok(execution)
    })?;
    files::write_durably(&home.join(FILLED), "")?;
    Ok((execution, warnings))
}

/// After a merge has failed, merges the target's new tip into the work. Gives what the holder should know.
pub fn catch_up(tasks: &Tasks, caller: &Caller, execution: &Execution) -> Result<Vec<String>> {
    let Some(mirror) = mirror(tasks, execution)? else { return Ok(Vec::new()) };
    let repository = Repository::open(tasks.workspace.root())?;
    let tip = origins::local_tip(&repository, execution.target.as_deref())?;
    if tip.is_none_or(|tip| repository.is_ancestor(&tip, &execution.base) == Ok(true)) {
        return Ok(Vec::new());
    }
    let work = keep(&repository, &mirror, execution)?;
    let (_, mut warnings) = prepare(tasks, caller, &execution.id, work.as_ref())?;
    warnings.insert(0, "Your working tree now has the branch's new tip merged in.".to_owned());
    Ok(warnings)
}

/// Puts away the working trees of claims that have ended, or whose holders have left. A failure
/// costs only disk, so it is just logged.
pub fn tidy(tasks: &Tasks) {
    let Some(local) = &tasks.local else { return };
    for entry in fs::read_dir(homes(&local.state).join("in-use")).into_iter().flatten().flatten() {
        let id = ExecutionId::from(entry.file_name().display().to_string());
        if entry.path().is_dir()
            && let Err(error) = put_away(tasks, &id)
        {
            tracing::warn!("the working tree of {id} is still there: {error}");
        }
    }
}

/// The name of the pin that keeps what was last in the working tree of a claim.
pub fn pin_of(execution: &Execution) -> String {
    format!("work/{}/{}", execution.task, execution.id)
}

fn put_away(tasks: &Tasks, id: &ExecutionId) -> Result<()> {
    let execution = tasks.read(|db| db.peek_execution(id))?;
    let Some(execution) = execution.filter(|it| it.ended.is_some() || it.is_left) else {
        return Ok(());
    };
    let state = &tasks.local()?.state;
    let (_lock, home) = (Lock::acquire(&homes(state).join("lock"))?, home(state, id));
    // Its setup may still be running.
    let Some(_idle) = Lock::try_acquire(&home.with_extension("lock"))? else { return Ok(()) };
    let tree = execution.site.as_ref().map(|site| site.worktree.clone()).unwrap_or_default();
    let mirror = workspace::mirror(&tree, &home);
    if mirror.exists() {
        if tree.join(".git").exists() && home.join(FILLED).exists() {
            keep(&Repository::open(tasks.workspace.root())?, &mirror, &execution)?;
        }
        files::remove(&home.join(FILLED))?;
        let (parked_tree, parked_home) = parking_place(tasks, &id.to_string())?;
        let is_parked = parked(state).len() < PARKED && rename(&tree, &parked_tree).is_ok();
        if is_parked { rename(&home, &parked_home)? } else { files::remove(&tree)? }
    } else if home.exists() && !home.join(FILLED).exists() {
        files::remove(&tree)?;
    }
    files::remove(&home)?;
    files::remove(&home.with_extension("lock"))
}

fn keep(repository: &Repository, mirror: &Mirror, execution: &Execution) -> Result<Option<Commit>> {
    let message = format!("Keep the work on {}", execution.task);
    let work = mirror.snapshot(repository, &execution.base, &message)?.commit;
    if work == execution.base {
        return Ok(None);
    }
    repository.pin(&pin_of(execution), &work)?;
    Ok(Some(work))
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

/// Moves a parked folder to `tree`, unless the claim has one already.
fn unpark(tasks: &Tasks, tree: &Path, home: &Path) -> Result<()> {
    let state = &tasks.local()?.state;
    let _lock = Lock::acquire(&homes(state).join("lock"))?;
    let work = tree.parent().unwrap_or(tree);
    if work.is_symlink() {
        return Err(Error::new(
            Code::IoError,
            format!("{} is a symlink. Remove it.", work.display()),
        ));
    }
    files::create_ignored_dir(work)?;
    if home.exists() {
        return Ok(());
    }
    if tree.exists() {
        let message =
            format!("{} is in the way, and may hold work. Move it elsewhere.", tree.display());
        return Err(Error::new(Code::IoError, message));
    }
    let Some(name) = parked(state).pop() else {
        return fs::create_dir_all(home).cannot("create", home);
    };
    let (parked_tree, parked_home) = parking_place(tasks, &name)?;
    rename(&parked_home, home)?;
    // Without its folder, the checkout is simply made anew.
    rename(&parked_tree, tree).or_else(|_| files::remove(&parked_tree))
}

fn parked(state: &State) -> Vec<String> {
    let entries = fs::read_dir(homes(state).join("parked")).into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name().display().to_string()).collect()
}

/// Where a parked working tree lies, and where its records do.
fn parking_place(tasks: &Tasks, name: &str) -> Result<(PathBuf, PathBuf)> {
    let home = homes(&tasks.local()?.state);
    let git_dir = tasks.workspace.git_common_dir().unwrap_or(home.clone());
    Ok((git_dir.join("whetstone-parked").join(name), home.join("parked").join(name)))
}

fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))
        .and_then(|()| fs::rename(from, to))
        .cannot("move", from)
}

fn homes(state: &State) -> PathBuf {
    state.dir().join("workspaces")
}

fn home(state: &State, execution: &ExecutionId) -> PathBuf {
    homes(state).join("in-use").join(execution.to_string())
}
