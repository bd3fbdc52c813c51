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

/// Runs the gate's checks and those of `contract`. `tip` is where the task's target is now.
pub fn judge(
    judge: &Judge,
    job: &Job,
    origins: &Origins,
    contract: &Contract,
    tip: Option<Commit>,
    watcher: Watcher<'_>,
) -> Result<Findings, Fault> {
    let (repository, candidate) = (judge.repository(), &job.candidate);
    let is_in_target = |tip| repository.is_ancestor(candidate, tip) == Ok(true);
    let has_fork = !origins.is_on_target && tip.as_ref().is_some_and(|tip| !is_in_target(tip));
    let lineage =
        Subject { repository, origins, claimed_at: &job.base, tip, candidate }.lineage()?;

    let unresolved = repository.unresolved(&lineage.base, candidate)?;
    if !unresolved.is_empty() {
        let paths: Vec<_> = unresolved.iter().map(|path| path.display().to_string()).collect();
        let paths = text::clip(&paths.join(", "), 700);
        let message = format!("these files still have conflict markers: {paths}. Resolve them.");
        return Err(Fault::Change(Error::new(Code::MergeConflict, message)));
    }

    let criteria = &contract.criteria;
    let own: Vec<_> = criteria.iter().filter_map(Criterion::as_check).collect::<Result<_>>()?;
    let named: Vec<_> = criteria.iter().filter_map(Criterion::as_named).collect();
    // A fork from the target already shows all that earlier claims have committed.
    let needs_earlier = lineage.fork == job.base && !has_fork;
    let earlier = if needs_earlier { &origins.protected_since[..] } else { &[] };
    let exam = job.exam.as_ref().and_then(Exam::sitting);
    if let Some(exam) = exam
        && repository.tree(&exam.paper.laid_over(repository, candidate)?)? != lineage.tree
    {
        return Err(Error::new(Code::ProtocolError, "the candidate does not hold its exam.").into());
    }
    let request = Request {
        earlier,
        own: &own,
        named: &named,
        exam,
        ..Request::new(&lineage.base, candidate)
    };
    let comparison = whetstone_gate::compare(judge, &request, watcher)?;
    let unpushed = keep_submodule_commits(judge, [&lineage.fork, candidate])?;
    Ok(Findings { comparison, lineage, unpushed })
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
