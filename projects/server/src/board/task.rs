//! One task: its contract, and one candidate with its evidence and its diff.

mod criteria;
mod record;

use axum::Extension;
use axum::extract::Query;
use axum::response::Response;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use whetstone_core::Result;
use whetstone_tasks::contract::Role;
use whetstone_tasks::history::{History, Version};
use whetstone_tasks::records::{Attempt, EventKind, Execution, Progress};
use whetstone_tasks::{State, TaskId};

use super::layout::{Page, Section};
use super::widgets::{Text, badge, link, output, section, sentence};
use super::{Visit, diff, review, tasks};

const DIFF_BYTES: usize = 1 << 20;

/// Which task to show, and at which point. By default that is the present.
#[derive(Deserialize, Serialize)]
pub struct Choice {
    id: TaskId,
    version: Option<u32>,
    attempt: Option<u32>,
}

/// Which log to show.
#[derive(Deserialize, Serialize)]
pub struct LogChoice {
    id: TaskId,
    attempt: u32,
    criterion: String,
}

/// A task at one version of its contract, with a candidate that was held to that version.
struct View<'a> {
    history: &'a History,
    version: &'a Version,
    submitted: Option<(&'a Execution, &'a Attempt)>,
}

pub async fn page(Extension(visit): Extension<Visit>, Query(choice): Query<Choice>) -> Response {
    visit.show(Section::Tasks, move |visit| render(visit, &choice)).await
}

pub async fn log(Extension(visit): Extension<Visit>, Query(choice): Query<LogChoice>) -> Response {
    let LogChoice { id, attempt, criterion } = choice;
    let render = move |visit: &Visit| {
        let log = whetstone_tasks::log(visit.app.tasks()?, &id, attempt, &criterion)?;
        let body = html! {
            nav.trail aria-label="Trail" {
                a href="tasks" { "Tasks" } a href=(tasks::address(&id)) { (id) } span { "attempt " (attempt) }
            }
            .heading { h1 { "Log of " code { (criterion) } } }
            .card.whole { (output(&log)) }
        };
        Ok(Page { title: format!("Log of {criterion}"), body, is_live: false })
    };
    visit.show(Section::Tasks, render).await
}

fn render(visit: &Visit, choice: &Choice) -> Result<Page> {
    visit.app.tasks()?.resume_orphaned_jobs()?;
    let history = whetstone_tasks::history(visit.app.tasks()?, &Visit::onlooker(), &choice.id)?;
    let (version, submitted) = history.select(choice.version, choice.attempt)?;
    let view = View { history: &history, version, submitted };
    let (task, contract) = (&history.task, &view.version.contract);
    let (state, tone) = tasks::look(task.state);
    let to_review = view.submitted.filter(|_| task.state == State::Review && view.is_present());
    let report = view.submitted.and_then(|(_, attempt)| attempt.report.as_deref());
    let body = html! {
        nav.trail aria-label="Trail" { a href="tasks" { "Tasks" } span { (task.id) } }
        .heading { h1 { (Text(&contract.title)) } (badge(tone, state)) }
        .columns {
            div {
                (notice(&view))
                @if let Some(why) = &history.stalled { p.muted { "Nothing is running. " (why) } }
                @if let Some(prompt) = &contract.prompt { (section("prompt", "Prompt", prose(prompt))) }
                (role("profile", "For the worker", contract.profile.as_ref()))
                (role("verifier", "For the reviewer", contract.verifier.as_ref()))
                (criteria::list(&view))
                @if let Some(report) = report { (section("report", "What the agent says it did", prose(report))) }
                @if let Some((execution, attempt)) = view.submitted {
                    (section("changes", "Changes", changes(visit, execution, attempt)))
                }
                @if let Some((execution, attempt)) = to_review { (review::form(visit, contract, execution, attempt)) }
                (record::events(&history))
            }
            aside { (record::facts(&view)) (record::attempts(&view)) (record::versions(&view)) }
        }
    };
    Ok(Page::live(&contract.title, body))
}

impl View<'_> {
    fn is_present(&self) -> bool {
        let task = &self.history.task;
        self.version.contract.version == task.version
            && self.submitted.is_none_or(|(_, attempt)| attempt.number == task.attempts)
    }

    fn address(&self, version: Option<u32>, attempt: Option<u32>) -> String {
        link("task", Choice { id: self.history.task.id.clone(), version, attempt })
    }
}

/// What the reader should know or do first.
fn notice(view: &View) -> Markup {
    let History { task, events, .. } = view.history;
    let attempt = view.submitted.map(|(_, attempt)| attempt);
    let has_landed = events.iter().any(|event| event.kind == EventKind::Landed);
    html! {
        @if !view.is_present() {
            p.notice.plain {
                "This is version " (view.version.contract.version)
                @if let Some(attempt) = attempt { ", attempt " (attempt.number) } ". "
                a href=(view.address(None, None)) { "Show the task as it is now" }
            }
        } @else if task.state == State::Review {
            p.notice.waiting { "This candidate waits for a reviewer. " a href="#review" { "Review it" } }
        } @else if task.state == State::Accepted && !has_landed {
            p.notice.good { "Accepted is not merged. To merge it, run " code { "whetstone tasks land " (task.id) } }
        } @else if attempt.is_some_and(|attempt| attempt.progress == Progress::Running) {
            p.notice.busy { "Its commands are running." }
        }
        @if let Some(problem) = attempt.and_then(|attempt| attempt.problem.as_ref()) {
            p.notice.bad { "This candidate could not be verified. " (sentence(&problem.message)) }
        }
    }
}

fn prose(text: &str) -> Markup {
    html! { .card.prose tabindex="0" { (Text(text.trim_end())) } }
}

fn role(id: &str, title: &str, role: Option<&Role>) -> Markup {
    html! {
        @if let Some(Role { name, instructions }) = role {
            section id=(id) {
                h2 { (title) " " span.total { (Text(name)) } }
                @if let Some(instructions) = instructions { (prose(instructions)) }
            }
        }
    }
}

/// The diff or, where the commit is not to be had, the files that are on record.
fn changes(visit: &Visit, execution: &Execution, attempt: &Attempt) -> Markup {
    let diff = visit
        .app
        .tasks()
        .and_then(|it| whetstone_tasks::diff(it, &execution.task, attempt.number, DIFF_BYTES));
    match diff {
        Ok(diff) => diff::files(&diff, &execution.base, &attempt.candidate),
        Err(error) => html! {
            p.notice.plain { (sentence(&error.message)) " " (diff::command(&execution.base, &attempt.candidate)) }
            (diff::names(&attempt.changes))
        },
    }
}
