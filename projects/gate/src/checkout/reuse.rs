//! Using the output of the gate's `setup` again, for as long as nothing could make it differ.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use whetstone_core::settings::Gate;
use whetstone_core::{Digest, Error, Result, files};
use whetstone_ecosystem::tools;
use whetstone_repo::{Entry, Mirror};

/// What `setup` left in a checkout.
#[derive(Debug, Serialize, Deserialize)]
pub struct SetupOutput {
    /// Covers the command, the files of `cache_key`, and the checkout's path, which a `.venv` holds.
    key: Digest,
    /// The topmost paths that it added.
    pub paths: Vec<PathBuf>,
    /// Covers the name and the last change of all that is under them.
    fingerprint: String,
}

impl SetupOutput {
    pub fn load(file: &Path) -> Result<Option<Self>> {
        Ok(files::read(file)?.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
    }

    /// Notes in `file` what `setup` has just made. If that changed a tracked file, which the next
    /// checkout will undo, nothing is noted.
    pub fn record(file: &Path, key: Digest, gate: &Gate, mirror: &Mirror) -> Result<()> {
        if !mirror.altered()?.is_empty() {
            return Ok(());
        }
        let mut paths = mirror.untracked_tops()?;
        let is_build_folder = |path: &PathBuf| build_folders(gate).any(|folder| folder == path);
        paths.retain(|path| !is_build_folder(path) && !is_tool_cache(path));
        let output = Self { key, fingerprint: fingerprint(mirror.dir(), &paths), paths };
        files::write(file, serde_json::to_vec(&output).map_err(Error::internal)?)
    }

    pub fn is_intact(&self, key: &Digest, top: &Path) -> bool {
        self.key == *key && self.fingerprint == fingerprint(top, &self.paths)
    }
}

/// `None` if the gate does not say what its `setup` depends on.
pub fn key(gate: &Gate, entries: &[Entry], top: &Path) -> Result<Option<Digest>> {
    if !is_keyed(gate) {
        return Ok(None);
    }
    let inputs = entries.iter().filter(|entry| gate.cache_key.covers(&entry.path));
    let inputs: Vec<_> =
        inputs.map(|entry| (entry.path.display().to_string(), &entry.id)).collect();
    Digest::of_json(&(&gate.setup, &gate.cache, inputs, top.display().to_string())).map(Some)
}

pub fn is_keyed(gate: &Gate) -> bool {
    gate.setup.is_some() && !gate.cache_key.is_empty()
}

pub fn build_folders(gate: &Gate) -> impl Iterator<Item = &Path> {
    let folders = gate.cache.iter().map(AsRef::as_ref);
    folders.filter(|folder: &&Path| tools::build_folders().any(|name| folder.ends_with(name)))
}

fn is_tool_cache(path: &Path) -> bool {
    tools::scratch_folders().any(|name| path.ends_with(name))
}

fn fingerprint(top: &Path, paths: &[PathBuf]) -> String {
    let mut hash = Sha256::new();
    for path in paths {
        let walk =
            walkdir::WalkDir::new(top.join(path)).follow_root_links(false).sort_by_file_name();
        for entry in walk.into_iter().filter_entry(|entry| !is_tool_cache(entry.path())).flatten() {
            hash.update(entry.path().as_os_str().as_encoded_bytes());
            if !entry.file_type().is_dir() {
                hash.update(entry.metadata().map(|file| stamp(&file)).unwrap_or_default().concat());
            }
        }
    }
    hex::encode(hash.finalize())
}

/// Linking to a file changes its ctime, and uv and pnpm link every checkout to one store.
fn stamp(file: &fs::Metadata) -> [[u8; 8]; 5] {
    let (seconds, nanoseconds) = match file.nlink() {
        1 => (file.ctime(), file.ctime_nsec()),
        _ => (file.mtime(), file.mtime_nsec()),
    };
    let [inode, size, mode] = [file.ino(), file.size(), file.mode().into()].map(u64::to_le_bytes);
    [inode, size, mode, seconds.to_le_bytes(), nanoseconds.to_le_bytes()]
}
