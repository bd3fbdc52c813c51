//! The tasks: the first few of each state, or one state page by page.

use std::collections::BTreeMap;

use axum::Extension;
use axum::response::Response;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use whetstone_core::Result;
use whetstone_tasks::list::{self, Summary};
use whetstone_tasks::{State, TaskId};

use super::Visit;
use super::address::Address;
use super::layout::{Page, Section};
use super::widgets::{Text, Tone, badge, link, number};

const GROUP_LENGTH: u32 = 8;
const PAGE_LENGTH: u32 = 50;

/// What needs a person comes first.
const STATES: [State; 7] = [
    State::Review,
    State::Verifying,
    State::Claimed,
    State::Open,
    State::Accepted,
    State::ClosedUnverified,
    State::Cancelled,
];

/// Which tasks to show.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Filter {
    state: Option<State>,
    label: Option<String>,
    query: Option<String>,
    cursor: Option<String>,
}

pub async fn page(
    Extension(visit): Extension<Visit>,
    Address(filter): Address<Filter>,
) -> Response {
    visit.show(Section::Tasks, move |visit| render(visit, filter)).await
}

/// A state's name and colour.
pub fn look(state: State) -> (&'static str, Tone) {
    match state {
        State::Open => ("Open", Tone::Plain),
        State::Claimed => ("Claimed", Tone::Busy),
        State::Verifying => ("Verifying", Tone::Busy),
        State::Review => ("Needs review", Tone::Waiting),
        State::Accepted => ("Accepted", Tone::Good),
        State::Cancelled => ("Cancelled", Tone::Plain),
        State::ClosedUnverified => ("Closed unverified", Tone::Plain),
    }
}

/// The address of a task's page.
pub fn address(id: &TaskId) -> String {
    link("task", [("id", id)])
}

/// The way back from a page about a `part` of a task.
pub fn trail(id: &TaskId, part: &str) -> Markup {
    html! {
        nav.trail aria-label="Trail" { a href="tasks" { "Tasks" } a href=(address(id)) { (id) } span { (part) } }
    }
}

/// Each label, as a link to the tasks that have it.
pub fn labels(labels: &[String]) -> Markup {
    html! { @for label in labels { a.label href=(link("tasks", [("label", label)])) { (Text(label)) } } }
}

fn render(visit: &Visit, mut filter: Filter) -> Result<Page> {
    filter.query = filter.query.map(|it| it.trim().to_owned()).filter(|it| !it.is_empty());
    let (tasks, caller) = (visit.app.tasks()?, Visit::onlooker());
    tasks.resume_orphaned_jobs()?;
    let totals = whetstone_tasks::totals(tasks, &caller)?;
    let mut groups = Vec::new();
    for state in STATES.into_iter().filter(|it| filter.state.is_none_or(|only| only == *it)) {
        let Filter { label, query, cursor, .. } = filter.clone();
        let limit = Some(if filter.state.is_some() { PAGE_LENGTH } else { GROUP_LENGTH });
        let request =
            list::Request { state: Some(state), ready: None, label, query, limit, cursor };
        groups.push((state, whetstone_tasks::list(tasks, &caller, request)?));
    }
    groups.retain(|(_, found)| found.total > 0);

    let body = html! {
        .heading { h1 { "Tasks" } (search(&filter)) }
        @if totals.is_empty() {
            .empty {
                h2 { "No tasks yet" }
                p { "Add one with " code { "whetstone tasks add" } ", or bring a backlog with " code { "whetstone tasks import" } "." }
            }
        } @else {
            (tabs(&filter, &totals))
            @for (state, found) in &groups { (group(&filter, *state, found)) }
            @if groups.is_empty() {
                .empty { h2 { "No task matches" } p { a href="tasks" { "Show all tasks" } } }
            }
        }
    };
    let waiting = totals.get(&State::Review).map(|total| format!("({total}) "));
    Ok(Page::live(format!("{}Tasks", waiting.unwrap_or_default()), body))
}

fn search(filter: &Filter) -> Markup {
    html! {
        form #search role="search" action="tasks" {
            @if let Some(state) = filter.state { input type="hidden" name="state" value=(state); }
            @if let Some(label) = &filter.label {
                input type="hidden" name="label" value=(label);
                a.label href=(link("tasks", Filter { label: None, cursor: None, ..filter.clone() })) title="Remove this filter" {
                    (Text(label)) " ×"
                }
            }
            input #query type="search" name="query" value=[&filter.query] aria-label="Search tasks"
                aria-keyshortcuts="/" placeholder="Search titles, prompts and criteria" autocomplete="off";
            kbd aria-hidden="true" { "/" }
        }
    }
}

fn tabs(filter: &Filter, totals: &BTreeMap<State, u64>) -> Markup {
    let is_narrowed = filter.query.is_some() || filter.label.is_some();
    let tab = |state: Option<State>, name: &str, total: u64| {
        html! {
            a id={ "tab-" (state.map_or("all", State::as_str)) } href=(filter.first_page(state))
                aria-current=[(state == filter.state).then_some("page")] {
                (name) @if !is_narrowed { " " span.total { (number(total)) } }
            }
        }
    };
    html! {
        nav.tabs aria-label="States" {
            (tab(None, "All", totals.values().sum()))
            @for state in STATES {
                @if let Some(total) = totals.get(&state).or((filter.state == Some(state)).then_some(&0)) {
                    (tab(Some(state), look(state).0, *total))
                }
            }
        }
    }
}

fn group(filter: &Filter, state: State, found: &list::Reply) -> Markup {
    let (name, tone) = look(state);
    let next = Filter { cursor: found.next_cursor.clone(), ..filter.clone() };
    html! {
        section.card.group id=(state) {
            h2 { span.dot.(tone.class()) {} (name) " " span.total { (number(found.total)) } }
            ul.rows { @for task in &found.tasks { (row(task)) } }
            @if filter.cursor.is_some() || next.cursor.is_some() {
                footer {
                    @if filter.state.is_none() {
                        a href=(filter.first_page(Some(state))) { "Show all " (number(found.total)) }
                    } @else {
                        @if filter.cursor.is_some() { a href=(filter.first_page(Some(state))) { "First page" } }
                        @if next.cursor.is_some() { a rel="next" href=(link("tasks", next)) { "Next page" } }
                    }
                }
            }
        }
    }
}

fn row(task: &Summary) -> Markup {
    html! {
        li id=(task.id) {
            code.muted { (task.id) }
            a.title data-row href=(address(&task.id)) { (Text(&task.title)) }
            span.details {
                @if task.state == State::Open && !task.ready { (badge(Tone::Plain, "blocked")) }
                @if let Some(why) = &task.stalled { span title=(why) { (badge(Tone::Plain, "stalled")) } }
                (labels(&task.labels))
                @if let Some(holder) = &task.holder { span.holder title={ "Held by " (holder) } { (Text(holder)) } }
                span.priority title="Priority: lower goes first" { "P" (task.priority) }
            }
        }
    }
}

impl Filter {
    fn first_page(&self, state: Option<State>) -> String {
        link("tasks", Self { state, cursor: None, ..self.clone() })
    }
}
