//! A read-only view of a project's files, in a working tree or in a commit.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use whetstone_core::{Code, Context, Result, files, text};
use whetstone_repo::{Commit, Git, Repository};

pub struct Files {
    /// From the top of the project.
    paths: BTreeSet<String>,
    source: Source,
}

enum Source {
    Dir(PathBuf),
    Commit(Repository, Commit),
}

impl Files {
    /// The files under `root` that git does not ignore. Outside git, those at its top.
    pub fn in_dir(root: &Path) -> Result<Self> {
        let asked = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
        let mut paths: BTreeSet<_> = match Git::at(root).text(asked) {
            Ok(listed) => listed.split('\0').map(str::to_owned).collect(),
            Err(error) if error.code == Code::NotAGitRepo => {
                let entries = fs::read_dir(root).cannot("list", root)?.flatten();
                entries.map(|entry| entry.file_name().display().to_string()).collect()
            }
            Err(error) => return Err(error),
        };
        paths.retain(|path| root.join(path).is_file());
        Ok(Self { paths, source: Source::Dir(root.to_owned()) })
    }

    /// The files of `commit`.
    #[allow(dead_code)]
    pub fn in_commit(repository: &Repository, commit: &Commit) -> Result<Self> {
        let paths = repository.files(commit)?.iter().map(|it| it.display().to_string()).collect();
        Ok(Self { paths, source: Source::Commit(repository.clone(), commit.clone()) })
    }

    pub fn has(&self, path: &str) -> bool {
        self.paths.contains(path)
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.paths.iter().map(String::as_str)
    }

    /// Another tool's file is only a clue, so one that is missing or oddly encoded is no error.
    pub fn read(&self, path: &str) -> Result<String> {
        let bytes = match &self.source {
            _ if !self.has(path) => Vec::new(),
            Source::Dir(root) => files::read(&root.join(path))?.unwrap_or_default(),
            Source::Commit(repository, commit) => {
                repository.git().bytes(["cat-file", "blob", &format!("{commit}:{path}")], &[])?
            }
        };
        Ok(text::plain(&text::decode(&bytes)))
    }
}

/// The last part of `path`.
pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}
