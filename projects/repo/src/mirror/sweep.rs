//! Removing what a checkout's last occupant left behind.
//!
//! `git clean` will not do: it spares anything called `.git`, and stops at a read-only directory.
//! Nothing here follows a symlink.

use std::collections::HashMap;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use whetstone_core::files::remove_dir;

use crate::repository::Entry;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    File,
    Directory,
    /// A directory that may hold anything besides what is wanted in it.
    Cache,
    /// A file, or else a directory like a cache.
    Kept,
    /// A directory that another sweep sees to.
    Submodule,
}

/// What may stay, by its path from the top.
#[derive(Default)]
pub(super) struct Wanted<'a>(HashMap<&'a Path, Kind>);

impl<'a> Wanted<'a> {
    pub fn new(entries: &'a [Entry], cache: &[&'a Path], kept: &'a [PathBuf]) -> Self {
        let kept = kept.iter().map(|path| (path.as_path(), Kind::Kept));
        let caches = cache.iter().map(|dir| (*dir, Kind::Cache));
        let tracked = entries.iter().map(|entry| {
            (entry.path.as_path(), if entry.is_submodule { Kind::Submodule } else { Kind::File })
        });
        let mut wanted = HashMap::with_capacity(entries.len() * 2);
        for (path, kind) in caches.chain(kept).chain(tracked) {
            wanted.insert(path, kind);
            for dir in path.ancestors().skip(1) {
                if wanted.contains_key(dir) {
                    break;
                }
                wanted.insert(dir, Kind::Directory);
            }
        }
        Self(wanted)
    }
}

/// Removes from `top` all that is not wanted, and all that is not of the kind wanted.
pub(super) fn sweep(top: &Path, wanted: &Wanted<'_>) -> io::Result<()> {
    sweep_below(top, Path::new(""), wanted, false)
}

fn sweep_below(dir: &Path, inner: &Path, wanted: &Wanted<'_>, in_cache: bool) -> io::Result<()> {
    let mode = fs::symlink_metadata(dir)?.permissions().mode();
    if mode & 0o700 != 0o700 {
        fs::set_permissions(dir, Permissions::from_mode(mode | 0o700))?;
    }
    for found in fs::read_dir(dir)? {
        let found = found?;
        let inner = inner.join(found.file_name());
        match (wanted.0.get(inner.as_path()), found.file_type()?.is_dir()) {
            (Some(Kind::File | Kind::Kept), false) | (Some(Kind::Submodule), true) => {}
            (Some(Kind::Directory), true) => sweep_below(&found.path(), &inner, wanted, in_cache)?,
            (Some(Kind::Cache | Kind::Kept), true) => {
                sweep_below(&found.path(), &inner, wanted, true)?
            }
            (None, _) if in_cache => {}
            (_, true) => remove_dir(&found.path())?,
            (_, false) => fs::remove_file(found.path())?,
        }
    }
    Ok(())
}
