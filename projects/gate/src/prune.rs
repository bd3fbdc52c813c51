//! Freeing the space that the gate has used.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use whetstone_core::{Result, State, files, temp};

use crate::compare::memory;
use crate::log;
use crate::slot::Slot;

/// How much was removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Pruned {
    /// Checkouts, with their caches.
    pub checkouts: usize,
    /// Logs.
    pub logs: usize,
}

/// Removes the checkouts that no job has used for `age`, and the results and logs of that age but those to
/// `keep`, and the temporary directories of killed jobs. Refs are their owner's
/// to drop, with [`Repository::unpin`](whetstone_repo::Repository::unpin).
pub fn prune(state: &State, age: Duration, keep: impl Fn(&Path) -> bool) -> Result<Pruned> {
    let mut pruned = Pruned::default();
    let slots = [false, true].into_iter().flat_map(|sealed| older(&Slot::home(state, sealed), age));
    for dir in slots.filter(|path| path.is_dir()) {
        if let Some(_idle) = Slot::try_take(&dir)? {
            files::remove(&dir)?;
            pruned.checkouts += 1;
        }
    }
    // Checkouts may point into the packages, so those go only with the last of them.
    let homes = [Slot::home(state, false), Slot::home(state, true), state.workspaces_dir()];
    let is_unused = |home: &PathBuf| older(home, Duration::ZERO).iter().all(|it| !it.is_dir());
    if pruned.checkouts > 0 && homes.iter().all(is_unused) {
        files::remove(&state.packages_dir())?;
    }
    for log in older(&log::home(state), age).iter().filter(|log| !keep(log)) {
        files::remove(log)?;
        pruned.logs += 1;
    }
    temp::remove_abandoned();
    older(&memory::home(state), age).iter().try_for_each(|results| files::remove(results))?;
    Ok(pruned)
}

fn older(dir: &Path, age: Duration) -> Vec<PathBuf> {
    let is_old = |entry: &fs::DirEntry| {
        let modified = entry.metadata().and_then(|found| found.modified());
        modified.is_ok_and(|time| time.elapsed().unwrap_or_default() >= age)
    };
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    entries.filter(is_old).map(|entry| entry.path()).collect()
}
