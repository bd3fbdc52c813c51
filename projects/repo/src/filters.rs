//! Clean filters that a repository defines in its own configuration, as git-crypt does.
//!
//! A mirror takes no program from that configuration, so it holds such files as they are stored.
//! What its occupant writes to them must still go through the filter, or a secret would be
//! committed as plain text.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use whetstone_core::{Result, text};

use crate::git::Git;
use crate::ids::{Commit, Tree};
use crate::objects::Object;
use crate::output::records;
use crate::repository::Repository;

/// `tree`, with the filters of `source` applied to the files written in the `mirror` that it was taken from.
pub(crate) fn apply_missed(source: &Repository, mirror: &Git, tree: Tree) -> Result<Tree> {
    let defined = drivers(&source.git())?;
    if defined.is_empty() {
        return Ok(tree);
    }
    let missed = &defined - &drivers(mirror)?;
    let filled_with = mirror.head()?;
    let unfiltered = source.commit(&tree, &[], "Unfiltered")?;
    let mut written = source.file_changes(&filled_with, &unfiltered)?;
    written.retain(|change| change.new.as_ref().is_some_and(|file| file.mode.starts_with("100")));

    let git = in_source(source, &unfiltered);
    let paths: Vec<_> = written
        .iter()
        .flat_map(|it| it.path.as_os_str().as_bytes().iter().chain(&[0]))
        .copied()
        .collect();
    let attributes = git.bytes(["check-attr", "-z", "--stdin", "filter"], &paths)?;
    let mut cleaned = Vec::new();
    // Git answers with the path, the attribute's name and its value.
    for (change, driver) in written.iter().zip(records(&attributes).skip(2).step_by(3)) {
        let Some(file) = change.new.as_ref().filter(|_| missed.contains(&*text::decode(driver)))
        else {
            continue;
        };
        let mut as_path = OsString::from("--path=");
        as_path.push(&change.path);
        let asked = ["hash-object".into(), "-w".into(), "--stdin".into(), as_path];
        let id = text::decode(&git.bytes(asked, &source.read_file(file)?)?).trim().to_owned();
        cleaned.push((change.path.as_path(), Some(Object { id, ..file.clone() })));
    }
    source.tree(&source.with_files(&unfiltered, &cleaned, "Filtered")?)
}

/// Git where the filters find their keys, under the attributes of `commit`.
fn in_source(source: &Repository, commit: &Commit) -> Git {
    let git = source.top.as_deref().map_or_else(|| source.git(), Git::at);
    git.with_env("GIT_ATTR_SOURCE", commit.as_str())
}

/// The names of the filters that `git` would clean files with.
fn drivers(git: &Git) -> Result<BTreeSet<String>> {
    let asked = ["config", "-z", "--name-only", "--get-regexp", r"^filter\..*\.(clean|process)$"];
    let listed = git.ask(asked)?.unwrap_or_default();
    let driver = |key: &[u8]| {
        Some(text::decode(key).strip_prefix("filter.")?.rsplit_once('.')?.0.to_owned())
    };
    Ok(records(&listed).filter_map(driver).collect())
}
