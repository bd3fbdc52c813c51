//! Doing a task's jobs in the clone that its candidate was submitted in.

use whetstone_core::{Code, Error, Fault, Result, Workspace};
use whetstone_gate::Watcher;
use whetstone_store::jobs::{self, Work};
use whetstone_store::{Store, Transaction};

use crate::db::{self, Db};
use crate::job::{self, Goal, Job, Ticket};
use crate::judging::{self, Findings};
use crate::landing::branch::{Branch, Tip, land};
use crate::landing::local::{self, LocalBranch};
use crate::landing::merge::{Landing, Merge, NotLanded};
use crate::lineage::gather;
use crate::lineage::origins::Origins;
use crate::machine::Machine;
use crate::settle::{JobResult, settle};

pub struct LocalJobs {
    pub store: Store,
    pub workspace: Workspace,
}

impl Work for LocalJobs {
    type Payload = Ticket;
    type Output = JobResult;

    fn run(&self, ticket: &Ticket, run: &jobs::Attempt) -> Result<JobResult> {
        let job = db::read(&self.store, |db| ticket.job(db))?;
        let watcher = Watcher { cancel: &run.cancel, progress: &|note| run.report(note) };
        Ok(match &job.goal {
            Goal::Judge(origins) => match self.judge(ticket, &job, origins, watcher) {
                Ok(findings) => JobResult::Findings(Box::new(findings)),
                Err(fault) => JobResult::Problem(fault.into()),
            },
            Goal::Land(branch) => match self.land(ticket, &job, branch, watcher) {
                Ok(merge) => JobResult::Landed(merge.landed),
                Err(failure) => {
                    JobResult::NotLanded { problem: failure.problem(), evidence: failure.evidence }
                }
            },
        })
    }

    fn settle(&self, tx: &Transaction, key: &str, result: &Result<JobResult>) -> Result<()> {
        let db = &Db { tx, actor: None };
        match result {
            Ok(result) => settle(db, key, result)?,
            Err(error) => settle(db, key, &JobResult::Problem(error.clone().into()))?,
        };
        Ok(())
    }
}

impl LocalJobs {
    fn judge(
        &self,
        ticket: &Ticket,
        job: &Job,
        origins: &Origins,
        watcher: Watcher<'_>,
    ) -> Result<Findings, Fault> {
        let (contract, frozen) = db::read(&self.store, |db| {
            Ok((db.contract(&job.task, job.version)?.open()?, db.gate(job.gate_digest.as_ref())?))
        })?;
        let judge = Machine::local(&self.workspace, &self.store)?.judge(frozen)?;
        let repository = judge.repository();
        repository.pin(&format!("tasks/{}", ticket.key()), &job.candidate)?;
        let tip = gather::local_tip(repository, origins.target.as_deref())?;
        let mut findings = judging::judge(&judge, job, origins, &contract, tip, watcher)?;
        if findings.lineage.base != findings.lineage.fork {
            repository.pin(&format!("bases/{}", ticket.key()), &findings.lineage.base)?;
        }
        if self.store.is_shared() {
            findings.comparison.attach_logs()?;
        }
        Ok(findings)
    }

    fn land(
        &self,
        ticket: &Ticket,
        job: &Job,
        name: &str,
        watcher: Watcher<'_>,
    ) -> Result<Merge, NotLanded> {
        let Self { store, workspace } = self;
        let _lock = local::wait_for_lock(&workspace.state()?, name, watcher.cancel)?;
        let history = db::read(store, |db| db.history(&db.task(&job.task)?))?;
        let judge = local::judge_of_merges(workspace, store, &history)?;
        let load = |id: &_| db::read(store, |db| db.find_history(id));
        let landing =
            Landing { judge: &judge, history: &history, load: &load, verify: true, watcher };

        let (repository, task) = (judge.repository(), &job.task);
        let start = gather::local_tip(repository, Some(name))?.unwrap_or(job.base.clone());
        let branch = LocalBranch { repository, name, start, task };
        land(&landing, &mut AcceptingBranch { branch, store, ticket })
    }
}

/// A landing branch that moves inside the transaction that accepts the task, so that a task which
/// was cancelled or revised meanwhile never lands.
struct AcceptingBranch<'a> {
    branch: LocalBranch<'a>,
    store: &'a Store,
    ticket: &'a Ticket,
}

impl AcceptingBranch<'_> {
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
