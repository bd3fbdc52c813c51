//! Git directories that borrow another repository's objects, as `git clone --shared` makes.
//!
//! They take only line endings from its configuration, so no filter or hook that was planted there
//! runs.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use whetstone_core::{Context, Result, files, text};

use crate::ids::Commit;
use crate::output::{path_of, records};
use crate::repository::Repository;
use crate::snapshot::copy_index;

/// Whatever the user's global settings say, git checks out every file, on every core, and notices
/// every change.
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
[checkout]
workers = 0
[submodule]
recurse = false
[diff]
autoRefreshIndex = true
";

/// How `source` writes line endings, as settings that override the user's global ones.
pub(super) fn line_endings(source: &Repository) -> Result<String> {
    let listed = source.git().ask(["config", "-z", "--get-regexp", r"^core\.(autocrlf|eol)$"])?;
    let mut settings = String::new();
    for record in records(&listed.unwrap_or_default()).map(text::decode) {
        let (key, value) = record.split_once('\n').unwrap_or((&record, "true"));
        if value.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            settings += &format!("[core]\n{} = {value}\n", key.trim_start_matches("core."));
        }
    }
    Ok(settings)
}

/// Writes a git directory that is at `commit`, has no index and ignores the `cache` directories.
/// With `shares_lfs` it uses the Git LFS files of `source`; otherwise it keeps its own.
pub(super) fn write(
    dir: &Path,
    source: &Repository,
    commit: &Commit,
    cache: &[&Path],
    line_endings: &str,
    shares_lfs: bool,
) -> Result<()> {
    fs::create_dir_all(dir.join("refs")).cannot("create", dir)?;
    let objects = source.git_dir().join("objects");
    put(&dir.join("objects/info/alternates"), &[objects.as_os_str().as_bytes(), b"\n"].concat())?;
    put(&dir.join("HEAD"), format!("{commit}\n").as_bytes())?;
    let lfs = if shares_lfs { lfs_storage(source) } else { String::new() };
    put(&dir.join("config"), (config(commit) + line_endings + &lfs).as_bytes())?;
    let mut ignored = files::read(&source.git_dir().join("info/exclude"))?.unwrap_or_default();
    ignored.extend(cache.iter().flat_map(|path| format!("{}/", ignore_rule(path)).into_bytes()));
    put(&dir.join("info/exclude"), &ignored)?;
    match files::read(&source.git_dir().join("shallow"))? {
        Some(boundary) => put(&dir.join("shallow"), &boundary),
        None => files::remove(&dir.join("shallow")),
    }
}

/// Has the git directory `dir` use the Git LFS files of `source`, a clone of Whetstone's own. The
/// setting `lfs.storage` would do that too, but Git LFS then cannot read a remote on this machine.
pub(super) fn link_lfs(dir: &Path, source: &Repository) -> Result<()> {
    let (link, store) = (dir.join("lfs"), source.git_dir().join("lfs"));
    fs::create_dir_all(&store).cannot("create", &store)?;
    if fs::read_link(&link).is_ok_and(|target| target == store) {
        return Ok(());
    }
    files::remove(&link)?;
    std::os::unix::fs::symlink(&store, &link).cannot("create", &link)
}

/// The repository whose objects the git directory `dir` borrows.
pub(super) fn source(dir: &Path) -> Result<Repository> {
    let file = dir.join("objects/info/alternates");
    let objects = path_of(fs::read(&file).cannot("read", &file)?.trim_ascii_end());
    Ok(Repository::at(objects.parent().unwrap_or(&objects).to_owned(), None))
}

/// Writes a new `.git` for the checkout's occupant, with the tags that `git describe` needs.
pub(super) fn write_occupants(
    dir: &Path,
    source: &Repository,
    commit: &Commit,
    cache: &[&Path],
    line_endings: &str,
    index: &Path,
) -> Result<()> {
    fs::create_dir(dir).cannot("create", dir)?;
    // Git LFS writes to its storage even to compare a file, and an occupant may not write there.
    write(dir, source, commit, cache, line_endings, false)?;
    let asked = ["for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"];
    put(&dir.join("packed-refs"), &source.git().bytes(asked, &[])?)?;
    copy_index(index, &dir.join("index")).cannot("copy", index)
}

/// A new line of an ignore file, which matches `path` alone.
pub(super) fn ignore_rule(path: &Path) -> String {
    let literal = |letter| format!("{}{letter}", if "\\*?[".contains(letter) { "\\" } else { "" });
    format!("\n/{}", path.display().to_string().chars().map(literal).collect::<String>())
}

fn config(commit: &Commit) -> String {
    let format = if commit.as_str().len() == 64 { "objectformat = sha256\n" } else { "" };
    format!("{CORE}[extensions]\n{format}")
}

fn lfs_storage(source: &Repository) -> String {
    let lfs = source.git_dir().join("lfs").to_string_lossy().into_owned();
    let lfs = lfs.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    format!("[lfs]\nstorage = \"{lfs}\"\n")
}

/// Replacing a file can cost a flush to the disk, so one that is right already is left alone.
fn put(path: &Path, bytes: &[u8]) -> Result<()> {
    if files::read(path)?.as_deref() == Some(bytes) { Ok(()) } else { files::write(path, bytes) }
}
