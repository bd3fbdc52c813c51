//! Bringing one issue, its tasks and its pull request into step.
//!
//! A visit looks at how things stand, and does what is missing. Each step looks before it writes, so a
//! visit that is cut short anywhere can be made again, and nothing happens twice.

mod context;
mod delivery;
mod ending;
mod feedback;
mod footing;
mod pull;
mod questions;
mod rounds;
mod stack;
mod start;

use whetstone_core::Result;

use crate::api::model::Pull;
use crate::desk::Desk;
use crate::stage::Stage;
use context::Visit;
pub use stack::conflicts;

/// Visits the issue `number`. Without `shows_drafts`, work that waits for a review is left for later.
pub fn visit(desk: &Desk<'_>, number: u64, shows_drafts: bool) -> Result<()> {
    let _lock = desk.tickets.lock()?;
    let connection = desk.connection;
    let label = &connection.address.label;
    let wanted = connection.rest().issue(number)?.filter(|issue| issue.is_wanted(label));
    let labelling = wanted.as_ref().map(|_| connection.forge.labelling(number, label));
    let labelling = labelling.transpose()?.flatten();

    let mut earlier = desk.tickets.get(number)?;
    if let Some(ticket) = earlier.take_if(|ticket| ticket.is_live()) {
        let is_relabelled = labelling.as_ref().is_some_and(|it| it.id != ticket.label_event);
        let mut visit = Visit::new(desk, ticket);
        // A merge closes the issue, so the pull request is read after it.
        let pull = pull::current(&mut visit)?;
        if !ending::end_if_over(&mut visit, wanted.is_some() && !is_relabelled, pull.as_ref())? {
            return advance(&mut visit, pull, shows_drafts);
        }
        earlier = Some(visit.ticket);
    }
    let Some(issue) = wanted else { return Ok(()) };
    match start::take(desk, &issue, labelling, earlier)? {
        Some(ticket) => rounds::start(&mut Visit::new(desk, ticket)),
        None => Ok(()),
    }
}

fn advance(visit: &mut Visit<'_>, pull: Option<Pull>, shows_drafts: bool) -> Result<()> {
    if !visit.ticket.round.is_released {
        return rounds::start(visit);
    }
    stack::follow(visit, pull.as_ref())?;
    let mut history = visit.history()?;
    match Stage::of(&history) {
        Stage::Working | Stage::Cancelled => return Ok(()),
        Stage::Draft { .. } if !shows_drafts => return Ok(()),
        Stage::SetAside { times } => {
            return questions::ask_or_resume(visit, &history, times, pull.as_ref());
        }
        Stage::Draft { .. } | Stage::Passed { .. } => {}
    }
    if !delivery::deliver(visit, &history)? {
        return Ok(());
    }
    let Some(pull) = pull else { return pull::open(visit, &history) };
    let reviews = feedback::reviews_by_writers(visit, &pull)?;
    if feedback::pass_if_approved(visit, &history, &reviews)? {
        history = visit.history()?;
    }
    pull::describe(visit, &history, &pull)?;
    if !feedback::act_on(visit, &pull, &reviews)? {
        stack::keep_mergeable(visit)?;
    }
    Ok(())
}
