//! A report as plain data. This is what `whetstone report --json` prints.

use std::collections::{BTreeMap, BTreeSet};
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
    /// Every task that waits for a person now, from this shift or not. The one that holds up most is first.
    pub needs_you: Vec<Need>,
    /// The tasks that it landed, the least known first.
    pub landed: Vec<Landed>,
    /// The other tasks that it started.
    pub unfinished: Vec<Pending>,
    /// The tasks that it was to take, and has not.
    pub not_started: Vec<Pending>,
    /// Under `--loop`, the runs that were kept, and have not been reverted since.
    pub kept: Vec<Run>,
    /// Its other runs.
    pub not_kept: Vec<Run>,
    /// What the person has yet to merge. For the latest shift, that includes the work of earlier ones.
    pub to_merge: Vec<ToMerge>,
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

    /// Whether the shift ran the improvement loop.
    pub fn is_on_the_loop(&self) -> bool {
        self.branch == whetstone_evolve::BRANCH
    }

    /// Every task that has landed, under a heading that says where it is. Those to merge come first.
    pub fn landings(&self) -> Vec<(String, Vec<&Landed>)> {
        let on = |branch: &str| format!("Landed on {branch}");
        let mut elsewhere = BTreeMap::<_, Vec<_>>::new();
        for task in self.landed.iter().filter(|task| !self.is_to_merge(&task.task)) {
            let heading = match task.branch.as_deref().unwrap_or("HEAD") {
                _ if self.is_on_issues() => "Passed".to_owned(),
                branch if branch == self.branch => "Landed and merged".to_owned(),
                branch => on(branch),
            };
            elsewhere.entry(heading).or_default().push(task);
        }
        let to_merge = self.to_merge.iter().map(|it| (on(&it.branch), Vec::from_iter(&it.tasks)));
        to_merge.chain(elsewhere).collect()
    }

    /// Every run that is kept, in the same way.
    pub fn improvements(&self) -> [(String, Vec<&Run>); 2] {
        let to_merge: Vec<_> = self.to_merge.iter().flat_map(|it| &it.runs).collect();
        let merged = self.kept.iter().filter(|run| to_merge.iter().all(|it| it.run != run.run));
        let merged = ("Improvements kept and merged".to_owned(), merged.collect());
        [(format!("Improvements kept on {}", whetstone_evolve::BRANCH), to_merge), merged]
    }

    fn is_to_merge(&self, task: &TaskId) -> bool {
        self.to_merge.iter().flat_map(|it| &it.tasks).any(|it| it.task == *task)
    }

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
    /// What it waits for.
    pub kind: NeedKind,
    /// Why a shift set it aside, if one did.
    pub setback: Option<Setback>,
    /// The criteria that are left to decide, if it is in `review`.
    pub criteria: Vec<String>,
    /// What is asked, with a line for each of those criteria, or else what went wrong.
    pub text: String,
    /// The command that settles it.
    pub command: String,
    /// How many tasks wait for it, directly or behind others.
    pub blocks: usize,
    /// How many events it has had, by which a page can tell that it has changed.
    #[serde(skip)]
    pub events: u32,
}

/// What a person is needed for. Of tasks that hold up equally many, the rarer kind comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NeedKind {
    /// A shift has set it aside.
    Retry,
    /// It is accepted, and on no branch.
    Land,
    /// It is in `review`.
    Review,
}

/// The work on one branch that the person has yet to merge.
#[derive(Clone, Debug, Serialize)]
pub struct ToMerge {
    /// The branch.
    pub branch: String,
    /// Its tasks, the least known first.
    pub tasks: Vec<Landed>,
    /// Or the loop's runs.
    pub runs: Vec<Run>,
}

/// A task that has landed.
#[derive(Clone, Debug, Serialize)]
pub struct Landed {
    /// Its id.
    pub task: TaskId,
    /// Its title.
    pub title: String,
    /// Where it landed last. Null for a detached `HEAD`.
    pub branch: Option<String>,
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
    /// How many attempts it has had.
    pub attempts: u32,
    /// The person who has read it, and keeps it.
    pub kept_by: Option<String>,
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
    /// Who has retried or rejected it and why, if no agent has taken it since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sent_back: Option<String>,
}

/// A run of the loop.
#[derive(Clone, Debug, Serialize)]
pub struct Run {
    /// Its id.
    pub run: String,
    /// What the agent says that it changed.
    pub summary: String,
    /// What was measured, or why it is not kept.
    pub result: String,
}

/// One start of an agent.
#[derive(Clone, Debug, Serialize)]
pub struct Attempt {
    /// The id of the task, or of the loop's run.
    pub subject: String,
    /// What the agent was there for.
    pub role: Role,
    /// From 1. A worker's or a reviewer's is that of the attempt in the task's own records.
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
