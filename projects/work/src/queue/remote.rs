//! The tasks of a team's server. Bridge workers judge and land them, and this machine only works.

mod branch;
mod workspaces;

use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use whetstone_core::{Caller, Cancel, Code, Error, Fault, Result, Workspace};
use whetstone_gate::{AgentWorkspace, Frozen, Judge, SealedGate};
use whetstone_repo::Commit;
use whetstone_tasks::exam::Exam;
use whetstone_tasks::history::History;
use whetstone_tasks::records::NeedsPerson;
use whetstone_tasks::scrutiny::Finish;
use whetstone_tasks::team::origin::Origin;
use whetstone_tasks::team::shift::{Answer, Call, Operation, Opinion};
use whetstone_tasks::{CAUGHT_UP, ExecutionId, State, TaskId, list, review};

use super::{Held, Queue, Records, Submission};
use crate::branch::Prepared;
use crate::journal;
use crate::options::Options;
use branch::TeamBranch;
use workspaces::Workspaces;

/// A verdict is asked for after the first of these, and then less often, down to the second.
const POLLS: (Duration, Duration) = (Duration::from_millis(50), Duration::from_secs(2));

/// The way to a team's servers.
pub trait Server: Sync {
    /// Makes a call with an `agent` token.
    fn call(&self, call: &Call) -> Result<Answer>;
    /// Makes one with a `reviewer` token.
    fn review(&self, opinion: &Opinion) -> Result<Answer>;
}

/// A team's tasks, for reading.
#[derive(Clone, Copy)]
pub struct Team<'a>(pub &'a dyn Server);

/// The queue of a shift against a team's server.
pub struct Remote<'a> {
    team: Team<'a>,
    workspaces: Workspaces,
    branch: String,
    /// After this, a verdict for which no worker has come is not waited for.
    deadline: SystemTime,
}

impl Team<'_> {
    /// The settings that are frozen for the team.
    pub fn gate(&self) -> Result<Frozen> {
        self.ask::<SealedGate>("", Operation::Gate)?.open()
    }

    fn ask<Reply: DeserializeOwned>(&self, shift: &str, operation: Operation) -> Result<Reply> {
        Ok(open(self.0.call(&Call { shift: shift.to_owned(), operation })?)?)
    }
}

fn open<Reply: DeserializeOwned>(answer: Answer) -> Result<Reply, Fault> {
    let reply = answer.outcome.map_err(|problem| problem.fault())?;
    serde_json::from_value(reply)
        .map_err(|cause| Error::new(Code::ProtocolError, cause.to_string()).into())
}

/// The caller's name, if it is a shift's. Anyone else only reads.
fn shift_of(caller: &Caller) -> &str {
    Some(&*caller.actor.name).filter(|name| journal::is_a_shift(name)).unwrap_or_default()
}

impl Records for Team<'_> {
    fn list(&self, caller: &Caller, request: list::Request) -> Result<list::Reply> {
        self.ask(shift_of(caller), Operation::List(request))
    }

    fn history(&self, caller: &Caller, task: &TaskId) -> Result<History> {
        self.ask(shift_of(caller), Operation::History { task: task.clone() })
    }
}

impl<'a> Remote<'a> {
    /// Clones the repository at `url` under the state directory of `workspace`, or updates that clone.
    pub fn new(
        team: Team<'a>,
        url: &str,
        workspace: &Workspace,
        options: &Options,
    ) -> Result<Self> {
        if options.reviewer.is_some() || options.examiner.is_some() {
            open::<()>(team.0.review(&Opinion::Nothing)?)?;
        }
        let origin = Origin::new(workspace, url)?;
        let workspaces = Workspaces::new(origin, workspace.state()?, options.frozen.clone())?;
        let (branch, deadline) = (options.branch.clone(), SystemTime::now() + options.length);
        Ok(Self { team, workspaces, branch, deadline })
    }

    /// Waits for a verdict. After a merge that failed, merges the branch's new tip into the workspace.
    fn follow_up(&self, caller: &Caller, task: &TaskId) -> Result<Option<String>> {
        self.wait(caller, task)?;
        let history = self.history(caller, task)?;
        let Some((execution, attempt)) = history.in_hand() else { return Ok(None) };
        if execution.is_left || !attempt.problem.as_ref().is_some_and(|it| it.is_failed_merge()) {
            return Ok(None);
        }
        let tip = self.workspaces.fetch_tip(&self.branch, &caller.cancel)?;
        let warning =
            self.workspaces.fill(caller, task, &execution.id, &tip, Some(attempt.work()))?;
        let warning = warning.unwrap_or_default();
        Ok(Some(format!("{CAUGHT_UP} {warning}")))
    }
}

impl Records for Remote<'_> {
    fn list(&self, caller: &Caller, request: list::Request) -> Result<list::Reply> {
        self.team.list(caller, request)
    }

    fn history(&self, caller: &Caller, task: &TaskId) -> Result<History> {
        self.team.history(caller, task)
    }
}

impl Queue for Remote<'_> {
    fn judge(&self) -> &Judge {
        &self.workspaces.judge
    }

    fn check_branch(&self, branch: &str) -> Result<()> {
        crate::branch::check_name(self.judge().repository(), branch)
    }

    fn prepare_branch(&self, caller: &Caller, name: &str, _: bool) -> Result<Prepared> {
        let record = &|moves| self.team.ask(shift_of(caller), Operation::Rebuilt { moves });
        let branch = TeamBranch { workspaces: &self.workspaces, tasks: self, record, caller, name };
        self.workspaces.put_away_abandoned(&caller.cancel)?;
        branch.prepare()
    }

    fn land(&self, _: &Caller, task: &TaskId, _: &str) -> Result<()> {
        Err(Error::internal(format!(
            "{task} waits to land, though only workers land a team's tasks"
        )))
    }

    fn claim(&self, caller: &Caller, task: &TaskId, branch: &str) -> Result<Held> {
        let tip = self.workspaces.fetch_tip(branch, &caller.cancel)?;
        let claim =
            Operation::Claim { task: task.clone(), branch: branch.to_owned(), base: tip.clone() };
        self.team.ask::<()>(shift_of(caller), claim)?;
        let history = self.history(caller, task)?;
        let live = history.live().filter(|it| it.holder.ends_with(&caller.actor.name));
        let execution = live
            .ok_or_else(|| Error::new(Code::NotReady, format!("{task} was taken away.")))?
            .id
            .clone();
        let set_up = || {
            let work = self.workspaces.kept_work(&history, &caller.cancel)?;
            let warning = self.workspaces.fill(caller, task, &execution, &tip, work.as_ref())?;
            let dir = self.workspaces.workspace(&execution)?.dir().to_owned();
            Ok(Held {
                task: task.clone(),
                execution: execution.clone(),
                dir,
                has_kept_work: work.is_some(),
                warning,
            })
        };
        set_up().inspect_err(|_| drop(self.leave(caller, &execution)))
    }

    fn workspace(&self, held: &Held) -> Result<(AgentWorkspace, Commit)> {
        let (_, base) = self.workspaces.task_and_base(&held.execution)?;
        Ok((self.workspaces.workspace(&held.execution)?, base))
    }

    fn submit(
        &self,
        caller: &Caller,
        held: &Held,
        submission: Submission<'_>,
    ) -> Result<Option<String>, Fault> {
        let Submission { report, mut scrutiny, exam } = submission;
        let paper = exam.and_then(Exam::sitting).map(|it| it.paper);
        let [work, commit] =
            self.workspaces.push_candidate(&held.execution, paper, &caller.cancel)?;
        scrutiny.work = paper.map(|_| work);
        // Another shift may have rebuilt the branch just as the task was claimed. The commit would
        // then bring back what was taken off it, so the work must go on under a new claim.
        if !self.workspaces.rests_on(&held.execution, &self.branch, &caller.cancel)? {
            let message = format!("{} was rebuilt under {}.", self.branch, held.task);
            return Err(Error::new(Code::LeaseLost, message).into());
        }
        let operation =
            Operation::Submit { execution: held.execution.clone(), commit, report, scrutiny };
        open::<()>(self.team.0.call(&Call { shift: shift_of(caller).to_owned(), operation })?)?;
        Ok(self.follow_up(caller, &held.task)?)
    }

    fn finish(&self, caller: &Caller, task: &TaskId, finish: Finish) -> Result<Option<String>> {
        self.team.ask::<()>(shift_of(caller), Operation::Finish(finish))?;
        self.follow_up(caller, task)
    }

    fn save_exam(&self, _: &Caller, execution: &ExecutionId, exam: &Exam) -> Result<()> {
        Ok(open(self.team.0.review(&Opinion::Exam(execution.clone(), exam.clone()))?)?)
    }

    fn review(
        &self,
        caller: &Caller,
        task: &TaskId,
        request: review::Request,
    ) -> Result<Option<String>> {
        open::<()>(self.team.0.review(&Opinion::Verdicts(request))?)?;
        self.follow_up(caller, task)
    }

    fn wait(&self, caller: &Caller, task: &TaskId) -> Result<()> {
        let mut pause = POLLS.0;
        loop {
            let history = self.history(caller, task)?;
            let is_in_vain = history.stalled.is_some() && SystemTime::now() >= self.deadline;
            if history.task.state != State::Verifying || is_in_vain || caller.cancel.is_cancelled()
            {
                return Ok(());
            }
            std::thread::sleep(pause);
            pause = POLLS.1.min(pause + pause / 4);
        }
    }

    fn leave(&self, caller: &Caller, execution: &ExecutionId) -> Result<()> {
        self.workspaces.put_away(execution, &Cancel::new())?;
        self.team.ask(shift_of(caller), Operation::Leave { execution: execution.clone() })
    }

    fn set_aside(&self, caller: &Caller, execution: &ExecutionId, need: NeedsPerson) -> Result<()> {
        self.workspaces.put_away(execution, &Cancel::new())?;
        self.team.ask(shift_of(caller), Operation::SetAside { execution: execution.clone(), need })
    }

    fn renew(&self, caller: &Caller) -> Result<()> {
        // Any call renews its caller's leases.
        self.list(caller, list::Request { limit: Some(1), ..Default::default() }).map(drop)
    }
}
