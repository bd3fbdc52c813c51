//! Pushing a round's work to the issue's branch.
//!
//! The commit that is pushed has exactly the files that were judged. It descends from the branch's
//! head, so nobody's commit is ever overwritten, and from the base that it was judged against.

use whetstone_core::{ActorKind, Code, Error, Result, text};
use whetstone_repo::{Commit, Repository};
use whetstone_tasks::evidence::{Added, Evidence, Verdict};
use whetstone_tasks::history::History;

use super::context::Visit;
use super::{footing, rounds};
use crate::remote::Pushed;
use crate::ticket::{Cause, Delivery, Round};
use crate::{comments, requests, stage};

/// A change that has passed its checks.
struct Judged {
    commit: Commit,
    base: Commit,
}

/// Pushes the task's current candidate, unless that has been done. False if it is not on the forge.
pub fn deliver(visit: &mut Visit<'_>, history: &History) -> Result<bool> {
    let Some((claim, attempt)) = history.in_hand() else { return Ok(false) };
    if let Some(delivery) =
        visit.ticket.round.delivery.clone().filter(|it| it.attempt == attempt.number)
    {
        return Ok(delivery.is_pushed || push(visit, delivery)?);
    }
    let (repository, landing_branch) = (visit.desk.repository(), visit.ticket.landing_branch());
    // Done outside a shift on issues, it may stand on commits that its user has never pushed.
    if claim.landing_branch() != Some(&landing_branch) {
        return start_over(visit, &attempt.candidate, attempt.base(claim).clone());
    }
    let landed =
        history.task.landed.as_ref().filter(|it| it.branch.as_ref() == Some(&landing_branch));
    let judged = match landed {
        Some(landed)
            if repository.is_ancestor(&landed.commit, &visit.desk.base_tip(&visit.ticket)?)? =>
        {
            visit.comment_once(&format!("nothing-{}", history.task.id), comments::NOTHING_LEFT)?;
            return Ok(false);
        }
        Some(landed) => {
            Judged { commit: landed.commit.clone(), base: parent(repository, &landed.commit)? }
        }
        None => Judged { commit: attempt.candidate.clone(), base: claim.base.clone() },
    };

    let ci_files = visit.connection.remote.new_ci_files(
        &judged.commit,
        &judged.base,
        visit.ticket.round.head.as_ref(),
    )?;
    if !ci_files.is_empty() && !stage::evidence(history).iter().any(is_passed_by_a_person) {
        let (task, key) = (&history.task.id, format!("ci-{}-{}", history.task.id, attempt.number));
        if visit.comment_once(&key, &comments::ci_files(task, &ci_files))? {
            visit.tell(&format!("changes the CI, so it is not pushed until you review {task}"));
        }
        return Ok(false);
    }
    let delivery =
        Delivery { attempt: attempt.number, commit: commit(visit, &judged)?, is_pushed: false };
    repository.pin(&visit.ticket.pin("delivery"), &delivery.commit)?;
    visit.ticket.round.delivery = Some(delivery.clone());
    visit.save()?;
    push(visit, delivery)
}

fn push(visit: &mut Visit<'_>, delivery: Delivery) -> Result<bool> {
    visit.connection.fetch()?;
    let (repository, commit) = (visit.desk.repository(), &delivery.commit);
    let (head, base) = (visit.head(), visit.desk.base_tip(&visit.ticket)?);
    match &head {
        Some(head) if repository.is_ancestor(commit, head)? => {}
        Some(head) if Some(head) != visit.ticket.round.head.as_ref() => {
            if visit.ticket.pull.is_none() {
                visit.require_no_other_pull()?;
            }
            let from = visit.ticket.round.head.as_ref();
            let (tree, _) = repository.merge_with_markers(from, head, commit)?;
            let both = repository.commit(&tree, &[head.clone(), commit.clone()], "Combine")?;
            let made_on = footing::made_on(visit.desk, &visit.ticket, &both)?;
            return start_over(visit, &both, made_on);
        }
        _ => {
            let branch = visit.ticket.branch();
            if visit.connection.remote.push(&branch, commit, head.as_ref(), &base)?
                == Pushed::BranchMoved
            {
                let message = format!("{branch} moved while it was being pushed to");
                return Err(Error::new(Code::ServerUnavailable, message));
            }
            visit.tell(&format!("is pushed to {branch} ({})", commit.short()));
        }
    }
    visit.ticket.round.head = Some(commit.clone());
    visit.ticket.round.delivery = Some(Delivery { is_pushed: true, ..delivery });
    visit.save().map(|()| true)
}

/// Has the change from `made_on` to `commit` judged again, on top of the branch as it is now.
fn start_over(visit: &mut Visit<'_>, commit: &Commit, made_on: Commit) -> Result<bool> {
    let (head, work) = (visit.head(), Some(rounds::as_work(visit, commit, made_on)?));
    let round = Round { head, work, ..Round::new(Cause::NewHead, requests::NEW_HEAD.to_owned()) };
    rounds::follow_with(visit, round).map(|()| false)
}

fn commit(visit: &Visit<'_>, judged: &Judged) -> Result<Commit> {
    let repository = visit.desk.repository();
    let parents = match visit.ticket.round.head.clone() {
        Some(head) if repository.is_ancestor(&judged.base, &head)? => vec![head],
        Some(head) if !repository.is_ancestor(&head, &judged.base)? => {
            vec![head, judged.base.clone()]
        }
        _ => vec![judged.base.clone()],
    };
    let tree = repository.tree(&judged.commit)?;
    if let [only] = &parents[..]
        && repository.tree(only)? == tree
    {
        return Ok(only.clone());
    }
    let asked = ["rev-list", "-1", "--no-commit-header", "--format=%B", judged.commit.as_str()];
    let message = repository.git().text(asked)?;
    let (title, body) = message.split_once('\n').unwrap_or((&message, ""));
    let subject = match visit.ticket.round.cause {
        Cause::Review => "Make the changes that the review asks for",
        Cause::FailedCheck => "Fix the failed checks",
        Cause::NewBase => &format!("Merge {}", visit.desk.base_branch(&visit.ticket)),
        Cause::Issue | Cause::NewHead => title,
    };
    repository.commit_for_branch(&tree, &parents, &text::unlinked(&format!("{subject}\n{body}")))
}

fn is_passed_by_a_person(item: &Evidence) -> bool {
    let by = item.review.as_ref().map(|review| review.independence);
    let is_passed =
        item.verdict == Verdict::Pass && matches!(by, Some(ActorKind::Person | ActorKind::Script));
    item.criterion == Added::Protected.into() && (is_passed || item.waiver.is_some())
}

fn parent(repository: &Repository, commit: &Commit) -> Result<Commit> {
    let parent = repository.git().resolve(&format!("{commit}^"))?;
    parent.ok_or_else(|| Error::internal(format!("{commit} has no parent")))
}
