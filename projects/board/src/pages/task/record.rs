//! The sidebar of a task's page: its details, attempts, transcripts and versions.

use maud::{Markup, html};
use whetstone_core::Result;
use whetstone_tasks::TaskId;
use whetstone_tasks::evidence::Verdict;
use whetstone_tasks::history::History;
use whetstone_tasks::overview::{self, Blocker};
use whetstone_tasks::records::{Attempt, Progress};

use super::view::View;
use crate::address;
use crate::pages::shifts::Shifts;
use crate::widgets::parts::{Text, Tone, badge, commit, fact, labels, section, time};

/// How many attempts and versions are listed. The history leads to the earlier ones.
const LISTED: usize = 10;

pub fn facts(view: &View) -> Result<Markup> {
    let History { task, executions, .. } = view.history;
    let live = executions.last().filter(|execution| execution.ended.is_none());
    let needs = overview::blockers(&view.visit.tasks, &task.depends_on)?;
    let dependencies = html! {
        @for Blocker { id, title } in &needs {
            div {
                a href=(address::task(id)) { (Text(title)) }
                @if task.blocked_by.contains(id) { span.muted { " not done" } }
            }
        }
    };
    let shown = view.submitted.map(|(_, attempt)| attempt);
    let digest = &view.version.digest;
    Ok(html! {
        dl.facts {
            (fact("Claimed by", live.map(|live| html! { (Text(&live.holder)) })))
            (fact("Claim expires", live.and_then(|live| live.lease_expires_at).map(time)))
            (fact("Priority", Some(html! { (task.priority) })))
            (fact("Labels", (!task.labels.is_empty()).then(|| labels(&task.labels))))
            (fact("Depends on", (!task.depends_on.is_empty()).then_some(dependencies)))
            (fact("Base", view.submitted.map(|(execution, attempt)| commit(attempt.base(execution)))))
            (fact("Builds on", shown.and_then(|it| links(it.builds_on.iter()))))
            (fact("Includes work from", shown.and_then(|it| links(it.carries.iter().map(|other| &other.task)))))
            (fact("Uncommitted when claimed", view.submitted.and_then(|(execution, _)| carried(&execution.carried))))
            (fact("Candidate", view.submitted.map(|(_, attempt)| commit(&attempt.candidate))))
            (fact("Contract", Some(html! { code title=(digest) { (digest.hex()[..12]) } })))
            (fact("Added", Some(time(task.created_at))))
        }
    })
}

fn links<'a>(ids: impl ExactSizeIterator<Item = &'a TaskId>) -> Option<Markup> {
    (ids.len() > 0)
        .then(|| html! { @for id in ids { div { a href=(address::task(id)) { code { (id) } } } } })
}

/// The paths that were uncommitted at the claim, so they may not be the agent's work.
fn carried(paths: &[String]) -> Option<Markup> {
    (!paths.is_empty()).then(|| {
        html! {
            #carried {
                @for path in paths.iter().take(LISTED) { div { code { (Text(path)) } } }
                @if paths.len() > LISTED { "and " (paths.len() - LISTED) " more" }
            }
        }
    })
}

pub fn attempts(view: &View) -> Markup {
    let shown = view.submitted.map(|(_, attempt)| attempt.number);
    let list = html! {
        ul.choices {
            @for attempt in view.history.attempts.iter().rev().take(LISTED) {
                li id={ "attempt-" (attempt.number) } {
                    a href=(view.address(None, Some(attempt.number))) aria-current=[(shown == Some(attempt.number)).then_some("true")] {
                        span { "Attempt " (attempt.number) } (result(attempt))
                    }
                }
            }
            (earlier(view, view.history.attempts.len()))
        }
    };
    html! { @if !view.history.attempts.is_empty() { (section("attempts", "Attempts", list)) } }
}

pub fn transcripts(view: &View, shifts: &Shifts) -> Markup {
    let turns = shifts.turns_of(view.history.task.id.as_str());
    let list = html! {
        ul.choices {
            @for turn in turns.iter().rev() {
                li { a href=(turn.href()) { span.capital { (turn.name) } span.muted { (time(turn.attempt.began_at)) } } }
            }
        }
    };
    html! { @if !turns.is_empty() { (section("transcripts", "Transcripts", list)) } }
}

pub fn versions(view: &View) -> Markup {
    let list = html! {
        ul.choices {
            @for version in view.history.versions.iter().rev().take(LISTED) {
                @let number = version.contract.version;
                @let began = view.history.events.iter().find(|event| event.version == number);
                li id={ "version-" (number) } {
                    a href=(view.address(Some(number), None)) aria-current=[(version.digest == view.version.digest).then_some("true")] {
                        span { "Version " (number) } @if let Some(event) = began { span.muted { (time(event.at)) } }
                    }
                }
            }
            (earlier(view, view.history.versions.len()))
        }
    };
    section("versions", "Versions", list)
}

fn earlier(view: &View, total: usize) -> Markup {
    html! {
        @if total > LISTED {
            li { a href=(address::history(&view.history.task.id)) { span.muted { (total - LISTED) " earlier" } } }
        }
    }
}

fn result(attempt: &Attempt) -> Markup {
    let unwaived = attempt.evidence.iter().filter(|item| item.waiver.is_none());
    let any = |verdict| unwaived.clone().any(|item| item.verdict == verdict);
    match attempt.progress {
        Progress::Running => badge(Tone::Busy, "running"),
        Progress::Cancelled => badge(Tone::Plain, "cancelled"),
        Progress::Finished if attempt.problem.is_some() => {
            badge(Tone::Bad, if attempt.evidence.is_empty() { "error" } else { "not landed" })
        }
        Progress::Finished if any(Verdict::Fail) || any(Verdict::Error) => {
            badge(Tone::Bad, "failed")
        }
        Progress::Finished if any(Verdict::Pending) => badge(Tone::Waiting, "pending"),
        Progress::Finished => badge(Tone::Good, "passed"),
    }
}
