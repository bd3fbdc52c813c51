//! Where a repository's state lives: outside it, beyond the reach of agents and plugins.

use std::fs::DirBuilder;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use etcetera::base_strategy::{BaseStrategy, Xdg};

use crate::digest::is_lower_hex;
use crate::files::{self, Lock};
use crate::{Context, Digest, Error, Result, Workspace};

const ID_FILE: &str = "whetstone-id";
const ID_LENGTH: usize = 32;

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

    /// Where sealed validation data lives. Confined children cannot read it unless granted.
    pub fn sealed_dir(&self) -> PathBuf {
        self.dir.join("sealed")
    }

    /// The file that holds the frozen settings.
    pub fn frozen_path(&self) -> PathBuf {
        self.dir.join("frozen.json")
    }

    /// Where the sealed data of the loop's holdout lies.
    pub fn holdout_dir(&self) -> PathBuf {
        self.sealed_dir().join("holdout")
    }

    /// Where the gate makes its checkouts.
    ///
    /// Many test suites fail under a hidden directory, since file servers and globs pass over
    /// those, and the usual state directory is in `~/.local`. Its checkouts therefore go to a
    /// directory of the user's own in `/var/tmp`, unless someone else has taken that name.
    pub fn checkouts_dir(&self) -> PathBuf {
        let outside = self.checkouts_outside().filter(|dir| dir.parent().is_some_and(is_private));
        outside.unwrap_or_else(|| self.dir.join("checkouts"))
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

    pub(crate) fn existing(workspace: &Workspace) -> Result<Option<Self>> {
        Ok(Self::named(workspace)?.filter(|state| state.dir.is_dir()))
    }

    pub(crate) fn open(workspace: &Workspace) -> Result<Self> {
        if let Some(state) = Self::existing(workspace)? {
            return Ok(state);
        }
        let git_dir = workspace.git_common_dir();
        let _lock = git_dir.as_deref().map(Lock::acquire).transpose()?;
        if let Some(state) = Self::named(workspace)? {
            return state.create();
        }
        // The directory comes before the id, so that nobody sees an id whose state seems lost.
        let id = uuid::Uuid::new_v4().simple().to_string();
        let state = Self { dir: workspace.state_home()?.join(&id) }.create()?;
        if let Some(git_dir) = git_dir {
            files::write_durably(&git_dir.join(ID_FILE), id + "\n")?;
        }
        Ok(state)
    }

    pub(crate) fn marker(workspace: &Workspace) -> Option<PathBuf> {
        match Self::named(workspace) {
            Ok(Some(state)) => Some(state.frozen_path()),
            _ => Some(workspace.git_common_dir()?.join(ID_FILE)),
        }
    }

    pub(crate) fn lost_notice(workspace: &Workspace) -> Option<String> {
        workspace.git_common_dir()?;
        let state = Self::named(workspace).ok()??;
        (!state.dir.is_dir()).then(|| {
            format!(
                "This repository's state (frozen settings, tasks, runs) is gone from {}. Restore \
                 it or point WHETSTONE_STATE_DIR at it; otherwise Whetstone starts afresh, and \
                 `whetstone freeze` must be run again.",
                state.dir.display()
            )
        })
    }

    /// The state that the repository's id names, there or not. Outside git, the path gives the id.
    fn named(workspace: &Workspace) -> Result<Option<Self>> {
        let id = match workspace.git_common_dir() {
            Some(git_dir) => read_id(&git_dir.join(ID_FILE))?,
            None => {
                let digest = Digest::of(workspace.root().as_os_str().as_encoded_bytes());
                Some(digest.hex()[..ID_LENGTH].to_owned())
            }
        };
        id.map(|id| Ok(Self { dir: workspace.state_home()?.join(id) })).transpose()
    }

    fn create(self) -> Result<Self> {
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&self.dir);
        created.cannot("create the state directory", &self.dir)?;
        Ok(self)
    }
}

/// Makes `dir` if it is not there, and tells whether it is this user's alone.
fn is_private(dir: &Path) -> bool {
    let _ = DirBuilder::new().mode(0o700).create(dir);
    dir.symlink_metadata()
        .is_ok_and(|found| found.is_dir() && found.uid() == user_id() && found.mode() & 0o077 == 0)
}

fn user_id() -> u32 {
    // SAFETY: the call takes no arguments and cannot fail.
    unsafe { libc::geteuid() }
}

fn read_id(file: &Path) -> Result<Option<String>> {
    let Some(text) = files::read_text(file)? else { return Ok(None) };
    let id = text.trim();
    if id.len() == ID_LENGTH && is_lower_hex(id) {
        return Ok(Some(id.to_owned()));
    }
    let cause = "expected the name of the repository's state folder, 32 hex digits. Put it back, \
                 or delete the file to start afresh.";
    Err(Error::config_invalid(file, 1, cause))
}
