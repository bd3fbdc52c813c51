//! Finding the workspace.

use std::fs;
use std::path::{Path, PathBuf};

use crate::settings::{self, Settings};
use crate::{Code, Context, Error, Result, State, files};

/// Where Whetstone gives agents working trees, for the loop and for isolated claims. Each has a git
/// directory of its own, but a command that is run there means the workspace around it.
const PRIVATE_WORKTREES: &str = ".whetstone/work";

/// Where git keeps what belongs to one working tree, and what all of a repository's share.
pub struct GitDirs {
    /// With its `HEAD` and its index.
    pub own: PathBuf,
    /// With the objects, the refs and the configuration.
    pub common: PathBuf,
}

impl GitDirs {
    /// Those of the working tree whose top is `top`.
    pub fn of_worktree(top: &Path) -> Self {
        Self::at(follow(top, ".git", "gitdir: ").unwrap_or_else(|| top.join(".git")))
    }

    /// Those that go with the git directory `own`.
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

    /// Where the settings are typed.
    pub fn settings_path(&self) -> PathBuf {
        self.root.join(settings::PATH)
    }

    /// The settings as they are typed now. See [`Self::frozen`] for those that give verdicts.
    pub fn settings(&self) -> Result<Settings> {
        Settings::read(&self.settings_path())
    }

    /// The git directory that all worktrees of the repository share, or `None` outside git.
    pub fn git_common_dir(&self) -> Option<PathBuf> {
        fs::canonicalize(GitDirs::of_worktree(worktree_top(&self.root)?).common).ok()
    }

    /// The repository's state, which is created if there is none.
    pub fn state(&self) -> Result<State> {
        State::open(self)
    }

    /// The repository's state if it has any. This writes nothing.
    pub fn existing_state(&self) -> Result<Option<State>> {
        State::existing(self)
    }

    /// A path that changes whenever settings are frozen, even if the repository has no state yet.
    pub fn freeze_marker(&self) -> Option<PathBuf> {
        State::marker(self)
    }

    /// What to tell the user if the repository once had state and it is gone.
    pub fn lost_state_notice(&self) -> Option<String> {
        State::lost_notice(self)
    }

    /// The directory that holds the state of every repository.
    pub fn state_home(&self) -> Result<&Path> {
        self.state_home.as_deref().ok_or_else(|| {
            Error::new(
                Code::IoError,
                "there is nowhere to keep state: set HOME or WHETSTONE_STATE_DIR",
            )
        })
    }

    /// `path` as a user would name it: from the root, if it lies in the workspace.
    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }
}

/// Such a working tree goes when its run or its claim ends, and the agent's shell may still be in it.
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
