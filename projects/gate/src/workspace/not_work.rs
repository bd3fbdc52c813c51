//! Keeping what the gate has put into a workspace from landing as the agent's work.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;
use whetstone_core::settings::Gate;
use whetstone_core::{Error, Result, files};
use whetstone_ecosystem::tools;
use whetstone_repo::{Commit, FileChange, Mirror, Object, Repository, Snapshot};

use crate::checkout::Recipe;

/// What `setup` makes is left out whole if it is larger than this, or has more files.
const BULKY_BYTES: u64 = 10 << 20;
const BULKY_FILES: usize = 200;

/// The files that a workspace was given, beyond those of its commit.
#[derive(Default, Serialize, Deserialize)]
pub struct NotWork {
    /// Those of `gate.copy`, which never land.
    copies: Vec<PathBuf>,
    /// Those that `setup` changed or added. They land only if the agent changes them again.
    by_setup: Vec<FileChange>,
}

impl NotWork {
    /// Looks at `mirror`, which was filled with `start` and then set up.
    pub fn find(
        mirror: &Mirror,
        repository: &Repository,
        start: &Commit,
        gate: &Gate,
    ) -> Result<Self> {
        let copies: Vec<_> = gate.copy.iter().map(|path| path.as_ref().to_owned()).collect();
        let caches = gate.cache.iter().map(|dir| dir.as_ref().to_owned());
        let mut ignored: Vec<_> = caches.chain(copies.clone()).collect();
        if Recipe::all(gate).is_empty() {
            mirror.ignore(&ignored)?;
            return Ok(Self { copies, by_setup: Vec::new() });
        }
        ignored
            .extend(mirror.untracked_tops()?.into_iter().filter(|it| is_output(mirror.dir(), it)));
        mirror.ignore(&ignored)?;
        let set_up = mirror.snapshot(repository, start, "After the setup")?.commit;
        Ok(Self { copies, by_setup: repository.file_changes(start, &set_up)? })
    }

    pub fn load(file: &Path) -> Result<Self> {
        let parse = |bytes: Vec<u8>| serde_json::from_slice(&bytes).map_err(Error::internal);
        files::read(file)?.map_or_else(|| Ok(Self::default()), parse)
    }

    /// A name that is not UTF-8 cannot be noted, so such a file counts as work.
    pub fn store(mut self, file: &Path) -> Result<()> {
        self.by_setup.retain(|change| change.path.to_str().is_some());
        files::write_durably(file, serde_json::to_vec(&self).map_err(Error::internal)?)
    }

    /// `snapshot`, which was made on `base`, without these files.
    pub fn remove_from(
        &self,
        snapshot: Snapshot,
        repository: &Repository,
        (base, message): (&Commit, &str),
    ) -> Result<Snapshot> {
        if self.copies.is_empty() && self.by_setup.is_empty() {
            return Ok(snapshot);
        }
        let changes = repository.file_changes(base, &snapshot.commit)?;
        let undone: Vec<_> =
            changes.iter().filter_map(|it| Some((&*it.path, self.undo(it)?))).collect();
        if undone.is_empty() {
            return Ok(snapshot);
        }
        let tree =
            repository.tree(&repository.with_files(&snapshot.commit, &undone, message)?)?;
        repository.snapshot_of(tree, std::slice::from_ref(base), message)
    }

    /// What its path must hold instead, if `change` is not the agent's.
    fn undo(&self, change: &FileChange) -> Option<Option<Object>> {
        if self.copies.iter().any(|copy| change.path.starts_with(copy)) {
            return Some(change.old.clone());
        }
        let of_setup =
            self.by_setup.iter().find(|it| it.path == change.path && it.new == change.new);
        of_setup.map(|it| it.old.clone())
    }
}

/// Whether `path` holds installed packages or builds, which nobody edits by hand.
fn is_output(top: &Path, path: &Path) -> bool {
    let files = WalkDir::new(top.join(path)).into_iter().flatten().take(BULKY_FILES + 1);
    let sizes: Vec<_> = files.filter_map(|file| Some(file.metadata().ok()?.len())).collect();
    tools::build_folders().chain(tools::scratch_folders()).any(|name| path.ends_with(name))
        || sizes.len() > BULKY_FILES
        || sizes.iter().sum::<u64>() > BULKY_BYTES
}
