//! Where a shift gets its tasks: this clone's store, or a team's server.

pub mod local;
pub mod remote;

use std::path::PathBuf;

use whetstone_core::{Caller, Fault, Result};
use whetstone_gate::{AgentWorkspace, Judge};
use whetstone_repo::Commit;
use whetstone_tasks::exam::{Exam, Scrutiny};
use whetstone_tasks::history::History;
use whetstone_tasks::list::{self, Summary};
use whetstone_tasks::records::NeedsPerson;
use whetstone_tasks::scrutiny::Finish;
use whetstone_tasks::unmerged::UnmergedCommit;
use whetstone_tasks::{ExecutionId, TaskId, review};

pub use crate::branch::Prepared;

/// A task that the shift has claimed.
pub struct Held {
    /// The task.
    pub task: TaskId,
    /// The claim.
    pub execution: ExecutionId,
    /// The private workspace.
    pub dir: PathBuf,
    /// Whether that holds the work of an earlier claim.
    pub has_kept_work: bool,
    /// What the agent should know of it, such as that its setup has failed.
    pub warning: Option<String>,
}

/// What goes with the work in a workspace.
pub struct Submission<'a> {
    /// What the worker says of it.
    pub report: Option<String>,
    /// How it is to be judged.
    pub scrutiny: Scrutiny,
    /// The exam that `scrutiny` names.
    pub exam: Option<&'a Exam>,
}

/// Reading tasks, which is all that a report needs.
pub trait Records: Sync {
    /// As `task_list`.
    fn list(&self, caller: &Caller, request: list::Request) -> Result<list::Reply>;
    /// All that is on record about a task.
    fn history(&self, caller: &Caller, task: &TaskId) -> Result<History>;
    /// The tasks that were accepted while someone had `branch` checked out, and have not landed since.
    fn waiting_to_land(&self, _branch: &str) -> Result<Vec<TaskId>> {
        Ok(Vec::new())
    }
    /// The accepted tasks that are on no branch, and that a person could land here.
    fn not_landed(&self) -> Result<Vec<TaskId>> {
        Ok(Vec::new())
    }
    /// The commits of `branch` that the person has yet to merge, if that can be told.
    fn unmerged(&self, _branch: &str) -> Result<Option<Vec<UnmergedCommit>>> {
        Ok(None)
    }
}

/// What a shift does to tasks. It learns what came of each step from the task's history.
pub trait Queue: Records {
    /// The gate on this machine, with the repository that has the commits.
    fn judge(&self) -> &Judge;
    /// Refuses a branch that no task could land on.
    fn check_branch(&self, branch: &str) -> Result<()>;
    /// Makes the landing branch ready for a shift.
    fn prepare_branch(&self, caller: &Caller, branch: &str, is_alone: bool) -> Result<Prepared>;
    /// Lands a task that is [waiting to](Records::waiting_to_land).
    fn land(&self, caller: &Caller, task: &TaskId, branch: &str) -> Result<()>;
    /// Claims a task, with a workspace at the tip of `branch`.
    fn claim(&self, caller: &Caller, task: &TaskId, branch: &str) -> Result<Held>;
    /// The workspace of a claim, and the commit that it is based on now.
    fn workspace(&self, held: &Held) -> Result<(AgentWorkspace, Commit)>;
    /// Has the workspace judged, and waits for that. Gives what has been done to the workspace since.
    fn submit(
        &self,
        caller: &Caller,
        held: &Held,
        submission: Submission<'_>,
    ) -> Result<Option<String>, Fault>;

    /// Lets a draft that has passed go on, waits for the landing that this may start, and gives the same.
    fn finish(&self, caller: &Caller, task: &TaskId, finish: Finish) -> Result<Option<String>>;

    /// Keeps an examiner's work with the task of a claim.
    fn save_exam(&self, caller: &Caller, execution: &ExecutionId, exam: &Exam) -> Result<()>;
    /// Gives a reviewer's verdicts, waits for the landing that they may start, and gives the same.
    fn review(
        &self,
        caller: &Caller,
        task: &TaskId,
        request: review::Request,
    ) -> Result<Option<String>>;
    /// Waits until a task is no longer being judged.
    fn wait(&self, caller: &Caller, task: &TaskId) -> Result<()>;
    /// Lets go of a task, with its work kept. A candidate goes on to be judged, reviewed and landed.
    fn leave(&self, caller: &Caller, execution: &ExecutionId) -> Result<()>;
    /// The same, but no shift takes it again until a person has acted.
    fn set_aside(&self, caller: &Caller, execution: &ExecutionId, need: NeedsPerson) -> Result<()>;
    /// Renews the caller's leases.
    fn renew(&self, caller: &Caller) -> Result<()>;
    /// Asked when no task is ready or in hand: whether to go on waiting. It may add tasks.
    fn expects_more(&self) -> Result<bool> {
        Ok(false)
    }
}

/// Every task that matches `request`, from all pages.
pub fn all(records: &dyn Records, caller: &Caller, request: list::Request) -> Result<Vec<Summary>> {
    let mut request = list::Request { limit: Some(100), ..request };
    let mut found = Vec::new();
    loop {
        let page = records.list(caller, request.clone())?;
        found.extend(page.tasks);
        request.cursor = page.next_cursor;
        if request.cursor.is_none() {
            return Ok(found);
        }
    }
}
