//! The one way to call git: the `git` program, so that the user's own configuration holds.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use whetstone_core::{Code, Error, Result, text};
use whetstone_exec::GIT_REDIRECTS;
use whetstone_exec::process::{Exit, Output, Run};

use crate::ids::Commit;
use crate::output::{path_of, records};

/// Git runs no hook, and starts nothing in the background. `local_config` sees to other programs.
const OVERRIDES: [&str; 4] =
    ["core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false"];

/// Sets how many seconds one call may take. A filter or a network drive can hang git for ever.
const TIMEOUT_VARIABLE: &str = "WHETSTONE_GIT_TIMEOUT_S";
const DEFAULT_TIMEOUT_S: u64 = 600;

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
        Ok(text::decode(&stdout).trim_end_matches('\n').to_owned())
    }

    /// Runs a command that must succeed on `input`, and gives its output as it is.
    pub fn bytes<S: AsRef<OsStr>>(
        &self,
        args: impl IntoIterator<Item = S>,
        input: &[u8],
    ) -> Result<Vec<u8>> {
        let args: Vec<S> = args.into_iter().collect();
        let output = self.run(&args).input(input).capture()?;
        if output.exit.success() { Ok(output.stdout) } else { Err(self.failure(&args, &output)) }
    }

    /// Runs a command that says "no" by exiting with 1, which gives `None`.
    pub fn ask<S: AsRef<OsStr>>(
        &self,
        args: impl IntoIterator<Item = S>,
    ) -> Result<Option<Vec<u8>>> {
        let args: Vec<S> = args.into_iter().collect();
        let output = self.run(&args).capture()?;
        match output.exit {
            Exit::Code(0) => Ok(Some(output.stdout)),
            Exit::Code(1) => Ok(None),
            _ => Err(self.failure(&args, &output)),
        }
    }

    /// The commit that `revision` names, or `None` if it names none.
    pub fn resolve(&self, revision: &str) -> Result<Option<Commit>> {
        let wanted = format!("{revision}^{{commit}}");
        let found = self.ask(["rev-parse", "--verify", "--quiet", "--end-of-options", &wanted])?;
        // For `^COMMIT`, git succeeds and prints something that is no id.
        Ok(found.and_then(|id| Commit::try_from(text::decode(&id).trim().to_owned()).ok()))
    }

    /// The commit that is checked out. Before the first, the error is `no_commit`.
    pub fn head(&self) -> Result<Commit> {
        self.resolve("HEAD")?.ok_or_else(|| {
            Error::new(Code::NoCommit, "the repository has no commits yet. Make a first commit.")
        })
    }

    /// The branch that is checked out, unless `HEAD` is detached.
    pub fn branch(&self) -> Result<Option<String>> {
        let name = self.ask(["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(name.and_then(|name| {
            Some(text::decode(&name).trim().strip_prefix("refs/heads/")?.to_owned())
        }))
    }

    /// The folders of this working tree that git ignores.
    pub fn ignored_folders(&self) -> Result<Vec<PathBuf>> {
        let asked =
            ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let listed = self.bytes(asked, &[])?;
        Ok(records(&listed).filter(|name| name.ends_with(b"/")).map(path_of).collect())
    }

    /// A command that is ready to run, for a caller that streams it or sets another timeout.
    pub fn run<'a, S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Run<'a> {
        let args: Vec<S> = args.into_iter().collect();
        let is_commit = args.first().is_some_and(|verb| verb.as_ref() == "commit-tree");
        let jail = crate::local_config::jail(&self.dir, &self.env, is_commit);
        let mut command = Command::new("git");
        command.arg("-C").arg(&self.dir);
        command.args(OVERRIDES.iter().flat_map(|setting| ["-c", setting])).args(args);
        for name in GIT_REDIRECTS {
            command.env_remove(name);
        }
        // Reading must not refresh the user's index, and a replace ref must not swap a commit.
        command.envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_NO_REPLACE_OBJECTS", "1")]);
        command.envs([("GIT_TERMINAL_PROMPT", "0"), ("LC_ALL", "C")]).envs(self.env.clone());
        Run::new(command).own_jail(jail).timeout(Duration::from_secs(timeout_s()))
    }

    /// The error for a command that did not succeed.
    pub fn failure<S: AsRef<OsStr>>(&self, args: &[S], output: &Output) -> Error {
        let mut words = args.iter().map(|word| word.as_ref().display().to_string());
        let verb = words.find(|word| !word.starts_with('-') && !word.contains('='));
        let stderr = text::decode(&output.stderr);
        let cause = match output.exit {
            Exit::TimedOut => {
                format!("it timed out after {} s. {TIMEOUT_VARIABLE} sets that limit.", timeout_s())
            }
            _ if !self.dir.exists() => {
                "that folder is gone. If the repository has moved, start Whetstone again there."
                    .into()
            }
            _ => text::tail(stderr.trim(), 2000).to_owned(),
        };
        let code = if self.is_outside_git() { Code::NotAGitRepo } else { Code::GitFailed };
        let (verb, dir) = (verb.unwrap_or_default(), self.dir.display());
        Error::new(code, format!("git {verb} failed in {dir}: {cause}"))
    }

    fn is_outside_git(&self) -> bool {
        let is_repository = |dir: &Path| dir.join(".git").exists() || dir.join("HEAD").exists();
        let is_told_where = self.env.iter().any(|(name, _)| *name == "GIT_DIR");
        !is_told_where && self.dir.is_dir() && !self.dir.ancestors().any(is_repository)
    }
}

fn timeout_s() -> u64 {
    let set = std::env::var(TIMEOUT_VARIABLE).ok().and_then(|seconds| seconds.parse().ok());
    set.unwrap_or(DEFAULT_TIMEOUT_S)
}
