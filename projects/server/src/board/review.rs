//! The form on which a person decides what commands cannot.

use axum::Extension;
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Code, Error, Result};
use whetstone_tasks::contract::Contract;
use whetstone_tasks::evidence::{Finding, Judgement, Verdict};
use whetstone_tasks::records::{Attempt, Execution, Task};
use whetstone_tasks::review::Request;
use whetstone_tasks::{ExecutionId, State, TaskId};

use super::address::{Address, Fields};
use super::layout::{self, Section};
use super::widgets::{Text, commit, count, link, section, sentence};
use super::{Visit, actions, tasks};

/// What the reviewer was shown. The verdicts count for this candidate or for none.
#[derive(Deserialize, Serialize)]
pub struct Subject {
    id: TaskId,
    execution: ExecutionId,
    candidate: String,
    /// How many criteria stood refused, so that nobody overrules a refusal unseen.
    #[serde(default)]
    refused: usize,
}

/// The form for the pending criteria of `attempt`. Its id changes with the attempt, so that the
/// script never carries what was typed about one candidate over to another. The changes of
/// `unseen` files are not on the page.
pub fn form(
    visit: &Visit,
    contract: &Contract,
    execution: &Execution,
    attempt: &Attempt,
    unseen: usize,
) -> Markup {
    if let Err(refusal) = visit.require_reviewer() {
        return section(
            "review",
            "Review",
            html! { p.notice.plain { (sentence(&refusal.message)) } },
        );
    }
    let subject = Subject {
        id: execution.task.clone(),
        execution: execution.id.clone(),
        candidate: attempt.candidate.to_string(),
        refused: refused(attempt),
    };
    let pending = attempt
        .evidence
        .iter()
        .filter(|it| it.is_unmet() && (it.verdict == Verdict::Pending || it.is_refused()));
    html! {
        section #review {
            h2 { "Review" }
            form.card.review id={ "review-" (attempt.number) "-" (subject.refused) } method="post" action=(link("review", &subject))
                data-draft=(visit.draft_key(&subject.id, &subject.candidate)) {
                @if subject.refused > 0 { p.notice.plain { "A reviewer has refused this candidate. A pass of yours overrules that." } }
                @if unseen > 0 {
                    p #unseen .notice.waiting {
                        "Your verdict also covers " a href="#changes" { (count(unseen as u64, "file")) } " whose changes are not on this page."
                    }
                }
                @for item in pending {
                    @let own = contract.criteria.iter().find(|own| own.id == item.criterion);
                    (question(&item.criterion, own.map(|own| &*own.text).or(item.text.as_deref()).unwrap_or_default()))
                }
                (actions::refusal())
                footer {
                    span.muted {
                        "As " b { (Text(&visit.actor.name)) } ", for " (commit(&attempt.candidate))
                        ". One failure sends the task back to its holder."
                    }
                    button { "Record review" }
                }
            }
        }
    }
}

/// How many criteria of `attempt` a reviewer has failed.
pub fn refused(attempt: &Attempt) -> usize {
    attempt.evidence.iter().filter(|item| item.is_refused() && item.is_unmet()).count()
}

pub async fn submit(
    Extension(visit): Extension<Visit>,
    Address(Subject { id, execution, candidate, refused: seen }): Address<Subject>,
    fields: Fields,
) -> Response {
    let task = tasks::address(&id);
    let review = move |visit: &Visit| {
        visit.require_reviewer()?;
        let verdicts = findings(&fields)?;
        let history = whetstone_tasks::history(visit.app.tasks()?, &Visit::onlooker(), &id)?;
        if history.in_hand().is_some_and(|(_, attempt)| refused(attempt) > seen) {
            let message = "your review was not recorded: another reviewer has refused it meanwhile. Reload to read why.";
            return Err(Error::new(Code::InvalidState, message));
        }
        let request = Request { execution, verdicts: verdicts.clone(), candidate: Some(candidate) };
        whetstone_tasks::review(visit.app.tasks()?, &Caller::new(visit.actor.clone()), request)
            .map_err(|error| for_a_person(visit, &history.task, &verdicts, error))
    };
    match visit.run(review).await {
        Ok(_) => Redirect::to(&task).into_response(),
        Err(error) => layout::respond(&visit, Section::Tasks, Err(error)),
    }
}

/// A refusal of `task_review`, which speaks of executions, tools and arguments, in the page's words.
fn for_a_person(visit: &Visit, task: &Task, verdicts: &[Finding], error: Error) -> Error {
    let why = match error.code {
        Code::CandidateChanged => {
            "a new candidate has replaced the one that you read. Reload to review that.".to_owned()
        }
        Code::NotIndependent if task.holders.contains(&visit.actor.name) => {
            format!(
                "you have worked on this task as {}, so someone else must review it.",
                visit.actor.name
            )
        }
        Code::NotIndependent => {
            "only a person can pass that, on a board that they started themselves.".to_owned()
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

/// How a task that was shown for review can have come to be in `state`.
fn what_happened(state: State) -> &'static str {
    match state {
        State::Open => "the task has been revised or given up, and waits for an agent.",
        State::Claimed => "the task has gone back to an agent.",
        State::Verifying | State::Review => "the task has a new candidate.",
        State::Accepted | State::ClosedUnverified => "the task has been accepted.",
        State::Cancelled => "the task has been cancelled.",
    }
}

fn question(id: &str, text: &str) -> Markup {
    let choices = [("pass", "Pass", "good"), ("fail", "Fail", "bad"), ("later", "Later", "plain")];
    html! {
        fieldset id={ "question-" (id) } {
            legend { span.prose { (Text(text)) } " " code.muted { (id) } }
            .verdicts {
                @for (value, name, tone) in choices {
                    label.(tone) { input type="radio" name={ "verdict." (id) } value=(value) checked[value == "later"]; (name) }
                }
            }
            textarea name={ "evidence." (id) } rows="2" aria-label={ "Evidence for " (id) } placeholder="What did you see that shows it?" {}
        }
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
                    "you wrote about `{criterion}` and left it on Later, where the text would be \
                     lost. Choose Pass or Fail, or clear the text."
                )));
            }
        };
        if evidence.is_empty() {
            return Err(Error::invalid_arguments(format!("say what you saw for `{criterion}`.")));
        }
        findings.push(Finding { criterion: criterion.to_owned(), verdict, evidence });
    }
    if findings.is_empty() {
        return Err(Error::invalid_arguments("choose Pass or Fail for at least one criterion."));
    }
    Ok(findings)
}
