//! Taking on an issue that has been labelled.

use whetstone_core::{Code, Error, Result};

use super::context::comment_once;
use crate::api::model::{Issue, Labelling, Status};
use crate::desk::Desk;
use crate::intake::{self, Reading};
use crate::ticket::{End, FormerBase, Ticket};

const EDITED: &str = "Whetstone has not started on this issue, because it may have been edited \
    after it was labelled. Read it again, then take the label off and put it back.";

/// Makes and saves the issue's ticket, unless it is not to be worked on. `earlier` is one that has ended.
pub fn take(
    desk: &Desk<'_>,
    issue: &Issue,
    labelling: Option<Labelling>,
    earlier: Option<Ticket>,
) -> Result<Option<Ticket>> {
    let (connection, number) = (desk.connection, issue.number);
    let skip = |why: &str| {
        desk.observer.event(&format!("#{number} is left alone, because {why}"));
        Ok(None)
    };
    let Some(labelling) = labelling else {
        let message = "the forge does not say who labelled it. Take the label off and put it back";
        return Err(Error::new(Code::NotFound, message));
    };
    match earlier.as_ref().filter(|it| it.label_event == labelling.id).and_then(|it| it.end) {
        Some(End::Withdrawn) => return skip("it was dropped. To start again, label it again"),
        Some(End::Merged { .. }) => return Ok(None),
        None => {}
    }
    let assignment = match intake::read(connection, issue, &labelling)? {
        Reading::Assignment(assignment) => assignment,
        Reading::LabelledByStranger => {
            return skip(&format!("{} labelled it, and has no write access", labelling.by.login));
        }
        Reading::Edited => {
            comment_once(connection, number, &format!("edited-{}", labelling.id), EDITED)?;
            return skip("it may have been edited since it was labelled. Label it again");
        }
    };

    let mut ticket = Ticket::new(number, labelling.id, labelling.by.login, assignment);
    let pulls = connection.forge.pulls_from(&ticket.branch(), connection.default_branch())?;
    let open = pulls.iter().find(|pull| pull.state == Status::Open);
    let own = earlier.as_ref().and_then(|it| it.pull.clone());
    ticket.pull = own.clone().filter(|own| open.is_some_and(|it| it.number == own.number));
    if let Some(open) = open.filter(|_| ticket.pull.is_none()) {
        return skip(&format!(
            "it has a pull request that was not opened from this clone: {}",
            open.html_url
        ));
    }
    if let Some(earlier) = earlier {
        ticket.heard_reviews = earlier.heard_reviews;
        let own = own.filter(|own| desk.repository().has(&own.head));
        ticket.former_base = earlier.former_base;
        if let (Some(End::Merged { .. }), Some(merged)) = (earlier.end, own) {
            let replaced_by = connection.default_tip()?;
            ticket.former_base = Some(FormerBase { head: merged.head, replaced_by });
        }
    }
    desk.tickets.save(&ticket).map(|()| Some(ticket))
}
