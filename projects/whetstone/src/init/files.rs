//! A read-only view of a project's files, in a working tree or in a commit.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use toml_edit::DocumentMut;
use whetstone_core::{Code, Context, Error, Result, files, text};
use whetstone_repo::{Commit, Git, Repository};

use super::edit::parse_toml;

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

    /// The `package.json` at the top, or null. To pass over one with a mistake would leave its
    /// tests out of the gate.
    pub fn package_json(&self) -> Result<Value> {
        let path = "package.json";
        if !self.has(path) {
            return Ok(Value::Null);
        }
        serde_json::from_str(&self.read(path)?)
            .map_err(|error| Error::config_invalid(Path::new(path), error.line(), error))
    }

    /// The `pyproject.toml` at the top, or an empty one.
    pub fn pyproject(&self) -> Result<DocumentMut> {
        let path = "pyproject.toml";
        parse_toml(Path::new(path), &self.read(path)?)
    }
}

/// The last part of `path`.
pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}
