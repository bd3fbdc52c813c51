//! What people are shown of issues: before a shift, and in its report.

use serde::Serialize;
use whetstone_core::{Result, Workspace};
use whetstone_tasks::TaskId;

use crate::assignment::Assignment;
use crate::connection::Connection;
use crate::intake::{self, Reading};
use crate::ticket::{self, End, Ticket, Tickets};

/// An issue that Whetstone has taken on.
#[derive(Debug, Serialize)]
pub struct Taken {
    /// Its number.
    pub issue: u64,
    /// Its title.
    pub title: String,
    /// Oldest first.
    pub tasks: Vec<TaskId>,
    /// Where it stands.
    pub state: Standing,
    /// The address of its pull request.
    pub pull_request: Option<String>,
    /// The issues that it waits for, or is stacked on.
    pub blocked_by: Vec<u64>,
}

/// Where an issue stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// Other issues have to be done first.
    Blocked,
    /// Its latest task has not been pushed.
    Unfinished,
    /// Its pull request is a draft, and waits for a person.
    Draft,
    /// Its pull request is open.
    Open,
    /// Its pull request was merged.
    Merged,
    /// It was closed or unlabelled, or its pull request was closed.
    Dropped,
}

/// The issues of this clone that are still open, or have one of `tasks`.
pub fn taken(workspace: &Workspace, tasks: &[&TaskId]) -> Result<Vec<Taken>> {
    let all = ticket::of_every_forge(&workspace.state()?)?.into_iter().map(Taken::of);
    let is_over = |it: &Taken| matches!(it.state, Standing::Merged | Standing::Dropped);
    Ok(all.filter(|it| !is_over(it) || it.tasks.iter().any(|task| tasks.contains(&task))).collect())
}

impl Taken {
    fn of(ticket: Ticket) -> Self {
        let state =
            match (ticket.end, ticket.pull.as_ref().filter(|_| ticket.round.pushed().is_some())) {
                (Some(End::Merged { .. }), _) => Standing::Merged,
                (Some(End::Withdrawn), _) => Standing::Dropped,
                (None, Some(pull)) if pull.describes.is_draft => Standing::Draft,
                (None, Some(_)) => Standing::Open,
                (None, None) if ticket.round.is_released => Standing::Unfinished,
                (None, None) => Standing::Blocked,
            };
        Self {
            issue: ticket.issue,
            tasks: ticket.rounds().filter_map(|round| round.task.clone()).collect(),
            state,
            blocked_by: ticket.awaited().into_iter().collect(),
            pull_request: ticket.pull.map(|pull| pull.url),
            title: ticket.assignment.title,
        }
    }
}

/// What a shift would do with a labelled issue.
#[derive(Debug, Serialize)]
pub struct Planned {
    /// Its number.
    pub issue: u64,
    /// The task that it would become, unless it is skipped.
    #[serde(flatten)]
    pub assignment: Option<Assignment>,
    /// Why it would get no new task.
    pub skipped: Option<String>,
}

/// `--dry-run`: reads the labelled issues, and writes nothing here or on the forge.
pub fn plan(connection: &Connection, workspace: &Workspace) -> Result<Vec<Planned>> {
    let tickets =
        workspace.existing_state()?.map(|state| Tickets::new(&state, &connection.address));
    let mut planned = Vec::new();
    for issue in connection.rest().wanted_issues()? {
        let labelling = connection.forge.labelling(issue.number, &connection.address.label)?;
        let ticket = tickets.as_ref().map(|it| it.get(issue.number)).transpose()?.flatten();
        let outcome = match (labelling, ticket) {
            (None, _) => Err("the forge does not say who labelled it".to_owned()),
            (Some(labelling), Some(ticket)) if ticket.label_event == labelling.id => {
                Err("it has been taken already".to_owned())
            }
            (Some(labelling), _) => match intake::read(connection, &issue, &labelling)? {
                Reading::Assignment(mut assignment) => {
                    assignment.blocked_by.extend(connection.forge.blockers(issue.number)?);
                    Ok(assignment)
                }
                Reading::LabelledByStranger => {
                    Err(format!("{} labelled it, and has no write access", labelling.by.login))
                }
                Reading::Edited => Err("it may have been edited since it was labelled".to_owned()),
            },
        };
        planned.push(Planned {
            issue: issue.number,
            assignment: outcome.clone().ok(),
            skipped: outcome.err(),
        });
    }
    Ok(planned)
}
