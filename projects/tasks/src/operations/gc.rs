//! Letting go of what rejected work has left behind. Evidence and accepted commits always stay.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use whetstone_core::{Caller, Result};
use whetstone_repo::{Commit, Repository};
use whetstone_store::Timestamp;

use super::upkeep::upkeep;
use crate::db::Db;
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
    let refs = repository.map_or(Ok(0), |repository| drop_refs(&repository, pins, &needed))?;
    let refs = refs + drop_kept_work(tasks, age)?;
    Ok(Collected { refs, logs, needed })
}

/// Drops what claims kept of their working trees and of their merges, for tasks that were settled at least `age` ago.
fn drop_kept_work(tasks: &Tasks, age: Duration) -> Result<usize> {
    if tasks.workspace.git_common_dir().is_none() {
        return Ok(0);
    }
    let repository = Repository::open(tasks.workspace.root())?;
    let mut spare = Vec::new();
    for (name, _) in [repository.pins("work")?, repository.pins("landings")?].concat() {
        let id = TaskId::from(name.split('/').nth(1).unwrap_or_default().to_owned());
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
        let id = TaskId::from(name.split('/').nth(1).unwrap_or_default().to_owned());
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
    repository.unpin(&spare)?;
    for (id, rejected) in &needed.rejected {
        repository.forget_on_branch(&id.branch(), rejected)?;
    }
    Ok(spare.len() + branches)
}
