//! Having the gate compare a task's candidate with its base, here or on a Bridge worker.

use serde::{Deserialize, Serialize};
use whetstone_core::{Code, Error, Fault, Result, text};
use whetstone_gate::{Comparison, Judge, Request, Watcher};
use whetstone_repo::{Commit, SubmoduleCommit};

use crate::job::Job;
use crate::lineage::base::{Lineage, Subject};
use crate::lineage::origins::Origins;
use crate::model::contract::{Contract, Criterion};
use crate::model::exam::Exam;

/// What judging a candidate found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    /// What the gate saw.
    pub comparison: Comparison,
    /// What the candidate was compared with, and whose work it holds.
    pub lineage: Lineage,
    /// The commits that it needs in submodules, and that no branch of their remotes has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unpushed: Vec<SubmoduleCommit>,
}

/// A candidate whose base has been found.
pub struct Judging<'a> {
    judge: &'a Judge,
    job: &'a Job,
    contract: &'a Contract,
    pub lineage: Lineage,
    /// See [`Request::earlier`].
    earlier: &'a [Commit],
}

impl<'a> Judging<'a> {
    /// Refuses a candidate that cannot be judged. `tip` is where the task's target is now.
    pub fn prepare(
        judge: &'a Judge,
        job: &'a Job,
        origins: &'a Origins,
        contract: &'a Contract,
        tip: Option<Commit>,
    ) -> Result<Self, Fault> {
        let (repository, candidate) = (judge.repository(), &job.candidate);
        let is_in_target = |tip| repository.is_ancestor(candidate, tip) == Ok(true);
        let has_fork = !origins.is_on_target && tip.as_ref().is_some_and(|tip| !is_in_target(tip));
        let lineage =
            Subject { repository, origins, claimed_at: &job.base, tip, candidate }.lineage()?;

        let unresolved = repository.unresolved(&lineage.base, candidate)?;
        if !unresolved.is_empty() {
            let paths: Vec<_> = unresolved.iter().map(|path| path.display().to_string()).collect();
            let paths = text::clip(&paths.join(", "), 700);
            let message =
                format!("these files still have conflict markers: {paths}. Resolve them.");
            return Err(Fault::Change(Error::new(Code::MergeConflict, message)));
        }

        // A fork from the target already shows all that earlier claims have committed.
        let needs_earlier = lineage.fork == job.base && !has_fork;
        let earlier = if needs_earlier { &origins.protected_since[..] } else { &[] };
        let judging = Self { judge, job, contract, lineage, earlier };
        judging.require_exam_in(candidate)?;
        Ok(judging)
    }

    /// Runs the gate's checks and the contract's on the candidate as it is.
    pub fn alone(&self, watcher: Watcher<'_>) -> Result<Findings, Fault> {
        self.compare(self.as_it_is(), &self.contract.criteria, watcher)
    }

    /// The two commits that [`Self::alone`] compares.
    pub fn as_it_is(&self) -> Request<'_> {
        Request::new(&self.lineage.base, &self.job.candidate)
    }

    /// The same for the commits of `request`, by `criteria`, which begin with the contract's own.
    pub fn compare(
        &self,
        request: Request<'_>,
        criteria: &[Criterion],
        watcher: Watcher<'_>,
    ) -> Result<Findings, Fault> {
        let Self { judge, job, contract, lineage, earlier } = self;
        if *request.candidate != job.candidate {
            self.require_exam_in(request.candidate)?;
        }
        let own: Vec<_> = criteria.iter().filter_map(Criterion::as_check).collect::<Result<_>>()?;
        let named: Vec<_> = criteria.iter().filter_map(Criterion::as_named).collect();
        let request = Request {
            earlier,
            own: &own,
            named: &named,
            exam: job.exam.as_ref().and_then(Exam::sitting),
            inherited: own.len() - contract.criteria.iter().filter_map(Criterion::as_check).count(),
            attempt_at: job.may_reject_early.then_some(job.task.as_str()),
            ..request
        };
        let comparison = whetstone_gate::compare(judge, &request, watcher)?;
        let unpushed = keep_submodule_commits(judge, [&lineage.fork, &job.candidate])?;
        Ok(Findings { comparison, lineage: lineage.clone(), unpushed })
    }

    fn require_exam_in(&self, commit: &Commit) -> Result<()> {
        let repository = self.judge.repository();
        let Some(exam) = self.job.exam.as_ref().and_then(Exam::sitting) else { return Ok(()) };
        if repository.tree(&exam.paper.laid_over(repository, commit)?)?
            == repository.tree(commit)?
        {
            return Ok(());
        }
        Err(Error::new(Code::ProtocolError, "the candidate does not hold its exam."))
    }
}

/// Pins the commits that a change needs in submodules and that are not pushed, and gives them.
fn keep_submodule_commits(
    judge: &Judge,
    change: [&Commit; 2],
) -> Result<Vec<SubmoduleCommit>, Fault> {
    let mut unpushed = Vec::new();
    for moved in judge.repository().moved_submodules(change, judge.remote())? {
        if moved.holder().is_some() && !moved.is_pushed() {
            moved.keep()?;
            unpushed.push(moved.to);
        }
    }
    Ok(unpushed)
}
