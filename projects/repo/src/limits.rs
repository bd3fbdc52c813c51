//! How much a candidate may add, so that a dump or a folder of packages is not stored by accident.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::Path;

use whetstone_core::settings::Gate;
use whetstone_core::{Code, Error, Fault, Result};

const FILE_MB: u32 = 100;
const NEW_FILES: u32 = 10_000;
/// How many paths a refusal names.
const NAMED: usize = 5;

/// Refuses `new`, which is each new file with its size, if that is more than `gate` allows.
pub fn check_new_files(gate: &Gate, new: &[(&Path, u64)]) -> Result<(), Fault> {
    let file_mb = gate.max_file_mb.map_or(FILE_MB, NonZeroU32::get);
    let new_files = gate.max_new_files.map_or(NEW_FILES, NonZeroU32::get);
    let large = new.iter().filter(|(_, size)| *size > u64::from(file_mb) * 1_000_000);
    let large: Vec<_> =
        large.map(|(path, size)| format!("{} ({} MB)", path.display(), size / 1_000_000)).collect();
    if !large.is_empty() {
        return Err(refusal(&format!("a new file is over {file_mb} MB"), &large, "max_file_mb"));
    }
    if new.len() > new_files as usize {
        let what = format!("there are {} new files, and the limit is {new_files}", new.len());
        return Err(refusal(&what, &fullest_folders(new), "max_new_files"));
    }
    Ok(())
}

fn fullest_folders(new: &[(&Path, u64)]) -> Vec<String> {
    let mut counts = BTreeMap::<_, usize>::new();
    for top in new.iter().filter_map(|(path, _)| path.iter().next()) {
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
