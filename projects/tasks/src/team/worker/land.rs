//! A worker's landing of a task: it judges the merge, and pushes the branch from the commit that
//! it judged against. If another worker was quicker, it merges and judges again.

use whetstone_core::{Code, Error, Result, Workspace};
use whetstone_gate::{Frozen, Watcher};
use whetstone_repo::Repository;
use whetstone_store::jobs::Attempt;

use super::{BRANCHES, Worker, without_credentials};
use crate::TaskId;
use crate::landing::NotLanded;
use crate::landing::merge::{self, Destination, Load, Merge, Sources};
use crate::records::Problem;
use crate::team::bridge::Outcome;

impl Worker {
    pub(super) fn land(
        &self,
        clone: &Workspace,
        task: &TaskId,
        branch: &str,
        frozen: &Frozen,
        load: Load<'_>,
        attempt: &Attempt,
    ) -> Result<Outcome> {
        let (repository, cancel) = (Repository::open(clone.root())?, &attempt.cancel);
        let history = load(task)?.ok_or_else(|| Error::internal("a job names no task"))?;
        let watcher = Watcher { cancel, progress: &|note| attempt.report(note) };
        // Pushed with the branch, so that a job which is done again finds that it has landed.
        let pin = format!("refs/whetstone/landings/{task}");
        let mut refused_at = None;
        loop {
            self.fetch(clone, &[BRANCHES, &format!("+{pin}*:{pin}*")], cancel)?;
            let Some(head) = repository.tip(branch)? else {
                let message = format!("the team's repository has no branch {branch} to land on.");
                return Ok(not_landed(Error::new(Code::NotFound, message).into()));
            };
            let earlier = repository.git().resolve(&pin)?;
            if let Some(commit) = earlier.filter(|it| repository.is_ancestor(it, &head) == Ok(true))
            {
                return Ok(Outcome::Landed(Merge::none(&head, commit, true).record(Some(branch))));
            }
            if let Some((_, error)) = refused_at.take().filter(|(at, _)| *at == head) {
                let Error { message, .. } = error;
                let message =
                    format!("a Bridge worker must be allowed to push {branch}: {message}");
                return Ok(not_landed(Error::new(Code::Forbidden, message).into()));
            }
            let sources = Sources { load, frozen: frozen.clone(), remote: Some(&self.url) };
            let destination = Destination { branch: Some(branch), head: &head, verify: true };
            let merge = match merge::make_from(sources, clone, &history, destination, watcher) {
                Ok(merge) => merge,
                Err(refusal) if is_final(&refusal.error) => return Ok(not_landed(refusal)),
                Err(fault) => return Err(fault.error),
            };
            let reference = format!("refs/heads/{branch}");
            let refspecs =
                [format!("{}:{reference}", merge.commit), format!("+{}:{pin}", merge.commit)];
            let lease = Some((&*reference, Some(&head)));
            match self.push(clone, &[&refspecs[0], &refspecs[1]], lease, cancel) {
                Ok(()) => return Ok(Outcome::Landed(merge.record(Some(branch)))),
                Err(error) => refused_at = Some((head, error)),
            }
        }
    }
}

/// Whether another worker would find the same.
fn is_final(error: &Error) -> bool {
    matches!(
        error.code,
        Code::MergeConflict | Code::MergeFailed | Code::UnjudgedCommits | Code::CommitNotFound
    )
}

fn not_landed(NotLanded { error, evidence }: NotLanded) -> Outcome {
    let error = Error { message: without_credentials(&error.message), ..error };
    Outcome::NotLanded { problem: Problem::from(&error), evidence }
}
