//! A Bridge worker's own side: fetching a commit and running the gate on it.

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde::Deserialize;
use whetstone_core::files::{self, Lock};
use whetstone_core::settings::Sandbox;
use whetstone_core::{Cancel, Code, Digest, Error, Result, Workspace, canonical_json, text};
use whetstone_gate::{Comparison, Frozen, Judge, SealedGate, Unjudged};
use whetstone_repo::{Commit, Git};
use whetstone_store::jobs::Attempt;

use super::bridge::{Job, Outcome};
use crate::contract::Sealed;
use crate::records::Problem;

const FETCH_TIMEOUT: Duration = Duration::from_secs(1800);
const BRANCHES: &str = "+refs/heads/*:refs/heads/*";
/// Where the remote's default branch is kept.
const TRUNK: &str = "refs/trunk";
/// A worker has nobody to run `whetstone gc`. The store keeps the ends of its logs.
const KEEP: Duration = Duration::from_hours(7 * 24);

/// A bare clone of a team's repository, in which its jobs are done.
pub struct Worker {
    clone: Workspace,
    url: String,
    sandbox: Sandbox,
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
        let home = workspace.state_home()?;
        let dir = home.join("bridge").join(&Digest::of(without_credentials(&url)).hex()[..32]);
        let lock = Lock::acquire(&dir.with_extension("lock"))?;
        Git::at(home).text([
            "init".as_ref(),
            "--quiet".as_ref(),
            "--bare".as_ref(),
            dir.as_os_str(),
        ])?;
        drop(lock);
        let worker = Self { clone: Workspace::at(&dir)?.with_state_home(home), url, sandbox };
        worker.fetch(&[BRANCHES], &Cancel::new())?;
        Ok(worker)
    }

    /// Does a job. An error is this worker's own trouble, and leaves the job to another.
    pub fn verify(&self, job: &Job, briefing: &Briefing, attempt: &Attempt) -> Result<Outcome> {
        attempt.report("fetching");
        // A repository need not have a default branch.
        let with_trunk = self.fetch(&[BRANCHES, &format!("+HEAD:{TRUNK}")], &attempt.cancel);
        with_trunk.or_else(|_| self.fetch(&[BRANCHES], &attempt.cancel))?;
        match self.judge(job, briefing, attempt) {
            Ok(findings) => Ok(Outcome::Findings(findings)),
            Err(Unjudged::Fault(error)) => Err(error),
            Err(Unjudged::Refused(error)) => {
                let message = without_credentials(&error.message);
                Ok(Outcome::Problem(Problem::from(&Error { message, ..error })))
            }
        }
    }

    /// Removes the checkouts and logs that have not been used for a week.
    pub fn tidy(&self) -> Result<()> {
        whetstone_gate::prune(&self.clone.state()?, KEEP, |_| false).map(drop)
    }

    fn judge(
        &self,
        job: &Job,
        briefing: &Briefing,
        attempt: &Attempt,
    ) -> Result<Comparison, Unjudged> {
        let canonical = canonical_json(&briefing.contract)?;
        let gate_digest = briefing.gate.as_ref().map(|gate| Digest::of(&gate.canonical));
        if Digest::of(&canonical) != job.digest || gate_digest != job.gate_digest {
            let message =
                "the contract or the gate is not the one that the job names. Nothing was run.";
            return Err(Unjudged::Refused(Error::new(Code::DigestMismatch, message)));
        }
        let contract = Sealed { digest: job.digest.clone(), canonical }.open()?;
        let team = briefing.gate.as_ref().map(SealedGate::open).transpose()?.unwrap_or_default();
        self.require(&job.base, &attempt.cancel)?;
        self.require(&job.candidate, &attempt.cancel)?;

        // A remote agent names its own base, and could put an edit of a protected file in that.
        let mut job = job.clone();
        let fork = Git::at(self.clone.root()).text(["merge-base", TRUNK, job.base.as_str()]);
        job.earlier.extend(fork.and_then(Commit::try_from).ok());

        let network = self.sandbox.network && team.sandbox.network;
        let frozen = Frozen { sandbox: Sandbox { network, ..self.sandbox.clone() }, ..team };
        let judge = Judge::new(&self.clone, frozen)?.fetched_from(&self.url);
        let mut comparison = job.compare(&judge, &contract, attempt)?;
        comparison.attach_logs()?;
        Ok(comparison)
    }

    /// Makes sure of a commit, which may be on no branch.
    fn require(&self, commit: &Commit, cancel: &Cancel) -> Result<()> {
        if Git::at(self.clone.root()).resolve(commit.as_str())?.is_some() {
            return Ok(());
        }
        self.fetch(&[commit.as_str()], cancel).map_err(|_| {
            let message =
                format!("the team's repository has no commit {commit}. Push it, and submit again.");
            Error::new(Code::CommitNotFound, message)
        })
    }

    /// The URL is never written into the clone, where a command could read it.
    fn fetch(&self, refspecs: &[&str], cancel: &Cancel) -> Result<()> {
        let _lock = Lock::acquire(&self.clone.root().with_extension("lock"))?;
        // A git that was killed leaves its locks, and under ours no other is running.
        clear_locks(&self.clone.root().join("refs"))?;
        files::remove(&self.clone.root().join("packed-refs.lock"))?;
        let options = ["fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--"];
        let fetch = Git::at(self.clone.root()).run([&options[..], &[&self.url], refspecs].concat());
        let output = fetch.timeout(FETCH_TIMEOUT).cancel(cancel).capture()?;
        if output.exit.success() {
            return Ok(());
        }
        let cause = without_credentials(text::decode(&output.stderr).trim());
        let url = without_credentials(&self.url);
        Err(Error::new(
            Code::GitFailed,
            format!("cannot fetch from {url}: {}", text::tail(&cause, 1_000)),
        ))
    }
}

fn clear_locks(dir: &Path) -> Result<()> {
    for path in std::fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()) {
        match path.extension() {
            Some(extension) if extension == "lock" => files::remove(&path)?,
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
