//! Where a repository's state lives: outside it, beyond the reach of agents and plugins.

use std::fs::DirBuilder;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use etcetera::base_strategy::{BaseStrategy, Xdg};

use crate::error::{Context, Result};
use crate::files;

/// The state directory of one repository, shared by all its worktrees.
#[derive(Clone, Debug)]
pub struct State {
    dir: PathBuf,
}

impl State {
    /// The directory itself. Each feature keeps its own files or folders in it.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Where sealed validation data lives. Programs in the sandbox cannot read it by default.
    pub fn sealed_dir(&self) -> PathBuf {
        self.dir.join("sealed")
    }

    /// The file that holds the frozen settings.
    pub fn frozen_path(&self) -> PathBuf {
        self.dir.join("frozen.json")
    }

    /// Where the data of the loop's holdout test is kept.
    pub fn holdout_dir(&self) -> PathBuf {
        self.sealed_dir().join("holdout")
    }

    /// Where the gate makes its checkouts.
    ///
    /// Many test suites fail under a hidden directory, since file servers and globs skip
    /// those, and the usual state directory is in `~/.local`. Its checkouts therefore go to a
    /// directory of the user's own in `/var/tmp`, unless someone else has taken that name.
    pub fn checkouts_dir(&self) -> PathBuf {
        let outside = self.checkouts_outside().filter(|dir| dir.parent().is_some_and(is_private));
        outside.unwrap_or_else(|| self.dir.join("checkouts"))
    }

    /// Where a shift's agents work. It is outside the user's checkout, so that tools which look
    /// upward find none of the user's files.
    pub fn workspaces_dir(&self) -> PathBuf {
        self.checkouts_dir().with_extension("work")
    }

    /// Where the gate's `setup` keeps its downloads. Tools link from there into the checkouts, so
    /// it is on their file system.
    pub fn packages_dir(&self) -> PathBuf {
        self.checkouts_dir().with_extension("packages")
    }

    /// The directory in `/var/tmp` that checkouts go to, if the state lies in a hidden one.
    pub fn checkouts_outside(&self) -> Option<PathBuf> {
        let in_home = self.dir.strip_prefix(files::resolve(&std::env::home_dir()?)).ok()?;
        let is_hidden = in_home.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
        let home = files::resolve(Path::new("/var/tmp")).join(format!("whetstone-{}", user_id()));
        is_hidden.then_some(home.join(self.dir.file_name()?))
    }

    pub(crate) fn home_from_env() -> Option<PathBuf> {
        let home = match std::env::var_os("WHETSTONE_STATE_DIR").filter(|dir| !dir.is_empty()) {
            Some(dir) => PathBuf::from(dir),
            None => Xdg::new().ok()?.state_dir()?.join("whetstone"),
        };
        Some(files::resolve(&std::path::absolute(home).ok()?))
    }

    /// The state directory called `id` under `home`. It may not exist.
    pub(crate) fn at(home: &Path, id: &str) -> Self {
        Self { dir: home.join(id) }
    }

    pub(crate) fn create(self) -> Result<Self> {
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&self.dir);
        created.cannot("create the state directory", &self.dir)?;
        Ok(self)
    }
}

/// Creates `dir` if it is missing, and tells whether only this user can use it.
fn is_private(dir: &Path) -> bool {
    let _ = DirBuilder::new().mode(0o700).create(dir);
    dir.symlink_metadata()
        .is_ok_and(|found| found.is_dir() && found.uid() == user_id() && found.mode() & 0o077 == 0)
}

fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}
