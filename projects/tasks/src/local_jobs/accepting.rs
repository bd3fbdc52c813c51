//! The branch that a job of this clone lands its task on.

use whetstone_core::{Code, Error, Result};
use whetstone_repo::Repository;
use whetstone_store::Store;

use crate::db;
use crate::job::{self, Job, Ticket};
use crate::landing::branch::{Branch, Tip};
use crate::landing::local::LocalBranch;
use crate::landing::merge::Merge;
use crate::lineage::gather;
use crate::settle::{JobResult, settle};

/// A landing branch that moves inside the transaction that accepts the task, so that a task which
/// was cancelled or revised meanwhile never lands.
pub struct AcceptingBranch<'a> {
    branch: LocalBranch<'a>,
    store: &'a Store,
    ticket: &'a Ticket,
}

impl<'a> AcceptingBranch<'a> {
    pub fn new(
        repository: &'a Repository,
        store: &'a Store,
        (ticket, job): (&'a Ticket, &Job),
        name: &'a str,
    ) -> Result<Self> {
        let start = gather::local_tip(repository, Some(name))?.unwrap_or(job.base.clone());
        Ok(Self {
            branch: LocalBranch { repository, name, start, task: &ticket.task },
            store,
            ticket,
        })
    }

    /// Names the merge before the branch moves. If the transaction is then lost, the job runs
    /// again and finds that merge on the branch.
    fn pin(&self) -> String {
        format!("landings/{}", self.ticket.key())
    }
}

impl Branch for AcceptingBranch<'_> {
    const TRIES: usize = usize::MAX;

    fn name(&self) -> Option<&str> {
        self.branch.name()
    }

    fn tip(&self) -> Result<Tip> {
        let pinned =
            self.branch.repository.git().resolve(&format!("refs/whetstone/{}", self.pin()))?;
        Ok(Tip { earlier_merge: pinned, ..self.branch.tip()? })
    }

    fn advance(&mut self, from: &Tip, merge: &Merge) -> Result<bool> {
        self.branch.repository.pin(&self.pin(), &merge.commit)?;
        let landed = JobResult::Landed(merge.landed.clone());
        // The transaction may be tried again, and the branch must move only once.
        let mut has_moved = false;
        db::write(self.store, None, |db| {
            if job::waiting_task(db, &self.ticket.key())?.is_none() {
                return Err(Error::new(Code::Cancelled, "the task no longer waits to land."));
            }
            has_moved = has_moved || self.branch.advance(from, merge)?;
            Ok(has_moved && settle(db, &self.ticket.key(), &landed)?)
        })
    }
}
