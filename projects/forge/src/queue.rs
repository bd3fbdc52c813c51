//! The tasks of issues, as a shift's queue. Each is judged against the base of its own pull request.

use whetstone_core::{Caller, Code, Error, Fault, Result};
use whetstone_gate::{AgentWorkspace, Judge};
use whetstone_repo::{Commit, Merged};
use whetstone_tasks::exam::Exam;
use whetstone_tasks::history::History;
use whetstone_tasks::records::NeedsPerson;
use whetstone_tasks::scrutiny::Finish;
use whetstone_tasks::{ExecutionId, TaskId, list, review};
use whetstone_work::queue::local::Local;
use whetstone_work::queue::{Held, Prepared, Queue, Records, Submission};

use crate::exams;
use crate::http::is_outage;
use crate::liaison::Liaison;
use crate::ticket::Ticket;

pub struct Issues<'a> {
    pub local: Local<'a>,
    pub liaison: &'a Liaison<'a>,
    /// Whether the shift waits for more issues.
    pub watches: bool,
}

impl Issues<'_> {
    /// The ticket of a task that is ready.
    fn ticket_of(&self, caller: &Caller, task: &TaskId) -> Result<Ticket> {
        // A ticket ends only after its task has been cancelled, so it is read first.
        let ticket = self.liaison.desk.tickets.of_task(task)?.filter(Ticket::is_live);
        if !self.history(caller, task)?.task.is_ready() {
            return Err(Error::new(Code::NotReady, format!("{task} is not ready.")));
        }
        ticket.ok_or_else(|| {
            let message = format!("{task} was for an issue that no longer needs it. Cancel it, and label the issue again.");
            Error::new(Code::InvalidState, message)
        })
    }

    /// Moves the issue's landing branch to the tip of its base. In an outage, the last known tip will do.
    fn follow_base(&self, ticket: &Ticket) -> Result<()> {
        let desk = &self.liaison.desk;
        match desk.connection.fetch() {
            Err(error) if is_outage(&error) => {}
            other => other?,
        }
        self.move_branch(&ticket.landing_branch(), &desk.base_tip(ticket)?)
    }

    fn move_branch(&self, branch: &str, commit: &Commit) -> Result<()> {
        if self.judge().repository().move_branch(branch, commit)? {
            return Ok(());
        }
        let message = format!(
            "{branch} is checked out, and a shift has to move it. Switch to another branch there."
        );
        Err(Error::new(Code::BranchCheckedOut, message))
    }

    /// Whether the workspace holds no more than `work`, with which its round began.
    fn is_unchanged(&self, held: &Held, work: &Commit) -> Result<bool, Fault> {
        let (repository, (workspace, base)) = (self.judge().repository(), self.workspace(held)?);
        let now = workspace.snapshot(repository, &base, "Compare", &self.judge().frozen().gate)?;
        let made_on = repository.git().resolve(&format!("{work}^"))?;
        let began = repository.merge_from(made_on.as_ref(), &base, work)?;
        Ok(matches!(began, Merged::Clean(tree) if tree == now.tree))
    }
}

impl Records for Issues<'_> {
    fn list(&self, caller: &Caller, request: list::Request) -> Result<list::Reply> {
        self.local.list(caller, request)
    }

    fn history(&self, caller: &Caller, task: &TaskId) -> Result<History> {
        self.local.history(caller, task)
    }
}

impl Queue for Issues<'_> {
    fn judge(&self) -> &Judge {
        self.local.judge()
    }

    fn check_branch(&self, _: &str) -> Result<()> {
        Ok(())
    }

    /// No task lands on `branch`. It is a copy of the default branch, on which the shift tries the gate.
    fn prepare_branch(&self, _: &Caller, branch: &str, _: bool) -> Result<Prepared> {
        self.liaison.settle()?;
        let connection = self.liaison.desk.connection;
        let (address, tip) = (&connection.address, connection.default_tip()?);
        self.move_branch(branch, &tip)?;
        let origin = format!(
            "Issues of {} with the label {} become pull requests into {} ({}).",
            address.repo,
            address.label,
            connection.default_branch(),
            tip.short()
        );
        Ok(Prepared { origin, notices: Vec::new() })
    }

    fn land(&self, caller: &Caller, task: &TaskId, branch: &str) -> Result<()> {
        self.local.land(caller, task, branch)
    }

    fn claim(&self, caller: &Caller, task: &TaskId, _: &str) -> Result<Held> {
        self.liaison.carry_on()?;
        let ticket = self.ticket_of(caller, task)?;
        self.follow_base(&ticket)?;
        let (exam, work) = exams::inherited(&self.liaison.desk, &ticket)?.unzip();
        let branch = ticket.landing_branch();
        let held = self.local.claim_with(caller, task, &branch, work.or(ticket.round.work))?;
        let history = self.history(caller, task)?;
        if let Some(exam) = exam.filter(|_| history.exams.is_empty()) {
            let exam = Exam { number: 1, version: history.task.version, ..exam };
            self.save_exam(caller, &held.execution, &exam)?;
        }
        Ok(held)
    }

    fn workspace(&self, held: &Held) -> Result<(AgentWorkspace, Commit)> {
        self.local.workspace(held)
    }

    fn submit(
        &self,
        caller: &Caller,
        held: &Held,
        submission: Submission<'_>,
    ) -> Result<Option<String>, Fault> {
        // With no ticket the task has been cancelled, and the submission says so.
        if let Some(ticket) = self.liaison.desk.tickets.of_task(&held.task)?.filter(Ticket::is_live)
        {
            // The work so far has passed before, and would again.
            if let Some(work) =
                ticket.round.work.as_ref().filter(|_| ticket.round.cause.is_feedback())
                && self.is_unchanged(held, work)?
            {
                return Err(whetstone_tasks::no_change(work));
            }
            self.follow_base(&ticket)?;
        }
        self.local.submit(caller, held, submission)
    }

    fn finish(&self, caller: &Caller, task: &TaskId, finish: Finish) -> Result<Option<String>> {
        self.local.finish(caller, task, finish)
    }

    fn save_exam(&self, caller: &Caller, execution: &ExecutionId, exam: &Exam) -> Result<()> {
        self.local.save_exam(caller, execution, exam)
    }

    fn review(
        &self,
        caller: &Caller,
        task: &TaskId,
        request: review::Request,
    ) -> Result<Option<String>> {
        self.local.review(caller, task, request)
    }

    fn wait(&self, caller: &Caller, task: &TaskId) -> Result<()> {
        self.local.wait(caller, task)
    }

    fn leave(&self, caller: &Caller, execution: &ExecutionId) -> Result<()> {
        self.local.leave(caller, execution).inspect(|()| self.liaison.wake())
    }

    fn set_aside(&self, caller: &Caller, execution: &ExecutionId, need: NeedsPerson) -> Result<()> {
        self.local.set_aside(caller, execution, need).inspect(|()| self.liaison.wake())
    }

    fn renew(&self, caller: &Caller) -> Result<()> {
        self.local.renew(caller)
    }

    fn expects_more(&self) -> Result<bool> {
        self.liaison.carry_on()?;
        if !self.watches {
            // A pull request that opens now may free the issues that it blocked.
            self.liaison.settle()?;
        }
        Ok(self.watches)
    }
}
