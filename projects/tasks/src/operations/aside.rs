//! Setting a task aside for a person, and sending it back to the agents.

use whetstone_core::{Caller, Code, Error, Result};

use crate::model::limits;
use crate::model::state::Step;
use crate::operations::list::Summary;
use crate::operations::upkeep::upkeep;
use crate::operations::{isolate, lifecycle};
use crate::records::{EventKind, NeedsPerson};
use crate::{ExecutionId, TaskId, Tasks};

/// Gives a task up, with its work kept. No shift takes it again until it is revised or retried.
pub fn set_aside(
    tasks: &Tasks,
    caller: &Caller,
    execution: &ExecutionId,
    need: NeedsPerson,
) -> Result<()> {
    limits::check_size("text", &need.text, limits::TEXT_BYTES)?;
    upkeep(tasks, caller)?;
    tasks.write(caller, |db| {
        let (mut task, _) = lifecycle::live_execution(db, execution)?;
        lifecycle::end_claim(
            db,
            &mut task,
            Step::Release,
            EventKind::SetAside,
            Some(need.text.clone()),
        )?;
        task.needs_person = Some(need.clone());
        db.save_task(&mut task)
    })?;
    isolate::tidy(tasks);
    Ok(())
}

/// Lets shifts take a task that one has set aside. The next agent is given `note`.
pub fn retry(tasks: &Tasks, caller: &Caller, id: &TaskId, note: Option<&str>) -> Result<Summary> {
    let note = note.filter(|note| !note.trim().is_empty()).map(str::to_owned);
    limits::check_size("note", &note, limits::TEXT_BYTES)?;
    if caller.actor.is_agent() {
        let message =
            "only a person can send a task back to the agents, from a terminal of their own.";
        return Err(Error::new(Code::NotIndependent, message));
    }
    upkeep(tasks, caller)?;
    tasks.write(caller, |db| {
        let mut task = db.task(id)?;
        if task.needs_person.take().is_none() {
            let message = format!(
                "task {id} is {}, and no shift has set it aside, so there is nothing to retry.",
                task.state
            );
            return Err(Error::new(Code::InvalidState, message));
        }
        lifecycle::record(db, &mut task, EventKind::Retried, note.clone())?;
        db.save_task(&mut task)?;
        Ok(Summary::of(task, None))
    })
}
