//! Judging several candidates for one branch side by side, each merged with those ahead of it.
//!
//! This only foresees what the branch will hold. A candidate still lands by
//! [`land`](super::branch::land), which moves the branch to no tree but one that has been judged.

use whetstone_core::{Result, text};
use whetstone_gate::{InLine, Request, Watcher};
use whetstone_repo::{Commit, Tree};

use super::branch::Branch;
use super::coverage::landed_since;
use super::line::Entry;
use super::merge::{Landing, Merge, Outlook};
use super::message;
use super::seat::Seat;
use crate::model::history::History;

/// The merge that a candidate will make if all ahead of it land.
pub struct Forecast {
    /// The branch's tip, or a commit on it that stands for those ahead.
    pub onto: Commit,
    /// What to call that.
    pub onto_name: String,
    /// The merge, on top of `onto`.
    pub commit: Commit,
    pub tree: Tree,
    /// The tasks that the candidate has not seen, whose commands the merge must pass too.
    pub others: Vec<History>,
}

/// A candidate that nobody is ahead of any more. Dropping this says that it has not landed.
pub struct Turn<T, E> {
    seat: Seat,
    /// The tree that was judged and how that went, unless there was no merge to judge.
    pub judged: Option<(Tree, Result<T, E>)>,
}

/// Has `judge` rule on the merge of `landing`, as often as its forecast turns out wrong. `dir` holds the line.
pub fn wait_for_turn<T, E>(
    landing: &Landing<'_>,
    branch: &impl Branch,
    dir: &std::path::Path,
    judge: impl Fn(&Forecast, Request<'_>, Watcher<'_>) -> Result<T, E>,
) -> Result<Turn<T, E>> {
    let (repository, watcher) = (landing.judge.repository(), landing.watcher);
    loop {
        let mut forecast = None;
        let seat = Seat::take(dir, &landing.history.task.id, |ahead| {
            forecast = foresee(landing, branch, ahead)?;
            Ok(forecast.as_ref().map(|it| it.tree.clone()))
        })?;
        let verdict = forecast.as_ref().map(|forecast| {
            let in_line = Some(InLine { own: &seat.name, ahead: seat.ahead.as_deref() });
            let request = Request { in_line, ..Request::new(&forecast.onto, &forecast.commit) };
            seat.while_in_line(watcher, |watcher| judge(forecast, request, watcher))
        });
        let passed = forecast.as_ref().filter(|_| matches!(verdict, Some(Ok(_))));
        if passed.is_none() {
            seat.give_up()?;
        }
        if !seat.reaches_the_front(watcher)? {
            continue;
        }
        // A person may have moved the branch, outside the line.
        if let Some(Forecast { onto, .. }) = passed
            && repository.tree(onto)? != repository.tree(&branch.tip()?.commit)?
        {
            continue;
        }
        return Ok(Turn { seat, judged: forecast.map(|it| it.tree).zip(verdict) });
    }
}

impl<T, E> Turn<T, E> {
    /// Leaves the line, and gives why the merge did not pass, if it was judged.
    pub fn into_failure(self) -> Option<E> {
        self.judged?.1.err()
    }

    /// Lets the next one have its turn, now that the branch is at `merge`.
    pub fn end(self, landing: &Landing<'_>, merge: &Merge) -> Result<()> {
        let tree = landing.judge.repository().tree(&merge.commit)?;
        let is_as_foreseen = self.judged.is_some_and(|(foreseen, _)| foreseen == tree);
        if is_as_foreseen { self.seat.leave_as_landed() } else { Ok(()) }
    }
}

/// `None` if the merge would add nothing, or cannot be made. Landing it will say why.
fn foresee(
    landing: &Landing<'_>,
    branch: &impl Branch,
    ahead: &[&Entry],
) -> Result<Option<Forecast>> {
    let (repository, tip) = (landing.judge.repository(), branch.tip()?);
    let Some((execution, attempt)) = landing.history.in_hand() else { return Ok(None) };
    if tip.landed_earlier(repository).is_some() {
        return Ok(None);
    }
    let (onto, onto_name) = match ahead.last().and_then(|entry| entry.tree.as_ref()) {
        Some(tree) => {
            let tasks = Vec::from_iter(ahead.iter().map(|entry| entry.task.as_str())).join(", ");
            let commit = repository.commit(
                tree,
                std::slice::from_ref(&tip.commit),
                &format!("Land {tasks}"),
            )?;
            (commit, text::clip(&tasks, 200))
        }
        None => (tip.commit.clone(), tip.commit.short().to_owned()),
    };
    let Ok(Outlook::Adds(tree)) = landing.outlook(branch.name(), &onto) else { return Ok(None) };
    let message = message::of(landing.history, execution, attempt);
    let commit = repository.commit(&tree, std::slice::from_ref(&onto), &message)?;

    let mut others = landed_since(repository, attempt.fork(execution), &tip.commit, landing.load)?;
    for Entry { task, .. } in ahead {
        if others.iter().all(|other| other.task.id != *task) {
            others.extend((landing.load)(task)?);
        }
    }
    Ok(Some(Forecast { onto, onto_name, commit, tree, others }))
}
