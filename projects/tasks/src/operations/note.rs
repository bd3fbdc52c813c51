//! Keeping a claim, or giving it up.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Result};
use whetstone_store::Timestamp;

use super::isolate;
use super::upkeep::upkeep;
use crate::lifecycle;
use crate::model::event::EventKind;
use crate::model::ids::ExecutionId;
use crate::model::limits;
use crate::model::phase::{State, Trigger};
use crate::model::records::Execution;
use crate::tasks::Tasks;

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
        lifecycle::save_held(db, &task, &mut execution)?;
        if request.release {
            lifecycle::advance(db, &mut task, Trigger::Release, text.clone())?;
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
        let (mut task, execution) = lifecycle::live_execution(db, execution)?;
        db.save_execution(&Execution { is_left: true, ..execution })?;
        lifecycle::advance(db, &mut task, Trigger::Leave, None)
    })?;
    isolate::tidy(tasks);
    Ok(())
}
