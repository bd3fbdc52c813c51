//! Using the output of the gate's `setup` again, for as long as nothing could make it differ.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use whetstone_core::settings::Gate;
use whetstone_core::{Digest, Error, Fault, Result, files};
use whetstone_ecosystem::tools;
use whetstone_repo::{Commit, Entry, Mirror};

use crate::judge::Judge;
use crate::slot::Slot;

/// What is to be done about the gate's `setup`.
#[derive(Debug)]
pub enum Setup {
    Run,
    /// Run it, and keep its output under this key.
    RunAndKeep(Digest),
    /// Its output is there already.
    Skip,
}

/// Makes the checkout in `slot` hold `commit`, and gives its files. With a `cache_key`, the output
/// of the last `setup` stays only if nothing has touched it since.
pub fn fill(judge: &Judge, slot: &Slot, commit: &Commit) -> Result<(Vec<Entry>, Setup), Fault> {
    let (gate, mirror) = (&judge.frozen.gate, slot.mirror());
    let fill = |cache: &[&Path], kept: &[PathBuf]| {
        mirror.fill(judge.repository(), judge.remote.as_ref(), commit, cache, kept)
    };
    if gate.setup.is_none() || gate.cache_key.is_empty() {
        let cache: Vec<_> = gate.cache.iter().map(AsRef::as_ref).collect();
        return Ok((fill(&cache, &[])?, Setup::Run));
    }
    let cache: Vec<_> = build_folders(gate).collect();
    let output = SetupOutput::load(&slot.setup_record())?;
    let entries = fill(&cache, output.as_ref().map_or(&[], |output| &output.paths))?;
    let key = key(gate, &entries, mirror.dir())?;
    match output {
        Some(output) if output.is_intact(&key, mirror.dir()) => Ok((entries, Setup::Skip)),
        Some(_) => {
            files::remove(&slot.setup_record())?;
            Ok((fill(&cache, &[])?, Setup::RunAndKeep(key)))
        }
        None => Ok((entries, Setup::RunAndKeep(key))),
    }
}

/// What `setup` left in a checkout.
#[derive(Debug, Serialize, Deserialize)]
pub struct SetupOutput {
    /// Covers the command, the files of `cache_key`, and the checkout's path, which a `.venv` holds.
    key: Digest,
    /// The topmost paths that it added.
    paths: Vec<PathBuf>,
    /// Covers the name and the last change of all that is under them.
    fingerprint: String,
}

impl SetupOutput {
    fn load(file: &Path) -> Result<Option<Self>> {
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

    fn is_intact(&self, key: &Digest, top: &Path) -> bool {
        self.key == *key && self.fingerprint == fingerprint(top, &self.paths)
    }
}

fn key(gate: &Gate, entries: &[Entry], top: &Path) -> Result<Digest> {
    let inputs = entries.iter().filter(|entry| gate.cache_key.covers(&entry.path));
    let inputs: Vec<_> =
        inputs.map(|entry| (entry.path.display().to_string(), &entry.id)).collect();
    Digest::of_json(&(&gate.setup, &gate.cache, inputs, top.display().to_string()))
}

fn build_folders(gate: &Gate) -> impl Iterator<Item = &Path> {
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
