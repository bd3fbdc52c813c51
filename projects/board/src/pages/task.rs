//! One task: its contract, and one candidate with its evidence and its diff.

mod criteria;
mod record;
mod refusals;
mod review;
mod view;

use maud::{Markup, html};
use whetstone_core::Result;
use whetstone_tasks::contract::Role;
use whetstone_tasks::history::History;
use whetstone_tasks::records::Progress;
use whetstone_tasks::{State, TaskId, outcome};

use super::shifts::Shifts;
use super::{changes, history, landing, proof};
use crate::address::TaskPage;
use crate::layout::Page;
use crate::visit::Visit;
use crate::widgets::parts::{Text, badge, prose, section, sentence};
use crate::widgets::{forms, states};
use view::View;

pub fn page(visit: &Visit, at: TaskPage) -> Result<Page> {
    visit.tasks.resume_orphaned_jobs()?;
    let history = visit.history(&at.id)?;
    let (version, submitted) = history.select(at.version, at.attempt)?;
    let view = View { visit, history: &history, version, submitted };
    let (task, contract) = (&history.task, &view.version.contract);
    let (state, tone) = states::of_task(task.state);
    let to_review = history.to_review(visit.actor.is_person()).filter(|_| view.is_present());
    let report = view.submitted.and_then(|(_, attempt)| attempt.report.as_deref());
    let changes = view
        .submitted
        .map(|(execution, attempt)| changes::of_attempt(visit, &history, execution, attempt));
    let body = html! {
        nav.trail aria-label="Trail" { a href="tasks" { "Tasks" } span { (task.id) } }
        .heading { h1 { (Text(&contract.title)) } (badge(tone, state)) }
        .columns {
            div {
                (notice(&view)?)
                @if view.is_present() { (left_over(visit, &task.id)) }
                @if let Some(why) = &history.stalled { p.muted { "Nothing is running. " (why) } }
                @if let Some(prompt) = &contract.prompt { (section("prompt", "Prompt", prose(prompt))) }
                (role("profile", "Instructions for the agent", contract.profile.as_ref()))
                (role("verifier", "Instructions for the reviewer", contract.verifier.as_ref()))
                (criteria::list(&view))
                (criteria::on_merge(&view))
                (refusals::list(&view))
                @if let Some(report) = report { (section("report", "What the agent says it did", prose(report))) }
                @if let Some(listing) = changes {
                    (section("changes", "Changes", listing.markup))
                    @if let Some((execution, attempt)) = to_review { (review::form(visit, contract, execution, attempt, listing.cautions)) }
                }
                (history::latest(&history))
            }
            aside { (record::facts(&view)?) (record::attempts(&view)) (record::transcripts(&view, &Shifts::load(visit)?)) (record::versions(&view)) }
        }
    };
    Ok(Page::live(&contract.title, body))
}

/// What the reader should know or do first.
fn notice(view: &View) -> Result<Markup> {
    let History { task, notices, known, .. } = view.history;
    let attempt = view.submitted.map(|(_, attempt)| attempt);
    let has_problem = attempt.is_some_and(|attempt| attempt.problem.is_some());
    Ok(html! {
        @if !view.is_present() {
            p.notice.plain {
                "This is version " (view.version.contract.version)
                @if let Some(attempt) = attempt { ", attempt " (attempt.number) } ". "
                a href=(view.address(None, None)) { "Show the task as it is now" }
            }
        } @else if task.state == State::Review {
            p.notice.waiting { "This change needs a review. " a href="#review" { "Review it" } }
        } @else if task.state == State::Accepted {
            (landing::notice(view.visit, view.history)?)
        } @else if let Some(need) = &task.needs_person {
            #set-aside .notice.bad {
                p.prose { (states::setback(need.reason)) " " (Text(&need.text)) }
                (forms::retry(view.visit, &task.id, task.events))
            }
        } @else if let Some(how) = outcome::sent_back(view.history) {
            #sent-back .notice.plain {
                p.prose { (Text(&how)) }
                @if task.is_ready() { p { "The next " code { "whetstone work" } " will take it." } }
            }
        } @else if let Some(why) = outcome::failure(view.history).filter(|_| !has_problem) {
            p #failure .notice.bad { "The last attempt failed. " (Text(&why)) }
        } @else if attempt.is_some_and(|attempt| attempt.progress == Progress::Running) {
            p.notice.busy { "The checks are running." }
        }
        @if let Some(waived) = view.is_present().then(|| criteria::just_waived(view)).flatten() { (waived) }
        @if view.is_present() && !known.known.is_empty() {
            #proof .notice.plain { (proof::badge_of(known)) " " (proof::in_full(known)) }
        }
        @for notice in notices { p.notice.waiting.caution { (sentence(notice)) } }
        @if let Some(problem) = attempt.and_then(|attempt| attempt.problem.as_ref()) {
            p.notice.bad {
                @if attempt.is_some_and(|it| it.evidence.is_empty()) { "This attempt could not be completed. " } @else { "This attempt could not land. " }
                (sentence(&problem.message))
            }
        }
    })
}

fn role(id: &str, title: &str, role: Option<&Role>) -> Markup {
    html! {
        @if let Some(Role { name, instructions }) = role {
            section id=(id) {
                h2 { (title) " " span.total { (Text(name)) } }
                @if let Some(instructions) = instructions { (prose(instructions)) }
            }
        }
    }
}

/// Where the script shows what was typed into a form that the page no longer has.
fn left_over(visit: &Visit, id: &TaskId) -> Markup {
    html! {
        #left-over .notice.plain data-kept data-prefix=(visit.draft_key(id, "")) hidden {
            p { "You typed this before the task changed, and it was not sent:" }
            blockquote.prose {}
            button.quiet type="button" { "Discard it" }
        }
    }
}
