//! Keeping a claim, or giving it up.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Result};
use whetstone_store::Timestamp;

use crate::records::EventKind;
use crate::state::Step;
use crate::{ExecutionId, State, Tasks, limits};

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

impl Tasks {
    /// Renews a lease or gives it up. The caller counts from then on as having held the task.
    pub fn note(&self, caller: &Caller, request: Request) -> Result<Reply> {
        let text = request.text.filter(|text| !text.is_empty());
        limits::check_size("text", &text, limits::TEXT_BYTES)?;
        self.tend(caller)?;
        self.write(caller, |ledger| {
            let (mut task, mut execution) = ledger.live_execution(&request.execution)?;
            ledger.hold(&mut task, &mut execution);
            if text.is_some() && !request.release {
                ledger.note(&mut task, EventKind::Noted, text.clone())?;
            }
            ledger.save_held(&mut task, &mut execution)?;
            if request.release {
                ledger.let_go(&mut task, Step::Release, EventKind::Released, text.clone())?;
                execution.lease_expires_at = None;
            }
            Ok(Reply { state: task.state, lease_expires_at: execution.lease_expires_at })
        })
    }
}
