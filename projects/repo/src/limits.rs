//! How much a candidate may add, so that a dump or a folder of packages is not stored by accident.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::Path;

use whetstone_core::settings::Gate;
use whetstone_core::{Code, Error, Fault, Result};

const MB: u64 = 1_000_000;
const FILE_MB: u32 = 100;
const NEW_FILES: u32 = 10_000;
/// How many paths a refusal names.
const NAMED: usize = 5;

/// A file of a candidate, with its size in bytes.
pub struct Growth<'a> {
    /// From the top of the repository.
    pub path: &'a Path,
    /// `None` if it is new.
    pub before: Option<u64>,
    /// Its size now.
    pub after: u64,
}

/// The size that `gate` allows a file.
pub(crate) fn file_bytes(gate: &Gate) -> u64 {
    u64::from(gate.max_file_mb.map_or(FILE_MB, NonZeroU32::get)) * MB
}

/// Refuses too many new files, or a file that has become too large. One that was over the limit
/// already may grow by that much again.
pub fn check_growth(gate: &Gate, files: &[Growth<'_>]) -> Result<(), Fault> {
    let (limit, new_files) =
        (file_bytes(gate), gate.max_new_files.map_or(NEW_FILES, NonZeroU32::get));
    let is_large = |file: &&Growth<'_>| {
        file.after > limit + file.before.filter(|size| *size > limit).unwrap_or(0)
    };
    let large = files.iter().filter(is_large);
    let large: Vec<_> =
        large.map(|file| format!("{} ({} MB)", file.path.display(), file.after / MB)).collect();
    if !large.is_empty() {
        return Err(refusal(
            &format!("a file has grown past {} MB", limit / MB),
            &large,
            "max_file_mb",
        ));
    }
    let new: Vec<_> =
        files.iter().filter(|file| file.before.is_none()).map(|file| file.path).collect();
    if new.len() > new_files as usize {
        let what = format!("there are {} new files, and the limit is {new_files}", new.len());
        return Err(refusal(&what, &fullest_folders(&new), "max_new_files"));
    }
    Ok(())
}

fn fullest_folders(new: &[&Path]) -> Vec<String> {
    let mut counts = BTreeMap::<_, usize>::new();
    for top in new.iter().filter_map(|path| path.iter().next()) {
        *counts.entry(top).or_default() += 1;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    counts.iter().map(|(top, count)| format!("{} ({count})", top.display())).collect()
}

fn refusal(what: &str, paths: &[String], setting: &str) -> Fault {
    let paths = paths[..paths.len().min(NAMED)].join(", ");
    let message = format!(
        "{what}: {paths}. Nothing was stored. Remove them or add them to .gitignore, or have a \
         person raise `{setting}` under [gate] and run `whetstone freeze`."
    );
    Fault::Change(Error::new(Code::SnapshotTooLarge, message))
}
