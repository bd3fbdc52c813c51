//! The report on a shift of `whetstone work`: in brief on the first page, and whole on its own.

use maud::{Markup, html};
use whetstone_core::{Code, Error, Result, text};
use whetstone_tasks::TaskId;
use whetstone_work::report::{Attempt, Landed, Need, NeedKind, Pending, Run, ToMerge};
use whetstone_work::{Report, Role};

use super::proof;
use super::shifts::Shifts;
use crate::address::{self, ReportPage};
use crate::layout::Page;
use crate::visit::Visit;
use crate::widgets::parts::{
    Text, Tone, badge, commit, count, dollars, duration, number, sentence, time,
};
use crate::widgets::{forms, states};

/// How many rows each part has on the first page.
const BRIEF: usize = 20;
/// How much of a reason is shown in a row. The task's page has it whole.
const REASON_BYTES: usize = 600;

/// A report, as one page shows it.
struct Shown<'a> {
    visit: &'a Visit,
    report: &'a Report,
    shifts: Shifts,
    /// The most rows that a part has.
    rows: usize,
}

pub fn page(visit: &Visit, ReportPage { shift }: ReportPage) -> Result<Page> {
    let none = || Error::new(Code::NotFound, "no shift has run here. `whetstone work` starts one.");
    let report = &load(visit, shift.as_deref())?.ok_or_else(none)?;
    let shown = Shown { visit, report, shifts: Shifts::load(visit)?, rows: usize::MAX };
    let turns = report.attempts.iter().enumerate().rev();
    let turns = turns.map(|(index, attempt)| shown.turn(attempt, index + 1));
    let not_started = report.not_started.iter().take(BRIEF).map(|task| shown.pending(task));
    let body = html! {
        nav.trail aria-label="Trail" { a href="shifts" { "Shifts" } span { (Text(&report.shift)) } }
        (shown.parts())
        (shown.part("attempts", "Attempts", Tone::Plain, turns))
        (group("not-started", "Not started", Tone::Plain, not_started, report.not_started.len(), "tasks?group=open"))
    };
    Ok(Page::live(format!("Shift {}", report.shift), body))
}

/// `report` in brief, for the first page.
pub fn brief(visit: &Visit, report: &Report) -> Result<Markup> {
    let shown = Shown { visit, report, shifts: Shifts::load(visit)?, rows: BRIEF };
    Ok(html! {
        #shift {
            (shown.parts())
            p.pages {
                a href=(address::report(&report.shift)) { "Full report, with every attempt" }
                a href="shifts" { "Earlier shifts" }
            }
        }
    })
}

/// The report on the latest shift, if the board is in a clone where one has run.
pub fn latest(visit: &Visit) -> Result<Option<Report>> {
    if visit.local().is_ok() { load(visit, None) } else { Ok(None) }
}

fn load(visit: &Visit, shift: Option<&str>) -> Result<Option<Report>> {
    whetstone_work::report(&*visit.tasks, &visit.local()?.workspace, &Visit::onlooker(), shift)
}

impl Shown<'_> {
    /// What needs a person, then what is done.
    fn parts(&self) -> Markup {
        let report = self.report;
        let (state, tone) = states::of_shift(report.stop_reason);
        let unfinished = if report.stop_reason.is_some() {
            "Unfinished, with the work saved"
        } else {
            "In progress"
        };
        html! {
            .heading { h1 { "Shift" } (badge(tone, state)) span.muted { "started " (time(report.began_at)) ", with " (Text(&report.agent)) } }
            @if let Some(detail) = &report.stop_detail { p.notice.prose.(tone.class()) { (sentence(detail)) } }
            @for notice in &report.notices { p.notice.waiting { (sentence(notice)) } }
            (self.part("needs-you", "Needs you", Tone::Waiting, report.needs_you.iter().map(|it| self.need(it))))
            (self.part("unfinished", unfinished, Tone::Busy, report.unfinished.iter().map(|it| self.pending(it))))
            @for (index, (title, tasks)) in report.landings().into_iter().enumerate() {
                (self.part(&format!("landed-{index}"), &title, Tone::Good, tasks.into_iter().map(|it| self.landed(it))))
            }
            @for (index, (title, runs)) in report.improvements().into_iter().enumerate() {
                (self.part(&format!("kept-{index}"), &title, Tone::Good, runs.into_iter().rev().map(run)))
            }
            @for work in &report.to_merge { (how_to_merge(work)) }
            (self.part("not-kept", "Not kept", Tone::Plain, report.not_kept.iter().rev().map(run)))
            (figures(report))
        }
    }

    fn part(
        &self,
        id: &str,
        title: &str,
        tone: Tone,
        rows: impl ExactSizeIterator<Item = Markup>,
    ) -> Markup {
        let (total, all) = (rows.len(), format!("{}#{id}", address::report(&self.report.shift)));
        group(id, title, tone, rows.take(self.rows), total, &all)
    }

    fn need(&self, need: &Need) -> Markup {
        let address = address::task(&need.task);
        let details = html! { @if need.blocks > 0 { span { "blocks " (count(need.blocks as u64, "task")) } } };
        let more = html! {
            p.why.prose.(if need.setback.is_some() { "bad" } else { "plain" }) {
                @if let Some(reason) = need.setback { (states::setback(reason)) " " }
                (Text(&text::clip(&need.text, REASON_BYTES)))
            }
            .buttons {
                @match need.kind {
                    NeedKind::Review => a href={ (address) "#review" } { "Review" },
                    NeedKind::Land => a href={ (address) "#landing" } { "Land" },
                    NeedKind::Retry => @if self.visit.is_a_person() {
                        (forms::retry(self.visit, &need.task, need.events))
                        a href={ (address) "#criteria" } { "See the evidence, or waive" }
                    },
                }
            }
        };
        self.task_row(&need.task, &need.title, details, more)
    }

    fn landed(&self, task: &Landed) -> Markup {
        let details = html! {
            (proof::badge_of(&task.known))
            @if task.tests_fixed > 0 { (badge(Tone::Good, format!("{} fixed", count(task.tests_fixed as u64, "test")))) }
            @if task.tests_added > 0 { (badge(Tone::Good, format!("{} added", count(task.tests_added as u64, "test")))) }
            @if !task.reviewed.is_empty() { (badge(Tone::Plain, "reviewed")) }
            @if !task.waived.is_empty() { span.badge.waiting { (task.waived.join(", ")) " waived" } }
            @if task.kept_by.is_some() { (badge(Tone::Plain, "kept")) }
            (commit(&task.commit))
        };
        self.task_row(
            &task.task,
            &task.title,
            details,
            html! { .proof { (proof::in_full(&task.known)) } },
        )
    }

    fn pending(&self, task: &Pending) -> Markup {
        let (state, tone) = states::of_task(task.state);
        let state = if task.blocked_by.is_empty() { state } else { "Blocked" };
        let more =
            html! { @if let Some(how) = &task.sent_back { p.why.prose.plain { (Text(how)) } } };
        self.task_row(&task.task, &task.title, badge(tone, state), more)
    }

    /// A task with links to its transcripts, and `more` below.
    fn task_row(&self, id: &TaskId, title: &str, details: Markup, more: Markup) -> Markup {
        html! {
            li id={ "shift-" (id) } {
                code.muted { (id) }
                a.title data-row href=(address::task(id)) { (Text(title)) }
                span.details {
                    @for turn in self.shifts.turns_of(id.as_str()) { a.label href=(turn.href()) title="Show the transcript" { (turn.name) } }
                    (details)
                }
                (more)
            }
        }
    }

    fn turn(&self, attempt: &Attempt, place: usize) -> Markup {
        let turns = self.shifts.turns_of(&attempt.subject);
        html! {
            li id={ "turn-" (place) } {
                code.muted { (Text(&attempt.subject)) }
                @for turn in turns.iter().filter(|it| it.is(&self.report.shift, place)) { a.title data-row href=(turn.href()) { (turn.name) } }
                span.details { @if let Some(seconds) = attempt.duration_s { (duration(seconds)) } (time(attempt.began_at)) }
                @if let Some(result) = &attempt.result { p.why.plain { (Text(&text::clip(result, REASON_BYTES))) } }
            }
        }
    }
}

/// Some `rows` out of `total`, with a link to the page that has `all`.
fn group(
    id: &str,
    title: &str,
    tone: Tone,
    rows: impl ExactSizeIterator<Item = Markup>,
    total: usize,
    all: &str,
) -> Markup {
    let more = total - rows.len();
    html! {
        @if total > 0 {
            section.card.group id=(id) {
                h2 { span.dot.(tone.class()) {} (Text(title)) " " span.total { (number(total as u64)) } }
                ul.rows { @for row in rows { (row) } }
                @if more > 0 { footer { a href=(all) { "And " (number(more as u64)) " more" } } }
            }
        }
    }
}

fn run(run: &Run) -> Markup {
    html! {
        li {
            a.title data-row href=(address::run(&run.run)) { (Text(if run.summary.is_empty() { "No summary" } else { &run.summary })) }
            p.why.plain { (Text(&run.result)) }
        }
    }
}

fn how_to_merge(work: &ToMerge) -> Markup {
    html! {
        p.to-merge {
            @if let Some(first) = work.tasks.iter().find(|task| task.kept_by.is_none()) {
                a.button href=(address::landed(&first.task)) { "Review the changes" }
            }
            span { "To merge this work into your branch, run " code { "git merge " (Text(&work.branch)) } }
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
            @if tokens > 0 { #tokens .card { dt { "Tokens" } dd { (number(tokens)) } } }
            @if let Some(cost) = report.usage.cost_usd { #cost .card { dt { "Cost" } dd { (dollars(cost)) } } }
        }
    }
}
