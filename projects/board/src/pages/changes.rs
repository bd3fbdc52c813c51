//! The diff between two commits. Every file is listed, and a large diff gets pages of its own.

mod colours;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use maud::{Markup, html};
use whetstone_core::{Code, Error, Result};
use whetstone_gate::exam::Paper;
use whetstone_gate::probe::Survivor;
use whetstone_repo::{Change, ChangedFile, Commit, Content, Diff, Repository};
use whetstone_tasks::history::History;
use whetstone_tasks::records::{Attempt, Execution};

use crate::address::{Address, ChangesPage};
use crate::layout::Page;
use crate::visit::Visit;
use crate::widgets::diff::{self, Notes};
use crate::widgets::paging::Pages;
use crate::widgets::parts::{Text, Tone, badge, commit, count, number, sentence};
use colours::Colours;

const FILES_ON_A_PAGE: usize = 100;
/// The most that one file may take among the others.
const ROOM_FOR_A_FILE: Size = Size { lines: 500, bytes: 64_000 };
/// The most that all the files of a page may take.
const ROOM_FOR_ALL: Size = Size { lines: 2_500, bytes: 256_000 };
/// How much of git's output is read for one page.
const READ_BYTES: usize = 16 << 20;
/// How many files a warning names.
const NAMED: usize = 5;

/// A page of the list of files.
pub struct Listing {
    pub markup: Markup,
    /// What someone who is to judge the change cannot see on it, or may overlook.
    pub cautions: Markup,
}

/// What a shift has learnt about a change.
#[derive(Clone, Copy, Default)]
struct Findings<'a> {
    survivors: &'a [Survivor],
    exam: Option<&'a Paper>,
}

struct Size {
    lines: u64,
    bytes: usize,
}

pub fn page(visit: &Visit, at: ChangesPage) -> Result<Page> {
    let repository = open(visit)?;
    let content = match at.file {
        Some(place) => one_file(&repository, &at, place)?,
        None => listing(&repository, &at, Findings::default())?.markup,
    };
    let body = html! {
        .heading { h1 { "Changes from " (commit(&at.from)) " to " (commit(&at.to)) } }
        (content)
    };
    Ok(Page::fixed("Changes", body))
}

/// The first page of the changes from one commit to another. This needs a clone that has both.
pub fn between(visit: &Visit, from: &Commit, to: &Commit) -> Result<Listing> {
    listing(&open(visit)?, &ChangesPage::between(from, to), Findings::default())
}

/// The diff of an attempt or, if its commits are not available, the recorded list of its files.
pub fn of_attempt(
    visit: &Visit,
    history: &History,
    execution: &Execution,
    attempt: &Attempt,
) -> Listing {
    let (base, candidate) = (attempt.base(execution), &attempt.candidate);
    let findings = Findings {
        survivors: attempt.scrutiny.probe.as_ref().map_or(&[], |probe| &probe.survivors),
        exam: history.exam_of(attempt).map(|exam| &exam.files),
    };
    let at = ChangesPage::between(base, candidate);
    open(visit).and_then(|repository| listing(&repository, &at, findings)).unwrap_or_else(|error| {
        let more = attempt.changed_files.saturating_sub(attempt.changes.len());
        let markup = html! {
            p.notice.plain { (sentence(&error.message)) " To see the diff, run " (command(base, candidate)) }
            @for change in &attempt.changes {
                .card.file { .summary { code { (path(&change.path)) } (counts(change.added, change.removed)) } }
            }
            @if more > 0 { p.muted { "And " (count(more as u64, "more file")) "." } }
        };
        Listing { markup, cautions: unseen(attempt.changed_files) }
    })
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

/// The command that prints the whole diff in a clone.
fn command(from: &Commit, to: &Commit) -> Markup {
    html! { code { "git diff " (from.short()) " " (to.short()) } }
}

fn open(visit: &Visit) -> Result<Repository> {
    Repository::open(visit.local()?.workspace.root())
}

fn listing(repository: &Repository, at: &ChangesPage, findings: Findings) -> Result<Listing> {
    let all = repository.changed_files(&at.from, &at.to)?;
    let (pages, current) = (Pages::of_items(all.len(), FILES_ON_A_PAGE), at.page.unwrap_or(1));
    let range = pages.items(current)?;
    let diffs = diffs_that_fit(repository, at, &all[range.clone()])?;
    let colours =
        Colours::of(repository, all.iter().filter(|it| diffs.contains_key(&it.change.path)))?;
    let mut listed: Vec<_> = all[range.clone()].iter().zip(range.start + 1..).collect();
    listed.sort_by_key(|(file, _)| findings.is_exam(file));
    let added = all.iter().map(|file| file.change.added).sum();
    let removed = all.iter().map(|file| file.change.removed).sum();
    let markup = html! {
        div id={ "diff-" (at.from.short()) "-" (at.to.short()) } {
            p.sum { span { (count(all.len() as u64, "file")) } (counts(added, removed)) }
            @for (file, place) in listed {
                @if let Some(diff) = diffs.get(&file.change.path) {
                    @let notes = Notes { survivors: findings.survivors_in(file), ..colours.notes_on(file) };
                    details.card.file open { summary { (heading(file, findings)) } (diff::table(&diff::parse(&diff.text), &notes)) }
                } @else {
                    .card.file { .summary {
                        (heading(file, findings))
                        @if file.content != Content::Binary { a href=(at.part(Some(place), None)) { "Show" } }
                    } }
                }
            }
            (pages.links(current, |page| at.part(None, Some(page))))
        }
    };
    Ok(Listing { markup, cautions: cautions(&all, diffs.len()) })
}

/// For a page that has the diffs of `shown` of `all` the files.
fn cautions(all: &[ChangedFile], shown: usize) -> Markup {
    let with = |content| Vec::from_iter(all.iter().filter(|file| file.content == content));
    let (binary, with_nul) = (with(Content::Binary), with(Content::TextWithNul));
    let names = |files: &[&ChangedFile]| {
        html! {
            @for (index, file) in files.iter().take(NAMED).enumerate() {
                @if index > 0 { ", " } code { (path(&file.change.path)) }
            }
            @if files.len() > NAMED { " and " (files.len() - NAMED) " more" }
        }
    };
    html! {
        (unseen(all.len() - shown - binary.len()))
        @if !binary.is_empty() {
            p #binary .notice.waiting { "Your verdict also covers binary files, which cannot be shown: " (names(&binary)) }
        }
        @if !with_nul.is_empty() {
            p #nul .notice.waiting { "These files hold a NUL byte, so git and most other tools hide their changes: " (names(&with_nul)) }
        }
    }
}

fn unseen(files: usize) -> Markup {
    html! {
        @if files > 0 {
            p #unseen .notice.waiting {
                "Your verdict also covers " a href="#changes" { (count(files as u64, "file")) } " whose changes are not on this page."
            }
        }
    }
}

/// The diffs of as many of `files` as a page has room for. Lines are known before git is asked
/// for a diff, and bytes only after.
fn diffs_that_fit(
    repository: &Repository,
    at: &ChangesPage,
    files: &[ChangedFile],
) -> Result<BTreeMap<PathBuf, Diff>> {
    let mut room = ROOM_FOR_ALL;
    let mut wanted = Vec::new();
    for file in files.iter().filter(|file| file.content != Content::Binary) {
        let Change { added, removed, .. } = file.change;
        if added + removed <= room.lines.min(ROOM_FOR_A_FILE.lines) {
            room.lines -= added + removed;
            wanted.push(file);
        }
    }
    let mut diffs = repository.diffs_of(&at.from, &at.to, &wanted, READ_BYTES)?;
    diffs.retain(|path, Diff { text, truncated }| {
        let is_wanted = wanted.iter().any(|file| file.change.path == *path) && !*truncated;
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
    let all = repository.changed_files(from, to)?;
    let missing =
        || Error::new(Code::NotFound, format!("these changes have no file {place} to show."));
    let file = place.checked_sub(1).and_then(|index| all.get(index));
    let file = file.filter(|file| file.content != Content::Binary).ok_or_else(missing)?;
    let diffs = repository.diffs_of(from, to, &[file], READ_BYTES)?;
    let diff = diffs.get(&file.change.path).ok_or_else(missing)?;
    let (rows, colours) = (diff::parse(&diff.text), Colours::of(repository, [file].into_iter())?);
    let (pages, current) = (Pages::of_rows(rows.iter().map(|row| row.text)), at.page.unwrap_or(1));
    let links = pages.links(current, |page| at.part(Some(place), Some(page)));
    let table = diff::table(&rows[pages.items(current)?], &colours.notes_on(file));
    Ok(html! {
        @if diff.truncated {
            p.notice.waiting { "This diff is too large to show in full. To see all of it, run " (command(from, to)) }
        }
        (links)
        .card.file { .summary { (heading(file, Findings::default())) } (table) }
        (links)
    })
}

impl<'a> Findings<'a> {
    fn is_exam(&self, file: &ChangedFile) -> bool {
        self.exam
            .zip(file.change.path.to_str())
            .is_some_and(|(exam, path)| exam.0.contains_key(path))
    }

    fn survivors_in(&self, file: &ChangedFile) -> Vec<&'a Survivor> {
        self.survivors.iter().filter(|it| file.change.path == Path::new(&it.path)).collect()
    }
}

fn heading(file: &ChangedFile, findings: Findings) -> Markup {
    let missed = findings.survivors_in(file).len() as u64;
    html! {
        code { @if let Some(from) = &file.renamed_from { (path(from)) " → " } (path(&file.change.path)) }
        @if findings.is_exam(file) { (badge(Tone::Plain, "exam")) }
        @if missed > 0 { (badge(Tone::Waiting, count(missed, "missed fault"))) }
        @if file.content == Content::TextWithNul { (badge(Tone::Waiting, "has a NUL byte")) }
        @if file.content == Content::Binary { (badge(Tone::Plain, "binary")) } @else { (counts(file.change.added, file.change.removed)) }
    }
}

fn path(path: &Path) -> Markup {
    html! { (Text(&path.display().to_string())) }
}

fn counts(added: u64, removed: u64) -> Markup {
    html! { span.good { "+" (number(added)) } span.bad { "−" (number(removed)) } }
}
