//! A scratch repository in which the binary under test is run.

use std::ops::{Deref, DerefMut};
use std::process::Command;

use serde_json::Value;

use super::{Client, ScratchRepo, binary, stdout};

pub struct Repo(ScratchRepo);

impl Deref for Repo {
    type Target = ScratchRepo;

    fn deref(&self) -> &ScratchRepo {
        &self.0
    }
}

impl DerefMut for Repo {
    fn deref_mut(&mut self) -> &mut ScratchRepo {
        &mut self.0
    }
}

impl Repo {
    /// A repository on branch `main` with one commit, which holds a README.
    pub fn new() -> Self {
        Self(ScratchRepo::with_git())
    }

    pub fn without_git() -> Self {
        Self(ScratchRepo::without_git())
    }

    pub fn whetstone<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Command {
        let mut command = self.command(binary());
        command.args(args);
        command
    }

    /// Runs a command of Whetstone's that must succeed, and gives what it printed.
    #[track_caller]
    pub fn run<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> String {
        stdout(&mut self.whetstone(args))
    }

    /// Runs a command with `--json`, and gives its reply whether or not it is ok.
    #[track_caller]
    pub fn json<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Value {
        let output = self.whetstone(args).arg("--json").output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("no JSON: {output:?}"))
    }

    /// Writes the settings and freezes them.
    pub fn freeze(&self, settings: &str) {
        self.write(".whetstone/config.toml", settings);
        self.run(["freeze", "--yes"]);
    }

    pub fn serve(&self) -> Client {
        Client::start(&mut self.whetstone(["serve"]))
    }
}
