//! Temporary directories that are removed even if their contents are read-only, or their process
//! is killed.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Context, Result};
use crate::files::{self, Lock};

const PREFIX: &str = "whetstone-tmp";
const RANDOM_LETTERS: usize = 8;

/// A private directory in the system's temporary one, which is removed when this is dropped.
#[derive(Debug)]
pub struct TempDir {
    path: PathBuf,
    /// Tells [`remove_abandoned`] that it is in use.
    _lock: Lock,
}

impl TempDir {
    /// Makes an empty one.
    pub fn new() -> Result<Self> {
        let made = tempfile::Builder::new().prefix(PREFIX).rand_bytes(RANDOM_LETTERS).tempdir();
        let made = made.cannot("make a directory in", std::env::temp_dir())?;
        Ok(Self { _lock: Lock::acquire(made.path())?, path: made.keep() })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for TempDir {
    fn drop(&mut self) {
        let _ = files::remove(&self.path);
    }
}

/// A regular expression for the path of any [`TempDir`].
pub fn path_pattern() -> String {
    let start = regex::escape(&std::env::temp_dir().join(PREFIX).display().to_string());
    format!("{start}[[:alnum:]]{{{RANDOM_LETTERS}}}")
}

/// Removes the directories of processes that were killed, as far as this user may.
pub fn remove_abandoned() {
    for entry in fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let random = name.as_encoded_bytes().strip_prefix(PREFIX.as_bytes()).unwrap_or_default();
        let is_ours = random.len() == RANDOM_LETTERS
            && random.iter().all(u8::is_ascii_alphanumeric)
            && entry.file_type().is_ok_and(|kind| kind.is_dir());
        if is_ours && let Ok(Some(_unused)) = Lock::try_acquire(&entry.path()) {
            let _ = files::remove(&entry.path());
        }
    }
}
