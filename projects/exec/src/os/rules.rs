//! A sandbox, in terms that do not depend on the system.

use std::fs;
use std::path::{Path, PathBuf};

/// What a program in the sandbox may do. Every path is absolute and free of symlinks.
#[derive(Debug, Default)]
pub(crate) struct Rules {
    pub scope: Scope,
    pub writable: Vec<PathBuf>,
    /// Paths within those that may not be changed after all.
    pub guarded: Vec<PathBuf>,
    /// These include all that is writable.
    pub readable: Vec<PathBuf>,
    /// Paths within those that may not be read. Of two that hold a file, the inner one decides.
    pub hidden: Vec<PathBuf>,
    /// Unix sockets, or folders of them, that it may connect to.
    pub sockets: Vec<PathBuf>,
    /// Whether it may reach other machines.
    pub has_network: bool,
    /// The ports of the machine's own servers that it may connect to.
    pub ports: Vec<u16>,
    /// Whether it runs as `nobody`, although Whetstone is root.
    pub gives_up_root: bool,
}

/// How much of what a program does is looked at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Scope {
    /// Only the contents of files.
    Contents,
    /// Also files' modes, owners and times, sockets and signals.
    #[default]
    Everything,
    /// The same, and each refused file is noted. That slows every `open`.
    Traced,
}

impl Rules {
    pub fn can_write(&self, path: &Path) -> bool {
        is_within(path, &self.writable)
    }

    pub fn can_read(&self, path: &Path) -> bool {
        let depth = |folders: &[PathBuf]| {
            let holding = folders.iter().filter(|folder| path.starts_with(folder));
            holding.map(|folder| folder.as_os_str().len()).max()
        };
        depth(&self.readable).is_some_and(|readable| Some(readable) >= depth(&self.hidden))
    }

    /// Paths that cover what is readable and nothing hidden, for systems that can only allow.
    pub fn readable_parts(&self) -> Vec<PathBuf> {
        let mut parts = Vec::new();
        self.readable.iter().for_each(|path| self.add_parts(path, &mut parts));
        parts.sort();
        parts.dedup_by(|inner, outer| inner.starts_with(outer));
        parts
    }

    fn add_parts(&self, path: &Path, parts: &mut Vec<PathBuf>) {
        let is_below = |hidden: &&PathBuf| hidden.starts_with(path) && *hidden != path;
        if self.hidden.iter().filter(is_below).all(|hidden| self.can_read(hidden)) {
            return parts.push(path.to_owned());
        }
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            // What a symlink points to is readable, or not, under its real name.
            let is_real = entry.file_type().is_ok_and(|kind| !kind.is_symlink());
            if is_real && !self.hidden.contains(&entry.path()) {
                self.add_parts(&entry.path(), parts);
            }
        }
    }
}

/// Whether `path` is one of `folders`, or lies in one.
pub(crate) fn is_within(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}
