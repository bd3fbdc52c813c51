//! Where a repository's state lives: outside it, beyond the reach of agents and plugins.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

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

    pub(crate) fn home_from_env() -> Option<PathBuf> {
        let set =
            |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let home = set("WHETSTONE_STATE_DIR").or_else(|| {
            let xdg = set("XDG_STATE_HOME").filter(|dir| dir.is_absolute());
            Some(
                xdg.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("whetstone"),
            )
        })?;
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

fn read_id(file: &Path) -> Result<Option<String>> {
    let Some(text) = files::read_plain_text(file)? else { return Ok(None) };
    let id = text.trim();
    if id.len() == ID_LENGTH && is_lower_hex(id) {
        return Ok(Some(id.to_owned()));
    }
    let cause = "expected the name of the repository's state folder, 32 hex digits. Put it back, \
                 or delete the file to start afresh.";
    Err(Error::config_invalid(file, 1, cause))
}
