//! What an issue's work is built on: the default branch, or the branch of an issue that blocks it.

use std::collections::BTreeSet;

use whetstone_core::Result;
use whetstone_repo::Commit;
use whetstone_tasks::TaskId;

use super::context::Visit;
use crate::api::model::Status;
use crate::desk::Desk;
use crate::ticket::{End, Ticket};

pub enum Footing {
    /// Work can begin: on this issue's branch, or else on the default branch.
    On(Option<u64>),
    /// It has to wait, for these tasks and perhaps for issues that have none.
    Blocked(Vec<TaskId>),
}

/// Looks at the issue's blockers, and notes those that the forge lists in its ticket.
pub fn find(visit: &mut Visit<'_>) -> Result<Footing> {
    let listed = BTreeSet::from_iter(visit.forge.blockers(visit.ticket.issue)?);
    if listed != visit.ticket.listed_blockers {
        visit.ticket.listed_blockers = listed;
        visit.save()?;
    }
    let mut open = BTreeSet::new();
    for blocker in visit.ticket.awaited() {
        open.extend(unmerged(visit.desk, blocker)?);
    }
    let mut tickets = visit.desk.tickets.all()?;
    tickets.retain(Ticket::is_live);
    let ticket_of = |issue: &u64| tickets.iter().find(|ticket| ticket.issue == *issue);
    // The top of a stack has all that is beneath it.
    for issue in open.clone() {
        let beneath = std::iter::successors(Some(issue), |it| ticket_of(it)?.stacked_on);
        beneath.skip(1).take(tickets.len()).for_each(|it| _ = open.remove(&it));
    }
    let is_proposed = |it: &Ticket| it.pull.as_ref().is_some_and(|pull| !pull.describes.is_draft);
    Ok(match Vec::from_iter(&open)[..] {
        [] => Footing::On(None),
        [only] if ticket_of(only).is_some_and(is_proposed) => Footing::On(Some(*only)),
        _ => Footing::Blocked(
            open.iter().filter_map(|it| ticket_of(it)?.round.task.clone()).collect(),
        ),
    })
}

/// The issue that the work of `blocker` still waits in: itself, or one whose branch has taken it.
pub fn unmerged(desk: &Desk<'_>, blocker: u64) -> Result<Option<u64>> {
    let (mut issue, mut seen) = (blocker, BTreeSet::new());
    while seen.insert(issue) {
        match desk.tickets.get(issue)?.map(|ticket| ticket.end) {
            Some(None) => return Ok(Some(issue)),
            Some(Some(End::Merged { into: None })) => return Ok(None),
            Some(Some(End::Merged { into: Some(lower) })) => issue = lower,
            Some(Some(End::Withdrawn)) | None => break,
        }
    }
    let found = desk.connection.rest().issue(issue)?;
    Ok(found.filter(|it| it.state == Status::Open).map(|_| issue))
}

/// The commit that the issue's own changes in `head` were made on.
pub fn made_on(desk: &Desk<'_>, ticket: &Ticket, head: &Commit) -> Result<Commit> {
    if let Some(former) = former_base_in(desk, ticket, head)? {
        return Ok(former);
    }
    let base = desk.base_tip(ticket)?;
    Ok(desk.repository().merge_base(head, std::slice::from_ref(&base))?.unwrap_or(base))
}

/// The last commit of a former base that `head` is still built on, and that its base now lacks.
/// The pull request shows the changes up to it as if they were its own.
pub fn former_base_in(desk: &Desk<'_>, ticket: &Ticket, head: &Commit) -> Result<Option<Commit>> {
    let (repository, Some(former)) = (desk.repository(), &ticket.former_base) else {
        return Ok(None);
    };
    let Some(shared) = repository.merge_base(head, std::slice::from_ref(&former.head))? else {
        return Ok(None);
    };
    let is_settled = repository.is_ancestor(&former.replaced_by, head)?
        || repository.is_ancestor(&shared, &desk.base_tip(ticket)?)?;
    Ok((!is_settled).then_some(shared))
}
