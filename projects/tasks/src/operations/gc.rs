//! Letting go of what rejected work has left behind. Evidence and accepted commits always stay.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use whetstone_core::{Caller, Result};
use whetstone_repo::{Commit, Git, Repository};
use whetstone_store::Timestamp;

use super::upkeep::upkeep;
use crate::db::Db;
use crate::landing::rebuild::source_pin;
use crate::model::ids::TaskId;
use crate::model::phase::State;
use crate::model::records::{Progress, Task};
use crate::tasks::Tasks;

/// What a collection removed, and which log files are still needed.
#[derive(Debug)]
pub struct Collected {
    /// How many refs were removed.
    pub refs: usize,
    /// How many logs were removed from the store.
    pub logs: usize,
    needed: Needed,
}

#[derive(Debug)]
struct Needed {
    log_files: HashSet<PathBuf>,
    log_hashes: HashSet<String>,
    /// Logs written since this may belong to a job that has yet to record them.
    logs_since: Timestamp,
    /// The state of each task that has had a claim, and the candidates to keep.
    commits: HashMap<TaskId, (State, Vec<Commit>)>,
    /// The other candidates of each task that has any.
    rejected: HashMap<TaskId, Vec<Commit>>,
}

impl Collected {
    /// Whether `log` belongs to accepted work or to work in hand.
    pub fn needs(&self, log: &Path) -> bool {
        let written = log.metadata().and_then(|file| file.modified());
        self.needed.log_files.contains(log)
            || written.is_ok_and(|time: SystemTime| Timestamp::from(time) >= self.needed.logs_since)
    }
}

/// Removes the refs and stored logs of the rejected candidates of tasks that have had no event
/// for `age`.
pub fn gc(tasks: &Tasks, caller: &Caller, age: Duration) -> Result<Collected> {
    upkeep(tasks, caller)?;
    let in_git = tasks.workspace.git_common_dir().is_some();
    let repository = in_git.then(|| Repository::open(tasks.workspace.root())).transpose()?;
    // A candidate is on record before it is pinned, so the pins are read first.
    let pins = repository.as_ref().map(|it| it.pins("tasks")).transpose()?.unwrap_or_default();
    let needed = tasks.read(|db| needed(db, age))?;
    let logs = tasks.write(caller, |db| {
        let mut spare = db.logs_before(needed.logs_since)?;
        spare.retain(|(hash, at)| *at + age <= db.now() && !needed.log_hashes.contains(hash));
        spare.iter().try_for_each(|(hash, _)| db.remove_log(hash))?;
        Ok(spare.len())
    })?;
    let mut refs = 0;
    if let Some(repository) = &repository {
        refs += drop_refs(repository, pins, &needed)?;
        refs += drop_kept_work(tasks, repository, age)?;
        refs += drop_unused_sources(repository)?;
        if let Some(head) = Git::at(tasks.workspace.root()).resolve("HEAD")? {
            refs += drop_old_merges(repository, &head, age)?;
            refs += repository.unpin_pushed_submodule_commits(&head)?;
        }
    }
    Ok(Collected { refs, logs, needed })
}

/// Drops what claims kept of their working trees and of their merges, for tasks that were settled at least `age` ago.
fn drop_kept_work(tasks: &Tasks, repository: &Repository, age: Duration) -> Result<usize> {
    let mut spare = Vec::new();
    for (name, _) in [repository.pins("work")?, repository.pins("landings")?].concat() {
        let id = task_of(&name);
        let is_settled = |db: &Db| {
            let is_over = |task: &Task| matches!(task.state, State::Accepted | State::Cancelled);
            Ok(db
                .find_task(&id)?
                .is_some_and(|task| is_over(&task) && task.updated_at + age <= db.now()))
        };
        if tasks.read(is_settled)? {
            spare.push(name);
        }
    }
    repository.unpin(&spare)?;
    Ok(spare.len())
}

/// Drops the record of what a landing branch was built on, once that branch is gone.
fn drop_unused_sources(repository: &Repository) -> Result<usize> {
    let mut spare: Vec<_> = repository.pins("sources")?.into_iter().map(|(name, _)| name).collect();
    let branches = repository.refs("refs/heads/")?;
    let used: HashSet<_> = branches.iter().map(|(name, _)| source_pin(name)).collect();
    spare.retain(|name| !used.contains(name));
    repository.unpin(&spare)?;
    Ok(spare.len())
}

/// Release 0.2 pinned the merges that it made on a landing branch, to show that they were judged.
/// That matters only while one is on a branch, and `head` has yet to take it.
fn drop_old_merges(repository: &Repository, head: &Commit, age: Duration) -> Result<usize> {
    let mut spare = Vec::new();
    for (name, merge) in repository.pins("merges")? {
        let is_old = repository.time_of(&merge)? + age <= SystemTime::now();
        if is_old
            && (repository.is_ancestor(&merge, head)? || !repository.is_under("refs/heads", &merge))
        {
            spare.push(name);
        }
    }
    repository.unpin(&spare)?;
    Ok(spare.len())
}

fn needed(db: &Db, age: Duration) -> Result<Needed> {
    let (log_files, log_hashes, commits, rejected) = Default::default();
    let mut needed = Needed { log_files, log_hashes, logs_since: db.now(), commits, rejected };
    for task in db.tasks_with_attempts()? {
        let mut attempts = db.attempts(&task.id)?;
        let mut rejected: Vec<_> = attempts.iter().map(|it| it.candidate.clone()).collect();
        if task.updated_at + age <= db.now() {
            // The last candidate is accepted, in hand, or perhaps the only copy of unfinished work.
            attempts = Vec::from_iter(attempts.pop().filter(|_| task.state != State::Cancelled));
        }
        for attempt in attempts.iter().filter(|it| it.progress == Progress::Running) {
            needed.logs_since = needed.logs_since.min(attempt.submitted_at);
        }
        for ran in attempts.iter().flat_map(|it| &it.evidence).flat_map(|it| &it.command) {
            needed.log_files.insert(ran.log_path.clone());
            needed.log_hashes.insert(ran.log_sha256.clone());
        }
        let commits: Vec<_> = attempts.into_iter().map(|attempt| attempt.candidate).collect();
        rejected.retain(|commit| !commits.contains(commit));
        if !rejected.is_empty() {
            needed.rejected.insert(task.id.clone(), rejected);
        }
        needed.commits.insert(task.id, (task.state, commits));
    }
    Ok(needed)
}

fn drop_refs(
    repository: &Repository,
    pins: Vec<(String, Commit)>,
    needed: &Needed,
) -> Result<usize> {
    let (git, mut spare, mut branches) = (repository.git(), Vec::new(), 0);
    for (name, commit) in pins {
        let id = task_of(&name);
        // The pins of a task that this store does not know may be another store's.
        let Some((state, _)) = needed.commits.get(&id).filter(|(_, kept)| !kept.contains(&commit))
        else {
            continue;
        };
        // A branch that has moved on, or is checked out, is somebody's.
        if *state == State::Cancelled && git.resolve(&id.branch())? == Some(commit) {
            let deleted = git.ask(["branch", "--delete", "--force", &id.branch()])?;
            branches += usize::from(deleted.is_some());
        }
        spare.push(name);
    }
    // The base that a candidate was judged against is of use for as long as the candidate is.
    for (name, _) in repository.pins("bases")? {
        let (_, key) = name.split_once('/').unwrap_or_default();
        let is_known = needed.commits.contains_key(&task_of(&name));
        let candidate = format!("tasks/{key}");
        if is_known
            && (spare.contains(&candidate)
                || git.resolve(&format!("refs/whetstone/{candidate}"))?.is_none())
        {
            spare.push(name);
        }
    }
    repository.unpin(&spare)?;
    for (id, rejected) in &needed.rejected {
        repository.forget_on_branch(&id.branch(), rejected)?;
    }
    Ok(spare.len() + branches)
}

/// The task of a pin that is named `KIND/TASK/...`.
fn task_of(pin: &str) -> TaskId {
    pin.split('/').nth(1).unwrap_or_default().to_owned().into()
}
