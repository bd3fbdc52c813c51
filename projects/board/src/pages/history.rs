//! What has happened to a task: the latest events on its page, and all of them on pages of their own.

use maud::{Markup, html};
use whetstone_core::{Result, text};
use whetstone_tasks::history::History;
use whetstone_tasks::outcome;
use whetstone_tasks::records::{Event, EventKind};

use crate::address::{self, Address, HistoryPage, TaskPage};
use crate::layout::Page;
use crate::visit::Visit;
use crate::widgets::paging::Pages;
use crate::widgets::parts::{Text, count, section, time, trail};

/// How many events a task's own page has, and how much of the text of each.
const LATEST: usize = 20;
const LATEST_BYTES: usize = 1_000;
const PAGE_LENGTH: usize = 50;

pub fn page(visit: &Visit, HistoryPage { id, page }: HistoryPage) -> Result<Page> {
    let history = visit.history(&id)?;
    let newest_first: Vec<_> = history.events.iter().rev().collect();
    let pages = Pages::of_items(newest_first.len(), PAGE_LENGTH);
    let current = page.unwrap_or(1);
    let body = html! {
        (trail(&id, "history"))
        .heading { h1 { (Text(&history.task.title)) } }
        ol.events { @for event in &newest_first[pages.items(current)?] { (row(&history, event, usize::MAX)) } }
        (pages.links(current, |page| HistoryPage { id: id.clone(), page: Some(page) }.href()))
    };
    Ok(Page::fixed(format!("History of {id}"), body))
}

/// The latest events, for the task's own page.
pub fn latest(history: &History) -> Markup {
    let shown = history.events.iter().rev().take(LATEST);
    let is_cut = |event: &Event| event.text.as_ref().is_some_and(|it| it.len() > LATEST_BYTES);
    let has_more = history.task.events as usize > LATEST || shown.clone().any(is_cut);
    let list = html! {
        ol.events { @for event in shown { (row(history, event, LATEST_BYTES)) } }
        @if has_more {
            a href=(address::history(&history.task.id)) { "All " (count(history.task.events.into(), "event")) ", in full" }
        }
    };
    section("events", "History", list)
}

fn row(history: &History, event: &Event, text_bytes: usize) -> Markup {
    let attempt = outcome::attempt_of(history, event).map(|attempt| attempt.number);
    let is_new_version = matches!(event.kind, EventKind::Created | EventKind::Revised);
    let version = (is_new_version && history.task.version > 1).then_some(event.version);
    let subject = TaskPage { id: history.task.id.clone(), version, attempt };
    let heading = html! { b { (outcome::heading(history, event)) } };
    html! {
        li id={ "event-" (event.number) } {
            .line {
                span.text {
                    @if attempt.or(version).is_some() { a href=(subject.href()) { (heading) } } @else { (heading) }
                    @if let Some(actor) = &event.actor { " by " (Text(actor)) }
                }
                span.muted { (time(event.at)) }
            }
            @if let Some(text) = &event.text { p.prose.muted { (Text(&text::clip(text, text_bytes))) } }
        }
    }
}
