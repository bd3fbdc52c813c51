//! Git directories that borrow another repository's objects, as `git clone --shared` makes.
//!
//! They take nothing from its configuration, so no filter or hook that was planted there runs.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use whetstone_workspace::git::Commit;
use whetstone_workspace::{Context, Result, files};

use crate::Repository;
use crate::snapshot::copy_index;

/// Whatever the user's global settings say, git checks out every file and notices every change.
const CORE: &str = "[core]
repositoryformatversion = 1
bare = false
filemode = true
symlinks = true
trustctime = true
checkStat = default
ignoreStat = false
sparseCheckout = false
splitIndex = false
[submodule]
recurse = false
[diff]
autoRefreshIndex = true
";

/// Writes the directory that Whetstone's own git works from.
pub(super) fn write_control(dir: &Path, source: &Repository, commit: &Commit) -> Result<()> {
    fs::create_dir_all(dir.join("refs")).cannot("create", dir)?;
    let objects = source.git_dir().join("objects");
    put(&dir.join("objects/info/alternates"), &[objects.as_os_str().as_bytes(), b"\n"].concat())?;
    put(&dir.join("HEAD"), format!("{commit}\n").as_bytes())?;
    put(&dir.join("config"), config(source, commit).as_bytes())?;
    for shared in ["shallow", "info/exclude"] {
        match files::read(&source.git_dir().join(shared))? {
            Some(bytes) => put(&dir.join(shared), &bytes)?,
            None => files::remove(&dir.join(shared))?,
        }
    }
    Ok(())
}

/// Writes a new `.git` for the checkout's occupant, with the tags that `git describe` needs.
pub(super) fn write_occupants(
    dir: &Path,
    source: &Repository,
    commit: &Commit,
    index: &Path,
) -> Result<()> {
    fs::create_dir(dir).cannot("create", dir)?;
    write_control(dir, source, commit)?;
    let asked = ["for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"];
    put(&dir.join("packed-refs"), &source.git().bytes(asked, &[])?)?;
    copy_index(index, &dir.join("index")).cannot("copy", index)
}

fn config(source: &Repository, commit: &Commit) -> String {
    let lfs = source.git_dir().join("lfs").to_string_lossy().into_owned();
    let lfs = lfs.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    let format = if commit.as_str().len() == 64 { "objectformat = sha256\n" } else { "" };
    format!("{CORE}[lfs]\nstorage = \"{lfs}\"\n[extensions]\n{format}")
}

/// Replacing a file can cost a flush to the disk, so one that is right already is left alone.
fn put(path: &Path, bytes: &[u8]) -> Result<()> {
    if files::read(path)?.as_deref() == Some(bytes) { Ok(()) } else { files::write(path, bytes) }
}
