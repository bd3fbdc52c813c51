//! Doing a task's jobs in the clone that its candidate was submitted in.

mod accepting;
mod merged;

use whetstone_core::{Error, Fault, Result, Workspace};
use whetstone_gate::{Judge, Watcher, alters_the_checks};
use whetstone_repo::Tree;
use whetstone_store::jobs::{self, Work};
use whetstone_store::{Store, Transaction};

use crate::db::{self, Db};
use crate::job::{Goal, Job, Ticket};
use crate::judging::{Findings, Judging};
use crate::landing::branch::land;
use crate::landing::local;
use crate::landing::merge::{Landing, Merge, NotLanded, judge_merge};
use crate::landing::queue::{Turn, wait_for_turn};
use crate::lineage::gather;
use crate::lineage::origins::Origins;
use crate::machine::Machine;
use crate::model::history::History;
use crate::model::ids::TaskId;
use crate::policy;
use crate::settle::{self, JobResult};
use accepting::AcceptingBranch;
use merged::NotPassed;

pub struct LocalJobs {
    pub store: Store,
    pub workspace: Workspace,
}

impl Work for LocalJobs {
    type Payload = Ticket;
    type Output = JobResult;

    fn run(&self, ticket: &Ticket, run: &jobs::Attempt) -> Result<JobResult> {
        let job = &db::read(&self.store, |db| ticket.job(db))?;
        let watcher = Watcher { cancel: &run.cancel, progress: &|note| run.report(note) };
        let doing = Doing { store: &self.store, workspace: &self.workspace, ticket, job, watcher };
        Ok(match &job.goal {
            Goal::Judge(origins) => {
                doing.judge(origins).unwrap_or_else(|fault| JobResult::Problem(fault.into()))
            }
            Goal::Land(branch) => result_of(doing.land(branch)),
        })
    }

    fn settle(&self, tx: &Transaction, key: &str, result: &Result<JobResult>) -> Result<()> {
        let db = &Db { tx, actor: None };
        match result {
            Ok(result) => settle::settle(db, key, result)?,
            Err(error) => settle::settle(db, key, &JobResult::Problem(error.clone().into()))?,
        };
        Ok(())
    }
}

/// One job that is under way.
struct Doing<'a> {
    store: &'a Store,
    workspace: &'a Workspace,
    ticket: &'a Ticket,
    job: &'a Job,
    watcher: Watcher<'a>,
}

impl Doing<'_> {
    fn judge(&self, origins: &Origins) -> Result<JobResult, Fault> {
        let Self { store, workspace, ticket, job, watcher } = *self;
        let (contract, frozen) = db::read(store, |db| {
            Ok((db.contract(&job.task, job.version)?.open()?, db.gate(job.gate_digest.as_ref())?))
        })?;
        let judge = &Machine::local(workspace, store)?.judge(frozen)?;
        let repository = judge.repository();
        repository.pin(&format!("tasks/{}", ticket.key()), &job.candidate)?;
        let tip = gather::local_tip(repository, origins.target.as_deref())?;
        let judging = &Judging::prepare(judge, job, origins, &contract, tip)?;
        if judging.lineage.base != judging.lineage.fork {
            repository.pin(&format!("bases/{}", ticket.key()), &judging.lineage.base)?;
        }
        match self.judge_in_line(judge, judging)? {
            Some(result) => Ok(result),
            None => Ok(JobResult::Findings(self.shareable(judging.alone(watcher)?)?)),
        }
    }

    /// Judges the candidate's merge and lands that. `None` if it has to be judged as it is after all.
    fn judge_in_line(
        &self,
        judge: &Judge,
        judging: &Judging<'_>,
    ) -> Result<Option<JobResult>, Fault> {
        let mut history = self.history()?;
        if let Some(attempt) = history.attempts.pop() {
            history.attempts.push(judging.lineage.noted_in(attempt));
        }
        let Some(name) = self.branch_to_join(judge, judging, &history)? else { return Ok(None) };
        let load = |id: &_| self.find_history(id);
        let landing = Landing::new(judge, &history, &load, self.watcher);
        let (branch, line) =
            (self.branch(judge, name)?, local::line_dir(&self.workspace.state()?, name));
        let turn = wait_for_turn(&landing, &branch, &line, |forecast, request, watcher| {
            merged::judge((judge, judging), &history, forecast, request, watcher)
        })?;

        let (tree, passed) = match &turn.judged {
            Some((tree, Ok(passed))) => (tree, passed),
            _ => return turn.into_failure().map_or(Ok(None), |it| self.after_failure(judging, it)),
        };
        let findings = self.shareable(passed.findings.clone())?;
        if !self.pass(&findings, passed.is_merged.then_some(tree)) {
            return Ok(None);
        }
        // The commit's message tells of the evidence, which is on record only now.
        let history = self.history()?;
        Ok(Some(result_of(self.take_turn(turn, &Landing { history: &history, ..landing }, name))))
    }

    fn after_failure(
        &self,
        judging: &Judging<'_>,
        failure: NotPassed,
    ) -> Result<Option<JobResult>, Fault> {
        Ok(match failure {
            NotPassed::AsItIs(outcome) => Some(JobResult::Findings(self.shareable((*outcome)?)?)),
            NotPassed::MergeFails(failure) => {
                let findings = self.shareable(judging.alone(self.watcher)?)?;
                let passes_alone = self.pass(&findings, None);
                Some(if passes_alone {
                    result_of(Err(*failure))
                } else {
                    JobResult::Findings(findings)
                })
            }
            NotPassed::Inconclusive => None,
        })
    }

    /// Makes this the job that lands the candidate. False, with nothing changed, unless the policy lets it land.
    fn pass(&self, findings: &Findings, merged: Option<&Tree>) -> bool {
        let key = self.ticket.key();
        db::write(self.store, None, |db| settle::pass_in_line(db, &key, findings, merged)).is_ok()
    }

    /// The landing branch, if the candidate is likely to land there at once. One that then does not
    /// would cost all behind it their runs.
    fn branch_to_join<'h>(
        &self,
        judge: &Judge,
        judging: &Judging<'_>,
        history: &'h History,
    ) -> Result<Option<&'h str>, Fault> {
        let name = history.live().and_then(|execution| execution.landing_branch());
        let is_expected = policy::expects_to_land(history) && judging.lineage.carries.is_empty();
        let Some(name) = name.filter(|_| is_expected) else { return Ok(None) };
        let of_merges = local::judge_of_merges(self.workspace, self.store, history)?;
        let may_join = of_merges.frozen().gate == judge.frozen().gate
            && !judge.repository().is_checked_out(name)?
            && !alters_the_checks(judge, &judging.as_it_is())?;
        Ok(may_join.then_some(name))
    }

    fn land(&self, name: &str) -> Result<Merge, NotLanded> {
        let history = &self.history()?;
        let judge = &local::judge_of_merges(self.workspace, self.store, history)?;
        let load = |id: &_| self.find_history(id);
        let landing = Landing::new(judge, history, &load, self.watcher);
        let (branch, line) =
            (self.branch(judge, name)?, local::line_dir(&self.workspace.state()?, name));
        let turn = wait_for_turn(&landing, &branch, &line, |forecast, request, watcher| {
            if landing.has_judged(&forecast.tree)? {
                return Ok(());
            }
            judge_merge(
                judge,
                Some(history),
                &forecast.others,
                (request, &forecast.onto_name),
                watcher,
            )
        })?;
        let passed = match &turn.judged {
            Some((_, Err(_))) => return Err(turn.into_failure().expect("it has failed")),
            judged => judged.as_ref().map(|(tree, _)| tree.clone()),
        };
        self.take_turn(turn, &Landing { passed: passed.as_ref(), ..landing }, name)
    }

    fn take_turn<T, E>(
        &self,
        turn: Turn<T, E>,
        landing: &Landing<'_>,
        name: &str,
    ) -> Result<Merge, NotLanded> {
        let _lock = local::wait_for_lock(&self.workspace.state()?, name, self.watcher.cancel)?;
        let merge = land(landing, &mut self.branch(landing.judge, name)?)?;
        turn.end(landing, &merge)?;
        Ok(merge)
    }

    fn branch<'b>(&'b self, judge: &'b Judge, name: &'b str) -> Result<AcceptingBranch<'b>> {
        AcceptingBranch::new(judge.repository(), self.store, (self.ticket, self.job), name)
    }

    /// A shared store has readers on other machines, who cannot open this one's logs.
    fn shareable(&self, mut findings: Findings) -> Result<Box<Findings>> {
        if self.store.is_shared() {
            findings.comparison.attach_logs()?;
        }
        Ok(Box::new(findings))
    }

    fn history(&self) -> Result<History> {
        self.find_history(&self.job.task)?.ok_or_else(|| Error::internal("a job names no task"))
    }

    fn find_history(&self, id: &TaskId) -> Result<Option<History>> {
        db::read(self.store, |db| db.find_history(id))
    }
}

fn result_of(landing: Result<Merge, NotLanded>) -> JobResult {
    match landing {
        Ok(merge) => JobResult::Landed(merge.landed),
        Err(failure) => {
            JobResult::NotLanded { problem: failure.problem(), evidence: failure.evidence }
        }
    }
}
