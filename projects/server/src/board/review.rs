//! The form on which a person decides what commands cannot.

use axum::extract::Query;
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Error, Result};
use whetstone_tasks::contract::Contract;
use whetstone_tasks::evidence::{Finding, Judgement, Verdict};
use whetstone_tasks::records::{Attempt, Execution};
use whetstone_tasks::review::Request;
use whetstone_tasks::{ExecutionId, TaskId};

use super::layout::{self, Section};
use super::widgets::{Text, commit, link, section, sentence};
use super::{Visit, tasks};

/// What the reviewer was shown. The verdicts count for this candidate or for none.
#[derive(Deserialize, Serialize)]
pub struct Subject {
    id: TaskId,
    execution: ExecutionId,
    candidate: String,
}

/// The form for the pending criteria of `attempt`. Its id changes with the attempt, so that the
/// script never carries what was typed about one candidate over to another.
pub fn form(
    visit: &Visit,
    contract: &Contract,
    execution: &Execution,
    attempt: &Attempt,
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
    };
    let pending =
        attempt.evidence.iter().filter(|it| it.verdict == Verdict::Pending && it.waiver.is_none());
    html! {
        section #review {
            h2 { "Review" }
            form.card.review id={ "review-" (attempt.number) } method="post" action=(link("review", subject)) {
                @for item in pending {
                    @let own = contract.criteria.iter().find(|own| own.id == item.criterion);
                    (question(&item.criterion, own.map(|own| &*own.text).or(item.text.as_deref()).unwrap_or_default()))
                }
                p.notice.bad role="alert" data-kept {}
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

pub async fn submit(
    Extension(visit): Extension<Visit>,
    Query(Subject { id, execution, candidate }): Query<Subject>,
    Form(fields): Form<Vec<(String, String)>>,
) -> Response {
    let review = move |visit: &Visit| {
        visit.require_reviewer()?;
        let request =
            Request { execution, verdicts: findings(&fields)?, candidate: Some(candidate) };
        whetstone_tasks::review(visit.app.tasks()?, &Caller::new(visit.actor.clone()), request)
    };
    match visit.run(review).await {
        Ok(_) => Redirect::to(&tasks::address(&id)).into_response(),
        Err(error) => layout::respond(&visit, Section::Tasks, Err(error)),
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

fn findings(fields: &[(String, String)]) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for (name, value) in fields {
        let (criterion, verdict) = match (name.strip_prefix("verdict."), value.as_str()) {
            (Some(criterion), "pass") => (criterion, Judgement::Pass),
            (Some(criterion), "fail") => (criterion, Judgement::Fail),
            _ => continue,
        };
        let typed =
            fields.iter().find(|(name, _)| name.strip_prefix("evidence.") == Some(criterion));
        let evidence = typed.map_or("", |(_, text)| text.trim()).replace("\r\n", "\n");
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
