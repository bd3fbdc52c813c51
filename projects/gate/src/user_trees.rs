//! Keeping checks from passing on the user's own files, as they would through an editable install.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use whetstone_core::Result;
use whetstone_repo::{Entry, Git, Repository};

/// The worktrees of a repository, and the ignored folders in them, which hold tools such as `.venv`.
#[derive(Clone, Debug, Default)]
pub struct UserTrees {
    tops: Vec<PathBuf>,
    /// What the repository has at its top, in its `HEAD`.
    tracked: Vec<PathBuf>,
    pub tool_folders: Vec<PathBuf>,
}

impl UserTrees {
    pub fn find(repository: &Repository, workspace: &Path) -> Result<Self> {
        let tops: Vec<_> =
            repository.worktrees()?.into_iter().map(|it| it.top).filter(|it| it.is_dir()).collect();
        let mut tool_folders = Vec::new();
        // The first is the main one. Others are mostly agents', and may be many.
        for top in tops.iter().filter(|top| **top == tops[0] || workspace.starts_with(top)) {
            let ignored = Git::at(top).ignored_folders()?.into_iter();
            // Python would run what it has compiled there without opening the source.
            tool_folders
                .extend(ignored.filter(|it| !it.ends_with("__pycache__")).map(|it| top.join(it)));
        }
        let head = repository.git().resolve("HEAD")?.filter(|_| !tops.is_empty());
        let tracked = head.map(|head| repository.top_names(&head)).transpose()?.unwrap_or_default();
        Ok(Self { tops, tracked, tool_folders })
    }

    /// What to deny to a command that runs on a commit with `entries`.
    pub fn sources(&self, entries: &[Entry]) -> Vec<PathBuf> {
        let paths = entries.iter().map(|entry| &entry.path).chain(&self.tracked);
        let names: BTreeSet<_> = paths.filter_map(|path| path.iter().next()).collect();
        self.tops.iter().flat_map(|top| names.iter().map(|name| top.join(name))).collect()
    }
}
