//! What `workflow_get` answers.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;
use whetstone_core::Digest;
use whetstone_repo::{Commit, Diff};
use whetstone_store::Timestamp;

use crate::model::contract::Contract;
use crate::model::event::{Event, EventKind};
use crate::model::evidence::Evidence;
use crate::model::history::Refusal;
use crate::model::ids::ExecutionId;
use crate::model::records::{Attempt, Execution, Problem};
use crate::operations::list::Summary;

/// What `workflow_get` answers.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Reply {
    /// The task as it is now.
    pub task: Summary,
    /// The version that was asked for.
    pub contract: Contract<Text>,
    /// Covers the whole contract, whatever this reply leaves out.
    pub digest: Digest,
    /// The latest execution of that version.
    pub execution: Option<ExecutionView>,
    /// For that execution's candidate.
    pub evidence: Vec<Evidence>,
    /// Every refusal by a reviewer, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refusals: Vec<Refusal>,
    /// For a reviewer: what has changed since the last of those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff_since_refusal: Option<Diff>,
    /// How the commands went on the candidate's merge, if that failed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub merge_evidence: Vec<Evidence>,
    /// Oldest first.
    pub events: Vec<Event>,
    /// A page of the log that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<LogPage>,
    /// Null on the last page.
    pub next_cursor: Option<String>,
    /// The parts that were cut to fit the reply. `detail` gives them whole.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub truncated: Vec<&'static str>,
}

/// A part of a command's log.
#[derive(Debug, Serialize, JsonSchema)]
pub struct LogPage {
    /// The criterion whose command wrote it.
    pub criterion: String,
    /// The text.
    pub text: String,
}

/// One claim of a task, with one of its attempts.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ExecutionView {
    /// What `task_note`, `task_submit` and `task_review` take.
    pub id: ExecutionId,
    /// The commit that the work starts from, or once it is verified, what it was judged against.
    pub base: Commit,
    /// The branch that the work is meant for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// The paths that were uncommitted at the claim.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub carried: Vec<String>,
    /// The branch that candidates are put on.
    pub branch: String,
    /// Null unless the task is `claimed`.
    pub lease_expires_at: Option<Timestamp>,
    /// Who holds or held it.
    pub holder: String,
    /// Where the work is done.
    pub worktree: Option<PathBuf>,
    /// The frozen settings that judge it. Null if none were frozen at the claim.
    pub gate_digest: Option<Digest>,
    /// What ended it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended: Option<EventKind>,
    /// The attempt's number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<u32>,
    /// The commit that was submitted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate: Option<Commit>,
    /// What the submitter says was done. It is no evidence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<String>,
    /// What kept the candidate from being verified.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<Problem>,
}

impl ExecutionView {
    pub(crate) fn of(execution: Execution, attempt: Option<&Attempt>) -> Self {
        Self {
            base: attempt.map_or(&execution.base, |attempt| attempt.base(&execution)).clone(),
            id: execution.id,
            target: execution.target,
            carried: execution.carried,
            branch: execution.task.branch(),
            lease_expires_at: execution.lease_expires_at,
            holder: execution.holder,
            worktree: execution.site.map(|site| site.worktree),
            gate_digest: execution.gate_digest,
            ended: execution.ended,
            attempt: attempt.map(|attempt| attempt.number),
            candidate: attempt.map(|attempt| attempt.candidate.clone()),
            report: attempt.and_then(|attempt| attempt.report.clone()),
            problem: attempt.and_then(|attempt| attempt.problem.clone()),
        }
    }
}

/// A long text of a contract, or a marker in its place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Text {
    /// The text.
    Whole(String),
    /// Enough to tell whether a copy of it is current.
    Omitted {
        /// Always true.
        omitted: bool,
        /// Its length in Unicode code points.
        chars: usize,
        /// The SHA-256 of its UTF-8, in hex.
        sha256: String,
    },
}
