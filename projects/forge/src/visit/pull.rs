//! Opening an issue's pull request, and keeping its text true.

use serde_json::json;
use whetstone_core::{Error, Result, text};
use whetstone_repo::Commit;
use whetstone_tasks::history::History;

use super::context::Visit;
use crate::api::model::{Proposal, Pull};
use crate::description::{self, Part, template};
use crate::exams;
use crate::stage::Stage;
use crate::ticket::{Described, OwnPull};

/// The issue's pull request as it is now, with its head fetched.
pub fn current(visit: &mut Visit<'_>) -> Result<Option<Pull>> {
    if visit.ticket.pull.is_none() && visit.ticket.round.pushed().is_some() {
        find_unrecorded(visit)?;
    }
    let Some(own) = visit.ticket.pull.clone() else { return Ok(None) };
    let Some(pull) = visit.forge.rest().pull(own.number)? else {
        // Gitea lets an administrator delete one. That takes its reviews with it, so it is opened again.
        visit.ticket.pull = None;
        return visit.save().map(|()| None);
    };
    let head = Commit::try_from(pull.head.sha.clone())?;
    if visit.head().as_ref() != Some(&head) {
        visit.connection.fetch()?;
    }
    // A branch that was deleted at its merge cannot be fetched.
    if head != own.head && visit.desk.repository().has(&head) {
        visit.ticket.pull = Some(OwnPull { head, ..own });
        visit.save()?;
    }
    Ok(Some(pull))
}

pub fn open(visit: &mut Visit<'_>, history: &History) -> Result<()> {
    let (desk, branch) = (visit.desk, visit.ticket.branch());
    let base = desk.base_branch(&visit.ticket);
    visit.require_no_other_pull()?;
    let template = template::find(desk.repository(), &visit.connection.default_tip()?)?;
    let proposal = Proposal {
        title: text::unlinked(&visit.ticket.assignment.title),
        body: template::fill(&template, &parts(visit, history)?),
        is_draft: described(visit, history).is_draft,
    };
    let pull = visit.forge.open_pull(&branch, &base, &proposal)?;
    let kind = if proposal.is_draft { "a draft pull request" } else { "a pull request" };
    visit.tell(&format!("has {kind}: {}", pull.html_url));
    record(visit, &pull, described(visit, history))
}

/// Rewrites Whetstone's parts of the text if there is news. What people have added stays.
pub fn describe(visit: &mut Visit<'_>, history: &History, pull: &Pull) -> Result<()> {
    let now = described(visit, history);
    if visit.ticket.pull.as_ref().is_some_and(|own| own.describes == now) {
        return Ok(());
    }
    let body = template::refill(&pull.body, &parts(visit, history)?);
    if body != pull.body {
        visit.forge.rest().edit_pull(pull.number, &json!({"body": body}))?;
    }
    if pull.draft != now.is_draft {
        visit.forge.set_draft(pull, now.is_draft)?;
        visit.tell(if now.is_draft {
            "is a draft again, until you review it"
        } else {
            "is no longer a draft"
        });
    }
    record(visit, pull, now)
}

/// Finds a pull request that a visit opened just before it was killed. It names its task.
fn find_unrecorded(visit: &mut Visit<'_>) -> Result<()> {
    let history = visit.history()?;
    let pulls =
        visit.forge.pulls_from(&visit.ticket.branch(), &visit.desk.base_branch(&visit.ticket))?;
    let Some(pull) = pulls.iter().find(|it| it.body.contains(history.task.id.as_str())) else {
        return Ok(());
    };
    // No attempt has the number 0, so its text is looked at again.
    record(
        visit,
        pull,
        Described { attempt: 0, is_draft: pull.draft, ..described(visit, &history) },
    )
}

fn record(visit: &mut Visit<'_>, pull: &Pull, describes: Described) -> Result<()> {
    let head = visit
        .ticket
        .round
        .pushed()
        .cloned()
        .ok_or_else(|| Error::internal("nothing was pushed"))?;
    visit.ticket.pull =
        Some(OwnPull { number: pull.number, url: pull.html_url.clone(), head, describes });
    visit.save()
}

fn described(visit: &Visit<'_>, history: &History) -> Described {
    Described {
        task: history.task.id.clone(),
        attempt: history.task.attempts,
        is_draft: !matches!(Stage::of(history), Stage::Passed { .. }),
        stacked_on: visit.ticket.stacked_on,
    }
}

fn parts(visit: &Visit<'_>, history: &History) -> Result<Vec<Part>> {
    let (desk, ticket) = (visit.desk, &visit.ticket);
    let first = ticket.earlier_rounds.first().and_then(|round| round.task.as_ref());
    let first = first.map(|task| desk.history(task)).transpose()?;
    let lower = ticket.stacked_on.map(|issue| desk.tickets.get(issue)).transpose()?.flatten();
    let stacked_on = lower.and_then(|it| Some(it.pull?.number));
    Ok(description::of_issue(
        ticket.issue,
        stacked_on,
        first.as_ref(),
        history,
        &exams::altered_since(desk, ticket)?,
    ))
}
