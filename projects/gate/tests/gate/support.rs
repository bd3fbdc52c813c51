//! A scratch repository, set up by shell scripts.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;
use whetstone_core::settings::Settings;
use whetstone_core::{Cancel, Workspace};
use whetstone_gate::{Checkout, Evidence, Frozen, Judge, Step};
use whetstone_repo::{Commit, Repository};

pub struct Repo {
    pub root: PathBuf,
    pub outer: PathBuf,
    _dir: TempDir,
}

impl Repo {
    /// A repository whose one commit holds what `script` makes.
    pub fn new(script: &str) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let outer = dir.path().canonicalize().unwrap();
        let repo = Self { root: outer.join("my répo"), outer, _dir: dir };
        std::fs::create_dir(&repo.root).unwrap();
        repo.sh("git init -b main");
        repo.commit(script);
        repo
    }

    /// Adds the submodule `lib`, from `../lib`, which holds `code`.
    pub fn with_submodule(self) -> Self {
        self.sh("git init -b main ../lib; cd ../lib; echo 1 > code; git add -A; git commit -m lib");
        self.commit("git -c protocol.file.allow=always submodule add ../lib lib");
        self
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(&self.root).env("HOME", &self.outer);
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "Test");
            command.env(format!("GIT_{role}_EMAIL"), "test@example.com");
        }
        let output = command.output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    /// Commits what `script` changes.
    #[track_caller]
    pub fn commit(&self, script: &str) -> Commit {
        self.sh(&format!("{script}\ngit add -A; git commit --allow-empty -m change"));
        self.head()
    }

    pub fn head(&self) -> Commit {
        self.sh("git rev-parse HEAD").try_into().unwrap()
    }

    pub fn repository(&self) -> Repository {
        Repository::open(&self.root).unwrap()
    }

    pub fn workspace(&self, dir: &Path) -> Workspace {
        Workspace::at(dir).unwrap().with_state_home(&self.outer.join("state"))
    }

    pub fn judge(&self, settings: &str) -> Judge {
        Judge::new(&self.workspace(&self.root), frozen(settings)).unwrap()
    }
}

pub fn frozen(settings: &str) -> Frozen {
    Frozen::of(&Settings::parse(settings, Path::new("config.toml")).unwrap())
}

pub fn step(run: &str) -> Step<'_> {
    Step::new(run, Duration::from_secs(120))
}

pub fn run(checkout: &Checkout<'_>, script: &str) -> Evidence {
    checkout.run(&step(script), &Cancel::new()).unwrap()
}

/// What a script that must pass prints.
#[track_caller]
pub fn output(checkout: &Checkout<'_>, script: &str) -> String {
    let outcome = run(checkout, &format!("set -e; {script}")).outcome;
    assert_eq!(outcome.reason, None, "{script}: {}", outcome.log_tail);
    outcome.log_tail.trim().to_owned()
}
