//! What Whetstone has done about one issue. Each is a file in the state directory.
//!
//! An accepted task never changes. So what is asked of a pull request later is a task of its own,
//! which begins with the work so far. The issue's tasks are its *rounds*.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use whetstone_core::files::{self, Lock};
use whetstone_core::{Code, Digest, Error, Result, State};
use whetstone_repo::Commit;
use whetstone_tasks::TaskId;
use whetstone_tasks::records::FORGE_LABEL;

use crate::address::Address;
use crate::assignment::Assignment;
use crate::connection::ISSUE_BRANCHES;

const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    pub format: u32,
    pub issue: u64,
    /// The event by which it got its label, and the writer who gave it.
    pub label_event: u64,
    pub labelled_by: String,
    pub assignment: Assignment,
    /// The issues that the forge itself lists as blocking it.
    pub listed_blockers: BTreeSet<u64>,
    pub earlier_rounds: Vec<Round>,
    pub round: Round,
    /// The issue on whose branch this one's is built.
    pub stacked_on: Option<u64>,
    pub former_base: Option<FormerBase>,
    pub pull: Option<OwnPull>,
    /// The reviews that have been acted on.
    pub heard_reviews: BTreeSet<u64>,
    /// The failed checks that have been considered, by [`Self::check_key`].
    pub heard_checks: BTreeSet<String>,
    /// Set once Whetstone has nothing more to do with it.
    pub end: Option<End>,
}

/// One task of an issue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub cause: Cause,
    /// What it adds to the prompt of the round before.
    pub request: String,
    /// `None` only until the task has been stored.
    pub task: Option<TaskId>,
    /// Whether agents may take it. Until then its task is on hold.
    pub is_released: bool,
    /// The head of the issue's branch, which the round's next commit is to follow.
    pub head: Option<Commit>,
    /// The work that it begins with, as one commit on top of what that was made on.
    pub work: Option<Commit>,
    pub delivery: Option<Delivery>,
}

/// Why a round was begun.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Issue,
    Review,
    FailedCheck,
    /// The base has moved, and the change conflicts or fails with it.
    NewBase,
    /// The work passed, but not on top of what its branch holds now.
    NewHead,
}

/// The commit that brings a round's work to the issue's branch. It is recorded before it is pushed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    pub attempt: u32,
    pub commit: Commit,
    pub is_pushed: bool,
}

/// Work that is under the issue's branch, and has since been merged or given up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FormerBase {
    /// Its last commit. After a squash, the new base does not descend from this.
    pub head: Commit,
    /// Where the new base was, just after that.
    pub replaced_by: Commit,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OwnPull {
    pub number: u64,
    pub url: String,
    /// Its head, when it was last seen.
    pub head: Commit,
    /// What its text was last written about.
    pub describes: Described,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Described {
    pub task: TaskId,
    pub attempt: u32,
    pub is_draft: bool,
    pub stacked_on: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum End {
    /// `into` is the issue whose branch took it, if the default branch did not.
    Merged { into: Option<u64> },
    /// Someone closed the pull request or the issue, or took the label off.
    Withdrawn,
}

impl Round {
    pub fn new(cause: Cause, request: String) -> Self {
        let (task, is_released, head, work, delivery) = Default::default();
        Self { cause, request, task, is_released, head, work, delivery }
    }

    /// The commit with its work, once that is on the forge.
    pub fn pushed(&self) -> Option<&Commit> {
        self.delivery.as_ref().filter(|it| it.is_pushed).map(|it| &it.commit)
    }
}

impl Cause {
    /// Whether a person or the CI has found fault. Such a round must change something, and there are few.
    pub fn is_feedback(self) -> bool {
        matches!(self, Self::Review | Self::FailedCheck)
    }
}

impl Ticket {
    pub fn new(issue: u64, label_event: u64, labelled_by: String, assignment: Assignment) -> Self {
        Self {
            format: FORMAT,
            issue,
            label_event,
            labelled_by,
            assignment,
            listed_blockers: BTreeSet::new(),
            earlier_rounds: Vec::new(),
            round: Round::new(Cause::Issue, String::new()),
            stacked_on: None,
            former_base: None,
            pull: None,
            heard_reviews: BTreeSet::new(),
            heard_checks: BTreeSet::new(),
            end: None,
        }
    }

    pub fn is_live(&self) -> bool {
        self.end.is_none()
    }

    /// Oldest first.
    pub fn rounds(&self) -> impl Iterator<Item = &Round> {
        self.earlier_rounds.iter().chain([&self.round])
    }

    /// The issues that it is stacked on or, until it has begun, blocked by.
    pub fn awaited(&self) -> BTreeSet<u64> {
        if self.round.is_released || self.round.cause != Cause::Issue {
            return self.stacked_on.into_iter().collect();
        }
        &self.assignment.blocked_by | &self.listed_blockers
    }

    /// Whether a change to the issue or pull request `number` may call for a visit.
    pub fn is_concerned_by(&self, number: u64) -> bool {
        let is_its_pull = self.pull.as_ref().is_some_and(|pull| pull.number == number);
        number == self.issue || is_its_pull || self.awaited().contains(&number)
    }

    pub fn check_key(commit: &Commit, name: &str) -> String {
        format!("{} {name}", commit.short())
    }

    /// Its branch on the forge.
    pub fn branch(&self) -> String {
        branch_of(self.issue)
    }

    /// The branch of this clone that its tasks are judged against and land on. It follows their base.
    /// It is not [`Self::branch`], which a person may check out and commit to.
    pub fn landing_branch(&self) -> String {
        format!("whetstone/forge/issue-{}", self.issue)
    }

    /// The name of a pin that keeps one of its commits.
    pub fn pin(&self, what: &str) -> String {
        format!("forge/issues/{}/{what}", self.issue)
    }
}

pub fn branch_of(issue: u64) -> String {
    format!("{ISSUE_BRANCHES}{issue}")
}

/// The issue whose branch `branch` is.
pub fn issue_of(branch: &str) -> Option<u64> {
    branch.strip_prefix(ISSUE_BRANCHES)?.parse().ok()
}

/// The folder with this clone's records of one repository on a forge.
pub struct Tickets {
    pub dir: PathBuf,
    /// Every task that is made from one of these issues has this label, and no other task does.
    pub label: String,
}

impl Tickets {
    pub fn new(state: &State, address: &Address) -> Self {
        // Clones can share a store, and a clone can change its forge.
        let clone = state.dir().file_name().unwrap_or_default().display();
        let digest = Digest::of(format!("{clone} {}", address.page().to_lowercase()));
        let id = &digest.hex()[..8];
        Self { dir: state.dir().join("forge").join(id), label: format!("{FORGE_LABEL}{id}") }
    }

    /// The right to change a ticket, and to act on the forge for it.
    pub fn lock(&self) -> Result<Lock> {
        Lock::acquire(&self.dir.join("lock"))
    }

    pub fn get(&self, issue: u64) -> Result<Option<Ticket>> {
        read(&self.path(issue))
    }

    /// By number.
    pub fn all(&self) -> Result<Vec<Ticket>> {
        in_folder(&self.dir)
    }

    /// The ticket whose current round is `task`.
    pub fn of_task(&self, task: &TaskId) -> Result<Option<Ticket>> {
        Ok(self.all()?.into_iter().find(|it| it.round.task.as_ref() == Some(task)))
    }

    pub fn save(&self, ticket: &Ticket) -> Result<()> {
        let json = serde_json::to_vec_pretty(ticket).map_err(Error::internal)?;
        files::write_durably(&self.path(ticket.issue), json)
    }

    fn path(&self, issue: u64) -> PathBuf {
        self.dir.join("issues").join(format!("{issue}.json"))
    }
}

/// The tickets of every forge that this clone has worked for.
pub fn of_every_forge(state: &State) -> Result<Vec<Ticket>> {
    let lists = entries(&state.dir().join("forge")).map(|dir| in_folder(&dir));
    Ok(lists.collect::<Result<Vec<_>>>()?.concat())
}

fn in_folder(dir: &Path) -> Result<Vec<Ticket>> {
    let paths =
        entries(&dir.join("issues")).filter(|it| it.extension().is_some_and(|it| it == "json"));
    let mut tickets =
        paths.filter_map(|path| read(&path).transpose()).collect::<Result<Vec<_>>>()?;
    tickets.sort_by_key(|ticket| ticket.issue);
    Ok(tickets)
}

fn entries(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn read(path: &Path) -> Result<Option<Ticket>> {
    let Some(bytes) = files::read(path)? else { return Ok(None) };
    let cause = match serde_json::from_slice::<Ticket>(&bytes) {
        Ok(ticket) if ticket.format <= FORMAT => return Ok(Some(ticket)),
        Ok(_) => "a newer Whetstone wrote it".to_owned(),
        Err(cause) => cause.to_string(),
    };
    let message =
        format!("cannot use {}: {cause}. To forget that issue, remove the file.", path.display());
    Err(Error::new(Code::StateDamaged, message))
}
