//! Splitting long lists and texts into pages.

use std::ops::Range;

use maud::{Markup, html};
use whetstone_core::{Code, Error, Result, text};

use super::parts::number;

/// How many rows of a diff or a log a page has at most.
const PAGE_ROWS: usize = 2_000;
/// A longer line goes on in the next row.
const ROW_BYTES: usize = 2_000;
/// A page ends early once its rows hold this much.
const PAGE_BYTES: usize = 200_000;

/// The items that are on each page. There is always a first page.
pub struct Pages(Vec<Range<usize>>);

impl Pages {
    /// For `total` items, with `length` of them on a page.
    pub fn of_items(total: usize, length: usize) -> Self {
        let starts = (0..total.max(1)).step_by(length);
        Self(starts.map(|start| start..total.min(start + length)).collect())
    }

    /// For rows of text.
    pub fn of_rows<'a>(rows: impl Iterator<Item = &'a str>) -> Self {
        let (mut pages, mut open, mut bytes) = (Vec::new(), 0..0, 0);
        for row in rows {
            if open.len() == PAGE_ROWS || bytes >= PAGE_BYTES {
                pages.push(open.clone());
                (open.start, bytes) = (open.end, 0);
            }
            open.end += 1;
            bytes += row.len();
        }
        pages.push(open);
        Self(pages)
    }

    /// The items of the page `wanted`, which counts from 1.
    pub fn items(&self, wanted: usize) -> Result<Range<usize>> {
        wanted.checked_sub(1).and_then(|index| self.0.get(index)).cloned().ok_or_else(|| {
            let message = format!("there is no page {wanted}. The last page is {}.", self.0.len());
            Error::new(Code::NotFound, message)
        })
    }

    /// The page that has the item at `index`.
    pub fn page_of(&self, index: usize) -> usize {
        self.0.partition_point(|page| page.start <= index)
    }

    /// Links from the page `current` to the others, if there are any.
    pub fn links(&self, current: usize, address: impl Fn(usize) -> String) -> Markup {
        let last = self.0.len();
        html! {
            @if last > 1 {
                nav.pages aria-label="Pages" {
                    span.muted { "Page " (number(current as u64)) " of " (number(last as u64)) }
                    @if current > 2 { a href=(address(1)) { "First page" } }
                    @if current > 1 { a rel="prev" href=(address(current - 1)) { "Previous page" } }
                    @if current < last { a rel="next" href=(address(current + 1)) { "Next page" } }
                    @if current + 1 < last { a href=(address(last)) { "Last page" } }
                }
            }
        }
    }
}

/// The rows that `line` takes: one, unless it is very long.
pub fn rows(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(line);
    std::iter::from_fn(move || {
        let (row, after) = rest?.split_at(text::head(rest?, ROW_BYTES).len());
        rest = Some(after).filter(|after| !after.is_empty());
        Some(row)
    })
}
