//! The files that a user's checkout ignores. Git overwrites them without a word when it merges.

use std::path::{Path, PathBuf};

use whetstone_core::Result;

use crate::git::Git;
use crate::ids::Commit;
use crate::repository::Repository;

impl Repository {
    /// What a worktree has and ignores, and would lose by going from `old` to `new`.
    pub fn ignored_in_the_way(&self, old: &Commit, new: &Commit) -> Result<Vec<PathBuf>> {
        let mut added = self.file_changes(old, new)?;
        added.retain(|change| change.old.is_none());
        let mut found = Vec::new();
        for worktree in self.worktrees()? {
            let top = &worktree.top;
            for path in added.iter().filter_map(|change| in_the_way(top, &change.path)) {
                if !found.contains(&top.join(path)) && has_ignored_files(top, path)? {
                    found.push(top.join(path));
                }
            }
        }
        Ok(found)
    }
}

/// What would have to go for a file to be at `path`: anything there, or a file where a folder must be.
fn in_the_way<'a>(top: &Path, path: &'a Path) -> Option<&'a Path> {
    let is_no_folder =
        |part: &&Path| top.join(part).symlink_metadata().is_ok_and(|it| !it.is_dir());
    let above = path
        .ancestors()
        .skip(1)
        .filter(|part| !part.as_os_str().is_empty())
        .filter(is_no_folder)
        .last();
    above.or(top.join(path).symlink_metadata().is_ok().then_some(path))
}

fn has_ignored_files(top: &Path, path: &Path) -> Result<bool> {
    let asked =
        ["--literal-pathspecs", "ls-files", "--others", "--ignored", "--exclude-standard", "--"];
    Ok(!Git::at(top).bytes(asked.map(Path::new).into_iter().chain([path]), &[])?.is_empty())
}
