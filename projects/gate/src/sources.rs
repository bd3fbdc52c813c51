//! The source files that a change adds or alters, other than its tests.

use whetstone_core::Result;
use whetstone_ecosystem::coverage::is_source;
use whetstone_repo::{Commit, FileChange, Object};

use crate::judge::Judge;

/// One such file, before and after.
pub struct SourceEdit {
    pub path: String,
    /// Empty for a new file.
    pub old: String,
    pub new: String,
    /// As git writes it.
    pub mode: String,
}

/// Whether `change` is to source code.
pub fn is_to_source(judge: &Judge, change: &FileChange) -> bool {
    change.path.to_str().is_some_and(is_source) && !judge.frozen.gate.tests.covers(&change.path)
}

/// Those that are plain files of UTF-8. A new file is compared with a removed one of the same name.
pub fn source_edits(judge: &Judge, base: &Commit, candidate: &Commit) -> Result<Vec<SourceEdit>> {
    let (repository, mut edits) = (judge.repository(), Vec::new());
    let text = |file: &Object| repository.read_file(file).map(|it| String::from_utf8(it).ok());
    let changes = repository.file_changes(base, candidate)?;
    for change in changes.iter().filter(|change| is_to_source(judge, change)) {
        let Some(file) = change.new.as_ref().filter(|file| file.is_plain_file()) else { continue };
        let is_its_origin = |other: &&FileChange| {
            other.new.is_none()
                && (other.old == change.new || other.path.file_name() == change.path.file_name())
        };
        let old = change.old.as_ref().or_else(|| changes.iter().find(is_its_origin)?.old.as_ref());
        let old = old.map(text).transpose()?.flatten().unwrap_or_default();
        let (path, mode) = (change.path.display().to_string(), file.mode.clone());
        edits.extend(text(file)?.map(|new| SourceEdit { path, old, new, mode }));
    }
    Ok(edits)
}
