//! What only a person may do from the board: waive a criterion, retry a task, and land one.

use axum::Extension;
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Code, Error, Result};
use whetstone_repo::Git;
use whetstone_tasks::TaskId;
use whetstone_tasks::landing::{NotLanded, Options};
use whetstone_tasks::records::Task;

use super::address::{Address, Fields};
use super::layout::{self, Page, Section};
use super::widgets::{Text, link, sentence};
use super::{Visit, tasks};

/// A criterion, and how its task stood when the reader saw it.
#[derive(Deserialize, Serialize)]
pub struct Waiver {
    id: TaskId,
    criterion: String,
    version: u32,
    attempt: u32,
}

/// A task, and the branch that the reader was told it would go to.
#[derive(Deserialize, Serialize)]
pub struct Landing {
    id: TaskId,
    branch: String,
}

/// A task that a shift has set aside.
#[derive(Deserialize, Serialize)]
pub struct Retry {
    id: TaskId,
}

pub fn waive_form(visit: &Visit, task: &Task, criterion: &str) -> Markup {
    let (id, version, attempt) = (task.id.clone(), task.version, task.attempts);
    let waiver = Waiver { id, criterion: criterion.to_owned(), version, attempt };
    let name = format!("waive-{attempt}-{criterion}");
    html! {
        @if visit.is_a_person() {
            details.action id=(name) {
                summary { "Waive" }
                form method="post" action=(link("waive", waiver)) data-draft=(visit.draft_key(&task.id, &name)) {
                    textarea name="reason" required aria-label={ "Why " (criterion) " may go unmet" }
                        placeholder="Why may this go unmet? It stays on record." {}
                    (refusal())
                    button { "Waive " (criterion) }
                }
            }
        }
    }
}

pub async fn waive(
    Extension(visit): Extension<Visit>,
    Address(Waiver { id, criterion, version, attempt }): Address<Waiver>,
    fields: Fields,
) -> Response {
    act(visit, tasks::address(&id), move |visit, caller| {
        let tasks = visit.app.tasks()?;
        let now = whetstone_tasks::history(tasks, &Visit::onlooker(), &id)?.task;
        if (now.version, now.attempts) != (version, attempt) || now.state.is_done() {
            let message =
                "nothing was waived: the task has changed. Reload to see it as it is now.";
            return Err(Error::new(Code::CandidateChanged, message));
        }
        whetstone_tasks::waive(tasks, caller, &id, &criterion, &fields.typed("reason"))?;
        Ok(Vec::new())
    })
    .await
}

pub fn retry_form(visit: &Visit, id: &TaskId) -> Markup {
    html! {
        @if visit.is_a_person() {
            details.action id={ "retry-" (id) } {
                summary { "Retry" }
                form method="post" action=(link("retry", Retry { id: id.clone() })) data-draft=(visit.draft_key(id, "retry")) {
                    textarea name="note" aria-label="A note for the next agent" placeholder="A note for the next agent, if you have one" {}
                    (refusal())
                    button { "Let agents try again" }
                }
            }
        }
    }
}

pub async fn retry(
    Extension(visit): Extension<Visit>,
    Address(Retry { id }): Address<Retry>,
    fields: Fields,
) -> Response {
    act(visit, "tasks".to_owned(), move |visit, caller| {
        whetstone_tasks::retry(visit.app.tasks()?, caller, &id, Some(&fields.typed("note")))?;
        Ok(Vec::new())
    })
    .await
}

/// The branch that a task would land on, if the reader may land one.
pub fn landing_branch(visit: &Visit) -> Option<String> {
    visit.is_a_person().then(|| Git::at(visit.app.workspace.root()).branch().ok()?)?
}

pub fn land_form(id: &TaskId, branch: &str) -> Markup {
    let landing = Landing { id: id.clone(), branch: branch.to_owned() };
    html! {
        form.land method="post" action=(link("land", landing)) data-waiting="Landing. This may take as long as the checks do." {
            button { "Land on " (Text(branch)) }
            (refusal())
        }
    }
}

pub async fn land(
    Extension(visit): Extension<Visit>,
    Address(Landing { id, branch }): Address<Landing>,
) -> Response {
    act(visit, tasks::address(&id), move |visit, caller| {
        if landing_branch(visit).as_ref() != Some(&branch) {
            let message = format!("nothing was landed: `{branch}` is no longer checked out.");
            return Err(Error::new(Code::InvalidState, message));
        }
        let landed = whetstone_tasks::land(visit.app.tasks()?, caller, &id, &Options::default());
        landed.map(|landed| landed.warnings).map_err(with_evidence)
    })
    .await
}

fn with_evidence(NotLanded { mut error, evidence }: NotLanded) -> Error {
    for item in evidence.iter().filter(|item| item.is_unmet()) {
        error.message += &format!("\n{}: {}", item.criterion, item.grounds());
    }
    error
}

/// Where the script puts the reason why a form was refused.
pub fn refusal() -> Markup {
    html! { p.notice.bad.prose role="alert" data-kept {} }
}

/// Does `work` if the reader is a person, and leads to the page `next`, by way of any warnings
/// that `work` gives.
async fn act(
    visit: Visit,
    next: String,
    work: impl FnOnce(&Visit, &Caller) -> Result<Vec<String>> + Send + 'static,
) -> Response {
    let as_a_person = move |visit: &Visit| {
        if !visit.is_a_person() {
            let message = "only a person can do that, on a `whetstone board` that they started in \
                           a terminal of their own.";
            return Err(Error::new(Code::Forbidden, message));
        }
        work(visit, &Caller::new(visit.actor.clone()))
    };
    match visit.run(as_a_person).await {
        Ok(warnings) if warnings.is_empty() => Redirect::to(&next).into_response(),
        Ok(warnings) => {
            let body = html! {
                .heading { h1 { "Done, with a warning" } }
                @for warning in &warnings { p.notice.waiting { (sentence(warning)) } }
                a href=(next) { "Back to the task" }
            };
            layout::respond(&visit, Section::Tasks, Ok(Page::fixed("Done", body)))
        }
        Err(error) => layout::respond(&visit, Section::Tasks, Err(error)),
    }
}
