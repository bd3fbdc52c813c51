//! Deciding which issues need a visit.
//!
//! Waiting must be cheap however many issues there are. So a poll asks only what has changed since
//! the last one, where the default branch is, and how the CI of one pull request stands.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use whetstone_core::{Code, Error, Result};
use whetstone_repo::Commit;

use crate::desk::Desk;
use crate::http::is_outage;
use crate::stage::Stage;
use crate::ticket::Ticket;
use crate::visit;

/// A forge's lists can lag behind, so each poll looks back this far before the newest change.
const OVERLAP: SignedDuration = SignedDuration::from_mins(1);
/// A forge's times are in whole seconds. A younger change may yet be followed by one with the same time.
const SETTLED: SignedDuration = SignedDuration::from_secs(2);
/// How long after a visit has failed it is made again, if nothing happens sooner.
const RETRY: Duration = Duration::from_mins(10);

#[derive(Default)]
pub struct Watch {
    /// Whether work that waits for a person is shown yet. A shift first lets its reviewer catch up.
    shows_drafts: bool,
    /// The issues whose last visit failed, with when and why.
    pub failures: BTreeMap<u64, (Instant, Error)>,
    due: BTreeSet<u64>,
    /// Where the next poll begins. `None` before the first.
    since: Option<Timestamp>,
    /// The time of each issue's last change, as the last poll gave it.
    changed_at: BTreeMap<u64, Timestamp>,
    known: BTreeMap<u64, Known>,
}

/// A live ticket as it was last seen.
struct Known {
    ticket: Ticket,
    stage: Option<Stage>,
    since: Instant,
    /// When its CI was last asked about.
    checked: Instant,
    /// The head and the base that were last tried for a conflict.
    merged: Option<(Option<Commit>, Commit)>,
}

impl Watch {
    /// Asks the forge what has happened. The first time, every labelled issue is due.
    pub fn poll(&mut self, desk: &Desk<'_>) -> Result<()> {
        let (connection, rest) = (desk.connection, desk.connection.rest());
        self.notice_local_changes(desk)?;
        if self.since.is_none() {
            let began = rest.http.clock();
            connection.fetch()?;
            self.due.extend(rest.wanted_issues()?.iter().map(|issue| issue.number));
            self.since = Some(began - OVERLAP);
        }
        self.read_changes(desk)?;
        if self.proposed().next().is_some() {
            if connection.forge.tip(connection.default_branch())? != connection.default_tip()? {
                connection.fetch()?;
            }
            self.ask_one_ci(desk)?;
        }
        Ok(())
    }

    /// Visits the issues that are due, and those that this makes due. Only an outage, a token that
    /// has stopped working or an interrupt is an error.
    pub fn catch_up(&mut self, desk: &Desk<'_>) -> Result<()> {
        let retries = self.failures.iter().filter(|(_, (at, _))| at.elapsed() >= RETRY);
        self.due.extend(retries.map(|(issue, _)| *issue));
        loop {
            self.notice_local_changes(desk)?;
            self.notice_conflicts(desk)?;
            if self.due.is_empty() {
                return Ok(());
            }
            while let Some(issue) = self.due.pop_first() {
                self.visit(desk, issue).inspect_err(|_| _ = self.due.insert(issue))?;
            }
        }
    }

    /// From now on, work that waits for a person gets its pull request.
    pub fn show_drafts(&mut self) {
        if !std::mem::replace(&mut self.shows_drafts, true) {
            let drafts =
                self.known.iter().filter(|(_, it)| matches!(it.stage, Some(Stage::Draft { .. })));
            self.due.extend(drafts.map(|(issue, _)| *issue));
        }
    }

    fn visit(&mut self, desk: &Desk<'_>, issue: u64) -> Result<()> {
        let before = desk.tickets.get(issue)?;
        let stage = stage_of(desk, before.as_ref())?;
        match visit::visit(desk, issue, self.shows_drafts) {
            Ok(()) => drop(self.failures.remove(&issue)),
            Err(error)
                if is_outage(&error)
                    || matches!(error.code, Code::Unauthorized | Code::Cancelled) =>
            {
                return Err(error);
            }
            Err(error) => {
                if self.failures.get(&issue).is_none_or(|(_, earlier)| *earlier != error) {
                    desk.observer.event(&format!("#{issue} is stuck: {error}"));
                }
                self.failures.insert(issue, (Instant::now(), error));
            }
        }
        // What the visit itself did to the ticket needs no second one. What became of its task meanwhile may.
        if let Some(after) = desk.tickets.get(issue)? {
            let is_same_task = before.is_some_and(|it| it.round.task == after.round.task);
            self.note(after, stage.filter(|_| is_same_task));
        }
        Ok(())
    }

    /// Agents, people at the terminal and other shifts all change tasks or tickets.
    fn notice_local_changes(&mut self, desk: &Desk<'_>) -> Result<()> {
        for ticket in desk.tickets.all()? {
            let (issue, known) = (ticket.issue, self.known.get(&ticket.issue));
            if !ticket.is_live() && known.is_none() {
                continue;
            }
            let stage = stage_of(desk, Some(&ticket))?;
            let has_news = |known: &Known| {
                known.ticket != ticket || (known.stage != stage && stage != Some(Stage::Working))
            };
            if known.is_none_or(has_news) {
                self.due.insert(issue);
            }
            self.note(ticket, stage);
        }
        Ok(())
    }

    /// Remembers how an issue stands. If its ticket has changed, those that wait for it are due.
    fn note(&mut self, ticket: Ticket, stage: Option<Stage>) {
        let issue = ticket.issue;
        match self.known.get_mut(&issue) {
            Some(known) if known.ticket == ticket => return known.stage = stage,
            None if !ticket.is_live() => return,
            _ => self.known.remove(&issue),
        };
        self.due.extend(
            self.known
                .values()
                .filter(|it| it.ticket.awaited().contains(&issue))
                .map(|it| it.ticket.issue),
        );
        if ticket.is_live() {
            let now = Instant::now();
            self.known
                .insert(issue, Known { ticket, stage, since: now, checked: now, merged: None });
        }
    }

    fn read_changes(&mut self, desk: &Desk<'_>) -> Result<()> {
        let (rest, Some(since)) = (desk.connection.rest(), self.since) else { return Ok(()) };
        let (changed, mut changed_at) = (rest.changed_since(since)?, BTreeMap::new());
        for issue in &changed {
            let number = issue.number;
            if self.changed_at.get(&number) != Some(&issue.updated_at) {
                self.due.extend(issue.is_wanted(&rest.address.label).then_some(number));
                let concerned = self.known.values().filter(|it| it.ticket.is_concerned_by(number));
                self.due.extend(concerned.map(|it| it.ticket.issue));
            }
            if issue.updated_at + SETTLED <= rest.http.clock() {
                changed_at.insert(number, issue.updated_at);
            }
        }
        self.changed_at = changed_at;
        // While nothing happens the URL stays the same, so the forge can answer "not modified".
        let newest =
            changed.iter().map(|issue| issue.updated_at.min(rest.http.clock()) - OVERLAP).max();
        self.since = newest.max(Some(since));
        Ok(())
    }

    /// A check that ends changes no issue. The pull requests take turns, and one that is new gets more.
    fn ask_one_ci(&mut self, desk: &Desk<'_>) -> Result<()> {
        let urgency = |it: &Known| {
            it.checked.elapsed().as_secs_f64() / it.since.elapsed().as_secs_f64().sqrt()
        };
        let next = self
            .proposed()
            .max_by(|a, b| urgency(a).total_cmp(&urgency(b)))
            .map(|it| it.ticket.issue);
        let Some(known) = next.and_then(|issue| self.known.get_mut(&issue)) else { return Ok(()) };
        known.checked = Instant::now();
        let Some(head) = desk.connection.remote.tip(&known.ticket.branch()) else { return Ok(()) };
        let failed = desk.connection.forge.failed_checks(&head)?;
        if failed
            .iter()
            .any(|it| !known.ticket.heard_checks.contains(&Ticket::check_key(&head, &it.name)))
        {
            self.due.insert(known.ticket.issue);
        }
        Ok(())
    }

    fn notice_conflicts(&mut self, desk: &Desk<'_>) -> Result<()> {
        for known in self.known.values_mut().filter(|it| it.is_proposed()) {
            let tips = Some((
                desk.connection.remote.tip(&known.ticket.branch()),
                desk.base_tip(&known.ticket)?,
            ));
            // A visit says why, if the merge cannot be tried.
            if known.merged != tips && visit::conflicts(desk, &known.ticket) != Ok(false) {
                self.due.insert(known.ticket.issue);
            }
            known.merged = tips;
        }
        Ok(())
    }

    fn proposed(&self) -> impl Iterator<Item = &Known> {
        self.known.values().filter(|known| known.is_proposed())
    }
}

impl Known {
    /// Whether its pull request is open, and has all the work that has been done.
    fn is_proposed(&self) -> bool {
        let is_done = matches!(self.stage, Some(Stage::Passed { .. } | Stage::Draft { .. }));
        is_done && self.ticket.pull.is_some() && self.ticket.round.pushed().is_some()
    }
}

fn stage_of(desk: &Desk<'_>, ticket: Option<&Ticket>) -> Result<Option<Stage>> {
    let task = ticket.filter(|it| it.is_live()).and_then(|it| it.round.task.as_ref());
    Ok(task.map(|task| desk.history(task)).transpose()?.as_ref().map(Stage::of))
}
