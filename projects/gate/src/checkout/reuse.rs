//! Using the output of a `setup` again, for as long as nothing could make it differ.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use whetstone_core::settings::{Check, Command, Gate, Globs};
use whetstone_core::{Digest, Error, Fault, Result, files};
use whetstone_ecosystem::tools;
use whetstone_repo::{Commit, Entry, Mirror};

use super::home;
use crate::judge::Judge;
use crate::slot::Slot;

/// What is to be done about one setup.
#[derive(Debug)]
pub enum Setup {
    Run,
    /// Run it, and keep its output under this key.
    RunAndKeep(Digest),
    /// Its output is there already.
    Skip,
}

/// The `setup` of the gate, or of one of its checks.
pub struct Recipe<'a> {
    pub run: &'a Command,
    pub dir: &'a Path,
    /// The check that it belongs to, unless it is the gate's.
    pub owner: Option<&'a Check>,
    cache_key: Globs,
}

impl<'a> Recipe<'a> {
    /// Each distinct setup of `gate`, those of outer folders first.
    pub fn all(gate: &'a Gate) -> Vec<Self> {
        let (dir, cache_key) = (Path::new(""), gate.cache_key.clone());
        let mut all = Vec::from_iter(gate.setup.as_ref().map(|run| Self {
            run,
            dir,
            owner: None,
            cache_key,
        }));
        for check in &gate.checks {
            let (dir, cache_key) = (check.folder(), check.cache_key.also_from(check.folder()));
            let is_new = |run: &&Command| !all.iter().any(|it| (it.run, it.dir) == (*run, dir));
            all.extend(check.setup.as_ref().filter(is_new).map(|run| Self {
                run,
                dir,
                owner: Some(check),
                cache_key,
            }));
        }
        all.sort_by_key(|recipe| recipe.dir.iter().count());
        all
    }

    /// Those that a checkout of only `inputs` needs. With `None`, all.
    pub fn needed_for(gate: &'a Gate, inputs: Option<&Globs>) -> Vec<Self> {
        let mut recipes = Self::all(gate);
        if let Some(inputs) = inputs {
            let checks = || gate.checks.iter().filter(|check| check.inputs == *inputs);
            recipes.retain(|recipe| checks().any(|check| recipe.serves(check)));
        }
        recipes
    }

    /// Whether `check` cannot run if this fails.
    pub fn serves(&self, check: &Check) -> bool {
        let is_in_a_folder = self.dir != Path::new("");
        self.owner.is_none()
            || (check.setup.as_ref(), check.folder()) == (Some(self.run), self.dir)
            || (is_in_a_folder && check.folder().starts_with(self.dir))
    }

    /// The file that notes its output, if it is at `place` among the setups.
    pub fn record_in(slot: &Slot, place: usize) -> PathBuf {
        let file = slot.setup_record();
        if place == 0 { file } else { file.with_extension(format!("{place}.json")) }
    }
}

/// Makes the checkout in `slot` hold `commit`, and gives its files, and what to do about each setup.
/// With a `cache_key`, the output of a setup stays only if nothing has touched it since.
pub fn fill(
    judge: &Judge,
    slot: &Slot,
    commit: &Commit,
    recipes: &[Recipe<'_>],
) -> Result<(Vec<Entry>, Vec<Setup>), Fault> {
    let (gate, mirror) = (&judge.frozen.gate, slot.mirror());
    let is_output = |folder: &Path| {
        recipes.iter().any(|it| !it.cache_key.is_empty() && folder.starts_with(it.dir))
            && !build_folders(gate).any(|it| it == folder)
    };
    let cache: Vec<_> = gate.cache.iter().map(AsRef::as_ref).filter(|it| !is_output(it)).collect();
    let fill = |outputs: &[Option<SetupOutput>]| {
        let kept: Vec<_> = outputs.iter().flatten().flat_map(|it| it.paths.clone()).collect();
        mirror.fill(judge.repository(), judge.remote.as_ref(), commit, &cache, &kept)
    };
    let records =
        (0..recipes.len()).map(|place| SetupOutput::load(&Recipe::record_in(slot, place)));
    let mut outputs: Vec<_> = records.collect::<Result<_>>()?;
    let entries = fill(&outputs)?;

    let (mut plan, mut has_stale_output) = (Vec::new(), false);
    let (is_home_intact, surroundings) = (home::restore(slot)?, judge.surroundings()?);
    for (place, recipe) in recipes.iter().enumerate() {
        let key = Digest::of_json(&(key(gate, recipe, &entries, mirror.dir())?, &surroundings))?;
        // What runs in a folder around it may undo what it did.
        let mut earlier =
            recipes.iter().zip(&plan).filter(|(it, _)| recipe.dir.starts_with(it.dir));
        let may_skip = is_home_intact
            && !recipe.cache_key.is_empty()
            && earlier.all(|(_, it)| matches!(it, Setup::Skip));
        if outputs[place].take_if(|it| !may_skip || !it.is_intact(&key, mirror.dir())).is_some() {
            files::remove(&Recipe::record_in(slot, place))?;
            has_stale_output = true;
        }
        plan.push(match outputs[place] {
            Some(_) => Setup::Skip,
            None if recipe.cache_key.is_empty() => Setup::Run,
            None => Setup::RunAndKeep(key),
        });
    }
    let entries = if has_stale_output { fill(&outputs)? } else { entries };
    if outputs.iter().all(Option::is_none) {
        files::remove(&slot.home_dir())?;
    }
    let kept: Vec<_> = outputs.into_iter().flatten().flat_map(|it| it.paths).collect();
    judge.copies()?.put_in(&slot.tree, &kept)?;
    Ok((entries, plan))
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
    /// checkout will undo, nothing is noted. `others` are the paths that belong to other setups.
    pub fn record(
        file: &Path,
        key: Digest,
        gate: &Gate,
        mirror: &Mirror,
        others: &[PathBuf],
    ) -> Result<()> {
        if !mirror.altered()?.is_empty() {
            return Ok(());
        }
        let mut paths = mirror.untracked_tops()?;
        let is_build_folder = |path: &PathBuf| build_folders(gate).any(|folder| folder == path);
        paths.retain(|path| {
            !is_build_folder(path) && !is_tool_cache(path) && !others.contains(path)
        });
        let output = Self { key, fingerprint: fingerprint(mirror.dir(), &paths), paths };
        files::write(file, serde_json::to_vec(&output).map_err(Error::internal)?)
    }

    fn is_intact(&self, key: &Digest, top: &Path) -> bool {
        self.key == *key && self.fingerprint == fingerprint(top, &self.paths)
    }
}

fn key(gate: &Gate, recipe: &Recipe<'_>, entries: &[Entry], top: &Path) -> Result<Digest> {
    let inputs = entries.iter().filter(|entry| recipe.cache_key.covers(&entry.path));
    let inputs: Vec<_> =
        inputs.map(|entry| (entry.path.display().to_string(), &entry.id)).collect();
    Digest::of_json(&(recipe.run, &gate.cache, inputs, top.join(recipe.dir).display().to_string()))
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
