//! The tasks of this clone's store, judged on this machine.

use whetstone_core::{Caller, Code, Error, Fault, Result, Workspace};
use whetstone_gate::{AgentWorkspace, Frozen, Judge};
use whetstone_repo::Commit;
use whetstone_tasks::exam::Exam;
use whetstone_tasks::history::History;
use whetstone_tasks::records::NeedsPerson;
use whetstone_tasks::scrutiny::Finish;
use whetstone_tasks::{
    ExecutionId, TaskId, Tasks, claim, list, note, refresh, review, submit, unmerged, workflow,
};

use super::{Held, Queue, Records, Submission};
use crate::branch::{Branch, Prepared};

/// The queue of a shift that needs no server.
pub struct Local<'a> {
    tasks: &'a Tasks,
    workspace: &'a Workspace,
    judge: Judge,
    from: Option<&'a str>,
}

impl<'a> Local<'a> {
    /// The queue of `tasks`, which are those of `workspace`. The landing branch is built on `from`,
    /// or else on what is checked out.
    pub fn new(
        tasks: &'a Tasks,
        workspace: &'a Workspace,
        frozen: Frozen,
        from: Option<&'a str>,
    ) -> Result<Self> {
        Ok(Self { tasks, workspace, judge: Judge::new(workspace, frozen)?, from })
    }

    /// As [`Queue::claim`]. If the task has no work yet, its workspace begins with the snapshot `work`.
    pub fn claim_with(
        &self,
        caller: &Caller,
        task: &TaskId,
        branch: &str,
        work: Option<Commit>,
    ) -> Result<Held> {
        let request = claim::Request {
            task: Some(task.clone()),
            isolate: true,
            resume: true,
            landing_branch: Some(branch.to_owned()),
            first_work: work.clone(),
            ..claim::Request::default()
        };
        let claimed = whetstone_tasks::claim(self.tasks, caller, request)?.claim;
        let claimed =
            claimed.ok_or_else(|| Error::new(Code::NotReady, format!("{task} is not ready.")))?;
        let dir = claimed
            .execution
            .worktree
            .ok_or_else(|| Error::internal("a claim has no workspace"))?;
        let has_kept_work =
            work.is_some() || claimed.previous.is_some_and(|previous| previous.commit.is_some());
        Ok(Held {
            task: task.clone(),
            execution: claimed.execution.id,
            dir,
            has_kept_work,
            warning: claimed.warning,
        })
    }

    fn branch(&'a self, name: &'a str) -> Branch<'a> {
        Branch {
            tasks: self.tasks,
            from: self.from,
            judge: &self.judge,
            workspace: self.workspace,
            name,
        }
    }
}

impl Records for Tasks {
    fn list(&self, caller: &Caller, request: list::Request) -> Result<list::Reply> {
        whetstone_tasks::list(self, caller, request)
    }

    fn history(&self, caller: &Caller, task: &TaskId) -> Result<History> {
        whetstone_tasks::history(self, caller, task)
    }

    fn waiting_to_land(&self, branch: &str) -> Result<Vec<TaskId>> {
        refresh::waiting_to_land(self, branch)
    }

    fn not_landed(&self) -> Result<Vec<TaskId>> {
        unmerged::not_landed(self)
    }

    fn unmerged(&self, branch: &str) -> Result<Option<Vec<unmerged::UnmergedCommit>>> {
        unmerged::on_branch(self, branch)
    }
}

impl Records for Local<'_> {
    fn list(&self, caller: &Caller, request: list::Request) -> Result<list::Reply> {
        self.tasks.list(caller, request)
    }

    fn history(&self, caller: &Caller, task: &TaskId) -> Result<History> {
        self.tasks.history(caller, task)
    }

    fn waiting_to_land(&self, branch: &str) -> Result<Vec<TaskId>> {
        self.tasks.waiting_to_land(branch)
    }
}

impl Queue for Local<'_> {
    fn judge(&self) -> &Judge {
        &self.judge
    }

    fn check_branch(&self, branch: &str) -> Result<()> {
        self.branch(branch).check()
    }

    fn prepare_branch(&self, caller: &Caller, branch: &str, is_alone: bool) -> Result<Prepared> {
        self.branch(branch).prepare(caller, is_alone)
    }

    fn land(&self, caller: &Caller, task: &TaskId, branch: &str) -> Result<()> {
        refresh::land_waiting(self.tasks, caller, task, branch)
    }

    fn claim(&self, caller: &Caller, task: &TaskId, branch: &str) -> Result<Held> {
        self.claim_with(caller, task, branch, None)
    }

    fn workspace(&self, held: &Held) -> Result<(AgentWorkspace, Commit)> {
        whetstone_tasks::workspace_and_base(self.tasks, &held.execution)
    }

    fn submit(
        &self,
        caller: &Caller,
        held: &Held,
        submission: Submission<'_>,
    ) -> Result<Option<String>, Fault> {
        let request = submit::Request {
            execution: held.execution.clone(),
            commit: None,
            report: submission.report,
            rerun: false,
            wait_s: None,
        };
        Ok(submit::submit_with(self.tasks, caller, request, submission.scrutiny)?.warning)
    }

    fn finish(&self, caller: &Caller, _: &TaskId, finish: Finish) -> Result<Option<String>> {
        Ok(whetstone_tasks::finish_draft(self.tasks, caller, &finish, submit::DEFAULT_WAIT_S)?
            .warning)
    }

    fn save_exam(&self, caller: &Caller, execution: &ExecutionId, exam: &Exam) -> Result<()> {
        whetstone_tasks::save_exam(self.tasks, caller, execution, exam)
    }

    fn review(
        &self,
        caller: &Caller,
        _: &TaskId,
        request: review::Request,
    ) -> Result<Option<String>> {
        let mut reviewer = caller.clone();
        reviewer.actor.name = format!("reviewer-of-{}", caller.actor.name);
        Ok(whetstone_tasks::review(self.tasks, &reviewer, request)?.warning)
    }

    fn wait(&self, caller: &Caller, task: &TaskId) -> Result<()> {
        whetstone_tasks::workflow(self.tasks, caller, workflow::Request::of(task.clone())).map(drop)
    }

    fn leave(&self, caller: &Caller, execution: &ExecutionId) -> Result<()> {
        note::leave(self.tasks, caller, execution)
    }

    fn set_aside(&self, caller: &Caller, execution: &ExecutionId, need: NeedsPerson) -> Result<()> {
        whetstone_tasks::set_aside(self.tasks, caller, execution, need)
    }

    fn renew(&self, caller: &Caller) -> Result<()> {
        // Any call renews its caller's leases.
        whetstone_tasks::totals(self.tasks, caller).map(drop)
    }
}
