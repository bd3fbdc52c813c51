//! The report on a shift of `whetstone work`: in brief on the first page, and whole on its own.

use maud::{Markup, html};
use whetstone_core::{Code, Error, Result, files, text};
use whetstone_tasks::TaskId;
use whetstone_work::report::{Attempt, Landed, Need, Pending};
use whetstone_work::{Report, Role, StopReason};

use super::proof;
use crate::address::{self, Address, ReportPage, TranscriptPage};
use crate::layout::Page;
use crate::visit::Visit;
use crate::widgets::parts::{Text, Tone, badge, commit, count, number, sentence, time};
use crate::widgets::{forms, log, states};

/// How many rows each part has on the first page.
const BRIEF: usize = 20;
/// How much of a reason is shown in a row. The task's page has it whole.
const REASON_BYTES: usize = 600;

pub fn page(visit: &Visit, ReportPage { shift }: ReportPage) -> Result<Page> {
    let report = required(visit, shift.as_deref())?;
    let not_started = report.not_started.iter().map(|task| pending(&report, task));
    let turns = report.attempts.iter().enumerate().rev();
    let turns = turns.map(|(index, attempt)| turn(&report, attempt, index + 1));
    let body = html! {
        (parts(visit, &report, usize::MAX))
        (part("attempts", "Attempts", Tone::Plain, turns, usize::MAX))
        (part("not-started", "Not started", Tone::Plain, not_started, BRIEF))
    };
    Ok(Page::live(format!("Shift {}", report.shift), body))
}

pub fn transcript(visit: &Visit, at: TranscriptPage) -> Result<Page> {
    let report = required(visit, Some(&at.shift))?;
    let missing = || Error::new(Code::NotFound, "there is no such transcript.");
    let attempt = at.turn.checked_sub(1).and_then(|index| report.attempts.get(index));
    let attempt = attempt.ok_or_else(missing)?;
    let bytes = files::read(&attempt.transcript)?.ok_or_else(missing)?;
    let address = |page| TranscriptPage { page: Some(page), ..at.clone() }.href();
    let body = html! {
        nav.trail aria-label="Trail" { a href="tasks" { "Tasks" } a href=(address_of(&report)) { "Shift " (report.shift) } }
        .heading { h1 { "Transcript of " (name(attempt)) " on " code { (Text(&attempt.subject)) } } }
        (log::paged(&text::decode(&bytes), at.page, log::Start::End, address)?)
    };
    let is_live = attempt.duration_s.is_none() && report.stop_reason.is_none();
    Ok(Page { title: "Transcript".to_owned(), body, is_live })
}

/// `report` in brief, for the first page.
pub fn brief(visit: &Visit, report: &Report) -> Markup {
    html! {
        #shift {
            (parts(visit, report, BRIEF))
            p.pages { a href=(address_of(report)) { "Full report, with every attempt" } }
        }
    }
}

/// The report on the latest shift, if the board is in a clone where one has run.
pub fn latest(visit: &Visit) -> Result<Option<Report>> {
    if visit.local().is_ok() { load(visit, None) } else { Ok(None) }
}

fn load(visit: &Visit, shift: Option<&str>) -> Result<Option<Report>> {
    whetstone_work::report(&*visit.tasks, &visit.local()?.workspace, &Visit::onlooker(), shift)
}

fn required(visit: &Visit, shift: Option<&str>) -> Result<Report> {
    let none = || Error::new(Code::NotFound, "no shift has run here. `whetstone work` starts one.");
    load(visit, shift)?.ok_or_else(none)
}

fn address_of(report: &Report) -> String {
    ReportPage { shift: Some(report.shift.clone()) }.href()
}

/// What needs a person, then what is done, with at most `rows` of each.
fn parts(visit: &Visit, report: &Report, rows: usize) -> Markup {
    let needs = report.needs_you.iter().map(|it| need(visit, report, it));
    let unfinished = report.unfinished.iter().map(|task| pending(report, task));
    let done = report.landed.iter().rev().map(|task| landed(report, task));
    let kept = report.kept.iter().rev().map(|run| html! {
        li { a.title href=(address::run(&run.run)) { (Text(&run.summary)) } span.details { (Text(&run.result)) } }
    });
    let (tone, state) = state(report.stop_reason);
    html! {
        .heading { h1 { "Shift" } (badge(tone, state)) span.muted { "started " (time(report.began_at)) ", with " (Text(&report.agent)) } }
        @if let Some(detail) = &report.stop_detail { p.notice.prose.(tone.class()) { (sentence(detail)) } }
        @for notice in &report.notices { p.notice.waiting { (sentence(notice)) } }
        (part("needs-you", "Needs you", Tone::Waiting, needs, rows))
        (part("unfinished", if report.stop_reason.is_some() { "Unfinished, with the work saved" } else { "In progress" }, Tone::Busy, unfinished, rows))
        (part("landed", &report.landed_heading(), Tone::Good, done, rows))
        (part("kept", &format!("Kept on {}", report.branch), Tone::Good, kept, rows))
        @if report.has_work_to_merge() {
            p.pages { span { "To merge this work into your branch, run " code { "git merge " (Text(&report.branch)) } } }
        }
        (figures(report))
    }
}

fn state(reason: Option<StopReason>) -> (Tone, &'static str) {
    match reason {
        None => (Tone::Busy, "Running"),
        Some(StopReason::Done) => (Tone::Good, "Finished"),
        Some(StopReason::Time) => (Tone::Plain, "Reached its time limit"),
        Some(StopReason::Budget) => (Tone::Plain, "Reached its token or cost limit"),
        Some(StopReason::Waiting) => (Tone::Waiting, "Cannot go on without you"),
        Some(StopReason::AgentFailed) => (Tone::Bad, "The agent could not run"),
        Some(StopReason::GateFailed) => (Tone::Bad, "Changes could not be checked or landed"),
        Some(StopReason::Interrupted) => (Tone::Bad, "Interrupted"),
    }
}

fn part(
    id: &str,
    title: &str,
    tone: Tone,
    rows: impl ExactSizeIterator<Item = Markup>,
    most: usize,
) -> Markup {
    let total = rows.len();
    html! {
        @if total > 0 {
            section.card.group id=(id) {
                h2 { span.dot.(tone.class()) {} (Text(title)) " " span.total { (number(total as u64)) } }
                ul.rows { @for row in rows.take(most) { (row) } }
                @if total > most { footer.muted { "And " (number((total - most) as u64)) " more" } }
            }
        }
    }
}

fn need(visit: &Visit, report: &Report, need: &Need) -> Markup {
    let address = address::task(&need.task);
    let details =
        html! { @if need.blocks > 0 { span { "blocks " (count(need.blocks as u64, "task")) } } };
    let more = html! {
        p.why.prose.(if need.setback.is_some() { "bad" } else { "plain" }) {
            @if let Some(reason) = need.setback { (states::setback(reason)) " " }
            (Text(&text::clip(&need.text, REASON_BYTES)))
        }
        .buttons {
            @if need.setback.is_none() {
                a href={ (address) "#review" } { "Review" }
            } @else if visit.is_a_person() {
                (forms::retry(visit, &need.task))
                a href={ (address) "#criteria" } { "See the evidence, or waive" }
            }
        }
    };
    task_row(report, &need.task, &need.title, details, more)
}

fn landed(report: &Report, task: &Landed) -> Markup {
    let details = html! {
        (proof::badge_of(&task.known))
        @if task.tests_fixed > 0 { (badge(Tone::Good, format!("{} fixed", count(task.tests_fixed as u64, "test")))) }
        @if task.tests_added > 0 { (badge(Tone::Good, format!("{} added", count(task.tests_added as u64, "test")))) }
        @if !task.reviewed.is_empty() { (badge(Tone::Plain, "reviewed")) }
        @if !task.waived.is_empty() { span.badge.waiting { (task.waived.join(", ")) " waived" } }
        (commit(&task.commit))
    };
    task_row(
        report,
        &task.task,
        &task.title,
        details,
        html! { .proof { (proof::in_full(&task.known)) } },
    )
}

fn pending(report: &Report, task: &Pending) -> Markup {
    let (state, tone) = states::of_task(task.state);
    task_row(report, &task.task, &task.title, badge(tone, state), html! {})
}

/// A task with links to its transcripts, and `more` below.
fn task_row(report: &Report, id: &TaskId, title: &str, details: Markup, more: Markup) -> Markup {
    let turns = report.attempts.iter().zip(1..).filter(|(it, _)| it.subject == id.as_str());
    html! {
        li id={ "shift-" (id) } {
            code.muted { (id) }
            a.title data-row href=(address::task(id)) { (Text(title)) }
            span.details {
                @for (attempt, place) in turns { a.label href=(transcript_address(report, place)) title="Show the transcript" { (name(attempt)) } }
                (details)
            }
            (more)
        }
    }
}

fn turn(report: &Report, attempt: &Attempt, place: usize) -> Markup {
    html! {
        li id={ "turn-" (place) } {
            code.muted { (Text(&attempt.subject)) }
            a.title data-row href=(transcript_address(report, place)) { (name(attempt)) }
            span.details { @if let Some(seconds) = attempt.duration_s { (duration(seconds)) } (time(attempt.began_at)) }
            @if let Some(result) = &attempt.result { p.why.plain { (Text(&text::clip(result, REASON_BYTES))) } }
        }
    }
}

fn figures(report: &Report) -> Markup {
    let turns = |role| report.count_of(role) as u64;
    let tokens = report.usage.tokens();
    html! {
        dl.figures {
            .card { dt { "Attempts" } dd { (turns(Role::Worker)) small { "and " (count(turns(Role::Reviewer), "review")) } } }
            .card { dt { "Time" } dd { (duration(report.duration_s)) } }
            @if tokens > 0 { .card { dt { "Tokens" } dd { (number(tokens)) } } }
            @if let Some(cost) = report.usage.cost_usd { .card { dt { "Cost" } dd { (format!("${cost:.2}")) } } }
        }
    }
}

fn transcript_address(report: &Report, turn: usize) -> String {
    TranscriptPage { shift: report.shift.clone(), turn, page: None }.href()
}

fn name(attempt: &Attempt) -> String {
    match attempt.role {
        Role::Worker => format!("attempt {}", attempt.number),
        Role::Reviewer => format!("review {}", attempt.number),
        Role::Examiner => format!("exam {}", attempt.number),
    }
}

/// In whole minutes, so that the page of a running shift does not change every second.
fn duration(seconds: u64) -> String {
    match seconds / 60 {
        0 => "< 1 min".to_owned(),
        minutes @ ..60 => format!("{minutes} min"),
        minutes => format!("{} h {} min", minutes / 60, minutes % 60),
    }
}
