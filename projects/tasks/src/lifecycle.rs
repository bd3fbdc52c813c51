//! Every change of a task's state, with all that follows from it.

use whetstone_core::{Code, Error, Result};

use crate::contract::{Contract, Sealed};
use crate::ledger::Ledger;
use crate::records::{Attempt, Event, EventKind, Execution, Progress, Task};
use crate::state::Step;
use crate::{ExecutionId, State, TaskId, evidence, verify};

pub(crate) const DEFAULT_PRIORITY: i32 = 2;

/// What a new task has besides its contract.
pub(crate) struct Particulars {
    pub state: State,
    pub priority: i32,
    pub labels: Vec<String>,
    /// For its first event.
    pub remark: Option<String>,
}

impl Ledger<'_> {
    /// Adds a task that depends on nothing yet.
    pub fn create(&self, contract: &Contract, sealed: &Sealed, new: Particulars) -> Result<Task> {
        let (now, actor) = (self.tx.now(), self.actor.map(str::to_owned));
        let mut task = Task {
            id: contract.task.clone(),
            title: contract.title.clone(),
            state: new.state,
            version: 1,
            priority: new.priority,
            labels: new.labels,
            depends_on: Vec::new(),
            blocked_by: Vec::new(),
            execution: None,
            authors: Vec::from_iter(actor.clone()),
            holders: Vec::new(),
            waivers: Vec::new(),
            attempts: 0,
            events: 1,
            created_at: now,
            updated_at: now,
            counted: None,
        };
        self.save_task(&mut task)?;
        self.relabel(&task, &[])?;
        self.add_contract(contract, sealed)?;
        let (kind, text) = (EventKind::Created, new.remark);
        let event = Event { number: 1, at: now, kind, actor, version: 1, execution: None, text };
        self.add_event(&task.id, &event)?;
        Ok(task)
    }

    /// Makes a stored task depend on `needs` and no other, and saves it.
    pub fn link(&self, task: &mut Task, needs: Vec<TaskId>) -> Result<()> {
        self.tx.execute("DELETE FROM task_dependencies WHERE task = $1", [&task.id])?;
        task.blocked_by.clear();
        for need in &needs {
            if !self.task(need)?.state.is_done() {
                task.blocked_by.push(need.clone());
            }
            self.tx.execute("INSERT INTO task_dependencies VALUES ($1, $2)", [&task.id, need])?;
        }
        task.depends_on = needs;
        self.save_task(task)
    }

    /// An execution that has not lost its task, with that task.
    pub fn live_execution(&self, id: &ExecutionId) -> Result<(Task, Execution)> {
        let (task, execution) = self.execution(id)?;
        let cause = match execution.ended {
            None if !self.has_lapsed(&execution) => return Ok((task, execution)),
            Some(EventKind::Accepted) => return Ok((task, execution)),
            None | Some(EventKind::Expired) => "its lease ran out".to_owned(),
            Some(event) => format!("the task was {event}"),
        };
        let message = format!(
            "execution {id} is over: {cause}. Your files are as you left them. To go on, claim {} \
             again.",
            task.id
        );
        Err(Error::new(Code::LeaseLost, message))
    }

    pub fn has_lapsed(&self, execution: &Execution) -> bool {
        execution.lease_expires_at.is_some_and(|end| end <= self.tx.now())
    }

    /// Counts the actor among those who have held `execution`. The caller saves both records.
    pub fn hold(&self, task: &mut Task, execution: &mut Execution) {
        let Some(actor) = self.actor else { return };
        for names in [&mut task.holders, &mut execution.held_by] {
            if !names.iter().any(|name| name == actor) {
                names.push(actor.to_owned());
            }
        }
    }

    /// Saves a task and its execution, whose lease is renewed if it runs in the task's state.
    pub fn save_held(&self, task: &mut Task, execution: &mut Execution) -> Result<()> {
        let runs = task.state == State::Claimed;
        execution.lease_expires_at = runs.then(|| self.lease_from_now(execution.lease_s).0);
        self.save_execution(execution)?;
        self.save_task(task)
    }

    /// Takes a step after which nobody holds the task, and ends its execution and its job.
    pub fn let_go(
        &self,
        task: &mut Task,
        step: Step,
        event: EventKind,
        text: Option<String>,
    ) -> Result<()> {
        advance(task, step)?;
        self.note(task, event, text)?;
        if let Some(execution) = self.execution_of(task)? {
            self.cancel_verification(&execution)?;
            let ended = Some(event);
            self.save_execution(&Execution { ended, lease_expires_at: None, ..execution })?;
        }
        task.execution = None;
        self.save_task(task)
    }

    pub fn cancel_verification(&self, execution: &Execution) -> Result<()> {
        let latest = self.latest_attempt(execution)?;
        let Some(attempt) = latest.filter(|it| it.progress == Progress::Running) else {
            return Ok(());
        };
        let queue = verify::queue(attempt.repository.as_deref());
        queue.cancel(self.tx, &verify::key(&execution.task, attempt.number))?;
        self.save_attempt(&execution.task, &Attempt { progress: Progress::Cancelled, ..attempt })
    }

    /// Moves a task to where the evidence of its latest attempt puts it, and saves all three. This
    /// is the only place where a task is accepted.
    pub fn weigh(
        &self,
        task: &mut Task,
        execution: &mut Execution,
        attempt: &mut Attempt,
    ) -> Result<()> {
        for item in attempt.evidence.iter_mut().filter(|item| item.is_unmet()) {
            let mut waivers = task.waivers.iter().filter(|waiver| {
                (waiver.version, &waiver.criterion) == (execution.version, &item.criterion)
                    && waiver.candidate.as_ref().is_none_or(|only| *only == attempt.candidate)
            });
            item.waiver = waivers.next_back().cloned();
        }
        self.save_attempt(&task.id, attempt)?;
        advance(task, Step::Weigh(evidence::weigh(&attempt.evidence)))?;
        if task.state == State::Accepted {
            execution.ended = Some(EventKind::Accepted);
            self.note(task, EventKind::Accepted, Some(attempt.candidate.to_string()))?;
            self.unblock_dependents(&task.id)?;
        }
        self.save_held(task, execution)
    }

    fn unblock_dependents(&self, done: &TaskId) -> Result<()> {
        let sql = "SELECT task FROM task_dependencies WHERE needs = $1 ORDER BY task";
        for id in self.tx.values(sql, [done])? {
            let mut dependent = self.task(&id)?;
            dependent.blocked_by.retain(|need| need != done);
            self.save_task(&mut dependent)?;
        }
        Ok(())
    }
}

/// Takes `step`, or says why the task cannot.
pub(crate) fn advance(task: &mut Task, step: Step) -> Result<()> {
    task.state = task.state.after(step).ok_or_else(|| settled(task))?;
    Ok(())
}

/// The error for asking of a task what its state does not allow.
pub(crate) fn settled(task: &Task) -> Error {
    let way_out = match task.state {
        State::Accepted | State::ClosedUnverified => "That is final: add a task for further work.",
        State::Cancelled => "Reopen it first, with `whetstone tasks reopen` or cancel: false.",
        State::Open => "Claim it first.",
        State::Claimed => "Submit a candidate that passes its commands first.",
        State::Verifying => "Wait for its commands, with workflow_get and wait_s.",
        State::Review => "It waits for task_review.",
    };
    Error::new(Code::InvalidState, format!("task {} is {}. {way_out}", task.id, task.state))
}
