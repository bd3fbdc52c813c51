//! Moving a task from one phase to the next, in the store.
//!
//! [`advance`] asks the pure [`step`] function where a trigger leads, and carries out its effects.
//! Nothing else changes a task's phase.

use whetstone_core::{Actor, Code, Error, Result};

use crate::db::Db;
use crate::job;
use crate::model::contract::{Contract, Sealed};
use crate::model::event::{Event, EventKind};
use crate::model::ids::{ExecutionId, TaskId};
use crate::model::phase::{Decision, Effect, Phase, Terms, Trigger, step};
use crate::model::records::{Attempt, Execution, Progress, Task, Writer};
use crate::policy::Ruling;

pub const DEFAULT_PRIORITY: i32 = 2;

/// Moves a task on and saves it, or says why its phase does not allow `trigger`.
///
/// The caller has saved any change to the task's execution and attempt. `text` goes with the event
/// that is recorded.
pub fn advance(db: &Db, task: &mut Task, trigger: Trigger, text: Option<String>) -> Result<()> {
    let mut execution = db.execution_of(task)?;
    let terms = execution.as_ref().map_or_else(Terms::default, |execution| Terms {
        lands: execution.lands,
        has_holder_left: execution.is_left,
    });
    let (phase, effects) = step(task.phase, trigger, terms).ok_or_else(|| task.refusal())?;
    (task.phase, task.state) = (phase, phase.state());
    task.needs_person.take_if(|_| phase != Phase::SetAside);

    let mut ended_by = None;
    for effect in effects {
        match effect {
            Effect::Record(kind) => record(db, task, kind, text.clone())?,
            Effect::StartJob => start_job(db, task)?,
            Effect::FinishJob => end_jobs(db, task, Progress::Finished)?,
            Effect::EndClaim(kind) => {
                end_jobs(db, task, Progress::Cancelled)?;
                record(db, task, kind, text.clone())?;
                (task.execution, ended_by) = (None, Some(kind));
            }
            Effect::Accept => {
                let candidate = db.attempt(&task.id, task.attempts)?.candidate;
                record(db, task, EventKind::Accepted, Some(candidate.to_string()))?;
                unblock_dependents(db, &task.id)?;
                ended_by = Some(EventKind::Accepted);
            }
        }
    }
    match &mut execution {
        Some(execution) => {
            execution.ended = ended_by.or(execution.ended);
            save_held(db, task, execution)
        }
        None => db.save_task(task),
    }
}

/// Stores the policy's ruling on the latest attempt, and moves the task on as that decides.
pub fn apply(db: &Db, task: &mut Task, Ruling { evidence, decision }: Ruling) -> Result<()> {
    let mut attempt = Attempt { evidence, ..db.attempt(&task.id, task.attempts)? };
    attempt.scrutiny.is_draft = decision == Decision::Draft;
    db.save_attempt(&task.id, &attempt)?;
    advance(db, task, Trigger::Decide(decision), None)
}

/// What a new task has besides its contract.
pub struct NewTask {
    pub phase: Phase,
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
    let task = Task {
        id: contract.task.clone(),
        title: contract.title.clone(),
        phase: new.phase,
        state: new.phase.state(),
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
    };
    db.add_task(&task)?;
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

/// Adds an event to the history of a task that is stored. The caller saves the task.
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
        Some(event) => format!("the task was {event}").replace('_', " "),
    };
    let message = format!(
        "your claim {id} has ended, because {cause}. Your files are as you left them. To go on, \
         claim {} again.",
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

/// Saves a task and its execution. The lease runs only while the holder works, and is renewed then.
pub fn save_held(db: &Db, task: &Task, execution: &mut Execution) -> Result<()> {
    let lease_runs = task.phase == Phase::Working;
    execution.lease_expires_at = lease_runs.then(|| db.lease_end(execution.lease_s));
    db.save_execution(execution)?;
    db.save_task(task)
}

fn start_job(db: &Db, task: &Task) -> Result<()> {
    let latest = db.attempt(&task.id, task.attempts)?;
    end_jobs(db, task, Progress::Cancelled)?;
    // A merge that is tried again leaves its earlier failure behind.
    let attempt = Attempt {
        progress: Progress::Running,
        problem: None,
        merge_evidence: Vec::new(),
        ..latest
    };
    db.save_attempt(&task.id, &attempt)?;
    job::start(db, task, &attempt)
}

/// Removes the job of any attempt that has one, and leaves that attempt at `progress`.
fn end_jobs(db: &Db, task: &Task, progress: Progress) -> Result<()> {
    for attempt in db.attempts(&task.id)?.into_iter().filter(|it| it.progress == Progress::Running)
    {
        job::remove(db, &task.id, &attempt)?;
        db.save_attempt(&task.id, &Attempt { progress, ..attempt })?;
    }
    Ok(())
}

fn unblock_dependents(db: &Db, done: &TaskId) -> Result<()> {
    for id in db.dependents(done)? {
        let mut dependent = db.task(&id)?;
        dependent.blocked_by.retain(|need| need != done);
        db.save_task(&dependent)?;
    }
    Ok(())
}
