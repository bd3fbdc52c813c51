//! The end of the work on an issue: its pull request is merged, or it is no longer wanted.

use whetstone_core::Result;
use whetstone_repo::Commit;
use whetstone_tasks::records::Landed;
use whetstone_tasks::{State, refresh};

use super::context::Visit;
use crate::api::model::{Pull, Status};
use crate::ticket::{self, End};

/// Settles the issue's tasks and ends its ticket, if the time has come. Says whether it had.
pub fn end_if_over(visit: &mut Visit<'_>, is_wanted: bool, pull: Option<&Pull>) -> Result<bool> {
    let (end, news) = match pull {
        Some(pull) if pull.merged_at.is_some() => {
            record_merge(visit, pull)?;
            let into = ticket::issue_of(&pull.base.branch);
            (End::Merged { into }, format!("was merged into {}", pull.base.branch))
        }
        Some(pull) if pull.state == Status::Closed => {
            (End::Withdrawn, "is dropped, because its pull request was closed".to_owned())
        }
        _ if !is_wanted => {
            (End::Withdrawn, "is dropped, because it was closed or unlabelled".to_owned())
        }
        _ => return Ok(false),
    };
    for task in visit.ticket.rounds().filter_map(|round| round.task.as_ref()) {
        visit.cancel(&visit.desk.history(task)?)?;
    }
    tidy(visit)?;
    visit.ticket.end = Some(end);
    visit.tell(&news);
    visit.save().map(|()| true)
}

fn record_merge(visit: &Visit<'_>, pull: &Pull) -> Result<()> {
    let desk = visit.desk;
    visit.connection.fetch()?;
    let named = pull.merge_commit_sha.clone().and_then(|id| Commit::try_from(id).ok());
    let commit = named.map_or_else(|| desk.base_tip(&visit.ticket), Ok)?;
    let landed = Landed { branch: Some(pull.base.branch.clone()), commit, verified: false };
    for round in visit.ticket.rounds() {
        let (Some(task), Some(pushed)) = (&round.task, round.pushed()) else { continue };
        let history = desk.history(task)?;
        let is_its_candidate =
            round.delivery.as_ref().is_some_and(|it| it.attempt == history.task.attempts);
        // To merge a draft as it stands is to decide what it left open.
        if history.task.state == State::Review
            && is_its_candidate
            && pushed.as_str() == pull.head.sha
            && let Some(user) = pull.merged_by.as_ref().filter(|user| !user.is_app())
        {
            visit.pass(&history, &user.login, "merged the pull request")?;
        }
        if is_its_candidate && desk.history(task)?.task.state == State::Accepted {
            refresh::note_merge(desk.tasks, &desk.caller(), task, &landed)?;
        }
    }
    Ok(())
}

/// The work stays under its tasks' own refs, and on the forge.
fn tidy(visit: &Visit<'_>) -> Result<()> {
    let (repository, branch) = (visit.desk.repository(), visit.ticket.landing_branch());
    repository.unpin(&["work", "delivery"].map(|what| visit.ticket.pin(what)))?;
    if !repository.is_checked_out(&branch)? {
        repository.git().text(["update-ref", "-d", &format!("refs/heads/{branch}")])?;
    }
    Ok(())
}
