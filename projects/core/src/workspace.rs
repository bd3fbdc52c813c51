//! Finding the workspace and its state directory.

use std::fs;
use std::path::{Path, PathBuf};

use crate::code::Code;
use crate::digest::{Digest, is_lower_hex};
use crate::error::{Context, Error, Result};
use crate::files::{self, Lock};
use crate::settings::{self, Settings};
use crate::state::State;

/// The file in the git directory that names the repository's state directory.
const ID_FILE: &str = "whetstone-id";
const ID_LENGTH: usize = 32;

/// Where Whetstone gives agents working trees, for the loop and for isolated claims. Each has a git
/// directory of its own, but a command that is run there means the workspace around it.
const PRIVATE_WORKTREES: &str = ".whetstone/work";

/// The git directories of a working tree.
pub struct GitDirs {
    /// Its own, which has its `HEAD` and its index.
    pub own: PathBuf,
    /// The one that all worktrees share, which has the objects, refs and configuration.
    pub common: PathBuf,
}

impl GitDirs {
    /// The directories of the working tree at `top`.
    pub fn of_worktree(top: &Path) -> Self {
        Self::at(follow(top, ".git", "gitdir: ").unwrap_or_else(|| top.join(".git")))
    }

    /// The directories of the working tree whose own git directory is `own`.
    pub fn at(own: PathBuf) -> Self {
        Self { common: follow(&own, "commondir", "").unwrap_or(own.clone()), own }
    }
}

/// The directory that Whetstone works on. Its path is absolute and free of symlinks.
#[derive(Clone, Debug)]
pub struct Workspace {
    root: PathBuf,
    state_home: Option<PathBuf>,
}

impl Workspace {
    /// `explicit`, else the top of the git worktree around the current directory, else the current
    /// directory. This runs no program, so that start-up stays fast.
    pub fn discover(explicit: Option<&Path>) -> Result<Self> {
        if let Some(dir) = explicit {
            return Self::at(dir);
        }
        let current = vanished_private_worktree().map_or_else(std::env::current_dir, Ok);
        let current = current.cannot("find", "the current directory")?;
        Self::at(worktree_top(&current).unwrap_or(&current))
    }

    /// The workspace whose root is exactly `dir`.
    pub fn at(dir: &Path) -> Result<Self> {
        let root = fs::canonicalize(dir).cannot("open the workspace", dir)?;
        if !root.is_dir() {
            let message = format!("the workspace {} is not a directory", dir.display());
            return Err(Error::invalid_arguments(message));
        }
        Ok(Self { root, state_home: State::home_from_env() })
    }

    /// The same workspace, with its state under `home` whatever the environment says.
    pub fn with_state_home(self, home: &Path) -> Self {
        Self { state_home: Some(files::resolve(home)), ..self }
    }

    /// The workspace's directory.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Fails unless its path is UTF-8. Replies, records and the plugin host all name it in JSON.
    pub fn require_utf8_path(&self) -> Result<()> {
        if self.root.to_str().is_some() {
            return Ok(());
        }
        Err(Error::invalid_arguments(format!(
            "the path {} is not valid UTF-8, so no reply can name it. Rename that folder.",
            self.root.display()
        )))
    }

    /// Where the settings are typed.
    pub fn settings_path(&self) -> PathBuf {
        self.root.join(settings::PATH)
    }

    /// The settings as they are typed now. Verdicts use the frozen settings instead.
    pub fn settings(&self) -> Result<Settings> {
        Settings::read(&self.settings_path())
    }

    /// The git directory that all worktrees of the repository share, or `None` outside git.
    pub fn git_common_dir(&self) -> Option<PathBuf> {
        fs::canonicalize(GitDirs::of_worktree(worktree_top(&self.root)?).common).ok()
    }

    /// The repository's state, which is created if there is none.
    pub fn state(&self) -> Result<State> {
        if let Some(state) = self.existing_state()? {
            return Ok(state);
        }
        let git_dir = self.git_common_dir();
        let _lock = git_dir.as_deref().map(Lock::acquire).transpose()?;
        if let Some(state) = self.named_state()? {
            return state.create();
        }
        // The directory comes before the id, so that nobody sees an id whose state seems lost.
        let id = uuid::Uuid::new_v4().simple().to_string();
        let state = State::at(self.state_home()?, &id).create()?;
        if let Some(git_dir) = git_dir {
            files::write_durably(&git_dir.join(ID_FILE), id + "\n")?;
        }
        Ok(state)
    }

    /// The repository's state if it has any. This writes nothing.
    pub fn existing_state(&self) -> Result<Option<State>> {
        Ok(self.named_state()?.filter(|state| state.dir().is_dir()))
    }

    /// A path that changes whenever settings are frozen, even if the repository has no state yet.
    pub fn freeze_marker(&self) -> Option<PathBuf> {
        match self.named_state() {
            Ok(Some(state)) => Some(state.frozen_path()),
            _ => Some(self.git_common_dir()?.join(ID_FILE)),
        }
    }

    /// What to tell the user if the repository once had state and it is gone.
    pub fn lost_state_notice(&self) -> Option<String> {
        self.git_common_dir()?;
        let state = self.named_state().ok()??;
        (!state.dir().is_dir()).then(|| {
            format!(
                "This repository's state (frozen settings, tasks, runs) is gone from {}. Restore \
                 it, or set WHETSTONE_STATE_DIR to where it is now. Otherwise Whetstone starts \
                 with empty state, and you must run `whetstone freeze` again.",
                state.dir().display()
            )
        })
    }

    /// The directory that holds the state of every repository.
    pub fn state_home(&self) -> Result<&Path> {
        self.state_home.as_deref().ok_or_else(|| {
            Error::new(
                Code::IoError,
                "cannot find a directory for Whetstone's state. Set HOME or WHETSTONE_STATE_DIR.",
            )
        })
    }

    /// `path` as a user would name it: from the root, if it lies in the workspace.
    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    /// The state that the repository's id names, even if it is missing. Outside git, the id is
    /// derived from the path.
    fn named_state(&self) -> Result<Option<State>> {
        let id = match self.git_common_dir() {
            Some(git_dir) => read_id(&git_dir.join(ID_FILE))?,
            None => {
                let digest = Digest::of(self.root.as_os_str().as_encoded_bytes());
                Some(digest.hex()[..ID_LENGTH].to_owned())
            }
        };
        id.map(|id| Ok(State::at(self.state_home()?, &id))).transpose()
    }
}

fn read_id(file: &Path) -> Result<Option<String>> {
    let Some(text) = files::read_text(file)? else { return Ok(None) };
    let id = text.trim();
    if id.len() == ID_LENGTH && is_lower_hex(id) {
        return Ok(Some(id.to_owned()));
    }
    let cause = "expected 32 hex digits, the name of the repository's state directory. Restore \
                 the name, or delete this file to start with empty state.";
    Err(Error::config_invalid(file, 1, cause))
}

/// A private worktree is removed when its run or claim ends, but the agent's shell may still be in it.
fn vanished_private_worktree() -> Option<PathBuf> {
    let dir = PathBuf::from(std::env::var_os("PWD")?);
    (dir.ancestors().any(is_private_worktree) && !dir.exists()).then_some(dir)
}

fn worktree_top(start: &Path) -> Option<&Path> {
    let has_git = |dir: &Path| dir.join(".git").is_file() || dir.join(".git/HEAD").is_file();
    start.ancestors().find(|dir| has_git(dir) && !is_private_worktree(dir))
}

fn is_private_worktree(dir: &Path) -> bool {
    dir.parent().is_some_and(|parent| parent.ends_with(PRIVATE_WORKTREES))
}

/// Follows one of git's pointer files, which hold a path that may be relative to their directory.
fn follow(dir: &Path, file: &str, prefix: &str) -> Option<PathBuf> {
    let pointer = fs::read_to_string(dir.join(file)).ok()?;
    Some(dir.join(pointer.strip_prefix(prefix)?.trim_end_matches(['\n', '\r'])))
}
