//! A scratch repository with a home and a state directory of its own.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::programs::{installed, stdout};

/// Without `maintenance.auto`, git starts no second process after each commit, merge and fetch.
const GIT_CONFIG: &str = "[maintenance]\nauto = false\n[core]\nfsync = none\n[user]\nname = Test\nemail = test@example.com\n";

/// A folder that is removed when the test ends. Commands in it see nothing of the user's own set-up.
pub struct ScratchRepo {
    /// The top of the worktree. Its path has a space and a non-ASCII letter.
    pub root: PathBuf,
    /// Holds the repository, its home and its state.
    pub outer: PathBuf,
    /// Further variables for every command.
    pub env: Vec<(&'static str, String)>,
    _dir: TempDir,
}

impl ScratchRepo {
    /// A repository on branch `main` with one commit, which holds a README.
    pub fn with_git() -> Self {
        let repo = Self::without_git();
        repo.git(["init", "-b", "main"]);
        repo.write("README.md", "A scratch repository.\n");
        repo.commit("Begin");
        repo
    }

    /// An empty folder that is not a repository.
    pub fn without_git() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let outer = dir.path().canonicalize().unwrap();
        let root = outer.join("my répo");
        for dir in [&root, &outer.join("home"), &outer.join("tmp")] {
            fs::create_dir(dir).unwrap();
        }
        fs::write(outer.join("home/.gitconfig"), GIT_CONFIG).unwrap();
        Self { root, outer, env: Vec::new(), _dir: dir }
    }

    /// The absolute form of a path in the repository.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.join(path)
    }

    /// Writes in place, as most editors and shells do.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// The text of a file in the repository.
    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// `program` in the repository, with Node 24 on its path and none of the test's environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let path =
            format!("{}:{}", installed("node24/bin").display(), std::env::var("PATH").unwrap());
        let mut command = Command::new(program);
        command.current_dir(&self.root).stdin(Stdio::null()).env_clear();
        command.env("PATH", path).env("USER", "tester").env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("HOME", self.outer.join("home")).env("TMPDIR", self.outer.join("tmp"));
        command.env("WHETSTONE_STATE_DIR", self.outer.join("state")).envs(self.env.clone());
        command
    }

    /// As [`Self::command`], for a program that needs the machine's Rust toolchain.
    pub fn rust_command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.command(program);
        command.env("RUSTUP_HOME", std::env::home_dir().unwrap().join(".rustup"));
        command.envs(std::env::vars().filter(|(name, _)| name.starts_with("RUSTUP_")));
        command
    }

    /// Runs git, which must succeed, and gives what it printed.
    #[track_caller]
    pub fn git<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> String {
        stdout(self.command("git").args(args))
    }

    /// Runs a shell script, which must succeed, and gives what it printed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        stdout(self.command("sh").args(["-ec", script]))
    }

    /// Commits everything, and gives the commit's id.
    pub fn commit(&self, message: &str) -> String {
        self.git(["add", "-A"]);
        self.git(["commit", "--allow-empty", "-m", message]);
        self.git(["rev-parse", "HEAD"])
    }
}
