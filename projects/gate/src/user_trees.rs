//! The user's own worktrees, and the little of their repository that commands may read.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;
use whetstone_core::{Result, files};
use whetstone_repo::{Git, Repository};

/// How deep in a git directory a submodule's objects are looked for.
const DEEPEST_MODULE: usize = 12;

#[derive(Clone, Debug, Default)]
pub struct UserTrees {
    /// Hidden from checks, which could otherwise pass on the user's own files, as they would through
    /// an editable install.
    pub tops: Vec<PathBuf>,
    /// The ignored folders in them, which hold tools such as `.venv`.
    pub tool_folders: Vec<PathBuf>,
    /// The folders of git objects that checkouts borrow.
    pub objects: Vec<PathBuf>,
}

impl UserTrees {
    pub fn find(repository: &Repository, workspace: &Path) -> Result<Self> {
        let tops: Vec<_> =
            repository.worktrees()?.into_iter().map(|it| it.top).filter(|it| it.is_dir()).collect();
        let mut tool_folders = Vec::new();
        // The first is the main one. Others are mostly agents', and may be many.
        for top in tops.iter().filter(|top| **top == tops[0] || workspace.starts_with(top)) {
            tool_folders.extend(Git::at(top).ignored_folders()?.into_iter().map(|it| top.join(it)));
        }
        Ok(Self { tops, tool_folders, objects: object_folders(repository.git_dir()) })
    }
}

/// Those of a repository and of its submodules, and those that these borrow in turn. A plugin can
/// write the list of the latter, so it is believed only where it names a folder of objects.
fn object_folders(git_dir: &Path) -> Vec<PathBuf> {
    let mut unread = vec![git_dir.join("objects")];
    for modules in ["modules", "worktrees"] {
        let mut walk = WalkDir::new(git_dir.join(modules)).max_depth(DEEPEST_MODULE).into_iter();
        while let Some(entry) = walk.next() {
            if let Some(objects) = entry.ok().filter(|it| is_objects(it.path())) {
                unread.push(objects.into_path());
                walk.skip_current_dir();
            }
        }
    }
    let mut found = Vec::new();
    while let Some(folder) = unread.pop().map(|it| files::resolve(&it)) {
        if is_objects(&folder) && !found.contains(&folder) {
            let borrowed = fs::read_to_string(folder.join("info/alternates")).unwrap_or_default();
            unread.extend(borrowed.lines().map(|other| folder.join(other)));
            found.push(folder);
        }
    }
    found
}

fn is_objects(folder: &Path) -> bool {
    folder.ends_with("objects") && folder.with_file_name("HEAD").is_file()
}
