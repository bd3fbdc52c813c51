//! What happens when a form is sent. Each action is one call to the tasks.

#[cfg(test)]
mod tests;

use serde::Deserialize;
use whetstone_core::{Code, Error, Result, text};
use whetstone_tasks::evidence::{Evidence, Finding, Judgement};
use whetstone_tasks::land::Options;
use whetstone_tasks::landing::NotLanded;
use whetstone_tasks::records::{Attempt, Event, EventKind, Task};
use whetstone_tasks::review::Request;
use whetstone_tasks::{State, TaskId};

use crate::address::{
    self, Address, KeepForm, LandForm, LandedPage, RejectForm, RetryForm, ReviewForm, WaiveForm,
};
use crate::visit::Visit;
use crate::widgets::forms::failed_by_reviewers;

/// The fields of a form, by name.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Fields(Vec<(String, String)>);

/// An action that succeeded.
pub struct Done {
    /// The page to show next.
    pub next: String,
    pub warnings: Vec<String>,
}

pub fn review(visit: &Visit, form: ReviewForm, fields: &Fields) -> Result<Done> {
    let ReviewForm { id, execution, candidate, refused: seen } = form;
    visit.require_reviewer()?;
    let verdicts = findings(fields)?;
    let history = visit.history(&id)?;
    let is_it = |it: &&Attempt| it.execution == execution && it.candidate.as_str() == candidate;
    if let Some(attempt) = history.attempts.iter().rfind(is_it) {
        // The reply to this very form may have been lost.
        if verdicts.iter().all(|finding| is_on_record(visit, attempt, finding)) {
            return Ok(Done::then(address::task(&id)));
        }
        if attempt.number == history.task.attempts && history.task.state.awaits_work() {
            require_no_new_refusal(visit, attempt, seen)?;
        }
    }
    let request = Request {
        execution,
        verdicts: verdicts.clone(),
        candidate: Some(candidate),
        unchecked: Vec::new(),
    };
    whetstone_tasks::review(&visit.tasks, &visit.caller(), request)
        .map_err(|error| for_a_person(visit, &history.task, &verdicts, error))?;
    Ok(Done::then(address::task(&id)))
}

pub fn waive(visit: &Visit, form: WaiveForm, fields: &Fields) -> Result<Done> {
    let WaiveForm { id, criterion, version, attempt } = form;
    visit.require_person()?;
    let now = visit.history(&id)?.task;
    if (now.version, now.attempts) != (version, attempt) || now.state.is_done() {
        let message = "nothing was waived: the task has changed. Reload to see it as it is now.";
        return Err(Error::new(Code::CandidateChanged, message));
    }
    whetstone_tasks::waive(
        &visit.tasks,
        &visit.caller(),
        &id,
        &criterion,
        &fields.typed("reason"),
    )?;
    Ok(Done::then(address::task(&id)))
}

pub fn retry(visit: &Visit, RetryForm { id, events }: RetryForm, fields: &Fields) -> Result<Done> {
    visit.require_person()?;
    let note = fields.typed("note");
    whetstone_tasks::retry(&visit.tasks, &visit.caller(), &id, Some(&note), Some(events))?;
    Ok(Done::then("tasks".to_owned()))
}

pub fn land(visit: &Visit, LandForm { id, branch }: LandForm, _: &Fields) -> Result<Done> {
    visit.require_person()?;
    if visit.landing_branch()? != branch {
        let message = format!("nothing was landed: `{branch}` is no longer checked out.");
        return Err(Error::new(Code::InvalidState, message));
    }
    let landed = whetstone_tasks::land(&visit.tasks, &visit.caller(), &id, &Options::default());
    Ok(Done { next: address::task(&id), warnings: landed.map_err(as_recorded)?.warnings })
}

pub fn keep(visit: &Visit, KeepForm { id, attempt }: KeepForm, _: &Fields) -> Result<Done> {
    visit.require_person()?;
    whetstone_tasks::keep(&visit.tasks, &visit.caller(), &id, attempt)?;
    Ok(Done::then(next_change(id)))
}

pub fn reject(visit: &Visit, form: RejectForm, fields: &Fields) -> Result<Done> {
    let (RejectForm { id, attempt }, note) = (form, fields.typed("note"));
    visit.require_person()?;
    let is_this_one =
        |it: &Event| it.kind == EventKind::Rejected && it.text.as_ref() == Some(&note);
    // The reply to this very form may have been lost.
    if visit.history(&id)?.events.last().is_some_and(is_this_one) {
        return Ok(Done::then(next_change(id)));
    }
    let rejected =
        whetstone_tasks::reject(&visit.tasks, &visit.caller(), &id, &note, Some(attempt));
    Ok(Done { warnings: rejected.map_err(as_recorded)?.warnings, next: next_change(id) })
}

impl Fields {
    /// What was typed into the field `name`, trimmed and with plain line ends.
    fn typed(&self, name: &str) -> String {
        let field = self.0.iter().find(|(own, _)| own == name);
        field.map(|(_, value)| text::plain(value.trim())).unwrap_or_default()
    }
}

impl Done {
    fn then(next: String) -> Self {
        Self { next, warnings: Vec::new() }
    }
}

fn findings(fields: &Fields) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for (name, value) in &fields.0 {
        let Some(criterion) = name.strip_prefix("verdict.") else { continue };
        let evidence = fields.typed(&format!("evidence.{criterion}"));
        let verdict = match value.as_str() {
            "pass" => Judgement::Pass,
            "fail" => Judgement::Fail,
            _ if evidence.is_empty() => continue,
            _ => {
                return Err(Error::invalid_arguments(format!(
                    "you wrote about `{criterion}` and left it on Later, which does not save \
                     the text. Choose Pass or Fail, or clear the text."
                )));
            }
        };
        if evidence.is_empty() {
            return Err(Error::invalid_arguments(format!(
                "give a reason for your verdict on `{criterion}`."
            )));
        }
        findings.push(Finding { criterion: criterion.into(), verdict, evidence });
    }
    if findings.is_empty() {
        return Err(Error::invalid_arguments("choose Pass or Fail for at least one criterion."));
    }
    Ok(findings)
}

/// Rewords an error of `task_review`, which is written for an agent that calls a tool.
fn for_a_person(visit: &Visit, task: &Task, verdicts: &[Finding], error: Error) -> Error {
    let why = match error.code {
        Code::CandidateChanged => {
            "the agent has submitted a newer change. Reload to review that one.".to_owned()
        }
        Code::NotIndependent if task.holders.contains(&visit.actor.name) => {
            format!(
                "you have worked on this task as {}, so someone else must review it.",
                visit.actor.name
            )
        }
        Code::NotIndependent => {
            "only a person can pass that. Run `whetstone board` in your own terminal.".to_owned()
        }
        Code::LeaseLost | Code::InvalidState => {
            format!("{} Reload to see it as it is now.", what_happened(task.state))
        }
        _ => verdicts.iter().enumerate().fold(error.message, |message, (index, finding)| {
            let field = format!("what you wrote about `{}`", finding.criterion);
            message.replace(&format!("verdicts[{index}].evidence"), &field)
        }),
    };
    Error::new(error.code, format!("your review was not recorded: {why}"))
}

/// Why a task that was waiting for review is now in `state`.
fn what_happened(state: State) -> &'static str {
    match state {
        State::Open => "the task was revised or released, and is open again.",
        State::Claimed => "the task has gone back to an agent.",
        State::Verifying | State::Review => "the agent has submitted a newer change.",
        State::Accepted | State::ClosedUnverified => "the task has been accepted.",
        State::Cancelled => "the task has been cancelled.",
    }
}

fn is_on_record(visit: &Visit, attempt: &Attempt, finding: &Finding) -> bool {
    attempt.evidence.iter().any(|item| {
        (&item.criterion, item.verdict) == (&finding.criterion, finding.verdict.into())
            && is_own(visit, item)
            && item.review.as_ref().is_some_and(|review| review.evidence == finding.evidence)
    })
}

fn is_own(visit: &Visit, item: &Evidence) -> bool {
    item.review.as_ref().is_some_and(|review| review.reviewer == visit.actor.name)
}

/// Nobody is to overrule a refusal unknowingly. The page showed `seen` of them.
fn require_no_new_refusal(visit: &Visit, attempt: &Attempt, seen: usize) -> Result<()> {
    if failed_by_reviewers(attempt) <= seen {
        return Ok(());
    }
    let why = match attempt.evidence.iter().all(|item| !item.is_refused() || is_own(visit, item)) {
        true => {
            "you have already rejected this change. Reload to see your review, or to overrule it."
        }
        false => "another reviewer has just rejected this change. Reload to read why.",
    };
    Err(Error::new(Code::InvalidState, format!("your review was not recorded: {why}")))
}

fn next_change(after: TaskId) -> String {
    LandedPage { id: None, after: Some(after) }.href()
}

/// The page shows the same words, with the evidence.
fn as_recorded(refusal: NotLanded) -> Error {
    Error { message: refusal.problem().message, ..refusal.error }
}
