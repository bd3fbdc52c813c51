//! Finding the reports of one run, and no others.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;
use whetstone_core::settings::Globs;
use whetstone_core::{Context, Result, files};

/// Where one run of a command may leave reports.
pub struct ReportFiles<'a> {
    /// `$WHETSTONE_REPORTS`.
    pub folder: PathBuf,
    checkout: &'a Path,
    globs: &'a Globs,
    /// The file system's own time when the run began.
    began: (i64, i64),
}

impl<'a> ReportFiles<'a> {
    /// Makes a new folder in `tmp`, and removes from `checkout` what `globs` cover.
    pub fn clear(tmp: &Path, checkout: &'a Path, globs: &'a Globs) -> Result<Self> {
        let folder = tmp.join("reports");
        let made = fs::create_dir(&folder).and_then(|()| folder.metadata());
        let began = changed_at(&made.cannot("create", &folder)?);
        let reports = Self { folder, checkout, globs, began };
        // A symlink, such as Bazel's, may lead out of the checkout, where nothing is ours to remove.
        for stale in reports.in_checkout().filter(|path| files::resolve(path).starts_with(checkout))
        {
            files::remove(&stale)?;
        }
        Ok(reports)
    }

    /// The files that the run has written.
    pub fn written(&self) -> Vec<PathBuf> {
        let is_new =
            |path: &PathBuf| path.metadata().is_ok_and(|file| changed_at(&file) >= self.began);
        let mut written: Vec<_> =
            files_below(&self.folder).chain(self.in_checkout().filter(is_new)).collect();
        written.sort();
        written.dedup();
        written
    }

    fn in_checkout(&self) -> impl Iterator<Item = PathBuf> {
        let found = self.globs.roots().flat_map(|root| files_below(&self.checkout.join(root)));
        found.filter(|path| {
            path.strip_prefix(self.checkout).is_ok_and(|path| self.globs.covers(path))
        })
    }
}

fn files_below(top: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(top).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
}

fn changed_at(file: &fs::Metadata) -> (i64, i64) {
    (file.ctime(), file.ctime_nsec())
}
