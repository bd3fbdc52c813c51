//! The one way to call git: the `git` program, so that the user's own configuration holds.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::digest::is_lower_hex;
use crate::process::{Output, Run};
use crate::{Error, Result, text};

/// Variables by which a calling git (a hook, an alias) would point a child at another repository.
pub(crate) const REDIRECTS: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_PREFIX",
];

/// Git here runs unconfined, so it runs no hook; and it starts nothing in the background.
const OVERRIDES: [&str; 4] =
    ["core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false"];

/// The full id of a commit.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Commit(String);

impl Commit {
    /// The id in hex.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The first twelve digits, for people.
    pub fn short(&self) -> &str {
        &self.0[..12]
    }
}

impl TryFrom<String> for Commit {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        if matches!(text.len(), 40 | 64) && is_lower_hex(&text) {
            return Ok(Self(text));
        }
        Err(Error::invalid_arguments(format!("{text:?} is not a full commit id")))
    }
}

impl fmt::Display for Commit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// Git, run in one directory.
#[derive(Clone, Debug)]
pub struct Git {
    dir: PathBuf,
    env: Vec<(&'static str, OsString)>,
}

impl Git {
    /// Git as run from `dir`.
    pub fn at(dir: &Path) -> Self {
        Self { dir: dir.to_owned(), env: Vec::new() }
    }

    /// The same, with a variable such as `GIT_INDEX_FILE` set.
    pub fn with_env(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.env.push((name, value.into()));
        self
    }

    /// Runs a command that must succeed, and gives its output without the final newline.
    pub fn text<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Result<String> {
        let stdout = self.bytes(args, &[])?;
        Ok(String::from_utf8_lossy(&stdout).trim_end_matches('\n').to_owned())
    }

    /// Runs a command that must succeed on `input`, and gives its output as it is.
    pub fn bytes<S: AsRef<OsStr>>(
        &self,
        args: impl IntoIterator<Item = S>,
        input: &[u8],
    ) -> Result<Vec<u8>> {
        let args: Vec<S> = args.into_iter().collect();
        let output = self.attempt(&args, input)?;
        if output.exit.success() {
            return Ok(output.stdout);
        }
        let stderr = String::from_utf8_lossy(&output.stderr);
        let code =
            if stderr.contains("not a git repository") { "not_a_git_repo" } else { "git_failed" };
        let mut words = args.iter().map(|word| word.as_ref().to_string_lossy());
        let verb = words.find(|word| !word.starts_with('-')).unwrap_or_default();
        let cause = text::tail(stderr.trim(), 2000);
        Err(Error::new(code, format!("git {verb} failed in {}: {cause}", self.dir.display())))
    }

    /// Runs a command whose failure is an answer.
    pub fn attempt<S: AsRef<OsStr>>(
        &self,
        args: impl IntoIterator<Item = S>,
        input: &[u8],
    ) -> Result<Output> {
        Run::new(self.command(args)).input(input).capture()
    }

    /// The command itself, for a [`Run`] that needs a timeout or streams its output.
    pub fn command<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Command {
        let mut command = Command::new("git");
        command.arg("-C").arg(&self.dir);
        command.args(OVERRIDES.iter().flat_map(|setting| ["-c", setting])).args(args);
        for name in REDIRECTS {
            command.env_remove(name);
        }
        // Reading must not refresh the user's index, and a replace ref must not swap a commit.
        command.envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_NO_REPLACE_OBJECTS", "1")]);
        command.envs([("GIT_TERMINAL_PROMPT", "0"), ("LC_ALL", "C")]).envs(self.env.clone());
        command
    }

    /// The commit that `revision` names, or `None` if it names none.
    pub fn resolve(&self, revision: &str) -> Result<Option<Commit>> {
        let wanted = format!("{revision}^{{commit}}");
        let output =
            self.attempt(["rev-parse", "--verify", "--quiet", "--end-of-options", &wanted], &[])?;
        let id = String::from_utf8_lossy(&output.stdout).trim().to_owned();
        Ok(Commit::try_from(id).ok().filter(|_| output.exit.success()))
    }
}
