//! The records as the store keeps them, each with the version of its format.
//!
//! The compiler holds these lists of fields to the model's, so the model cannot change what is stored
//! by accident. A new field may have a default. Any other change is a new version, with a migration.

use serde::{Deserialize, Serialize};
use whetstone_core::Digest;
use whetstone_gate::exam::{Declaration, Paper};
use whetstone_repo::{Change, Commit, SubmoduleCommit, Tree};
use whetstone_store::Timestamp;

use crate::model::event::{Event, EventKind};
use crate::model::evidence::{Evidence, Waiver};
use crate::model::exam::{Dispute, Exam, Scrutiny, Standing};
use crate::model::ids::{ExecutionId, TaskId};
use crate::model::phase::{Phase, State};
use crate::model::records::{
    Attempt, Carried, Execution, Landed, NeedsPerson, Problem, Progress, Site, Task, Writer,
};

#[derive(Serialize, Deserialize)]
#[serde(tag = "format")]
pub enum StoredTask {
    V2(#[serde(with = "TaskV2")] Task),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Task")]
struct TaskV2 {
    id: TaskId,
    title: String,
    phase: Phase,
    state: State,
    version: u32,
    priority: i32,
    labels: Vec<String>,
    depends_on: Vec<TaskId>,
    blocked_by: Vec<TaskId>,
    execution: Option<ExecutionId>,
    authors: Vec<String>,
    #[serde(default)]
    writers: Vec<Writer>,
    written_on: Option<String>,
    landed: Option<Landed>,
    #[serde(default)]
    imported: bool,
    holders: Vec<String>,
    waivers: Vec<Waiver>,
    needs_person: Option<NeedsPerson>,
    attempts: u32,
    events: u32,
    created_at: Timestamp,
    updated_at: Timestamp,
}

impl From<StoredTask> for Task {
    fn from(StoredTask::V2(task): StoredTask) -> Self {
        task
    }
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "format")]
pub enum StoredExecution {
    V1(#[serde(with = "ExecutionV1")] Execution),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Execution")]
struct ExecutionV1 {
    id: ExecutionId,
    task: TaskId,
    version: u32,
    base: Commit,
    gate_digest: Option<Digest>,
    holder: String,
    held_by: Vec<String>,
    site: Option<Site>,
    lease_s: u32,
    lease_expires_at: Option<Timestamp>,
    attempt: Option<u32>,
    claimed_at: Timestamp,
    ended: Option<EventKind>,
    target: Option<String>,
    #[serde(default)]
    is_on_target: bool,
    #[serde(default)]
    lands: bool,
    #[serde(default)]
    is_isolated: bool,
    #[serde(default)]
    is_in_shift: bool,
    #[serde(default)]
    is_left: bool,
    #[serde(default)]
    carried: Vec<String>,
    start: Option<Commit>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "format")]
pub enum StoredAttempt {
    V1(#[serde(with = "AttemptV1")] Attempt),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Attempt")]
struct AttemptV1 {
    number: u32,
    execution: ExecutionId,
    candidate: Commit,
    tree: Option<Tree>,
    snapshot: bool,
    repository: Option<String>,
    report: Option<String>,
    submitted_by: String,
    submitted_at: Timestamp,
    progress: Progress,
    problem: Option<Problem>,
    changes: Vec<Change>,
    changed_files: usize,
    evidence: Vec<Evidence>,
    fork: Option<Commit>,
    base: Option<Commit>,
    #[serde(default)]
    builds_on: Vec<TaskId>,
    #[serde(default)]
    carries: Vec<Carried>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    merged_tree: Option<Tree>,
    #[serde(default)]
    merge_evidence: Vec<Evidence>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    unpushed: Vec<SubmoduleCommit>,
    #[serde(default, skip_serializing_if = "Scrutiny::is_empty")]
    scrutiny: Scrutiny,
}

impl From<StoredAttempt> for Attempt {
    fn from(StoredAttempt::V1(attempt): StoredAttempt) -> Self {
        attempt
    }
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "format")]
pub enum StoredEvent {
    V1(#[serde(with = "EventV1")] Event),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Event")]
struct EventV1 {
    number: u32,
    at: Timestamp,
    kind: EventKind,
    actor: Option<String>,
    version: u32,
    execution: Option<ExecutionId>,
    text: Option<String>,
}

impl From<StoredEvent> for Event {
    fn from(StoredEvent::V1(event): StoredEvent) -> Self {
        event
    }
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "format")]
pub enum StoredExam {
    V1(#[serde(with = "ExamV1")] Exam),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Exam")]
struct ExamV1 {
    number: u32,
    version: u32,
    standing: Standing,
    turns: u32,
    declarations: Vec<Declaration>,
    requires: Vec<String>,
    files: Paper,
    struck: Vec<Dispute>,
}

impl From<StoredExam> for Exam {
    fn from(StoredExam::V1(exam): StoredExam) -> Self {
        exam
    }
}
