//! Making a landing branch again without one task's commit, and without what cannot stand then.
//!
//! A later task that conflicts or fails is left off too. A person's commit never is.

use whetstone_core::{Blame, Code, Error, Result};
use whetstone_gate::{Judge, Request, Watcher};
use whetstone_repo::Commit;

use super::coverage::{Load, landed_since};
use super::merge::{NotLanded, judge_merge};
use super::rebuild::{OwnCommit, first_parents};
use super::record::Move;
use crate::model::criterion_id::CriterionId;
use crate::model::evidence::Evidence;
use crate::model::ids::TaskId;
use crate::model::records::Landed;

/// A commit that is to come off a branch.
pub struct Removal<'a> {
    pub judge: &'a Judge,
    pub watcher: Watcher<'a>,
    pub branch: &'a str,
    /// Where the branch is.
    pub tip: &'a Commit,
    /// The newest commit that it shares with its source.
    pub source: &'a Commit,
    /// The task, and its commit.
    pub task: &'a TaskId,
    pub unwanted: &'a OwnCommit,
    /// The commits that have not been merged. Only those can come off.
    pub unmerged: &'a [OwnCommit],
    pub load: Load<'a>,
    /// Gives the tasks that depend on one, however indirectly.
    pub dependents: &'a dyn Fn(&TaskId) -> Result<Vec<TaskId>>,
}

/// What the branch is to become.
pub struct Remainder {
    pub tip: Commit,
    /// Where the work of the tasks that stay then is.
    pub moves: Vec<Move>,
    /// The other tasks that are off it.
    pub off: Vec<TaskId>,
    /// Those of them that were not known to depend on the task, each with what showed that they do.
    pub entangled: Vec<(TaskId, String)>,
}

/// When the checks run.
#[derive(Clone, Copy, PartialEq)]
enum Judging {
    Afterwards,
    /// This finds the commit that fails.
    EachCommit,
}

impl Removal<'_> {
    /// Makes and judges the commits that the branch is to have. It moves no ref.
    pub fn remainder(&self) -> Result<Remainder, NotLanded> {
        let later = self.later_commits()?;
        let remainder = self.replay(&later, Judging::Afterwards)?;
        match self.judge(&remainder.tip) {
            Ok(()) => return Ok(remainder),
            Err(failure) if !is_for_lack_of_it(&failure) => return Err(failure),
            Err(_) => {}
        }
        self.judge(&self.unwanted.parent).map_err(|failure| {
            self.refusal(failure, "what landed before it fails the checks", "Reject that first")
        })?;
        self.replay(&later, Judging::EachCommit)
    }

    fn later_commits(&self) -> Result<Vec<OwnCommit>> {
        let (repository, unwanted) = (self.judge.repository(), &self.unwanted.commit);
        let later = first_parents(repository, self.tip, std::slice::from_ref(unwanted))?;
        for own in &later {
            if own.merged.iter().any(|it| repository.is_ancestor(unwanted, it) != Ok(false)) {
                let message = format!(
                    "{} cannot come off {}, because the commit {} merges in another branch that has \
                     it. Undo it with `git revert {}`.",
                    self.task,
                    self.branch,
                    own.commit.short(),
                    unwanted.short()
                );
                return Err(Error::new(Code::InvalidState, message));
            }
        }
        Ok(later)
    }

    fn replay(&self, later: &[OwnCommit], judging: Judging) -> Result<Remainder, NotLanded> {
        let repository = self.judge.repository();
        let (tip, moves, off, entangled) = (self.unwanted.parent.clone(), vec![], vec![], vec![]);
        let mut left = Remainder { tip, moves, off, entangled };
        let mut waiting = (self.dependents)(self.task)?;
        for own in later {
            let task = self.task_to_take_off(own)?;
            if let Some(task) = task.filter(|task| waiting.contains(task)) {
                left.off.push(task.clone());
                continue;
            }
            let copy = own.copy(repository, &left.tip, &own.merged).map_err(NotLanded::from);
            let copy = copy.and_then(|copy| match judging {
                Judging::Afterwards => Ok(copy),
                Judging::EachCommit => self.judge(&copy).map(|()| copy),
            });
            match (copy, task) {
                (Ok(copy), _) => {
                    left.moves.extend(self.move_of(own, &copy));
                    left.tip = copy;
                }
                (Err(failure), _) if failure.blame != Blame::Change => return Err(failure),
                (Err(failure), Some(task)) => {
                    waiting.extend((self.dependents)(task)?);
                    left.off.push(task.clone());
                    left.entangled.push((task.clone(), cause(&failure)));
                }
                (Err(failure), None) => {
                    let (id, title) = (own.commit.short(), own.title(repository)?);
                    let what = format!("the commit {id} (\"{title}\") cannot stay");
                    return Err(self.refusal(failure, &what, "Move that commit to another branch"));
                }
            }
        }
        Ok(left)
    }

    /// The task that `own` is the unmerged work of. A commit that a person has amended is theirs.
    fn task_to_take_off<'c>(&self, own: &'c OwnCommit) -> Result<Option<&'c TaskId>> {
        let is_unmerged = self.unmerged.iter().any(|it| it.commit == own.commit);
        let Some(task) = own.task.as_ref().filter(|_| is_unmerged) else { return Ok(None) };
        let landed = (self.load)(task)?.and_then(|history| history.task.landed);
        Ok(landed.is_some_and(|it| it.commit == own.commit).then_some(task))
    }

    fn move_of(&self, own: &OwnCommit, copy: &Commit) -> Option<Move> {
        let to = Landed { branch: Some(self.branch.into()), commit: copy.clone(), verified: true };
        Some(Move { task: own.task.clone()?, from: own.commit.clone(), to })
    }

    /// Fails unless `commit` passes the gate, and the commands of every task that is in it.
    fn judge(&self, commit: &Commit) -> Result<(), NotLanded> {
        let repository = self.judge.repository();
        if repository.is_ancestor(commit, self.source)? {
            return Ok(());
        }
        let tasks = landed_since(repository, self.source, commit, self.load)?;
        let is_of_gate = |item: &Evidence| matches!(item.criterion, CriterionId::Gate(_));
        match judge_merge(
            self.judge,
            None,
            &tasks,
            (Request::new(self.tip, commit), self.tip.short()),
            self.watcher,
        ) {
            // What the task had mended fails again, as it does on the source.
            Err(failure) if failure.blame == Blame::Change && unmet(&failure).all(is_of_gate) => {
                let on_source = judge_merge(
                    self.judge,
                    None,
                    &[],
                    (Request::new(self.source, commit), self.source.short()),
                    self.watcher,
                );
                on_source.map_err(|it| if it.blame == Blame::Change { failure } else { it })
            }
            other => other,
        }
    }

    fn refusal(&self, failure: NotLanded, what: &str, way_out: &str) -> NotLanded {
        if failure.blame != Blame::Change {
            return failure;
        }
        let message = format!(
            "without {}, {what}: {} Nothing was changed. {way_out}, or merge {} and run `git revert {}`.",
            self.task,
            cause(&failure),
            self.branch,
            self.unwanted.commit.short()
        );
        let error = Error::new(failure.error.code, message);
        NotLanded { error, ..failure }
    }
}

/// False if the checks could not run, or fail with the task too. No other task is to blame then.
fn is_for_lack_of_it(failure: &NotLanded) -> bool {
    let is_old =
        |it: &Evidence| it.command.as_ref().is_some_and(|it| it.pre_existing == Some(true));
    failure.blame == Blame::Change && !unmet(failure).any(is_old)
}

fn unmet(failure: &NotLanded) -> impl Iterator<Item = &Evidence> {
    failure.evidence.iter().filter(|item| item.is_unmet())
}

/// The conflict or the failed checks, in a sentence.
fn cause(failure: &NotLanded) -> String {
    let failed =
        unmet(failure).map(|item| format!("{} fails ({})", item.criterion, item.grounds()));
    match &Vec::from_iter(failed)[..] {
        [] => failure.error.message.clone(),
        failed => format!("{}.", failed.join(", ")),
    }
}
