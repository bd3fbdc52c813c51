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
use whetstone_tasks::records::{Attempt, Execution, Landed, Progress};
use whetstone_tasks::{State, TaskId, outcome};

use super::changes::{self, Listing};
use super::history;
use crate::address::TaskPage;
use crate::layout::Page;
use crate::visit::Visit;
use crate::widgets::parts::{Text, badge, commit, section, sentence};
use crate::widgets::{forms, states};
use view::View;

pub fn page(visit: &Visit, at: TaskPage) -> Result<Page> {
    visit.tasks.resume_orphaned_jobs()?;
    let history = visit.history(&at.id)?;
    let (version, submitted) = history.select(at.version, at.attempt)?;
    let view = View { visit, history: &history, version, submitted };
    let (task, contract) = (&history.task, &view.version.contract);
    let (state, tone) = states::of_task(task.state);
    let to_review = history.in_hand().filter(|(_, attempt)| {
        let can_overrule = visit.actor.is_person()
            && task.state == State::Claimed
            && forms::failed_by_reviewers(attempt) > 0;
        view.is_present() && (task.state == State::Review || can_overrule)
    });
    let report = view.submitted.and_then(|(_, attempt)| attempt.report.as_deref());
    let changes = view.submitted.map(|(execution, attempt)| changes(visit, execution, attempt));
    let unseen = changes.as_ref().map_or(0, |listing| listing.left_out);
    let body = html! {
        nav.trail aria-label="Trail" { a href="tasks" { "Tasks" } span { (task.id) } }
        .heading { h1 { (Text(&contract.title)) } (badge(tone, state)) }
        .columns {
            div {
                (notice(&view))
                @if view.is_present() { (left_over(visit, &task.id)) }
                @if let Some(why) = &history.stalled { p.muted { "Nothing is running. " (why) } }
                @if let Some(prompt) = &contract.prompt { (section("prompt", "Prompt", prose(prompt))) }
                (role("profile", "Instructions for the agent", contract.profile.as_ref()))
                (role("verifier", "Instructions for the reviewer", contract.verifier.as_ref()))
                (criteria::list(&view))
                (criteria::on_merge(&view))
                (refusals::list(&view))
                @if let Some(report) = report { (section("report", "What the agent says it did", prose(report))) }
                @if let Some(listing) = changes { (section("changes", "Changes", listing.markup)) }
                @if let Some((execution, attempt)) = to_review { (review::form(visit, contract, execution, attempt, unseen)) }
                (history::latest(&history))
            }
            aside { (record::facts(&view)?) (record::attempts(&view)) (record::versions(&view)) }
        }
    };
    Ok(Page::live(&contract.title, body))
}

/// What the reader should know or do first.
fn notice(view: &View) -> Markup {
    let History { task, notices, known, .. } = view.history;
    let attempt = view.submitted.map(|(_, attempt)| attempt);
    let has_problem = attempt.is_some_and(|attempt| attempt.problem.is_some());
    html! {
        @if !view.is_present() {
            p.notice.plain {
                "This is version " (view.version.contract.version)
                @if let Some(attempt) = attempt { ", attempt " (attempt.number) } ". "
                a href=(view.address(None, None)) { "Show the task as it is now" }
            }
        } @else if task.state == State::Review {
            p.notice.waiting { "This change needs a review. " a href="#review" { "Review it" } }
        } @else if task.state == State::Accepted && task.landed.is_none() {
            #landing .notice.good {
                p { "Accepted, but not landed yet. To merge it, run " code { "whetstone tasks land " (task.id) } }
                @if let Some(branch) = view.visit.landing_branch() { (forms::land(&task.id, &branch)) }
            }
        } @else if let Some(Landed { branch, commit: merge, verified }) = &task.landed {
            p #landing .notice.good {
                "Landed on " code { (Text(branch.as_deref().unwrap_or("HEAD"))) } " as " (commit(merge))
                @if !verified { ", without running the checks on the merge" } "."
            }
        } @else if let Some(need) = &task.needs_person {
            #set-aside .notice.bad {
                p.prose { (states::setback(need.reason)) " " (Text(&need.text)) }
                (forms::retry(view.visit, &task.id))
            }
        } @else if let Some(why) = outcome::failure(view.history).filter(|_| !has_problem) {
            p #failure .notice.bad { "The last attempt failed. " (Text(&why)) }
        } @else if attempt.is_some_and(|attempt| attempt.progress == Progress::Running) {
            p.notice.busy { "The checks are running." }
        }
        @if view.is_present() && !known.known.is_empty() {
            #proof .notice.plain { (super::proof::badge_of(known)) " " (super::proof::in_full(known)) }
        }
        @for notice in notices { p.notice.waiting.caution { (sentence(notice)) } }
        @if let Some(problem) = attempt.and_then(|attempt| attempt.problem.as_ref()) {
            p.notice.bad { "This attempt could not be completed. " (sentence(&problem.message)) }
        }
    }
}

fn prose(text: &str) -> Markup {
    html! { .card.prose tabindex="0" { (Text(text.trim_end())) } }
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

/// The diff or, if the commits are not available, the recorded list of files.
fn changes(visit: &Visit, execution: &Execution, attempt: &Attempt) -> Listing {
    let (base, candidate) = (attempt.base(execution), &attempt.candidate);
    changes::between(visit, base, candidate).unwrap_or_else(|error| Listing {
        markup: html! {
            p.notice.plain { (sentence(&error.message)) " To see the diff, run " (changes::command(base, candidate)) }
            (changes::names(&attempt.changes, attempt.changed_files))
        },
        left_out: attempt.changed_files,
    })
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
