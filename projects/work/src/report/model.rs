//! A report as plain data. This is what `whetstone report --json` prints.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;
use whetstone_gate::probe::Probe;
use whetstone_repo::Commit;
use whetstone_store::Timestamp;
use whetstone_tasks::proof::Known;
use whetstone_tasks::records::Setback;
use whetstone_tasks::{State, TaskId};

use crate::agent::turn::Role;
use crate::stop::StopReason;
use crate::usage::Usage;

/// One shift, running or over.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// Its id.
    pub shift: String,
    /// Where its tasks land.
    pub branch: String,
    /// Who works.
    pub agent: String,
    /// When it began.
    pub began_at: Timestamp,
    /// How long it took, or has taken so far.
    pub duration_s: u64,
    /// Why it ended. Null while it runs.
    pub stop_reason: Option<StopReason>,
    /// More on that, in words.
    pub stop_detail: Option<String>,
    /// What else a reader must know.
    pub notices: Vec<String>,
    /// Every task that waits for a person now, from this shift or not.
    pub needs_you: Vec<Need>,
    /// The tasks that it landed, the least known first.
    pub landed: Vec<Landed>,
    /// The other tasks that it started.
    pub unfinished: Vec<Pending>,
    /// The tasks that it was to take, and has not.
    pub not_started: Vec<Pending>,
    /// Under `--loop`, the runs that were kept.
    pub kept: Vec<Kept>,
    /// Each start of an agent, oldest first.
    pub attempts: Vec<Attempt>,
    /// What all of those used.
    pub usage: Usage,
}

/// The branch that a shift on issues names: this clone's copy of the forge's default branch. Its tasks
/// each go to a pull request instead.
pub const FORGE_BRANCH: &str = "whetstone/forge/default";

impl Report {
    /// Whether the shift took its tasks from a forge's issues.
    pub fn is_on_issues(&self) -> bool {
        self.branch == FORGE_BRANCH
    }

    /// Whether its branch has gained work for the person to merge.
    pub fn has_work_to_merge(&self) -> bool {
        !self.is_on_issues() && (!self.landed.is_empty() || !self.kept.is_empty())
    }

    /// What to call the tasks in `landed`.
    pub fn landed_heading(&self) -> String {
        if self.is_on_issues() { "Passed".to_owned() } else { format!("Landed on {}", self.branch) }
    }
}

impl Report {
    /// How many attempts, reviews or exams there were. A turn that only adds to one is not another.
    pub fn count_of(&self, role: Role) -> usize {
        let turns = self.attempts.iter().filter(|turn| turn.counted && turn.role == role);
        let key = |turn: &Attempt| {
            (turn.subject.clone(), (role != Role::Examiner).then_some(turn.number))
        };
        turns.map(key).collect::<BTreeSet<_>>().len()
    }
}

/// A task that waits for a person.
#[derive(Clone, Debug, Serialize)]
pub struct Need {
    /// Its id.
    pub task: TaskId,
    /// Its title.
    pub title: String,
    /// Why a shift set it aside. Null if it is in `review`.
    pub setback: Option<Setback>,
    /// The criteria that are left to decide, if it is in `review`.
    pub criteria: Vec<String>,
    /// What is asked, with a line for each of those criteria, or else what went wrong.
    pub text: String,
    /// The command that settles it.
    pub command: String,
    /// How many tasks wait for it directly.
    pub blocks: usize,
}

/// A task that is on the landing branch.
#[derive(Clone, Debug, Serialize)]
pub struct Landed {
    /// Its id.
    pub task: TaskId,
    /// Its title.
    pub title: String,
    /// Its commit there.
    pub commit: Commit,
    /// How it is known to do its task.
    #[serde(flatten)]
    pub known: Known,
    /// What the probe found.
    pub probe: Option<Probe>,
    /// Tests that failed before, and pass now.
    pub tests_fixed: usize,
    /// Tests that are new.
    pub tests_added: usize,
    /// The criteria that a reviewer passed.
    pub reviewed: Vec<String>,
    /// The criteria that a person waived.
    pub waived: Vec<String>,
    /// How many attempts it took in this shift.
    pub attempts: usize,
}

/// A task that is still to be done.
#[derive(Clone, Debug, Serialize)]
pub struct Pending {
    /// Its id.
    pub task: TaskId,
    /// Its title.
    pub title: String,
    /// Where it stands.
    pub state: State,
    /// The tasks that must be done first.
    pub blocked_by: Vec<TaskId>,
}

/// A run that became part of the loop's Parent.
#[derive(Clone, Debug, Serialize)]
pub struct Kept {
    /// Its id.
    pub run: String,
    /// What the agent says that it changed.
    pub summary: String,
    /// What was measured.
    pub result: String,
}

/// One start of an agent.
#[derive(Clone, Debug, Serialize)]
pub struct Attempt {
    /// The id of the task, or of the loop's run.
    pub subject: String,
    /// What the agent was there for.
    pub role: Role,
    /// From 1.
    pub number: u32,
    /// When it began.
    pub began_at: Timestamp,
    /// How long the agent ran. Null while it runs, or if the shift died first.
    pub duration_s: Option<u64>,
    /// False if it was rate limited, stopped or never got to work.
    pub counted: bool,
    /// What came of it, or else how the agent ended.
    pub result: Option<String>,
    /// What it used.
    pub usage: Usage,
    /// The file with its prompt and all that it did, as plain text.
    pub transcript: PathBuf,
}
