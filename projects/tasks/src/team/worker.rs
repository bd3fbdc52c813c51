//! A Bridge worker's own side: fetching a commit, and judging or landing it.

use std::time::Duration;

use serde::Deserialize;
use whetstone_core::settings::Sandbox;
use whetstone_core::{
    Blame, Cancel, Code, Digest, Error, Fault, Result, Workspace, canonical_json,
};
use whetstone_gate::{Frozen, Judge, SealedGate, Watcher};
use whetstone_repo::{Commit, Repository};
use whetstone_store::jobs::Attempt;

use super::old_refs;
use super::origin::{BRANCHES, Origin, TRUNK, without_credentials};
use crate::job::{Goal, Job};
use crate::judging::{Findings, Judging};
use crate::landing::branch::{self, Branch, Tip};
use crate::landing::merge::{Landing, Merge};
use crate::lineage::origins::Origins;
use crate::model::contract::{Contract, Sealed};
use crate::model::history::History;
use crate::model::ids::TaskId;
use crate::model::records::Problem;
use crate::settle::JobResult;

/// A worker has nobody to run `whetstone gc`. The store keeps the ends of its logs.
const KEEP: Duration = Duration::from_hours(7 * 24);

/// Does a team's jobs, in a bare clone of its repository.
pub struct Worker {
    /// The team's repository.
    pub origin: Origin,
    /// What commands may do here, whatever the team's settings say.
    pub sandbox: Sandbox,
}

/// What a worker needs of a workflow. The contract stays as it came, for its digest.
#[derive(Deserialize)]
pub struct Briefing {
    contract: serde_json::Value,
    gate: Option<SealedGate>,
}

impl Worker {
    /// Does a job. An error is this worker's own trouble, and leaves the job to another.
    pub fn work(
        &self,
        job: &Job,
        briefing: &Briefing,
        load: &dyn Fn(&TaskId) -> Result<Option<History>>,
        run: &Attempt,
    ) -> Result<JobResult> {
        let (contract, frozen) = match briefing.open(job) {
            Ok(opened) => opened,
            Err(error) => return Ok(JobResult::Problem(error.into())),
        };
        run.report("fetching");
        let clone = &self.origin.open_clone(&run.cancel)?;
        self.origin.fetch_all(clone, &run.cancel)?;
        let judge = &self.origin.machine(clone, self.sandbox.clone()).judge(frozen)?;
        let watcher = Watcher { cancel: &run.cancel, progress: &|note| run.report(note) };
        for commit in [&job.base, &job.candidate] {
            if judge.repository().git().resolve(commit.as_str())?.is_none()
                && self.origin.fetch(clone, &[commit.as_str()], &run.cancel).is_err()
            {
                let message = format!(
                    "the team's repository has no commit {commit}. Push it, and submit again."
                );
                return Ok(JobResult::Problem(
                    Fault::Change(Error::new(Code::CommitNotFound, message)).into(),
                ));
            }
        }

        match &job.goal {
            Goal::Judge(origins) => {
                match judge_candidate(judge, job, origins, &contract, watcher) {
                    Ok(findings) => Ok(JobResult::Findings(Box::new(findings))),
                    Err(Fault::Machine(error)) => Err(error),
                    Err(fault) => Ok(JobResult::Problem(for_the_team(fault.into()))),
                }
            }
            Goal::Land(name) => {
                let history =
                    &load(&job.task)?.ok_or_else(|| Error::internal("a job names no task"))?;
                let landing = Landing::new(judge, history, load, watcher);
                let pin = format!("refs/whetstone/landings/{}", job.task);
                let (origin, repository, cancel) = (&self.origin, judge.repository(), &run.cancel);
                match branch::land(
                    &landing,
                    &mut TeamBranch { origin, clone, repository, name, pin, cancel },
                ) {
                    Ok(merge) => Ok(JobResult::Landed(merge.landed)),
                    Err(failure)
                        if failure.blame == Blame::Machine && !needs_a_person(&failure.error) =>
                    {
                        Err(failure.error)
                    }
                    Err(failure) => Ok(JobResult::NotLanded {
                        problem: for_the_team(failure.problem()),
                        evidence: failure.evidence,
                    }),
                }
            }
        }
    }

    /// Removes the checkouts and logs that have not been used for a week, and from the team's
    /// repository the refs of tasks that were finished long ago.
    pub fn tidy(&self, load: &dyn Fn(&TaskId) -> Result<Option<History>>) -> Result<()> {
        // A worker that may only read the repository can still judge.
        if let Err(error) = old_refs::remove(&self.origin, load) {
            tracing::warn!("cannot remove the refs of finished tasks: {error}");
        }
        whetstone_gate::prune(&self.origin.existing_clone()?.state()?, KEEP, |_| false).map(drop)
    }
}

impl Briefing {
    /// The contract and the gate, if they are those that `job` names.
    fn open(&self, job: &Job) -> Result<(Contract, Frozen)> {
        let canonical = canonical_json(&self.contract)?;
        let gate_digest = self.gate.as_ref().map(|gate| Digest::of(&gate.canonical));
        if Digest::of(&canonical) != job.digest || gate_digest != job.gate_digest {
            let message = "the server sent a contract or a gate that does not match its digest, so the worker ran nothing.";
            return Err(Error::new(Code::DigestMismatch, message));
        }
        let contract = Sealed { digest: job.digest.clone(), canonical }.open();
        let frozen = self.gate.as_ref().map_or(Ok(Frozen::default()), SealedGate::open);
        // Both match their digests, so one that does not open was written by a later version.
        contract.ok().zip(frozen.ok()).ok_or_else(|| {
            let message = format!(
                "the task or the gate has a setting that Whetstone {} does not know, so the worker ran nothing. Upgrade the worker.",
                env!("CARGO_PKG_VERSION")
            );
            Error::new(Code::WorkerTooOld, message)
        })
    }
}

fn judge_candidate(
    judge: &Judge,
    job: &Job,
    origins: &Origins,
    contract: &Contract,
    watcher: Watcher<'_>,
) -> Result<Findings, Fault> {
    let repository = judge.repository();
    let target = origins.target.iter().map(|branch| format!("refs/heads/{branch}"));
    let usual = [TRUNK, "refs/heads/main", "refs/heads/master"].map(String::from);
    let tip = target
        .chain(usual)
        .find_map(|name| repository.git().resolve(&name).transpose())
        .transpose()?;

    // A remote agent names its own base, and could put an edit of a protected file in that.
    let mut origins = origins.clone();
    origins.protected_since.extend(repository.merge_base(&job.base, tip.as_slice()).ok().flatten());
    let mut findings = Judging::prepare(judge, job, &origins, contract, tip)?.alone(watcher)?;
    findings.comparison.attach_logs()?;
    Ok(findings)
}

/// Whether the team's repository itself is in the way, so that no other worker would fare better.
fn needs_a_person(error: &Error) -> bool {
    matches!(
        error.code,
        Code::NotFound | Code::Forbidden | Code::UnjudgedCommits | Code::CommitNotFound
    )
}

/// Everyone in the team can read a problem, and git's messages may have this worker's password.
fn for_the_team(problem: Problem) -> Problem {
    Problem { message: without_credentials(&problem.message), ..problem }
}

/// A branch of the team's repository.
struct TeamBranch<'a> {
    origin: &'a Origin,
    clone: &'a Workspace,
    repository: &'a Repository,
    name: &'a str,
    /// Pushed with the branch, so that a job which is done again finds that it has landed.
    pin: String,
    cancel: &'a Cancel,
}

impl Branch for TeamBranch<'_> {
    const TRIES: usize = usize::MAX;

    fn name(&self) -> Option<&str> {
        Some(self.name)
    }

    fn tip(&self) -> Result<Tip> {
        let pin = &self.pin;
        self.origin.fetch(self.clone, &[BRANCHES, &format!("+{pin}*:{pin}*")], self.cancel)?;
        let commit = self.repository.tip(self.name)?.ok_or_else(|| {
            let message = format!("the team's repository has no branch {} to land on.", self.name);
            Error::new(Code::NotFound, message)
        })?;
        Ok(Tip { earlier_merge: self.repository.git().resolve(pin)?, ..Tip::at(commit) })
    }

    fn advance(&mut self, from: &Tip, merge: &Merge) -> Result<bool> {
        let (reference, commit): (_, &Commit) =
            (format!("refs/heads/{}", self.name), &merge.commit);
        let refspecs = [&*format!("{commit}:{reference}"), &format!("+{commit}:{}", self.pin)];
        let lease = (&*reference, Some(&from.commit));
        match self.origin.push(self.clone, &refspecs, &[lease], self.cancel) {
            Ok(()) => Ok(true),
            Err(_) if self.tip()?.commit != from.commit => Ok(false),
            Err(error) => {
                let message =
                    format!("a Bridge worker must be allowed to push {}: {error}", self.name);
                Err(Error::new(Code::Forbidden, message))
            }
        }
    }
}
