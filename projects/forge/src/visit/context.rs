//! What the steps of a visit share.

use whetstone_core::{Code, Error, Result};
use whetstone_repo::Commit;
use whetstone_tasks::State;
use whetstone_tasks::evidence::{Finding, Judgement};
use whetstone_tasks::history::History;
use whetstone_tasks::put::{self, Draft};
use whetstone_tasks::review;

use crate::api::Forge;
use crate::api::model::Status;
use crate::connection::Connection;
use crate::desk::Desk;
use crate::ticket::Ticket;
use crate::{intake, stage};

pub struct Visit<'a> {
    pub desk: &'a Desk<'a>,
    pub connection: &'a Connection,
    pub forge: &'a dyn Forge,
    pub ticket: Ticket,
}

impl<'a> Visit<'a> {
    pub fn new(desk: &'a Desk<'a>, ticket: Ticket) -> Self {
        Self { desk, connection: desk.connection, forge: &*desk.connection.forge, ticket }
    }

    pub fn save(&self) -> Result<()> {
        self.desk.tickets.save(&self.ticket)
    }

    /// Shows the rest of a sentence that begins with the issue's number.
    pub fn tell(&self, news: &str) {
        self.desk.observer.event(&format!("#{} {news}", self.ticket.issue));
    }

    /// That of the current round's task.
    pub fn history(&self) -> Result<History> {
        let task = self.ticket.round.task.as_ref();
        self.desk.history(task.ok_or_else(|| Error::internal("a round has no task"))?)
    }

    /// Where the issue's branch was when it was last fetched.
    pub fn head(&self) -> Option<Commit> {
        self.connection.remote.tip(&self.ticket.branch())
    }

    /// Where people talk about the work: its pull request once there is one, and until then its issue.
    pub fn thread(&self) -> u64 {
        self.ticket.pull.as_ref().map_or(self.ticket.issue, |pull| pull.number)
    }

    /// Comments there, unless that has been done on the occasion `key`.
    pub fn comment_once(&self, key: &str, body: &str) -> Result<bool> {
        comment_once(self.connection, self.thread(), key, body)
    }

    /// For an issue with no pull request of its own: fails if its branch has one all the same.
    pub fn require_no_other_pull(&self) -> Result<()> {
        let branch = self.ticket.branch();
        let pulls = self.forge.pulls_from(&branch, &self.desk.base_branch(&self.ticket))?;
        let Some(other) = pulls.iter().find(|it| it.state == Status::Open) else { return Ok(()) };
        let message =
            format!("someone else has opened a pull request from {branch}: {}", other.html_url);
        Err(Error::new(Code::AlreadyExists, message))
    }

    /// Changes a task on the word of the writer `login`.
    pub fn revise(&self, login: &str, history: &History, changes: Draft) -> Result<()> {
        let (id, expected_version) = (Some(history.task.id.clone()), Some(history.task.version));
        let request = put::Request { tasks: vec![Draft { id, expected_version, ..changes }] };
        whetstone_tasks::put(self.desk.tasks, &self.desk.on_behalf_of(login), request).map(drop)
    }

    /// Cancels a task, which ends its agent. One that has been accepted stays so.
    pub fn cancel(&self, history: &History) -> Result<()> {
        if history.task.state.is_done() || history.task.state == State::Cancelled {
            return Ok(());
        }
        let cancel = Draft { cancel: Some(true), ..Draft::default() };
        self.revise(&self.ticket.labelled_by, history, cancel)
    }

    /// Passes all that waited for a person, because the writer `login` has done `deed`.
    pub fn pass(&self, history: &History, login: &str, deed: &str) -> Result<()> {
        let Some((claim, attempt)) = history.in_hand() else { return Ok(()) };
        let verdicts = stage::undecided(history).map(|item| Finding {
            criterion: item.criterion.clone(),
            verdict: Judgement::Pass,
            evidence: format!("{login} {deed}."),
        });
        let request = review::Request {
            execution: claim.id.clone(),
            verdicts: verdicts.collect(),
            unchecked: Vec::new(),
            candidate: Some(attempt.candidate.to_string()),
        };
        whetstone_tasks::review(self.desk.tasks, &self.desk.on_behalf_of(login), request).map(drop)
    }
}

/// Comments on the issue or pull request `number`. False if that had been done on the occasion `key`.
pub fn comment_once(connection: &Connection, number: u64, key: &str, body: &str) -> Result<bool> {
    if intake::find_own(connection, &connection.forge.comments(number)?, key)?.is_some() {
        return Ok(false);
    }
    connection.rest().comment(number, &intake::signed(body, key)).map(|()| true)
}
