//! The tasks: the first few of each group, or one group page by page.

use maud::{Markup, html};
use whetstone_core::{Result, text};
use whetstone_tasks::State;
use whetstone_tasks::overview::{self, Entry, Filter, Group, Overview};

use super::report;
use crate::address::{self, Address};
use crate::layout::Page;
use crate::visit::Visit;
use crate::widgets::parts::{Text, Tone, badge, labels, number, time};
use crate::widgets::states;

const GROUP_LENGTH: usize = 8;
const PAGE_LENGTH: usize = 50;
/// How many of the tasks that one waits for are named in its row.
const NAMED_BLOCKERS: usize = 3;

pub fn page(visit: &Visit, mut filter: Filter) -> Result<Page> {
    filter.query = filter.query.map(|it| it.trim().to_owned()).filter(|it| !it.is_empty());
    visit.tasks.resume_orphaned_jobs()?;
    let length = if is_paged(&filter) { PAGE_LENGTH } else { GROUP_LENGTH };
    let found = whetstone_tasks::overview(&visit.tasks, &Visit::onlooker(), &filter, length)?;
    let is_narrowed = is_paged(&filter) || filter.query.is_some() || filter.label.is_some();
    let shift = if is_narrowed { None } else { report::latest(visit)? };
    // The report already lists the tasks that need a person.
    let has_needs = shift.as_ref().is_some_and(|report| !report.needs_you.is_empty());
    let is_in_report = |group| has_needs && matches!(group, Group::Review | Group::SetAside);
    let body = html! {
        @if let Some(shift) = &shift { (report::brief(visit, shift)?) }
        .heading { h1 { "Tasks" } (search(&filter)) }
        @if found.totals.is_empty() && !is_narrowed {
            .empty {
                h2 { "No tasks yet" }
                p { "Add one with " code { "whetstone tasks add" } ", or import a backlog with " code { "whetstone tasks import" } "." }
            }
        } @else {
            (tabs(&filter, &found))
            @for section in found.sections.iter().filter(|it| !is_in_report(it.group)) { (group(&filter, section)) }
            @if found.sections.is_empty() {
                .empty { h2 { "No task matches" } p { a href="tasks" { "Show all tasks" } } }
            }
        }
    };
    let in_groups = [Group::Review, Group::SetAside].iter().filter_map(|it| found.totals.get(it));
    let waiting = shift.map_or(in_groups.sum(), |report| report.needs_you.len() as u64);
    Ok(Page::live(
        if waiting > 0 { format!("({waiting}) Tasks") } else { "Tasks".to_owned() },
        body,
    ))
}

fn is_paged(filter: &Filter) -> bool {
    filter.group.is_some() || filter.state.is_some()
}

/// The address of the first page of `group`, or of all groups, with the same search.
fn first_page(filter: &Filter, group: Option<Group>) -> String {
    Filter { group, state: None, cursor: None, ..filter.clone() }.href()
}

fn search(filter: &Filter) -> Markup {
    html! {
        form #search role="search" action="tasks" {
            @if let Some(group) = filter.group { input type="hidden" name="group" value=(group); }
            @if let Some(state) = filter.state { input type="hidden" name="state" value=(state); }
            @if let Some(label) = &filter.label {
                input type="hidden" name="label" value=(label);
                a.label href=(Filter { label: None, cursor: None, ..filter.clone() }.href()) title="Remove this filter" {
                    (Text(label)) " ×"
                }
            }
            input #query type="search" name="query" value=[&filter.query] aria-label="Search tasks"
                aria-keyshortcuts="/" placeholder="Search by words or labels" autocomplete="off";
            kbd aria-hidden="true" { "/" }
        }
    }
}

fn tabs(filter: &Filter, found: &Overview) -> Markup {
    let mut totals = found.totals.clone();
    if let Some(group) = filter.group {
        totals.entry(group).or_default();
    }
    let all: u64 = totals.values().sum();
    html! {
        nav.tabs aria-label="Groups" {
            a #tab-all href=(first_page(filter, None)) aria-current=[(!is_paged(filter)).then_some("page")] {
                "All" @if filter.state.is_none() { " " span.total { (number(all)) } }
            }
            @for (group, total) in totals {
                a id={ "tab-" (group) } href=(first_page(filter, Some(group))) aria-current=[(filter.group == Some(group)).then_some("page")] {
                    (states::of_group(group).0) " " span.total { (number(total)) }
                }
            }
        }
    }
}

fn group(filter: &Filter, section: &overview::Section) -> Markup {
    let (name, tone) = states::of_group(section.group);
    let first = first_page(filter, Some(section.group));
    let next = Filter {
        group: Some(section.group),
        cursor: section.next_cursor.clone(),
        ..filter.clone()
    };
    html! {
        section.card.group id=(section.group) {
            h2 { span.dot.(tone.class()) {} (name) " " span.total { (number(section.total)) } }
            ul.rows { @for entry in &section.entries { (row(entry)) } }
            @if filter.cursor.is_some() || next.cursor.is_some() {
                footer {
                    @if is_paged(filter) {
                        @if filter.cursor.is_some() { a href=(first) { "First page" } }
                        @if next.cursor.is_some() { a rel="next" href=(next.href()) { "Next page" } }
                    } @else {
                        a href=(first) { "Show all " (number(section.total)) }
                    }
                }
            }
        }
    }
}

fn row(entry: &Entry) -> Markup {
    let task = &entry.task;
    let tone = match task.state {
        State::Accepted if task.landed.is_some() => Tone::Good,
        State::Accepted => Tone::Waiting,
        _ => Tone::Plain,
    };
    let (named, others) = entry.blockers.split_at(entry.blockers.len().min(NAMED_BLOCKERS));
    html! {
        li id=(task.id) {
            code.muted { (task.id) }
            a.title data-row href=(address::task(&task.id)) { (Text(&task.title)) }
            span.details {
                @if let Some(mark) = entry.mark() { span title=[&task.stalled] { (badge(tone, mark)) } }
                @if task.imported && task.landed.is_some() { (badge(Tone::Plain, "imported")) }
                (labels(&task.labels))
                @if let Some(holder) = &task.holder { span.holder title={ "Claimed by " (holder) } { (Text(holder)) } }
                (time(entry.changed_at))
                span.priority title="Priority: lower goes first" { "P" (task.priority) }
            }
            @if let Some(need) = &task.needs_person {
                p.why.bad { (states::setback(need.reason)) " " (Text(&text::clip(&need.text, 600))) }
            } @else if let Some(why) = &entry.failure {
                p.why.bad { (Text(why)) }
            }
            @if task.state == State::Open && !named.is_empty() {
                p.why.plain {
                    "Waits for "
                    @for (index, blocker) in named.iter().enumerate() {
                        @if index > 0 { ", " } a href=(address::task(&blocker.id)) { (Text(&blocker.title)) }
                    }
                    @if !others.is_empty() { " and " (others.len()) " more" }
                }
            }
        }
    }
}
