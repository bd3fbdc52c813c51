//! Taking a checkout's `HOME` back to how `setup` left it, so that one candidate's checks leave
//! nothing there for the next.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;
use whetstone_core::{Digest, Error, Result, files};

use crate::slot::Slot;

/// A file's time of change, which no program can set back.
type ChangeTime = (i64, i64);

/// The files in a home at one moment.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Contents {
    latest_change: Option<ChangeTime>,
    fingerprint: Digest,
}

/// Notes what the setups have left in the home of `slot`.
pub fn record(slot: &Slot) -> Result<()> {
    let contents = Contents::of(&slot.home_dir());
    files::write(&record_file(slot), serde_json::to_vec(&contents).map_err(Error::internal)?)
}

/// Removes the files that are newer than that. False if what is left is not what was noted.
pub fn restore(slot: &Slot) -> Result<bool> {
    let noted = files::read(&record_file(slot))?.and_then(|it| serde_json::from_slice(&it).ok());
    let Some(noted @ Contents { latest_change, .. }) = noted else { return Ok(false) };
    let home = slot.home_dir();
    for (path, _) in files_in(&home).filter(|(_, changed)| Some(*changed) > latest_change) {
        let _ = fs::remove_file(home.join(path));
    }
    Ok(Contents::of(&home) == noted)
}

impl Contents {
    fn of(home: &Path) -> Self {
        let files: Vec<_> = files_in(home).collect();
        let latest_change = files.iter().map(|(_, changed)| *changed).max();
        Self { latest_change, fingerprint: Digest::of(format!("{files:?}")) }
    }
}

fn record_file(slot: &Slot) -> PathBuf {
    slot.home_dir().with_extension("json")
}

/// Their paths are from `home`, which may be moved. A folder that cannot be listed counts as a file,
/// since it could hide some.
fn files_in(home: &Path) -> impl Iterator<Item = (PathBuf, ChangeTime)> {
    let walk = WalkDir::new(home).follow_root_links(false).sort_by_file_name();
    let inner = move |path: &Path| Some(path.strip_prefix(home).ok()?.to_owned());
    walk.into_iter().filter_map(move |entry| match entry {
        Ok(entry) => {
            let file = entry.metadata().ok().filter(|file| !file.is_dir())?;
            Some((inner(entry.path())?, (file.ctime(), file.ctime_nsec())))
        }
        Err(error) => Some((inner(error.path()?)?, ChangeTime::default())),
    })
}
