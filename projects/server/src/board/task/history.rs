//! What has happened to a task: the latest events on its page, and all of them on pages of their own.

use axum::Extension;
use axum::response::Response;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use whetstone_core::text;
use whetstone_tasks::history::History;
use whetstone_tasks::records::{Event, EventKind};
use whetstone_tasks::{TaskId, outcome};

use crate::board::address::Address;
use crate::board::layout::{Page, Section};
use crate::board::paging::Pages;
use crate::board::widgets::{Text, count, link, section, time};
use crate::board::{Visit, tasks};

/// How many events a task's own page has, and how much of the text of each.
const LATEST: usize = 20;
const LATEST_BYTES: usize = 1_000;
const PAGE_LENGTH: usize = 50;

/// Whose history to show.
#[derive(Deserialize, Serialize)]
pub struct Choice {
    id: TaskId,
    page: Option<usize>,
}

pub async fn page(
    Extension(visit): Extension<Visit>,
    Address(choice): Address<Choice>,
) -> Response {
    let render = move |visit: &Visit| {
        let history = whetstone_tasks::history(visit.app.tasks()?, &Visit::onlooker(), &choice.id)?;
        let newest_first: Vec<_> = history.events.iter().rev().collect();
        let pages = Pages::of_items(newest_first.len(), PAGE_LENGTH);
        let current = choice.page.unwrap_or(1);
        let body = html! {
            (tasks::trail(&choice.id, "history"))
            .heading { h1 { (Text(&history.task.title)) } }
            ol.events { @for event in &newest_first[pages.items(current)?] { (row(&history, event, usize::MAX)) } }
            (pages.links(current, |page| address(&choice.id, Some(page))))
        };
        Ok(Page::fixed(format!("History of {}", choice.id), body))
    };
    visit.show(Section::Tasks, render).await
}

pub fn address(id: &TaskId, page: Option<usize>) -> String {
    link("history", Choice { id: id.clone(), page })
}

pub fn latest(history: &History) -> Markup {
    let shown = history.events.iter().rev().take(LATEST);
    let is_cut = |event: &Event| event.text.as_ref().is_some_and(|it| it.len() > LATEST_BYTES);
    let has_more = history.task.events as usize > LATEST || shown.clone().any(is_cut);
    let list = html! {
        ol.events { @for event in shown { (row(history, event, LATEST_BYTES)) } }
        @if has_more {
            a href=(address(&history.task.id, None)) { "All " (count(history.task.events.into(), "event")) ", in full" }
        }
    };
    section("events", "History", list)
}

fn row(history: &History, event: &Event, text_bytes: usize) -> Markup {
    let attempt = outcome::attempt_of(history, event).map(|attempt| attempt.number);
    let is_new_version = matches!(event.kind, EventKind::Created | EventKind::Revised);
    let version = (is_new_version && history.task.version > 1).then_some(event.version);
    let subject = super::Choice { id: history.task.id.clone(), version, attempt };
    let heading = html! { b { (outcome::heading(history, event)) } };
    html! {
        li id={ "event-" (event.number) } {
            .line {
                span.text {
                    @if attempt.or(version).is_some() { a href=(link("task", subject)) { (heading) } } @else { (heading) }
                    @if let Some(actor) = &event.actor { " by " (Text(actor)) }
                }
                span.muted { (time(event.at)) }
            }
            @if let Some(text) = &event.text { p.prose.muted { (Text(&text::clip(text, text_bytes))) } }
        }
    }
}
