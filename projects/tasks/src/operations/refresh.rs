//! Bringing a landing branch up to date at the start of a shift.

use whetstone_core::{Caller, Code, Error, Result};
use whetstone_gate::{Judge, Watcher};
use whetstone_repo::Commit;

use super::land::{self, Options};
use crate::db;
use crate::landing::local;
use crate::landing::merge::NotLanded;
use crate::landing::rebuild::{own_commits, replay};
use crate::model::ids::TaskId;
use crate::model::records::{Landed, Task};
use crate::tasks::Tasks;

/// What a landing branch is built on.
pub struct Source<'a> {
    /// The branch, or whatever else the person has named.
    pub name: &'a str,
    /// Where that is now.
    pub tip: &'a Commit,
    /// Other commits that count as the source: what they have taken is not brought back.
    pub also: &'a [Commit],
    /// The commit that the landing branch was last built on. Only tasks are kept from its history.
    pub last_built_on: Option<&'a Commit>,
}

/// Makes `branch` hold its source and the commits that the source has never taken, or changes nothing.
pub fn rebuild(
    tasks: &Tasks,
    caller: &Caller,
    judge: &Judge,
    branch: &str,
    source: &Source<'_>,
) -> Result<(), NotLanded> {
    let _lock = local::lock(&tasks.local()?.state, branch)?;
    let repository = judge.repository();
    let old = repository.tip(branch)?;
    let sources: Vec<_> = source.also.iter().chain([source.tip]).cloned().collect();
    let mut own =
        old.as_ref().map_or(Ok(Vec::new()), |tip| own_commits(repository, tip, &sources))?;
    // A person may have merged the source in, and resolved conflicts while doing so.
    let is_in_source = |commit| repository.is_ancestor(commit, source.tip) == Ok(true);
    if old.as_ref().is_some_and(|tip| repository.is_ancestor(source.tip, tip) == Ok(true))
        && source.also.iter().chain(source.last_built_on).all(is_in_source)
    {
        return Ok(());
    }
    if let Some(start) = source.last_built_on {
        own.retain(|it| it.task.is_some() || repository.is_ancestor(&it.commit, start) != Ok(true));
    }
    let kept: Vec<_> = own.iter().filter(|it| it.taken_as.is_none()).collect();
    let watcher = Watcher { cancel: &caller.cancel, progress: &|note| caller.report(note) };
    let replayed = replay(judge, source.tip, &kept, watcher)?;

    let new = replayed.last().unwrap_or(source.tip);
    if old.as_ref() == Some(new) {
        return Ok(());
    }
    if !repository.advance(
        branch,
        old.as_ref(),
        new,
        &format!("whetstone: rebuild on {}", source.name),
    )? {
        let message = format!("{branch} was moved while the shift began. Start it again.");
        return Err(Error::new(Code::InvalidState, message).into());
    }

    // Each task's record follows its work, so that `tasks land --all` brings none of it back.
    let on = |branch: &str, commit: &Commit, verified| Landed {
        branch: Some(branch.to_owned()),
        commit: commit.clone(),
        verified,
    };
    let taken =
        own.iter().filter_map(|it| Some((it, on(source.name, it.taken_as.as_ref()?, false))));
    let moved = kept.iter().zip(&replayed).map(|(it, commit)| (*it, on(branch, commit, true)));
    let moves: Vec<_> = taken.chain(moved).collect();
    Ok(db::write(&tasks.store, None, |db| {
        for (own, landed) in &moves {
            let task = own.task.as_ref().map(|id| db.find_task(id)).transpose()?.flatten();
            if let Some(task) =
                task.filter(|it| it.landed.as_ref().is_some_and(|it| it.commit == own.commit))
            {
                db.save_task(&Task { landed: Some(landed.clone()), ..task })?;
            }
        }
        Ok(())
    })?)
}

/// Lands the tasks that were accepted while someone had `branch` checked out. Gives each with how that went.
pub fn land_waiting(
    tasks: &Tasks,
    caller: &Caller,
    branch: &str,
) -> Result<Vec<(TaskId, Result<()>)>> {
    let options = Options { onto: Some(branch.to_owned()), no_verify: false };
    let mut results = Vec::new();
    for id in land::unlanded(tasks, &options)? {
        let task = tasks.read(|db| db.task(&id))?;
        if task.landed.is_some() || task.imported {
            continue;
        }
        // This notices a task that the person has merged by hand meanwhile.
        let history = super::inspect::history(tasks, caller, &id)?;
        let was_meant_for_it = history.live().is_some_and(|it| it.landing_branch() == Some(branch));
        if was_meant_for_it && history.task.landed.is_none() {
            let landed = land::land(tasks, caller, &id, &options);
            results.push((id, landed.map(drop).map_err(|failure| failure.error)));
        }
    }
    Ok(results)
}
