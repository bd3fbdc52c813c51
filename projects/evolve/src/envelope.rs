//! The keys by which a host decides whether to tick again.
//!
//! Hosts differ in which key they read, so all are set here, from the state alone. A key that is
//! not given is absent, never false.

#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use serde::Serialize;
use whetstone_core::{Code, Error};

use crate::view::{LoopState, Phase};

/// Ticks on an open run that are answered without an error.
const PATIENT_REDIRECTS: u32 = 3;
const FUSE: Code = Code::PendingRedirectLoop;

/// What every reply of the loop begins with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Envelope {
    /// Whether the call went as it should.
    pub ok: bool,
    /// Where the loop stands after the call.
    pub state: LoopState,
    /// The tool to call next, or `stop_and_report`.
    #[serde(skip_serializing_if = "Option::is_none")]
    next_action: Option<Action>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tick_again: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retryable: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    soft_continue: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gate_soft_continue: Option<bool>,
    /// The open run.
    #[serde(skip_serializing_if = "Option::is_none")]
    run_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    preserve_pending: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    abandon_run: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    action_required: Option<Action>,
    #[serde(skip_serializing_if = "Option::is_none")]
    session_not_failed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    loop_fuse: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stop_reason: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Error>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    SwarmTick,
    SwarmSolidify,
    StopAndReport,
}

impl Envelope {
    /// The run that is open.
    pub fn run(&self) -> Option<&str> {
        self.run_id.as_deref()
    }

    /// Why the call failed, if it did.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    /// For a call that did its work: go on, wait or stop, as the phase after it says.
    pub(crate) fn after(phase: &Phase) -> Self {
        let halt = Self { tick_again: Some(false), retryable: Some(false), ..Self::bare(phase) };
        match phase {
            Phase::Idle => Self {
                next_action: Some(Action::SwarmTick),
                tick_again: Some(true),
                retryable: Some(true),
                soft_continue: Some(true),
                gate_soft_continue: Some(true),
                ..Self::bare(phase)
            },
            Phase::Pending(run) => Self {
                next_action: Some(Action::SwarmSolidify),
                run_id: Some(run.clone()),
                preserve_pending: Some(true),
                abandon_run: Some(false),
                action_required: Some(Action::SwarmSolidify),
                ..halt
            },
            Phase::Done(why) => halt.stop(why.into()),
            Phase::Blocked(error) => halt.stop(error.code.as_str()),
        }
    }

    /// For `swarm_boot` and `swarm_status`.
    pub(crate) fn of_status(phase: &Phase, soft_gap: bool) -> Self {
        let plain = Self::after(phase);
        match phase {
            Phase::Pending(_) if soft_gap => Self { gate_soft_continue: Some(true), ..plain },
            _ => plain,
        }
    }

    /// For `swarm_doctor`, which must never be what sets a host ticking.
    pub(crate) fn of_doctor(phase: &Phase) -> Self {
        let bare = Self::bare(phase);
        match phase {
            Phase::Idle => {
                Self { soft_continue: Some(true), next_action: Some(Action::SwarmTick), ..bare }
            }
            Phase::Pending(_) => Self { soft_continue: Some(true), ..Self::after(phase) },
            Phase::Done(_) => Self { next_action: Some(Action::StopAndReport), ..bare },
            Phase::Blocked(_) => Self { soft_continue: Some(false), ..bare },
        }
    }

    /// For the `count`th tick on an open run. Each step stops a host that ignored the one before.
    pub(crate) fn of_redirect(run: &str, count: u32) -> Self {
        let hold = Self::after(&Phase::Pending(run.to_owned()));
        let redirect = Self { session_not_failed: Some(true), ..hold };
        if count <= 1 {
            return redirect;
        }
        let fuse = Self { ok: false, loop_fuse: Some(FUSE.as_str()), ..redirect };
        if count <= PATIENT_REDIRECTS {
            return fuse;
        }
        let message = format!(
            "swarm_tick was called {count} times while the run {run} is open. Its edits are safe. \
             Stop ticking and call swarm_solidify."
        );
        fuse.refuse(Error::new(FUSE, message))
    }

    /// For a call that failed. An open run stays open, and otherwise the host is told to stop.
    pub(crate) fn of_failure(phase: &Phase, error: Error) -> Self {
        match phase {
            Phase::Pending(_) => Self { ok: false, error: Some(error), ..Self::after(phase) },
            Phase::Idle => Self::after(phase).stop(error.code.as_str()).refuse(error),
            Phase::Done(_) | Phase::Blocked(_) => Self::after(phase).refuse(error),
        }
    }

    fn bare(phase: &Phase) -> Self {
        Self { ok: !matches!(phase, Phase::Blocked(_)), state: phase.state(), ..Self::default() }
    }

    fn stop(self, reason: &'static str) -> Self {
        Self {
            next_action: Some(Action::StopAndReport),
            tick_again: Some(false),
            retryable: Some(false),
            stop_reason: Some(reason),
            ..self
        }
    }

    fn refuse(self, error: Error) -> Self {
        let no = Some(false);
        Self { ok: false, soft_continue: no, gate_soft_continue: no, error: Some(error), ..self }
    }
}
