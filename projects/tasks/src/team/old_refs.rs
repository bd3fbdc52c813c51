//! Removing from a team's repository the refs of tasks that were finished long ago.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use whetstone_core::{Cancel, Result};
use whetstone_repo::{Commit, Repository};
use whetstone_store::Timestamp;

use super::origin::{BRANCHES, Origin};
use crate::model::history::History;
use crate::model::ids::TaskId;
use crate::model::phase::State;

/// How long a task's refs outlive its last event.
const KEEP: Duration = Duration::from_hours(30 * 24);

const OWN_BRANCHES: &str = "refs/heads/whetstone/";
const WORK: &str = "refs/whetstone/work/";
/// In each of these, the next part of a ref's name is a task's id.
const FOLDERS: [&str; 4] =
    [OWN_BRANCHES, WORK, "refs/whetstone/candidates/", "refs/whetstone/landings/"];

type Ref = (String, Commit);

/// Removes those refs. `load` gives a task's history; the refs of a task that it does not know stay.
pub fn remove(origin: &Origin, load: &dyn Fn(&TaskId) -> Result<Option<History>>) -> Result<()> {
    let (cancel, now) = (&Cancel::new(), Timestamp::from(SystemTime::now()));
    let mut finished = Vec::new();
    for (task, refs) in refs_by_task(origin, cancel)? {
        let history = load(&task)?.filter(|it| it.task.updated_at + KEEP <= now);
        finished.extend(history.map(|history| (history, refs)));
    }
    if finished.is_empty() {
        return Ok(());
    }
    let clone = origin.open_clone(cancel)?;
    origin.fetch(&clone, &[BRANCHES], cancel)?;
    let repository = Repository::open(clone.root())?;
    for (history, mut refs) in finished {
        match history.task.state {
            State::Accepted if is_merged(&repository, &history)? => {
                refs.retain(|it| !is_someone_elses(&history, it));
            }
            State::Cancelled => keep_last_work(&history, &mut refs),
            _ => continue,
        }
        let deletions: Vec<_> = refs.iter().map(|(name, _)| format!(":{name}")).collect();
        let deletions: Vec<_> = deletions.iter().map(String::as_str).collect();
        let leases: Vec<_> = refs.iter().map(|(name, at)| (name.as_str(), Some(at))).collect();
        if !refs.is_empty() {
            origin.push(&clone, &deletions, &leases, cancel)?;
        }
    }
    Ok(())
}

fn refs_by_task(origin: &Origin, cancel: &Cancel) -> Result<BTreeMap<TaskId, Vec<Ref>>> {
    let mut by_task = BTreeMap::<_, Vec<_>>::new();
    for (name, commit) in origin.list(&["refs/whetstone/*", "refs/heads/whetstone/t-*"], cancel)? {
        let rest = FOLDERS.iter().find_map(|folder| name.strip_prefix(folder));
        if let Some(task) = rest.and_then(|rest| rest.split('/').next()) {
            by_task.entry(TaskId::from(task.to_owned())).or_default().push((name, commit));
        }
    }
    Ok(by_task)
}

/// Whether the task's work is on a branch of the team's own, which Whetstone never rebuilds.
fn is_merged(repository: &Repository, history: &History) -> Result<bool> {
    let landed = history.task.landed.as_ref().map(|landed| &landed.commit);
    let candidate = history.accepted().map(|(_, attempt)| &attempt.candidate);
    for commit in landed.into_iter().chain(candidate).filter(|commit| repository.has(commit)) {
        let asked =
            ["for-each-ref", "--format=%(refname)", "--contains", commit.as_str(), "refs/heads"];
        if repository.git().text(asked)?.lines().any(|name| !name.starts_with(OWN_BRANCHES)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A task's branch that has moved on from what was submitted holds other work.
fn is_someone_elses(history: &History, (name, commit): &Ref) -> bool {
    name.starts_with(OWN_BRANCHES) && history.attempts.iter().all(|it| it.candidate != *commit)
}

/// Takes out of `refs` the last work on a cancelled task, and its branch: nobody has merged those.
fn keep_last_work(history: &History, refs: &mut Vec<Ref>) {
    let task = &history.task.id;
    let mut of_claims = history.executions.iter().rev().map(|it| format!("{WORK}{task}/{}", it.id));
    match of_claims.find(|work| refs.iter().any(|(name, _)| name == work)) {
        Some(last) => refs.retain(|(name, _)| *name != last && !name.starts_with(OWN_BRANCHES)),
        None => refs.clear(),
    }
}
