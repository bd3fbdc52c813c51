//! The review of the night's work: each change that waits to be merged, the least known first.

use maud::{Markup, html};
use whetstone_core::{Code, Error, Result};
use whetstone_tasks::history::History;
use whetstone_tasks::overview::{self, Blocker};
use whetstone_tasks::records::EventKind;
use whetstone_tasks::{TaskId, land, outcome};
use whetstone_work::report::{Landed, ToMerge, tasks_to_merge};

use super::{changes, landing, proof};
use crate::address::{self, LandedPage};
use crate::layout::Page;
use crate::visit::Visit;
use crate::widgets::forms;
use crate::widgets::parts::{Text, Tone, badge, commit, count, prose, section, sentence};

pub fn page(visit: &Visit, LandedPage { id, after }: LandedPage) -> Result<Page> {
    let branches = tasks_to_merge(&*visit.tasks, &visit.local()?.workspace, &Visit::onlooker())?;
    let all: Vec<_> = branches.iter().flat_map(|work| &work.tasks).collect();
    let place = match &id {
        Some(id) => all.iter().position(|it| it.task == *id),
        None => all.iter().position(|it| it.kept_by.is_none()),
    };
    let gone = id.filter(|_| place.is_none());
    let news = after.or(gone).map(|id| what_became_of(visit, &id, &all)).transpose()?;
    let (title, main, is_live) = match place {
        Some(place) => change(visit, &all, place)?,
        None => ("Review".to_owned(), summary(&branches, &all), false),
    };
    let body = html! {
        @if let Some(news) = news { (news) }
        @if all.is_empty() { (main) } @else {
            .columns { div { (main) } aside { @for work in &branches { (list(work, place.map(|it| all[it]))) } } }
        }
    };
    // While a person reads a change, another must not take its place.
    Ok(Page { title, body, is_live })
}

/// The page's title and its main column, and whether the change is being rejected at this moment.
fn change(visit: &Visit, all: &[&Landed], place: usize) -> Result<(String, Markup, bool)> {
    let (landed, history) = (all[place], &visit.history(&all[place].task)?);
    let (execution, attempt) = history
        .accepted()
        .ok_or_else(|| Error::new(Code::CandidateChanged, "the task has just been sent back."))?;
    let (task, contract) = (&history.task, &history.current().contract);
    let progress = land::progress(&visit.tasks, task)?;
    let is_running = landing::is_running(progress.as_ref());
    let changes = changes::of_attempt(visit, history, execution, attempt);
    let main = html! {
        div id={ "change-" (task.id) } {
            nav.trail aria-label="Trail" {
                span { "Change " (place + 1) " of " (all.len()) }
                a href=(address::task(&task.id)) { (task.id) }
                span { (commit(&landed.commit)) }
            }
            .heading { h1 { (Text(&contract.title)) } }
            #proof .notice.plain { (proof::badge_of(&landed.known)) " " (proof::in_full(&landed.known)) }
            @for notice in &history.notices { p.notice.waiting { (sentence(notice)) } }
            @for note in history.events.iter().filter(|it| it.kind == EventKind::Rejected).flat_map(|it| &it.text) {
                p.notice.waiting.prose.rejection { "An earlier change was rejected with this note: " (Text(note)) }
            }
            (changes.cautions)
            (asked(history))
            (section("changes", "Changes", changes.markup))
            (proof::exam(history, attempt))
            @if let Some(words) = &attempt.report { (section("report", "What the agent says it did", prose(words))) }
            @if let Some(progress) = &progress { (landing::last_action(history, progress)) }
            @if !is_running { (decision(visit, history, all.get(place + 1).copied())) }
        }
    };
    Ok((contract.title.clone(), main, is_running))
}

/// The task in its author's words.
fn asked(history: &History) -> Markup {
    let contract = &history.current().contract;
    let body = html! {
        .card.criteria {
            @if let Some(prompt) = &contract.prompt { p.prose { (Text(prompt.trim_end())) } }
            @for criterion in &contract.criteria {
                div {
                    span.text { (Text(&criterion.text)) }
                    @if let Some(run) = criterion.asked() { code.command { (Text(&run)) } }
                }
            }
        }
    };
    html! { @if contract.prompt.is_some() || !contract.criteria.is_empty() { (section("task", "Task", body)) } }
}

fn decision(visit: &Visit, history: &History, next: Option<&Landed>) -> Markup {
    html! {
        .decision.card {
            @if let Err(why) = visit.require_person() {
                p.muted { "To keep or reject it: " (Text(&why.message.replace('`', ""))) }
            } @else {
                @if let Some(name) = history.kept_by() { (badge(Tone::Good, format!("kept by {name}"))) } @else { (forms::keep(&history.task)) }
                (forms::reject(visit, &history.task))
            }
            @if let Some(next) = next { a rel="next" href=(address::landed(&next.task)) { "Next change" } }
        }
    }
}

/// For when no change is shown.
fn summary(branches: &[ToMerge], all: &[&Landed]) -> Markup {
    let undecided = all.iter().find(|it| it.kept_by.is_none());
    html! {
        .empty {
            @if all.is_empty() {
                h1 { "Nothing waits to be merged" }
                p { "What " code { "whetstone work" } " lands shows up here, until you merge it." }
            } @else if let Some(next) = undecided {
                p { a href=(address::landed(&next.task)) { "Go on with the next change" } }
            } @else {
                h1 { "You have kept " (count(all.len() as u64, "change")) }
                @for work in branches { p { "To merge, run " code { "git merge " (Text(&work.branch)) } } }
            }
        }
    }
}

fn list(work: &ToMerge, shown: Option<&Landed>) -> Markup {
    html! {
        section.changes {
            h2 { (Text(&work.branch)) " " span.total { (work.tasks.len()) } }
            ul.choices {
                @for it in &work.tasks {
                    li id={ "landed-" (it.task) } {
                        a data-row href=(address::landed(&it.task)) aria-current=[shown.is_some_and(|shown| shown.task == it.task).then_some("true")] {
                            span { (Text(&it.title)) }
                            @if it.kept_by.is_some() { (badge(Tone::Plain, "kept")) } @else { (proof::badge_of(&it.known)) }
                        }
                    }
                }
            }
            p.muted { "The least known come first." }
        }
    }
}

/// How a task stands that the reader has just decided on, or that has left the list.
fn what_became_of(visit: &Visit, id: &TaskId, all: &[&Landed]) -> Result<Markup> {
    let history = visit.history(id)?;
    let title = html! { a href=(address::task(id)) { (Text(&history.task.title)) } };
    let waiting = overview::waiting_for(&visit.tasks, id)?;
    Ok(html! {
        #news .notice.plain role="status" {
            @if history.kept_by().is_some() && all.iter().any(|it| it.task == *id) {
                p { "Kept: " (title) }
            } @else if let Some(how) = outcome::sent_back(&history) {
                p { (title) " is off the branch, and the next shift will take it." }
                p.prose.muted { (Text(&how)) }
                @for Blocker { id, title } in &waiting { p { a href=(address::task(id)) { (Text(title)) } " waits for it." } }
            } @else if all.iter().all(|it| it.task != *id) {
                p { (title) " no longer waits to be merged." }
            } @else {
                p { (title) " has landed again." }
            }
        }
    })
}
