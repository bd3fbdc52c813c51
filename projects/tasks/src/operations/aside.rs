//! Setting a task aside for a person, and sending it back to the agents.

use whetstone_core::{Caller, Code, Error, Result};

use super::isolate;
use super::list::Summary;
use super::upkeep::upkeep;
use crate::lifecycle;
use crate::model::ids::{ExecutionId, TaskId};
use crate::model::limits;
use crate::model::phase::{Phase, Trigger};
use crate::model::records::NeedsPerson;
use crate::tasks::Tasks;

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
        task.needs_person = Some(need.clone());
        lifecycle::advance(db, &mut task, Trigger::SetAside, Some(need.text.clone()))
    })?;
    isolate::tidy(tasks);
    Ok(())
}

/// Lets shifts take a task that one has set aside. The next agent is given `note`.
///
/// `seen` is how many events the task had when the person looked at it, if that is known.
pub fn retry(
    tasks: &Tasks,
    caller: &Caller,
    id: &TaskId,
    note: Option<&str>,
    seen: Option<u32>,
) -> Result<Summary> {
    let note = note.filter(|note| !note.trim().is_empty()).map(str::to_owned);
    limits::check_size("note", &note, limits::TEXT_BYTES)?;
    if caller.actor.is_agent() {
        let message =
            "only a person can retry a task. Ask one to run this command in their own terminal.";
        return Err(Error::new(Code::NotIndependent, message));
    }
    upkeep(tasks, caller)?;
    tasks.write(caller, |db| {
        let mut task = db.task(id)?;
        if seen.is_some_and(|seen| seen != task.events) {
            let message =
                "nothing was retried: the task has changed. Reload to see it as it is now.";
            return Err(Error::new(Code::CandidateChanged, message));
        }
        if task.phase != Phase::SetAside {
            let message = format!(
                "task {id} is {}, and no shift has set it aside, so there is nothing to retry.",
                task.state
            );
            return Err(Error::new(Code::InvalidState, message));
        }
        lifecycle::advance(db, &mut task, Trigger::Retry, note.clone())?;
        Ok(Summary::of(task, None))
    })
}
