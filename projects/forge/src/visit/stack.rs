//! Keeping a pull request mergeable while its base moves, or is itself merged.

use whetstone_core::Result;
use whetstone_repo::{Commit, Merged};
use whetstone_tasks::check::{self, Answer, Further};

use super::context::Visit;
use super::{footing, rounds};
use crate::api::model::Pull;
use crate::desk::Desk;
use crate::remote::Pushed;
use crate::requests;
use crate::ticket::{self, Cause, FormerBase, Round, Ticket};

/// Moves a stacked issue down once the one beneath it has been merged or closed.
pub fn follow(visit: &mut Visit<'_>, pull: Option<&Pull>) -> Result<()> {
    let desk = visit.desk;
    if let Some(lower) = visit.ticket.stacked_on {
        let now = footing::unmerged(desk, lower)?;
        if now != Some(lower) {
            visit.connection.fetch()?;
            visit.ticket.stacked_on = now;
            if let Some(head) = desk.tickets.get(lower)?.and_then(|it| Some(it.pull?.head)) {
                desk.repository().pin(&visit.ticket.pin("former-base"), &head)?;
                let replaced_by = desk.base_tip(&visit.ticket)?;
                visit.ticket.former_base = Some(FormerBase { head, replaced_by });
            }
            visit.save()?;
        }
    }
    // A base that is no issue's branch was chosen by a person.
    let base = desk.base_branch(&visit.ticket);
    if let Some(pull) =
        pull.filter(|it| it.base.branch != base && ticket::issue_of(&it.base.branch).is_some())
    {
        visit.forge.rest().edit_pull(pull.number, &serde_json::json!({"base": base}))?;
        visit.tell(&format!("now goes into {base}"));
    }
    Ok(())
}

/// Whether the issue's branch conflicts with its base, as both were last fetched.
pub fn conflicts(desk: &Desk<'_>, ticket: &Ticket) -> Result<bool> {
    let Some(head) = desk.connection.remote.tip(&ticket.branch()) else { return Ok(false) };
    Ok(matches!(merge_with_base(desk, ticket, &head)?, Merged::Conflicts(_)))
}

/// Has a conflict resolved. After a squash beneath it, also brings the branch onto its new base.
pub fn keep_mergeable(visit: &mut Visit<'_>) -> Result<()> {
    let (desk, Some(head)) = (visit.desk, visit.head()) else { return Ok(()) };
    let (repository, base) = (desk.repository(), desk.base_tip(&visit.ticket)?);
    let name = desk.base_branch(&visit.ticket);
    let tree = match merge_with_base(desk, &visit.ticket, &head)? {
        Merged::Clean(tree) => tree,
        Merged::Conflicts(paths) => {
            return rounds::follow_with(
                visit,
                Round::new(Cause::NewBase, requests::conflict(&name, &paths)),
            );
        }
    };
    if footing::former_base_in(desk, &visit.ticket, &head)?.is_none() {
        return Ok(());
    }
    let message = format!("Merge {name} into {}", visit.ticket.branch());
    let merge = repository.commit_for_branch(&tree, &[head.clone(), base.clone()], &message)?;
    if tree != repository.tree(&head)? {
        let checked = check::check(
            desk.workspace,
            &desk.caller(),
            desk.frozen.clone(),
            base.clone(),
            merge.clone(),
            &Further::default(),
        )?;
        if matches!(checked.verdict, Answer::Fail | Answer::Unjudged)
            && !desk.frozen.gate.checks.is_empty()
        {
            let request = requests::failed_merge(&name, &checked.reason);
            return rounds::follow_with(visit, Round::new(Cause::NewBase, request));
        }
    }
    // If someone has pushed meanwhile, that brings another visit.
    if visit.connection.remote.push(&visit.ticket.branch(), &merge, Some(&head), &base)?
        == Pushed::Yes
    {
        visit.tell(&format!("is up to date with {name}"));
        let round = &mut visit.ticket.round;
        if let Some(delivery) = round.delivery.as_mut().filter(|it| it.commit == head) {
            (delivery.commit, round.head) = (merge.clone(), Some(merge));
        }
    }
    visit.save()
}

fn merge_with_base(desk: &Desk<'_>, ticket: &Ticket, head: &Commit) -> Result<Merged> {
    let made_on = footing::made_on(desk, ticket, head)?;
    desk.repository().merge_from(Some(&made_on), &desk.base_tip(ticket)?, head)
}
