//! The entries of a task's history.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;
use whetstone_store::Timestamp;

use super::ids::ExecutionId;

/// Something that happened to a task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    /// From 1.
    pub number: u32,
    /// When.
    pub at: Timestamp,
    /// What.
    pub kind: EventKind,
    /// Who caused it, unless Whetstone did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actor: Option<String>,
    /// The version of the contract at the time.
    pub version: u32,
    /// The execution that held the task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub execution: Option<ExecutionId>,
    /// A note, or the particulars.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

/// A kind of event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EventKind {
    /// The task was added or imported.
    Created,
    /// Its contract got a new version.
    Revised,
    /// Its priority, labels or dependencies changed.
    Updated,
    /// It was cancelled.
    Cancelled,
    /// Its cancellation was undone.
    Reopened,
    /// It was claimed.
    Claimed,
    /// Its execution was taken over.
    Resumed,
    /// Someone left a note.
    Noted,
    /// Its holder gave it up.
    Released,
    /// A shift gave it up, and it waits for a person.
    SetAside,
    /// A person let shifts take it again.
    Retried,
    /// Its lease ran out.
    Expired,
    /// A candidate was submitted.
    Submitted,
    /// A candidate's commands were run.
    Verified,
    /// A reviewer gave a verdict.
    Reviewed,
    /// A person waived a criterion.
    Waived,
    /// A person took a waiver back.
    WaiverWithdrawn,
    /// It was accepted.
    Accepted,
    /// It was merged.
    Landed,
    /// A person has read its accepted change, and keeps it.
    Kept,
    /// A person has sent its accepted change back.
    Rejected,
}
