//! Reading what git prints.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use whetstone_core::{Error, Result};

/// The records of what git printed under `-z`.
pub(crate) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

/// Splits a record of `N` words, a tab and a path.
pub(crate) fn fields_and_path<const N: usize>(record: &[u8]) -> Result<([&str; N], PathBuf)> {
    let split = || {
        let tab = record.iter().position(|byte| *byte == b'\t')?;
        let words: Vec<_> = str::from_utf8(&record[..tab]).ok()?.split(' ').collect();
        Some((words.try_into().ok()?, path_of(&record[tab + 1..])))
    };
    split().ok_or_else(|| Error::internal(format!("git printed {}", record.escape_ascii())))
}

pub(crate) fn path_of(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}
