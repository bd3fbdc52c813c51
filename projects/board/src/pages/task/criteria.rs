//! A task's criteria, and the evidence for each.

use maud::{Markup, html};
use whetstone_tasks::contract::Criterion;
use whetstone_tasks::evidence::{Evidence, Ran, Verdict};
use whetstone_tasks::outcome;
use whetstone_tasks::records::EventKind;

use super::view::View;
use crate::address::{Address, LogPage};
use crate::widgets::checks::{NAMED_TESTS, failures, test_lists};
use crate::widgets::forms;
use crate::widgets::parts::{Text, Tone, badge, exit, log_tail, section, sentence, time};

/// The contract's own criteria, and then those of the gate and those that Whetstone added.
pub fn list(view: &View) -> Markup {
    let own = &view.version.contract.criteria;
    let evidence = view.submitted.map_or(&[][..], |(_, attempt)| &attempt.evidence);
    let further = evidence.iter().filter(|item| own.iter().all(|own| own.name() != item.criterion));
    let body = html! {
        @if own.is_empty() && evidence.is_empty() {
            p.muted { "This task has no criteria. The repository's checks and a reviewer will decide." }
        } @else {
            ul.card.criteria {
                @for own in own {
                    (row(view, &own.id, Some(own), evidence.iter().find(|item| item.criterion == own.name())))
                }
                @for item in further { (row(view, &item.criterion.to_string(), None, Some(item))) }
            }
        }
    };
    section(
        "criteria",
        if evidence.is_empty() { "Criteria" } else { "Criteria and evidence" },
        body,
    )
}

/// What failed when the candidate was merged with its branch.
pub fn on_merge(view: &View) -> Markup {
    let evidence = view.submitted.map_or(&[][..], |(_, attempt)| &attempt.merge_evidence);
    html! { @if evidence.iter().any(Evidence::is_unmet) { (section("merge", "Failed after merging", failures(evidence))) } }
}

/// What came of a waiver, if that is the last thing that happened and the task still fails.
pub fn just_waived(view: &View) -> Option<Markup> {
    view.history.events.last().filter(|event| event.kind == EventKind::Waived)?;
    let waiver = view.history.task.waivers.last()?;
    let rest = outcome::failure(view.history)?;
    Some(html! {
        p #waived .notice.plain {
            code { (Text(&waiver.criterion.to_string())) } " is waived, but the change still fails. " (Text(&rest))
        }
    })
}

fn row(view: &View, id: &str, own: Option<&Criterion>, item: Option<&Evidence>) -> Markup {
    let text = own.map(|own| &*own.text).or(item.and_then(|item| item.text.as_deref()));
    let ran = item.and_then(|item| item.command.as_ref());
    let run = ran.map(|ran| ran.run.clone()).or(own.and_then(Criterion::asked));
    html! {
        li id={ "criterion-" (id) } {
            .line {
                span.text { (Text(text.unwrap_or("A check that every change must pass"))) }
                code.muted { (id) }
                @if let Some(item) = item { (badge(tone(item), item.standing())) }
            }
            @if let Some(run) = run {
                .line {
                    code.command { (Text(&run)) }
                    @if let Some(ran) = ran { span.muted { (exit(ran.exit_code, ran.duration_ms, ran.confined)) } }
                }
            }
            @if let Some(pattern) = own.and_then(|own| own.must_match.as_deref()) {
                p.muted { "Its output must match " code { (Text(pattern)) } }
            }
            @if let Some(item) = item {
                @if let Some(ran) = ran { (result(view, item, ran)) }
                (judgements(item))
                @if can_waive(view, item) { (forms::waive(view.visit, &view.history.task, id)) }
            }
        }
    }
}

fn result(view: &View, item: &Evidence, ran: &Ran) -> Markup {
    let attempt = view.submitted.map_or(0, |(_, attempt)| attempt.number);
    let (id, criterion) = (view.history.task.id.clone(), item.criterion.to_string());
    let whole = LogPage { id, attempt, criterion, page: None }.href();
    html! {
        @for note in ran.reason.iter().chain(&ran.hint) { p { (sentence(note)) } }
        @if let Some(tests) = &ran.tests { (test_lists(&item.criterion.to_string(), tests)) }
        @for finding in ran.findings.iter().flat_map(|it| &it.new).take(NAMED_TESTS) {
            p { code { (Text(&finding.to_string())) } }
        }
        @if ran.log_tail.trim().is_empty() {
            p.muted { "It printed nothing." }
        } @else {
            details id={ "log-" (attempt) "-" (item.criterion) } open[item.verdict != Verdict::Pass && !ran.names_failures()] {
                summary { "Log" }
                (log_tail(&ran.log_tail))
                a href=(whole) { "Full log" }
            }
        }
    }
}

fn judgements(item: &Evidence) -> Markup {
    html! {
        @if let Some(refusal) = &item.overruled {
            blockquote {
                p.prose { (Text(&refusal.evidence)) }
                footer { "Rejected by " b { (Text(&refusal.reviewer)) } ", then overruled" }
            }
        }
        @if let Some(review) = &item.review {
            blockquote {
                p.prose { (Text(&review.evidence)) }
                footer { "Reviewed by " b { (Text(&review.reviewer)) } " (" (format!("{:?}", review.independence).to_lowercase()) ")" }
            }
        }
        @if let Some(waiver) = &item.waiver {
            blockquote {
                p.prose { (Text(&waiver.reason)) }
                footer { "Waived by " b { (Text(&waiver.by)) } " " (time(waiver.at)) }
            }
        }
    }
}

/// Only a failure can be waived here. A pending criterion is decided on the review form.
fn can_waive(view: &View, item: &Evidence) -> bool {
    view.is_present() && view.history.task.state.awaits_work() && tone(item) == Tone::Bad
}

fn tone(item: &Evidence) -> Tone {
    match item.verdict {
        Verdict::Pass => Tone::Good,
        _ if item.waiver.is_some() => Tone::Plain,
        Verdict::Fail | Verdict::Error => Tone::Bad,
        Verdict::Pending => Tone::Waiting,
    }
}
