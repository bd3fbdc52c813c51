//! The diff between two commits. Every file is listed, and a large diff gets pages of its own.

use std::collections::BTreeMap;
use std::path::PathBuf;

use maud::{Markup, html};
use whetstone_core::{Code, Error, Result};
use whetstone_repo::{Change, Commit, Diff, Repository};

use crate::address::{Address, ChangesPage};
use crate::layout::Page;
use crate::visit::Visit;
use crate::widgets::diff;
use crate::widgets::paging::Pages;
use crate::widgets::parts::{Text, commit, count, number};

const FILES_ON_A_PAGE: usize = 100;
/// The most that one file may take among the others.
const ROOM_FOR_A_FILE: Size = Size { lines: 500, bytes: 64_000 };
/// The most that all the files of a page may take.
const ROOM_FOR_ALL: Size = Size { lines: 2_500, bytes: 256_000 };
/// How much of git's output is read for one page.
const READ_BYTES: usize = 16 << 20;

/// A page of the list of files.
pub struct Listing {
    pub markup: Markup,
    /// How many files' changes are not on it.
    pub left_out: usize,
}

struct Size {
    lines: u64,
    bytes: usize,
}

pub fn page(visit: &Visit, at: ChangesPage) -> Result<Page> {
    let repository = open(visit)?;
    let content = match at.file {
        Some(place) => one_file(&repository, &at, place)?,
        None => listing(&repository, &at)?.markup,
    };
    let body = html! {
        .heading { h1 { "Changes from " (commit(&at.from)) " to " (commit(&at.to)) } }
        (content)
    };
    Ok(Page::fixed("Changes", body))
}

/// The first page of the changes from one commit to another. This needs a clone that has both.
pub fn between(visit: &Visit, from: &Commit, to: &Commit) -> Result<Listing> {
    listing(&open(visit)?, &ChangesPage::between(from, to))
}

/// A link to those changes or, on a team's server, the command that shows them.
pub fn link_or_command(visit: &Visit, from: &Commit, to: &Commit, words: &str) -> Markup {
    html! {
        @if visit.local().is_ok() {
            a href=(ChangesPage::between(from, to).href()) { (words) }
        } @else {
            (words) ": " (command(from, to))
        }
    }
}

/// The recorded `changes`, out of `total`, for when the diff is not available.
pub fn names(changes: &[Change], total: usize) -> Markup {
    html! {
        @for change in changes { .card.file { .summary { (heading(change)) } } }
        @if total > changes.len() { p.muted { "And " (count((total - changes.len()) as u64, "more file")) "." } }
    }
}

/// The command that prints the whole diff in a clone.
pub fn command(from: &Commit, to: &Commit) -> Markup {
    html! { code { "git diff " (from.short()) " " (to.short()) } }
}

fn open(visit: &Visit) -> Result<Repository> {
    Repository::open(visit.local()?.workspace.root())
}

fn listing(repository: &Repository, at: &ChangesPage) -> Result<Listing> {
    let all = repository.changes(&at.from, &at.to)?;
    let (pages, current) = (Pages::of_items(all.len(), FILES_ON_A_PAGE), at.page.unwrap_or(1));
    let listed = pages.items(current)?;
    let diffs = diffs_that_fit(repository, at, &all[listed.clone()])?;
    let added = all.iter().map(|change| change.added).sum();
    let removed = all.iter().map(|change| change.removed).sum();
    let markup = html! {
        div id={ "diff-" (at.from.short()) "-" (at.to.short()) } {
            p.sum { span { (count(all.len() as u64, "file")) } (counts(added, removed)) }
            @for (change, place) in all[listed.clone()].iter().zip(listed.start + 1..) {
                @if let Some(diff) = diffs.get(&change.path) {
                    details.card.file open { summary { (heading(change)) } (diff::table(&diff::parse(&diff.text))) }
                } @else {
                    .card.file { .summary { (heading(change)) a href=(at.part(Some(place), None)) { "Show" } } }
                }
            }
            (pages.links(current, |page| at.part(None, Some(page))))
        }
    };
    Ok(Listing { markup, left_out: all.len() - diffs.len() })
}

/// The diffs of as many of `changes` as a page has room for. Lines are known before git is asked
/// for a diff, and bytes only after.
fn diffs_that_fit(
    repository: &Repository,
    at: &ChangesPage,
    changes: &[Change],
) -> Result<BTreeMap<PathBuf, Diff>> {
    let mut room = ROOM_FOR_ALL;
    let mut paths = Vec::new();
    for Change { path, added, removed } in changes {
        if added + removed <= room.lines.min(ROOM_FOR_A_FILE.lines) {
            room.lines -= added + removed;
            paths.push(path.as_path());
        }
    }
    if paths.is_empty() {
        return Ok(BTreeMap::new());
    }
    let mut diffs = repository.diffs_of(&at.from, &at.to, &paths, READ_BYTES)?;
    diffs.retain(|path, Diff { text, truncated }| {
        let is_wanted = paths.contains(&path.as_path()) && !*truncated;
        let fits = is_wanted && text.len() <= room.bytes.min(ROOM_FOR_A_FILE.bytes);
        if fits {
            room.bytes -= text.len();
        }
        fits
    });
    Ok(diffs)
}

fn one_file(repository: &Repository, at: &ChangesPage, place: usize) -> Result<Markup> {
    let ChangesPage { from, to, .. } = at;
    let all = repository.changes(from, to)?;
    let missing = || Error::new(Code::NotFound, format!("these changes have no file {place}."));
    let change = place.checked_sub(1).and_then(|index| all.get(index)).ok_or_else(missing)?;
    let diffs = repository.diffs_of(from, to, &[&change.path], READ_BYTES)?;
    let diff = diffs.get(&change.path).ok_or_else(missing)?;
    let rows = diff::parse(&diff.text);
    let (pages, current) = (Pages::of_rows(rows.iter().map(|row| row.text)), at.page.unwrap_or(1));
    let links = pages.links(current, |page| at.part(Some(place), Some(page)));
    Ok(html! {
        @if diff.truncated {
            p.notice.waiting { "This diff is too large to show in full. To see all of it, run " (command(from, to)) }
        }
        (links)
        .card.file { .summary { (heading(change)) } (diff::table(&rows[pages.items(current)?])) }
        (links)
    })
}

fn heading(change: &Change) -> Markup {
    html! { code { (Text(&change.path.display().to_string())) } (counts(change.added, change.removed)) }
}

fn counts(added: u64, removed: u64) -> Markup {
    html! { span.good { "+" (number(added)) } span.bad { "−" (number(removed)) } }
}
