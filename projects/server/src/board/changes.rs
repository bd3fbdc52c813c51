//! What differs between two commits. Every file is named and counted; one whose diff would make
//! the page large has pages of its own.

use std::collections::BTreeMap;
use std::path::PathBuf;

use axum::Extension;
use axum::response::Response;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use whetstone_core::{Code, Error, Result};
use whetstone_repo::{Change, Commit, Diff, Repository};

use super::address::Address;
use super::layout::{Page, Section};
use super::paging::Pages;
use super::widgets::{Text, commit, count, link, number};
use super::{Visit, diff};

const FILES_ON_A_PAGE: usize = 100;
/// The most that one file may take among the others.
const ROOM_FOR_A_FILE: Size = Size { lines: 500, bytes: 64_000 };
/// The most that all the files of a page may take.
const ROOM_FOR_ALL: Size = Size { lines: 2_500, bytes: 256_000 };
/// How much of git's output is read for one page.
const READ_BYTES: usize = 16 << 20;

/// Which changes to show.
#[derive(Clone, Deserialize, Serialize)]
pub struct Choice {
    from: Commit,
    to: Commit,
    /// One file, by its place in the list from 1. An address cannot hold every name.
    file: Option<usize>,
    page: Option<usize>,
}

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

pub async fn page(
    Extension(visit): Extension<Visit>,
    Address(choice): Address<Choice>,
) -> Response {
    let render = move |visit: &Visit| {
        let content = match choice.file {
            Some(place) => one_file(visit, &choice, place)?,
            None => listing(visit, &choice)?.markup,
        };
        let body = html! {
            .heading { h1 { "Changes from " (commit(&choice.from)) " to " (commit(&choice.to)) } }
            (content)
        };
        Ok(Page::fixed("Changes", body))
    };
    visit.show(Section::Tasks, render).await
}

/// The first page of the changes from one commit to another. This needs a clone that has both.
pub fn between(visit: &Visit, from: &Commit, to: &Commit) -> Result<Listing> {
    listing(visit, &Choice::all(from, to))
}

/// A link to those changes or, on a team's server, the command that shows them.
pub fn way_to(visit: &Visit, from: &Commit, to: &Commit, words: &str) -> Markup {
    html! {
        @if visit.has_clone() {
            a href=(link("changes", Choice::all(from, to))) { (words) }
        } @else {
            (words) ": " (command(from, to))
        }
    }
}

/// The files that are on record, of `total`, for when the diff is not to be had.
pub fn names(changes: &[Change], total: usize) -> Markup {
    html! {
        @for change in changes { .card.file { .summary { (heading(change)) } } }
        @if total > changes.len() { p.muted { "And " (count((total - changes.len()) as u64, "more file")) "." } }
    }
}

/// What prints the whole diff in a clone.
pub fn command(from: &Commit, to: &Commit) -> Markup {
    html! { code { "git diff " (from.short()) " " (to.short()) } }
}

impl Choice {
    fn all(from: &Commit, to: &Commit) -> Self {
        Self { from: from.clone(), to: to.clone(), file: None, page: None }
    }

    fn address(&self, file: Option<usize>, page: Option<usize>) -> String {
        link("changes", Self { file, page, ..self.clone() })
    }
}

fn open(visit: &Visit) -> Result<Repository> {
    if !visit.has_clone() {
        return Err(Error::new(Code::NotFound, "this server has no clone, and so no diff."));
    }
    Repository::open(visit.app.workspace.root())
}

fn listing(visit: &Visit, choice: &Choice) -> Result<Listing> {
    let repository = open(visit)?;
    let all = repository.changes(&choice.from, &choice.to)?;
    let (pages, current) = (Pages::of_items(all.len(), FILES_ON_A_PAGE), choice.page.unwrap_or(1));
    let listed = pages.items(current)?;
    let diffs = diffs_that_fit(&repository, choice, &all[listed.clone()])?;
    let added = all.iter().map(|change| change.added).sum();
    let removed = all.iter().map(|change| change.removed).sum();
    let markup = html! {
        div id={ "diff-" (choice.from.short()) "-" (choice.to.short()) } {
            p.sum { span { (count(all.len() as u64, "file")) } (counts(added, removed)) }
            @for (change, place) in all[listed.clone()].iter().zip(listed.start + 1..) {
                @if let Some(diff) = diffs.get(&change.path) {
                    details.card.file open { summary { (heading(change)) } (diff::table(&diff::parse(&diff.text))) }
                } @else {
                    .card.file { .summary { (heading(change)) a href=(choice.address(Some(place), None)) { "Show" } } }
                }
            }
            (pages.links(current, |page| choice.address(None, Some(page))))
        }
    };
    Ok(Listing { markup, left_out: all.len() - diffs.len() })
}

/// The diffs of as many of `changes` as a page has room for. Lines are known before git is asked
/// for a diff, and bytes only after.
fn diffs_that_fit(
    repository: &Repository,
    choice: &Choice,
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
    let mut diffs = repository.diffs_of(&choice.from, &choice.to, &paths, READ_BYTES)?;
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

fn one_file(visit: &Visit, choice: &Choice, place: usize) -> Result<Markup> {
    let (repository, Choice { from, to, .. }) = (open(visit)?, choice);
    let all = repository.changes(from, to)?;
    let missing = || Error::new(Code::NotFound, format!("these changes have no file {place}."));
    let change = place.checked_sub(1).and_then(|index| all.get(index)).ok_or_else(missing)?;
    let diffs = repository.diffs_of(from, to, &[&change.path], READ_BYTES)?;
    let diff = diffs.get(&change.path).ok_or_else(missing)?;
    let rows = diff::parse(&diff.text);
    let (pages, current) =
        (Pages::of_rows(rows.iter().map(|row| row.text)), choice.page.unwrap_or(1));
    let links = pages.links(current, |page| choice.address(Some(place), Some(page)));
    Ok(html! {
        @if diff.truncated {
            p.notice.waiting { "These pages have only the beginning. For all of it, run " (command(from, to)) }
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
