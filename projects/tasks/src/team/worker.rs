//! A Bridge worker's own side: fetching a commit and running the gate on it.

mod land;

use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use regex::Regex;
use serde::Deserialize;
use whetstone_core::files::{self, Lock};
use whetstone_core::settings::Sandbox;
use whetstone_core::{
    Cancel, Code, Context, Digest, Error, Fault, Result, Workspace, canonical_json, text,
};
use whetstone_gate::{Frozen, Judge, SealedGate};
use whetstone_repo::{Commit, Git, Repository};
use whetstone_store::jobs::Attempt;

use super::bridge::{Job, Outcome};
use crate::TaskId;
use crate::contract::Sealed;
use crate::history::History;
use crate::landing::merge::Load;
use crate::records::Problem;

const FETCH_TIMEOUT: Duration = Duration::from_secs(1800);
const BRANCHES: &str = "+refs/heads/*:refs/heads/*";
/// `git describe` needs them.
const TAGS: &str = "+refs/tags/*:refs/tags/*";
/// Where the remote's default branch is kept.
const TRUNK: &str = "refs/trunk";
/// A worker has nobody to run `whetstone gc`. The store keeps the ends of its logs.
const KEEP: Duration = Duration::from_hours(7 * 24);

/// Does a team's jobs, in a bare clone of its repository.
pub struct Worker {
    /// The directory that holds the state of every repository, and the clone.
    home: PathBuf,
    url: String,
    sandbox: Sandbox,
    /// Known once the repository has a branch.
    hash: OnceLock<Hash>,
}

/// The hash that names a repository's objects. A clone must be made with the same.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Hash {
    Sha1,
    Sha256,
}

impl Hash {
    fn of(id: &str) -> Self {
        if id.len() == 64 { Self::Sha256 } else { Self::Sha1 }
    }
}

/// What a worker needs of a workflow. The contract stays as it came, for its digest.
#[derive(Deserialize)]
pub struct Briefing {
    contract: serde_json::Value,
    gate: Option<SealedGate>,
}

impl Worker {
    /// Clones `url` under the state directory of `workspace`, or brings that clone up to date.
    /// `sandbox` says what commands may write, whatever the team's settings say.
    pub fn new(workspace: &Workspace, url: &str, sandbox: Sandbox) -> Result<Self> {
        let url = match Path::new(url).exists() {
            true => files::resolve(url.as_ref()).display().to_string(),
            false => url.to_owned(),
        };
        let home = workspace.state_home()?.to_owned();
        std::fs::create_dir_all(&home).cannot("create", &home)?;
        let worker = Self { home, url, sandbox, hash: OnceLock::new() };
        let cancel = Cancel::new();
        worker.fetch(&worker.open_clone(&cancel)?, &[BRANCHES, TAGS], &cancel)?;
        Ok(worker)
    }

    /// Does a job. An error is this worker's own trouble, and leaves the job to another.
    pub fn verify(
        &self,
        job: &Job,
        briefing: &Briefing,
        load: &dyn Fn(&TaskId) -> Result<Option<History>>,
        attempt: &Attempt,
    ) -> Result<Outcome> {
        attempt.report("fetching");
        let clone = self.open_clone(&attempt.cancel)?;
        // A repository need not have a default branch. If it has one, a job cannot do without it.
        let trunk = format!("+HEAD:{TRUNK}");
        if let Err(error) = self.fetch(&clone, &[BRANCHES, TAGS, &trunk], &attempt.cancel) {
            let head = ["ls-remote", "--", &self.url, "HEAD"];
            if !self.contact(&Git::at(&self.home), &head, &attempt.cancel)?.trim().is_empty() {
                return Err(error);
            }
            self.fetch(&clone, &[BRANCHES, TAGS], &attempt.cancel)?;
        }
        match self.judge(&clone, job, briefing, load, attempt) {
            Ok(outcome) => Ok(outcome),
            Err(Fault::Machine(error) | Fault::Agent(error)) => Err(error),
            Err(Fault::Change(error)) => {
                let message = without_credentials(&error.message);
                Ok(Outcome::Problem(Problem::from(&Error { message, ..error })))
            }
        }
    }

    /// Removes the checkouts and logs that have not been used for a week.
    pub fn tidy(&self) -> Result<()> {
        let clone = self.workspace_at(&self.clone_dir())?;
        whetstone_gate::prune(&clone.state()?, KEEP, |_| false).map(drop)
    }

    /// Pushes `refspecs`, all or none. With `lease`, only if that ref is still at that commit, or absent.
    pub fn push(
        &self,
        clone: &Workspace,
        refspecs: &[&str],
        lease: Option<(&str, Option<&Commit>)>,
        cancel: &Cancel,
    ) -> Result<()> {
        let lease = lease.map(|(name, at)| {
            format!("--force-with-lease={name}:{}", at.map_or("", Commit::as_str))
        });
        let mut args = vec!["push", "--quiet", "--atomic"];
        args.extend(
            lease.as_deref().into_iter().chain(["--", &self.url]).chain(refspecs.iter().copied()),
        );
        self.contact(&git_in(clone), &args, cancel).map(drop)
    }

    /// The clone, which is made if need be.
    pub fn open_clone(&self, cancel: &Cancel) -> Result<Workspace> {
        if self.hash.get().is_none() {
            let list = ["ls-remote", "--heads", "--", &self.url];
            let branches = self.contact(&Git::at(&self.home), &list, cancel)?;
            if let Some(id) = branches.split_whitespace().next() {
                self.hash.get_or_init(|| Hash::of(id));
            }
        }
        let dir = self.clone_dir();
        let _lock = Lock::acquire(&dir.with_extension("lock"))?;
        clear_locks(&dir)?;
        let format = format!("--object-format={}", self.hash.get().unwrap_or(&Hash::Sha1));
        let init = ["init", "--quiet", "--bare", &format].map(Path::new);
        Git::at(&self.home).text(init.into_iter().chain([&*dir]))?;
        self.workspace_at(&dir)
    }

    fn clone_dir(&self) -> PathBuf {
        let name = Digest::of(without_credentials(&self.url));
        let suffix = if self.hash.get() == Some(&Hash::Sha256) { "-sha256" } else { "" };
        self.home.join("bridge").join(format!("{}{suffix}", &name.hex()[..32]))
    }

    fn workspace_at(&self, dir: &Path) -> Result<Workspace> {
        Ok(Workspace::at(dir)?.with_state_home(&self.home))
    }

    fn judge(
        &self,
        clone: &Workspace,
        job: &Job,
        briefing: &Briefing,
        load: Load<'_>,
        attempt: &Attempt,
    ) -> Result<Outcome, Fault> {
        let canonical = canonical_json(&briefing.contract)?;
        let gate_digest = briefing.gate.as_ref().map(|gate| Digest::of(&gate.canonical));
        if Digest::of(&canonical) != job.digest || gate_digest != job.gate_digest {
            let message =
                "the contract or the gate is not the one that the job names. Nothing was run.";
            return Err(Fault::Change(Error::new(Code::DigestMismatch, message)));
        }
        let contract = Sealed { digest: job.digest.clone(), canonical }.open();
        let team = briefing.gate.as_ref().map(SealedGate::open).transpose();
        // Both match their digests, so one that does not open has a field that is unknown here.
        let (Ok(contract), Ok(team)) = (contract, team.map(Option::unwrap_or_default)) else {
            let message = format!(
                "the contract or the gate has a setting that this worker, of Whetstone {}, does not \
                 know. It needs version {}. Nothing was run.",
                env!("CARGO_PKG_VERSION"),
                job.made_by.as_deref().unwrap_or("unknown")
            );
            return Err(Fault::Change(Error::new(Code::WorkerTooOld, message)));
        };
        self.require(clone, &job.base, &attempt.cancel)?;
        self.require(clone, &job.candidate, &attempt.cancel)?;

        // A remote agent names its own base, and could put an edit of a protected file in that.
        let (git, mut job) = (git_in(clone), job.clone());
        let target = job.origins.target.iter().map(|branch| format!("refs/heads/{branch}"));
        let usual = [TRUNK, "refs/heads/main", "refs/heads/master"].map(String::from);
        let tip =
            target.chain(usual).find_map(|name| git.resolve(&name).transpose()).transpose()?;
        let repository = Repository::open(clone.root())?;
        job.earlier.extend(
            repository.merge_base(&job.base, Vec::from_iter(tip.clone()).as_slice()).ok().flatten(),
        );

        let network = self.sandbox.network && team.sandbox.network;
        let frozen = Frozen { sandbox: Sandbox { network, ..self.sandbox.clone() }, ..team };
        if let Some(branch) = &job.lands_on {
            return Ok(self.land(clone, &job.task, branch, &frozen, load, attempt)?);
        }
        let judge = Judge::new(clone, frozen)?.fetched_from(&self.url);
        let mut findings = job.compare(&judge, &contract, tip, attempt)?;
        findings.comparison.attach_logs()?;
        Ok(Outcome::Findings(Box::new(findings)))
    }

    /// Makes sure of a commit, which may be on no branch.
    fn require(&self, clone: &Workspace, commit: &Commit, cancel: &Cancel) -> Result<(), Fault> {
        if git_in(clone).resolve(commit.as_str())?.is_some() {
            return Ok(());
        }
        self.fetch(clone, &[commit.as_str()], cancel).map_err(|_| {
            let message =
                format!("the team's repository has no commit {commit}. Push it, and submit again.");
            Fault::Change(Error::new(Code::CommitNotFound, message))
        })
    }

    /// Fetches `refspecs`. The URL is never written into the clone, where a command could read it.
    pub fn fetch(&self, clone: &Workspace, refspecs: &[&str], cancel: &Cancel) -> Result<()> {
        let _lock = Lock::acquire(&clone.root().with_extension("lock"))?;
        clear_locks(clone.root())?;
        let options = ["fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--"];
        self.contact(&git_in(clone), &[&options[..], &[&self.url], refspecs].concat(), cancel)
            .map(drop)
    }

    /// Runs a command that reaches the team's repository, and gives what it printed.
    fn contact(&self, git: &Git, args: &[&str], cancel: &Cancel) -> Result<String> {
        let output = git.run(args).timeout(FETCH_TIMEOUT).cancel(cancel).capture()?;
        if output.exit.success() {
            return Ok(text::decode(&output.stdout).into_owned());
        }
        let cause = without_credentials(text::decode(&output.stderr).trim());
        let url = without_credentials(&self.url);
        let verb = if args[0] == "push" { "push to" } else { "fetch from" };
        Err(Error::new(
            Code::GitFailed,
            format!("cannot {verb} {url}: {}", text::tail(&cause, 1_000)),
        ))
    }
}

/// Git is told where the clone is, since `safe.bareRepository` may forbid it to look.
fn git_in(clone: &Workspace) -> Git {
    Git::at(clone.root()).with_env("GIT_DIR", clone.root())
}

/// A git that was killed leaves its locks, and under the clone's own lock no other is writing.
fn clear_locks(dir: &Path) -> Result<()> {
    for path in std::fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()) {
        match path.extension() {
            Some(extension) if extension == "lock" => files::remove(&path)?,
            _ if path.ends_with("objects") && dir.join("HEAD").exists() => {}
            _ => clear_locks(&path)?,
        }
    }
    Ok(())
}

/// `text` without the user and password of any URL in it.
pub fn without_credentials(text: &str) -> String {
    static USER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"://[^/\s]*@").expect("it is valid"));
    USER.replace_all(text, "://").into_owned()
}
