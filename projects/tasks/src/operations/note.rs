//! Keeping a claim, or giving it up.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Result};
use whetstone_store::Timestamp;

use crate::model::limits;
use crate::model::state::Step;
use crate::operations::upkeep::upkeep;
use crate::operations::{isolate, lifecycle};
use crate::records::EventKind;
use crate::{ExecutionId, State, Tasks};

/// What `task_note` takes.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// From task_claim.
    pub execution: ExecutionId,
    /// Kept in the task's events.
    pub text: Option<String>,
    /// Give the task up.
    #[serde(default)]
    pub release: bool,
}

/// What `task_note` answers.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Reply {
    /// The task's state.
    pub state: State,
    /// Null unless the task is `claimed`.
    pub lease_expires_at: Option<Timestamp>,
}

/// Renews a lease or gives it up. The caller counts from then on as having held the task.
pub fn note(tasks: &Tasks, caller: &Caller, request: Request) -> Result<Reply> {
    let text = request.text.filter(|text| !text.is_empty());
    limits::check_size("text", &text, limits::TEXT_BYTES)?;
    upkeep(tasks, caller)?;
    let reply = tasks.write(caller, |db| {
        let (mut task, mut execution) = lifecycle::live_execution(db, &request.execution)?;
        lifecycle::add_holder(db, &mut task, &mut execution);
        if text.is_some() && !request.release {
            lifecycle::record(db, &mut task, EventKind::Noted, text.clone())?;
        }
        lifecycle::save_held(db, &mut task, &mut execution)?;
        if request.release {
            lifecycle::end_claim(db, &mut task, Step::Release, EventKind::Released, text.clone())?;
            execution.lease_expires_at = None;
        }
        Ok(Reply { state: task.state, lease_expires_at: execution.lease_expires_at })
    })?;
    isolate::tidy(tasks);
    Ok(reply)
}

/// Says that the holder of `execution` will not come back. Its candidate goes on to be reviewed and
/// landed, and if either fails the task is opened, as it is at once if it has none under way.
pub fn leave(tasks: &Tasks, caller: &Caller, execution: &ExecutionId) -> Result<()> {
    tasks.write(caller, |db| {
        let (mut task, mut execution) = lifecycle::live_execution(db, execution)?;
        execution.is_left = true;
        lifecycle::save_or_open(db, &mut task, &mut execution)
    })?;
    isolate::tidy(tasks);
    Ok(())
}
