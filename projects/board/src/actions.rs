//! What happens when a form is sent. Each action is one call to the tasks.

#[cfg(test)]
mod tests;

use serde::Deserialize;
use whetstone_core::{Code, Error, Result, text};
use whetstone_tasks::State;
use whetstone_tasks::evidence::{Finding, Judgement};
use whetstone_tasks::land::Options;
use whetstone_tasks::landing::NotLanded;
use whetstone_tasks::records::Task;
use whetstone_tasks::review::Request;

use crate::address::{self, LandForm, RetryForm, ReviewForm, WaiveForm};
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
    if history.in_hand().is_some_and(|(_, attempt)| failed_by_reviewers(attempt) > seen) {
        let message = "your review was not recorded: another reviewer has just rejected this \
                       change. Reload to read why.";
        return Err(Error::new(Code::InvalidState, message));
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

pub fn retry(visit: &Visit, RetryForm { id }: RetryForm, fields: &Fields) -> Result<Done> {
    visit.require_person()?;
    whetstone_tasks::retry(&visit.tasks, &visit.caller(), &id, Some(&fields.typed("note")))?;
    Ok(Done::then("tasks".to_owned()))
}

pub fn land(visit: &Visit, LandForm { id, branch }: LandForm, _: &Fields) -> Result<Done> {
    visit.require_person()?;
    if visit.landing_branch().as_ref() != Some(&branch) {
        let message = format!("nothing was landed: `{branch}` is no longer checked out.");
        return Err(Error::new(Code::InvalidState, message));
    }
    let landed = whetstone_tasks::land(&visit.tasks, &visit.caller(), &id, &Options::default());
    Ok(Done { next: address::task(&id), warnings: landed.map_err(with_evidence)?.warnings })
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

fn with_evidence(NotLanded { mut error, evidence, .. }: NotLanded) -> Error {
    for item in evidence.iter().filter(|item| item.is_unmet()) {
        error.message += &format!("\n{}: {}", item.criterion, item.grounds());
    }
    error
}
