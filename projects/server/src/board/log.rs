//! A command's whole log, which opens where it tells of a failure.

use axum::Extension;
use axum::response::Response;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use whetstone_core::Result;
use whetstone_gate::log::without_colour;
use whetstone_tasks::TaskId;

use super::address::Address;
use super::layout::{Page, Section};
use super::paging::{self, Pages};
use super::widgets::{Text, link};
use super::{Visit, tasks};

/// What compilers and test runners begin a line with when something has failed.
const FAILURE_STARTS: [&str; 5] = ["not ok ", "E   ", "Traceback ", "panic:", "✖"];
/// What they print anywhere in such a line.
const FAILURE_WORDS: [&str; 7] =
    ["FAIL", "ERROR", "Error:", "error:", "error[", "error TS", "panicked at"];

/// Which log to show.
#[derive(Clone, Deserialize, Serialize)]
pub struct Choice {
    id: TaskId,
    attempt: u32,
    criterion: String,
    page: Option<usize>,
}

/// Where a long text opens.
pub enum Start {
    /// At the first line that tells of a failure, or else at its end.
    Failure,
    End,
}

pub async fn page(
    Extension(visit): Extension<Visit>,
    Address(choice): Address<Choice>,
) -> Response {
    let render = move |visit: &Visit| {
        let Choice { id, attempt, criterion, page } = &choice;
        let log = whetstone_tasks::log(visit.app.tasks()?, id, *attempt, criterion)?;
        let address = |page| link("log", Choice { page: Some(page), ..choice.clone() });
        let body = html! {
            (tasks::trail(id, &format!("attempt {attempt}")))
            .heading { h1 { "Log of " code { (criterion) } } }
            (paged(&log, *page, Start::Failure, address)?)
        };
        Ok(Page::fixed(format!("Log of {criterion}"), body))
    };
    visit.show(Section::Tasks, render).await
}

/// The address of a criterion's log.
pub fn address(id: &TaskId, attempt: u32, criterion: &str) -> String {
    link("log", Choice { id: id.clone(), attempt, criterion: criterion.to_owned(), page: None })
}

/// The page `wanted` of `log`. With none, the browser is taken to `start`.
pub fn paged(
    log: &str,
    wanted: Option<usize>,
    start: Start,
    address: impl Fn(usize) -> String,
) -> Result<Markup> {
    let log = without_colour(log);
    let rows: Vec<_> = log.trim_end().lines().flat_map(paging::rows).collect();
    let Some(last) = rows.len().checked_sub(1) else {
        return Ok(html! { p.muted { "It printed nothing." } });
    };
    let pages = Pages::of_rows(rows.iter().copied());
    let start = match start {
        Start::Failure => rows.iter().position(|row| tells_of_failure(row)).unwrap_or(last),
        Start::End => last,
    };
    let current = wanted.unwrap_or(pages.page_of(start));
    let links = pages.links(current, address);
    Ok(html! {
        (links)
        .card.whole { pre.output { samp {
            @for index in pages.items(current)? {
                @let (row, is_failure) = (Text(rows[index]), tells_of_failure(rows[index]));
                @if index == start && wanted.is_none() {
                    span #start .failure[is_failure] tabindex="-1" autofocus { (row) }
                } @else if is_failure {
                    span.failure { (row) }
                } @else {
                    (row)
                }
                @if index < last { "\n" }
            }
        } } }
        (links)
    })
}

fn tells_of_failure(line: &str) -> bool {
    FAILURE_STARTS.iter().any(|start| line.trim_start().starts_with(start))
        || FAILURE_WORDS.iter().any(|word| line.contains(word))
}
