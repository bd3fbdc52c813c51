//! Fetching from the forge and pushing to it, with the token.
//!
//! Git runs in a scratch repository that shares the clone's objects and nothing else. So no setting of
//! the clone, which a plugin can write, is read by a git that holds the token.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use whetstone_core::files::{self, Lock};
use whetstone_core::temp::TempDir;
use whetstone_core::{Cancel, Code, Error, Result, Workspace, text};
use whetstone_exec::process::Output;
use whetstone_repo::{Commit, Git, Repository};
use whetstone_tasks::steers_ci;

use crate::address::{self, Address};
use crate::token::Token;

const TIMEOUT: Duration = Duration::from_mins(30);
/// The token goes to no helper and along no redirect, and a transfer that has stalled is given up.
const SETTINGS: [&str; 4] = [
    "credential.helper=",
    "http.followRedirects=false",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=120",
];
/// Where the scratch repository has the branches that it has fetched.
const FETCHED: &str = "refs/fetched/";
/// The pins that keep those commits in the clone.
const PINS: &str = "forge/fetched";

/// The repository on the forge, as git sees it.
pub struct Remote {
    pub repository: Repository,
    workspace: Workspace,
    url: String,
    token: Token,
    scratch: TempDir,
    cancel: Cancel,
    /// The branches as they were last fetched or pushed.
    tips: Mutex<BTreeMap<String, Commit>>,
}

/// Whether a push went through.
#[derive(PartialEq, Eq)]
pub enum Pushed {
    Yes,
    /// The branch is not where it was expected to be, so nothing was changed.
    BranchMoved,
}

impl Remote {
    pub fn new(
        workspace: &Workspace,
        address: &Address,
        token: Token,
        cancel: Cancel,
    ) -> Result<Self> {
        let remote = Self {
            repository: Repository::open(workspace.root())?,
            workspace: workspace.clone(),
            url: format!("{}.git", address.page()),
            token,
            scratch: TempDir::new()?,
            cancel,
            tips: Mutex::default(),
        };
        remote.make_scratch_repository()?;
        Ok(remote)
    }

    /// Where `branch` was when it was last fetched.
    pub fn tip(&self, branch: &str) -> Option<Commit> {
        self.tips().get(branch).cloned()
    }

    /// Fetches the branches that match `patterns`. Only one with a `*` may match none.
    pub fn fetch(&self, patterns: &[&str]) -> Result<()> {
        let _lock = Lock::acquire(&self.workspace.state()?.dir().join("forge/fetch.lock"))?;
        let refspecs: Vec<_> =
            patterns.iter().map(|it| format!("+refs/heads/{it}:{FETCHED}{it}")).collect();
        let mut args = vec![
            "fetch",
            "--quiet",
            "--prune",
            "--no-tags",
            "--no-write-fetch-head",
            "--",
            &self.url,
        ];
        args.extend(refspecs.iter().map(String::as_str));
        let output = self.contact(&args)?;
        if !output.exit.success() {
            return Err(self.failure("fetch from", &output));
        }
        let listed =
            self.git().text(["for-each-ref", "--format=%(refname) %(objectname)", FETCHED])?;
        let (mut tips, mut pins) =
            (BTreeMap::new(), BTreeMap::from_iter(self.repository.pins(PINS)?));
        for (branch, id) in
            listed.lines().filter_map(|it| it.strip_prefix(FETCHED)?.split_once(' '))
        {
            let (pin, commit) = (format!("{PINS}/{branch}"), Commit::try_from(id.to_owned())?);
            if pins.remove(&pin).as_ref() != Some(&commit) {
                self.repository.pin(&pin, &commit)?;
            }
            tips.insert(branch.to_owned(), commit);
        }
        self.repository.unpin(&Vec::from_iter(pins.into_keys()))?;
        *self.tips() = tips;
        Ok(())
    }

    /// Moves `branch` to `commit`, but only if it is at `expected`, or with `None` does not exist.
    /// `base` is a commit that the forge has.
    pub fn push(
        &self,
        branch: &str,
        commit: &Commit,
        expected: Option<&Commit>,
        base: &Commit,
    ) -> Result<Pushed> {
        // Git LFS logs in by itself, as it does for the user's own pushes.
        let origin = address::origin(&self.workspace)?.unwrap_or_else(|| self.url.clone());
        self.repository.push_large_files(&origin, [base, commit], base, &self.cancel)?;
        let pushed = self.send(branch, commit.as_str(), expected, &[])?;
        if pushed == Pushed::Yes {
            self.tips().insert(branch.to_owned(), commit.clone());
        }
        Ok(pushed)
    }

    /// The files of the CI in which `commit` differs both from its `base` and from the `head` that
    /// is pushed already. Pushing it would run them.
    pub fn new_ci_files(
        &self,
        commit: &Commit,
        base: &Commit,
        head: Option<&Commit>,
    ) -> Result<Vec<String>> {
        let changed_since = |old: &Commit| -> Result<Vec<String>> {
            let paths =
                self.repository.file_changes(old, commit)?.into_iter().map(|change| change.path);
            Ok(paths
                .filter(|path| steers_ci(path))
                .map(|path| path.display().to_string())
                .collect())
        };
        let mut paths = changed_since(base)?;
        if let Some(unpushed) = head.map(changed_since).transpose()? {
            paths.retain(|path| unpushed.contains(path));
        }
        Ok(paths)
    }

    /// Fails if the token cannot push at all. This sends nothing.
    pub fn try_logging_in(&self, unused_branch: &str) -> Result<()> {
        self.send(unused_branch, "", None, &["--dry-run"]).map(drop)
    }

    /// Fails if a rule protects `unused_branch`. Deleting a branch that does not exist changes
    /// nothing, but has the forge look at its rules.
    pub fn try_rules(&self, unused_branch: &str) -> Result<()> {
        self.send(unused_branch, "", None, &[]).map(drop)
    }

    fn send(
        &self,
        branch: &str,
        source: &str,
        expected: Option<&Commit>,
        options: &[&str],
    ) -> Result<Pushed> {
        let lease = format!(
            "--force-with-lease=refs/heads/{branch}:{}",
            expected.map_or("", Commit::as_str)
        );
        let refspec = format!("{source}:refs/heads/{branch}");
        let push = ["push", "--porcelain", "--no-follow-tags", "--no-recurse-submodules", &lease];
        let output = self.contact(&[&push, options, &["--", &self.url, &refspec]].concat())?;
        if output.exit.success() {
            Ok(Pushed::Yes)
        } else if text::decode(&output.stdout).contains("[rejected]") {
            Ok(Pushed::BranchMoved)
        } else {
            Err(self.failure(&format!("push {branch} to"), &output))
        }
    }

    fn make_scratch_repository(&self) -> Result<()> {
        let clone = self.repository.git();
        let format =
            format!("--object-format={}", clone.text(["rev-parse", "--show-object-format"])?);
        self.git().text(["init", "--quiet", "--bare", "--template=", &format])?;
        if let Some(boundary) = files::read(&self.repository.git_dir().join("shallow"))? {
            files::write(&self.scratch.path().join("shallow"), boundary)?;
        }
        // With these, git asks only for what the clone lacks.
        let script = "--format=update refs/known/%(objectname) %(objectname)";
        let newest = ["for-each-ref", "--sort=-committerdate", "--count=50", script];
        let pins = format!("refs/whetstone/{PINS}");
        let listed = clone.text(newest.into_iter().chain(["refs/heads", "refs/remotes", &pins]))?;
        let distinct: BTreeSet<_> = listed.lines().map(|it| format!("{it}\n")).collect();
        self.git()
            .bytes(["update-ref", "--stdin"], String::from_iter(distinct).as_bytes())
            .map(drop)
    }

    fn git(&self) -> Git {
        Git::at(self.scratch.path())
            .with_env("GIT_DIR", self.scratch.path())
            .with_env("GIT_OBJECT_DIRECTORY", self.repository.git_dir().join("objects"))
    }

    /// Runs a command that reaches the forge. The token is in no argument and no file.
    fn contact(&self, args: &[&str]) -> Result<Output> {
        let login = BASE64_STANDARD.encode(format!("x-access-token:{}", self.token.secret()));
        let git =
            self.git().with_env("WHETSTONE_FORGE_LOGIN", format!("Authorization: Basic {login}"));
        let header = format!("--config-env=http.{}.extraHeader=WHETSTONE_FORGE_LOGIN", self.url);
        let settings = SETTINGS.iter().flat_map(|setting| ["-c", setting]).chain([&*header]);
        let run = git.with_env("GIT_ASKPASS", "").run(settings.chain(args.iter().copied()));
        let output = run.timeout(TIMEOUT).cancel(&self.cancel).capture()?;
        if self.cancel.is_cancelled() {
            return Err(Error::new(Code::Cancelled, "it was interrupted."));
        }
        Ok(output)
    }

    fn failure(&self, action: &str, output: &Output) -> Error {
        const REFUSALS: [&str; 5] = [
            "[remote rejected]",
            "could not read Username",
            "returned error: 403",
            "not found",
            "couldn't find remote ref",
        ];
        let said = [&output.stderr, &output.stdout].map(|it| self.token.redact(&text::decode(it)));
        let is_refusal = REFUSALS.iter().any(|words| said.iter().any(|it| it.contains(words)));
        let code = if is_refusal { Code::Forbidden } else { Code::ServerUnavailable };
        let cause = said[0]
            .split_whitespace()
            .filter(|it| !matches!(*it, "remote:" | "error:"))
            .collect::<Vec<_>>()
            .join(" ");
        Error::new(code, format!("cannot {action} {}: {}", self.url, text::clip(&cause, 600)))
    }

    fn tips(&self) -> MutexGuard<'_, BTreeMap<String, Commit>> {
        self.tips.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
