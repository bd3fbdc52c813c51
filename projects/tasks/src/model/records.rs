//! What is known about a task, its claims and its attempts.
//!
//! Their JSON is what exports, `tasks show --json` and the Bridge carry, so a new field needs a
//! default. How they are stored is up to `db::stored`.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use strum::Display;
use whetstone_core::{Actor, Blame, Code, Digest, Error, Fault, text};
use whetstone_repo::{Change, Commit, SubmoduleCommit, Tree};
use whetstone_store::Timestamp;

pub use super::event::{Event, EventKind};
use super::evidence::{Added, Evidence, Waiver};
use super::exam::Scrutiny;
use super::ids::{ExecutionId, TaskId};
use super::phase::{Phase, State};

/// A task with this label is not ready, whatever its dependencies.
pub const HOLD_LABEL: &str = "whetstone:hold";
/// A task whose label begins with this is for an issue on a forge, and is merged there.
pub const FORGE_LABEL: &str = "whetstone:forge-";

/// A task, apart from its contracts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    /// Its id.
    pub id: TaskId,
    /// The title of its current contract.
    pub title: String,
    /// Where it is in its life. Only `lifecycle` changes this.
    #[serde(default)]
    pub phase: Phase,
    /// That phase, as replies show it.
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
    /// Who wrote each version that set or changed its criteria. The oldest records lack this.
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
    /// Why a shift has set it aside, while it is in that phase.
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
}

impl Task {
    /// Whether it is offered to whoever asks for a task.
    pub fn is_ready(&self) -> bool {
        self.phase == Phase::Open && self.can_be_claimed()
    }

    /// Whether it can be claimed by name, as a person may have an agent do after a shift gave up.
    pub(crate) fn can_be_claimed(&self) -> bool {
        self.state == State::Open && self.blocked_by.is_empty() && !self.is_on_hold()
    }

    /// Whether it has the label [`HOLD_LABEL`].
    pub fn is_on_hold(&self) -> bool {
        self.labels.iter().any(|label| label == HOLD_LABEL)
    }

    /// Whether it is for an issue on a forge, and is merged there.
    pub fn is_for_an_issue(&self) -> bool {
        self.labels.iter().any(|label| label.starts_with(FORGE_LABEL))
    }

    /// The error for a request that its phase does not allow.
    pub(crate) fn refusal(&self) -> Error {
        let way_out = match self.phase {
            Phase::Accepted => {
                "Add a new task for further work. A person can send it back with `whetstone tasks reject`."
            }
            Phase::ImportedAsDone => "That is final. Add a new task for further work.",
            Phase::Cancelled => "Reopen it first, with `whetstone tasks reopen` or cancel: false.",
            Phase::Open | Phase::SetAside => "Claim it first.",
            Phase::Working => "Submit a change that passes its checks first.",
            Phase::Judging | Phase::Landing => {
                "Its checks are still running. Wait for them with workflow_get and wait_s."
            }
            Phase::Review => "A reviewer has to decide first, with task_review.",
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
    /// The contents that `evidence` is about, if it was judged merged with its landing branch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merged_tree: Option<Tree>,
    /// How the commands went on its merge, if that failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub merge_evidence: Vec<Evidence>,
    /// The commits that it needs in submodules, and that no branch of their remotes had.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unpushed: Vec<SubmoduleCommit>,
    /// Its exam and its probe, if it is a shift's.
    #[serde(default, skip_serializing_if = "Scrutiny::is_empty")]
    pub scrutiny: Scrutiny,
}

impl Attempt {
    /// Its candidate, without the files of its exam.
    pub fn work(&self) -> &Commit {
        self.scrutiny.work.as_ref().unwrap_or(&self.candidate)
    }

    /// Whether it has passed its checks as a draft, and now waits for its shift.
    pub fn is_passed_draft(&self) -> bool {
        self.scrutiny.is_draft && !self.evidence.is_empty() && self.problem.is_none()
    }

    /// How the criterion `added` stands, if it has that.
    pub fn evidence_for(&self, added: Added) -> Option<&Evidence> {
        self.evidence.iter().find(|item| item.criterion == added.into())
    }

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

/// What kept a candidate from being judged or merged.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    /// As in an error.
    #[serde(deserialize_with = "any_code")]
    #[schemars(with = "String")]
    pub code: Code,
    /// The cause, and what to do.
    pub message: String,
    /// Whose fault it is. Old records do not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blame: Option<Blame>,
}

impl Problem {
    /// The same as a fault. Nobody is blamed for a problem that does not say whose it is.
    pub fn fault(&self) -> Fault {
        Fault::new(self.blame.unwrap_or(Blame::Machine), Error::new(self.code, &self.message))
    }

    /// Whether the candidate passed, and then its merge conflicted or failed a check.
    pub fn is_failed_merge(&self) -> bool {
        matches!(self.code, Code::MergeConflict | Code::MergeFailed)
    }
}

impl From<Fault> for Problem {
    fn from(fault: Fault) -> Self {
        let (blame, error) = (fault.blame(), Error::from(fault));
        Self { code: error.code, message: text::clip(&error.message, 1_000), blame: Some(blame) }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Fault::from(error).into()
    }
}

/// A worker may have sent any text as a code, and its record must still open.
fn any_code<'de, D: Deserializer<'de>>(source: D) -> Result<Code, D::Error> {
    Ok(String::deserialize(source)?.parse().unwrap_or(Code::ProtocolError))
}

/// What a task was in the tracker that it was imported from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// The format and the task's id there.
    pub name: String,
    pub title: String,
    pub file: String,
}
