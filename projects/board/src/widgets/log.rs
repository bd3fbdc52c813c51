//! A long log in pages, with its errors marked.

#[cfg(test)]
mod tests;

use maud::{Markup, html};
use whetstone_core::Result;
use whetstone_gate::log::without_colour;

use super::paging::{self, Pages};
use super::parts::Text;

/// What compilers and test runners begin a line with when something has failed.
const FAILURE_STARTS: [&str; 5] = ["not ok ", "E   ", "Traceback ", "panic:", "✖"];
/// What they print anywhere in such a line.
const FAILURE_WORDS: [&str; 7] =
    ["FAIL", "ERROR", "Error:", "error:", "error[", "error TS", "panicked at"];

/// The page `wanted` of `log`. If no page is asked for, it opens at the first line that reports a
/// failure, or else at its end.
pub fn paged(
    log: &str,
    wanted: Option<usize>,
    address: impl Fn(usize) -> String,
) -> Result<Markup> {
    let log = without_colour(log);
    let rows: Vec<_> = log.trim_end().lines().flat_map(paging::rows).collect();
    let Some(last) = rows.len().checked_sub(1) else {
        return Ok(html! { p.muted { "It printed nothing." } });
    };
    let pages = Pages::of_rows(rows.iter().copied());
    let start = rows.iter().position(|row| reports_failure(row)).unwrap_or(last);
    let current = wanted.unwrap_or(pages.page_of(start));
    let links = pages.links(current, address);
    Ok(html! {
        (links)
        .card.whole { pre.output { samp {
            @for index in pages.items(current)? {
                @let (row, is_failure) = (Text(rows[index]), reports_failure(rows[index]));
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

fn reports_failure(line: &str) -> bool {
    FAILURE_STARTS.iter().any(|start| line.trim_start().starts_with(start))
        || FAILURE_WORDS.iter().any(|word| line.contains(word))
}
