//! Listing a project's files, in a working tree or in a commit.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use whetstone_core::{Code, Context, Result, files};
use whetstone_ecosystem::Files;
use whetstone_repo::{Commit, Git, Repository};

/// The files under `root` that git does not ignore. Outside git, those at its top.
pub fn in_dir(root: &Path) -> Result<Files> {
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
    let root = root.to_owned();
    Ok(Files::new(paths, move |path| Ok(files::read(&root.join(path))?.unwrap_or_default())))
}

/// The files of `commit`.
pub fn in_commit(repository: &Repository, commit: &Commit) -> Result<Files> {
    let paths = repository.files(commit)?.iter().map(|it| it.display().to_string()).collect();
    let (repository, commit) = (repository.clone(), commit.clone());
    Ok(Files::new(paths, move |path| {
        repository.git().bytes(["cat-file", "blob", &format!("{commit}:{path}")], &[])
    }))
}
