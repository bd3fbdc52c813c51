//! What is kept about a task. These are stored and exported as JSON, so a new field needs a default.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};
use whetstone_core::{Actor, ActorKind, Code, Digest, Error, Result, text};
use whetstone_repo::{Change, Commit, Tree};
use whetstone_store::Timestamp;

use crate::evidence::{Evidence, Waiver};
use crate::model::state::Step;
use crate::{ExecutionId, State, TaskId};

/// A task with this label is not ready, whatever its dependencies.
pub const HOLD_LABEL: &str = "whetstone:hold";

/// A task, apart from its contracts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    /// Its id.
    pub id: TaskId,
    /// The title of its current contract.
    pub title: String,
    /// Where it stands.
    pub state: State,
    /// The version of its current contract.
    pub version: u32,
    /// Lower goes first.
    pub priority: i32,
    /// For filtering.
    pub labels: Vec<String>,
    /// What must be done first.
    pub depends_on: Vec<TaskId>,
    /// Those of `depends_on` that are not done.
    pub blocked_by: Vec<TaskId>,
    /// The execution that holds it, or that got it accepted.
    pub execution: Option<ExecutionId>,
    /// Who wrote its criteria, and then who made each change to them.
    pub authors: Vec<String>,
    /// Who wrote each version that set or changed its criteria, unless Whetstone 0.1 stored it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub writers: Vec<Writer>,
    /// The branch that was checked out where it was written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub written_on: Option<String>,
    /// Where its accepted work is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub landed: Option<Landed>,
    /// Whether its evidence came from an export, so that nothing here has judged it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub imported: bool,
    /// Everyone who has held it.
    pub holders: Vec<String>,
    /// Every waiver that was given for it.
    pub waivers: Vec<Waiver>,
    /// Why a shift has set it aside, while it is `open` for that reason.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub needs_person: Option<NeedsPerson>,
    /// How many attempts it has had.
    pub attempts: u32,
    /// How many events it has had.
    pub events: u32,
    /// When it was added.
    pub created_at: Timestamp,
    /// The time of its last event.
    pub updated_at: Timestamp,
    /// The state and readiness under which the store's totals count it.
    #[serde(skip)]
    pub(crate) counted: Option<(State, bool)>,
}

impl Task {
    /// Whether it is offered to whoever asks for a task.
    pub fn is_ready(&self) -> bool {
        self.can_be_claimed() && self.needs_person.is_none()
    }

    /// Whether it can be claimed by name, as a person may have an agent do after a shift gave up.
    pub(crate) fn can_be_claimed(&self) -> bool {
        self.state == State::Open && self.blocked_by.is_empty() && !self.is_on_hold()
    }

    /// Whether it has the label [`HOLD_LABEL`].
    pub fn is_on_hold(&self) -> bool {
        self.labels.iter().any(|label| label == HOLD_LABEL)
    }

    /// Takes `step`, or says why the task cannot.
    pub(crate) fn advance(&mut self, step: Step) -> Result<()> {
        self.state = self.state.after(step).ok_or_else(|| self.refusal())?;
        self.needs_person = None;
        Ok(())
    }

    /// The error for asking of it what its state does not allow.
    pub(crate) fn refusal(&self) -> Error {
        let way_out = match self.state {
            State::Accepted | State::ClosedUnverified => {
                "That is final: add a task for further work."
            }
            State::Cancelled => "Reopen it first, with `whetstone tasks reopen` or cancel: false.",
            State::Open => "Claim it first.",
            State::Claimed => "Submit a candidate that passes its commands first.",
            State::Verifying => "Wait for its commands, with workflow_get and wait_s.",
            State::Review => "It waits for task_review.",
        };
        Error::new(Code::InvalidState, format!("task {} is {}. {way_out}", self.id, self.state))
    }
}

/// Who wrote one version of a task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Writer {
    /// The version.
    pub version: u32,
    /// Who.
    pub actor: Actor,
}

/// Where accepted work has been merged.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Landed {
    /// Null for a detached `HEAD`.
    pub branch: Option<String>,
    /// The commit by which the branch has the work.
    pub commit: Commit,
    /// Whether Whetstone judged that commit's contents.
    pub verified: bool,
}

/// Why agents cannot go on with a task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct NeedsPerson {
    /// In a word.
    pub reason: Setback,
    /// The agent's own reason, or what failed last.
    pub text: String,
}

/// What makes a shift set a task aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Setback {
    /// The agent says that it is impossible or unclear.
    Blocked,
    /// Every attempt failed.
    Attempts,
    /// The agent left the same tree twice.
    NoProgress,
}

/// One claim of one version of a task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Execution {
    /// Its id.
    pub id: ExecutionId,
    /// The task.
    pub task: TaskId,
    /// The version of the contract.
    pub version: u32,
    /// The commit that the work starts from.
    pub base: Commit,
    /// The frozen settings at the claim, if there were any.
    pub gate_digest: Option<Digest>,
    /// Whose calls renew the lease.
    pub holder: String,
    /// Everyone who has claimed, resumed, noted or submitted with it, and so cannot review it.
    pub held_by: Vec<String>,
    /// Where the work is done, unless it was claimed over HTTP.
    pub site: Option<Site>,
    /// How long the lease lasts after each call.
    pub lease_s: u32,
    /// Set while the task is `claimed`.
    pub lease_expires_at: Option<Timestamp>,
    /// The number of its latest attempt.
    pub attempt: Option<u32>,
    /// When it began.
    pub claimed_at: Timestamp,
    /// What ended it.
    pub ended: Option<EventKind>,
    /// The branch that its candidates are judged against.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// Whether the work is done on that very branch.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_on_target: bool,
    /// Whether landing there is the last step of acceptance.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lands: bool,
    /// Whether it has a working tree of its own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_isolated: bool,
    /// Whether a shift claimed it, so that no person is watching.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_in_shift: bool,
    /// Whether its holder has gone, so that a task that comes back is opened.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_left: bool,
    /// The paths that were uncommitted at the claim.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub carried: Vec<String>,
    /// The working tree as it was then, if any were.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<Commit>,
}

impl Execution {
    /// The branch that it lands on by itself, if it does.
    pub fn landing_branch(&self) -> Option<&str> {
        self.target.as_deref().filter(|_| self.lands)
    }

    pub(crate) fn has_lapsed(&self, now: Timestamp) -> bool {
        self.lease_expires_at.is_some_and(|end| end <= now)
    }
}

/// A worktree on some machine.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    /// The id of the clone that it belongs to.
    pub repository: String,
    /// Its path.
    pub worktree: PathBuf,
}

/// One submission of a candidate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    /// From 1, among all those of its task.
    pub number: u32,
    /// The execution that it belongs to.
    pub execution: ExecutionId,
    /// The commit.
    pub candidate: Commit,
    /// The commit's contents. Over HTTP, these are known once it has been verified.
    pub tree: Option<Tree>,
    /// Whether Whetstone made the commit from the working tree.
    pub snapshot: bool,
    /// The id of the clone whose servers verify it, or `None` if a Bridge worker does.
    pub repository: Option<String>,
    /// What the submitter says was done. It is no evidence.
    pub report: Option<String>,
    /// Who submitted it.
    pub submitted_by: String,
    /// When.
    pub submitted_at: Timestamp,
    /// How far its verification got.
    pub progress: Progress,
    /// What kept it from being verified.
    pub problem: Option<Problem>,
    /// The first thousand paths at which it differs from the base.
    pub changes: Vec<Change>,
    /// How many such paths there are.
    pub changed_files: usize,
    /// How each criterion stands, once it has been verified.
    pub evidence: Vec<Evidence>,
    /// Where it left its target.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fork: Option<Commit>,
    /// That, with the accepted work that it builds on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<Commit>,
    /// The tasks of that work.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub builds_on: Vec<TaskId>,
    /// The other tasks whose unaccepted work it holds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub carries: Vec<Carried>,
    /// How the commands went on its merge, if that failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub merge_evidence: Vec<Evidence>,
}

impl Attempt {
    /// What it was judged against. `execution` is its own.
    pub fn base<'a>(&'a self, execution: &'a Execution) -> &'a Commit {
        self.base.as_ref().unwrap_or(&execution.base)
    }

    pub(crate) fn fork<'a>(&'a self, execution: &'a Execution) -> &'a Commit {
        self.fork.as_ref().unwrap_or(&execution.base)
    }

    /// Whether it is of the same contents as `other`.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.candidate == other.candidate || (self.tree.is_some() && self.tree == other.tree)
    }
}

/// Another task, whose unaccepted work a candidate holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Carried {
    /// That task.
    pub task: TaskId,
    /// Everyone who has held it.
    pub holders: Vec<String>,
    /// The last reason for which a reviewer refused it.
    pub refusal: Option<String>,
}

/// How far the verification of a candidate got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    /// Its job has not ended.
    Running,
    /// It has evidence, or a problem.
    Finished,
    /// Another candidate took its place, or its execution ended.
    Cancelled,
}

/// What kept a candidate from being verified. It counts as a failure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    /// As in an error.
    pub code: String,
    /// The cause and the way out.
    pub message: String,
}

impl From<&Error> for Problem {
    fn from(error: &Error) -> Self {
        let message = text::clip(&error.message, 1_000);
        Self { code: error.code.to_string(), message }
    }
}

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
    /// It was accepted.
    Accepted,
    /// It was merged.
    Landed,
}

/// What a task was in the tracker that it was imported from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// The format and the task's id there.
    pub name: String,
    pub title: String,
    pub file: String,
}

/// What a token may do. No role includes another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    /// Call the task tools.
    Agent,
    /// Lease verification jobs and post their evidence.
    Bridge,
    /// Read and review tasks.
    Reviewer,
    /// Read the board.
    Viewer,
}

/// What is known of a token.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Token {
    /// The actor of its calls.
    pub name: String,
    /// What it may do.
    pub role: Role,
    /// When it was made.
    pub created_at: Timestamp,
    /// When it stopped working.
    pub revoked_at: Option<Timestamp>,
}

impl Token {
    /// Whoever bears it.
    pub fn actor(&self) -> Actor {
        Actor { name: self.name.clone(), kind: ActorKind::Token }
    }
}
