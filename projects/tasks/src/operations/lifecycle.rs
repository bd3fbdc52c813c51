//! The changes of a task's state that several operations make, with all that follows from each.

use whetstone_core::{Actor, Code, Error, Result};

use super::verify;
use crate::contract::{Contract, Sealed};
use crate::db::Db;
use crate::model::state::Step;
use crate::policy::Ruling;
use crate::records::{Attempt, Event, EventKind, Execution, Progress, Task, Writer};
use crate::{ExecutionId, State, TaskId};

pub const DEFAULT_PRIORITY: i32 = 2;

/// What a new task has besides its contract.
pub struct NewTask {
    pub state: State,
    pub priority: i32,
    pub labels: Vec<String>,
    pub writer: Option<Actor>,
    pub written_on: Option<String>,
    /// For its first event.
    pub remark: Option<String>,
}

/// Adds a task that depends on nothing yet.
pub fn create(db: &Db, contract: &Contract, sealed: &Sealed, new: NewTask) -> Result<Task> {
    let (now, actor) = (db.now(), db.actor.map(str::to_owned));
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
        writers: Vec::from_iter(new.writer.map(|actor| Writer { version: 1, actor })),
        written_on: new.written_on,
        landed: None,
        imported: false,
        holders: Vec::new(),
        waivers: Vec::new(),
        needs_person: None,
        attempts: 0,
        events: 1,
        created_at: now,
        updated_at: now,
        counted: None,
    };
    db.save_task(&mut task)?;
    db.relabel(&task, &[])?;
    db.add_contract(contract, sealed)?;
    let (kind, text) = (EventKind::Created, new.remark);
    let event = Event { number: 1, at: now, kind, actor, version: 1, execution: None, text };
    db.add_event(&task.id, &event)?;
    Ok(task)
}

/// Makes a stored task depend on `needs` and no other, and saves it.
pub fn link(db: &Db, task: &mut Task, needs: Vec<TaskId>) -> Result<()> {
    task.blocked_by.clear();
    for need in &needs {
        if !db.task(need)?.state.is_done() {
            task.blocked_by.push(need.clone());
        }
    }
    task.depends_on = needs;
    db.save_dependencies(task)?;
    db.save_task(task)
}

/// Puts an event on the record of a task that is stored. The caller saves the task.
pub fn record(db: &Db, task: &mut Task, kind: EventKind, text: Option<String>) -> Result<()> {
    task.events += 1;
    task.updated_at = db.now();
    let event = Event {
        number: task.events,
        at: task.updated_at,
        kind,
        actor: db.actor.map(str::to_owned),
        version: task.version,
        execution: task.execution.clone(),
        text,
    };
    db.add_event(&task.id, &event)
}

/// An execution that has not lost its task, with that task.
pub fn live_execution(db: &Db, id: &ExecutionId) -> Result<(Task, Execution)> {
    let (task, execution) = db.execution(id)?;
    let cause = match execution.ended {
        None if !execution.has_lapsed(db.now()) => return Ok((task, execution)),
        Some(EventKind::Accepted) => return Ok((task, execution)),
        None | Some(EventKind::Expired) => "its lease ran out".to_owned(),
        Some(event) => format!("the task was {event}"),
    };
    let message = format!(
        "execution {id} is over: {cause}. Your files are as you left them. To go on, claim {} again.",
        task.id
    );
    Err(Error::new(Code::LeaseLost, message))
}

/// Counts the actor among those who have held `execution`. The caller saves both records.
pub fn add_holder(db: &Db, task: &mut Task, execution: &mut Execution) {
    let Some(actor) = db.actor else { return };
    for names in [&mut task.holders, &mut execution.held_by] {
        if !names.iter().any(|name| name == actor) {
            names.push(actor.to_owned());
        }
    }
}

/// Saves a task and its execution, whose lease is renewed if it runs in the task's state.
pub fn save_held(db: &Db, task: &mut Task, execution: &mut Execution) -> Result<()> {
    let lease_runs = task.state == State::Claimed;
    execution.lease_expires_at = lease_runs.then(|| db.lease_end(execution.lease_s));
    db.save_execution(execution)?;
    db.save_task(task)
}

/// Takes a step after which nobody holds the task, and ends its execution and its job.
pub fn end_claim(
    db: &Db,
    task: &mut Task,
    step: Step,
    event: EventKind,
    text: Option<String>,
) -> Result<()> {
    task.advance(step)?;
    record(db, task, event, text)?;
    if let Some(execution) = db.execution_of(task)? {
        cancel_verification(db, &execution)?;
        db.save_execution(&Execution { ended: Some(event), lease_expires_at: None, ..execution })?;
    }
    task.execution = None;
    db.save_task(task)
}

pub fn cancel_verification(db: &Db, execution: &Execution) -> Result<()> {
    let latest = db.latest_attempt(execution)?;
    let Some(attempt) = latest.filter(|it| it.progress == Progress::Running) else { return Ok(()) };
    let queue = verify::queue(attempt.repository.as_deref());
    queue.cancel(db.tx, &verify::key(&execution.task, attempt.number))?;
    db.save_attempt(&execution.task, &Attempt { progress: Progress::Cancelled, ..attempt })
}

/// Stores the policy's ruling on the attempt in hand, and gives that attempt.
pub fn apply(db: &Db, task: &mut Task, ruling: Ruling) -> Result<Attempt> {
    let missing = || Error::internal("a ruling is about no attempt");
    let mut execution = db.execution_of(task)?.ok_or_else(missing)?;
    let mut attempt = db.latest_attempt(&execution)?.ok_or_else(missing)?;
    attempt.evidence = ruling.evidence;
    task.state = ruling.state;
    let is_landing = task.state == State::Verifying;
    attempt.progress = if is_landing { Progress::Running } else { Progress::Finished };
    if is_landing {
        (attempt.problem, attempt.merge_evidence) = (None, Vec::new());
    }
    db.save_attempt(&task.id, &attempt)?;
    if task.state == State::Accepted {
        execution.ended = Some(EventKind::Accepted);
        record(db, task, EventKind::Accepted, Some(attempt.candidate.to_string()))?;
        unblock_dependents(db, &task.id)?;
    }
    save_or_open(db, task, &mut execution)?;
    if is_landing {
        verify::start(db, task)?;
    }
    Ok(attempt)
}

/// As [`save_held`], but a task that has come back to a holder who has left is opened.
pub fn save_or_open(db: &Db, task: &mut Task, execution: &mut Execution) -> Result<()> {
    save_held(db, task, execution)?;
    if task.state == State::Claimed && execution.is_left {
        end_claim(db, task, Step::Release, EventKind::Released, None)?;
    }
    Ok(())
}

fn unblock_dependents(db: &Db, done: &TaskId) -> Result<()> {
    for id in db.dependents(done)? {
        let mut dependent = db.task(&id)?;
        dependent.blocked_by.retain(|need| need != done);
        db.save_task(&mut dependent)?;
    }
    Ok(())
}
