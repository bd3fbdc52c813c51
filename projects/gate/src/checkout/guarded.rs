//! Seeing that a command has changed or added a protected file, as a build script could to weaken a test.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use whetstone_core::Result;
use whetstone_core::settings::Gate;
use whetstone_ecosystem::tools;
use whetstone_repo::{Commit, Entry, Mirror, Repository};

use crate::judge::Judge;
use crate::protected::is_protected;

/// A file's inode and time of change, which no program can set back.
type Stamp = (u64, i64, i64);

/// The protected files and the tests of a checkout, as they were before anything ran.
#[derive(Debug, Default)]
pub struct Guarded(Vec<(PathBuf, Option<Stamp>)>);

impl Guarded {
    pub fn stamp(gate: &Gate, mirror: &Mirror, entries: Vec<Entry>) -> Self {
        let paths = entries.into_iter().map(|entry| entry.path);
        let guarded = paths.filter(|path| is_protected(gate, path) || gate.tests.covers(path));
        Self(guarded.map(|path| (path.clone(), stamp(&mirror.dir().join(path)))).collect())
    }

    /// What a command has done to the protected files, in words, if anything.
    pub fn tampering(
        &self,
        judge: &Judge,
        base: &Commit,
        mirror: &Mirror,
    ) -> Result<Option<String>> {
        if let Some(path) = self.rewritten(mirror)? {
            return Ok(Some(format!("it changed the protected file {}", path.display())));
        }
        let planted = planted(&judge.frozen.gate, judge.repository(), base, mirror)?;
        Ok(planted.map(|path| format!("it created {} under a protected path", path.display())))
    }

    /// One of them that is no longer as the commit has it.
    fn rewritten(&self, mirror: &Mirror) -> Result<Option<PathBuf>> {
        let is_touched = |(path, was): &&(PathBuf, _)| stamp(&mirror.dir().join(path)) != *was;
        let mut touched = self.0.iter().filter(is_touched).map(|(path, _)| path).peekable();
        if touched.peek().is_none() {
            return Ok(None);
        }
        let altered = mirror.altered()?;
        Ok(touched.find(|path| altered.contains(path)).cloned())
    }
}

/// A file that has appeared under a protected path, unless `base` ignores it or it is a cache.
/// The candidate's own `.gitignore` has no say.
fn planted(
    gate: &Gate,
    repository: &Repository,
    base: &Commit,
    mirror: &Mirror,
) -> Result<Option<PathBuf>> {
    if gate.protected.is_empty() {
        return Ok(None);
    }
    let caches = gate.cache.iter().map(|dir| format!("/{}/", dir.as_ref().display()));
    let mut ignored: Vec<_> = caches.chain(tools::scratch_folders().map(str::to_owned)).collect();
    let first = |ignored: &[String]| -> Result<_> {
        Ok(mirror.untracked(ignored)?.into_iter().find(|path| gate.protected.covers(path)))
    };
    if first(&ignored)?.is_none() {
        return Ok(None);
    }
    ignored.splice(..0, repository.ignore_rules(base)?);
    first(&ignored)
}

fn stamp(path: &Path) -> Option<Stamp> {
    fs::symlink_metadata(path).ok().map(|file| (file.ino(), file.ctime(), file.ctime_nsec()))
}
