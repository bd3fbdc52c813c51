//! One run of the loop: why it was kept or not, and its diff.

use maud::{Markup, html};
use whetstone_core::Result;
use whetstone_evolve::{Intervention, Metric, Run, RunDetail};
use whetstone_gate::{CheckEvidence, Verdict};

use super::changes;
use crate::address::RunPage;
use crate::layout::Page;
use crate::visit::Visit;
use crate::widgets::parts::{
    Text, Tone, badge, commit, count, exit, fact, log_tail, output, section, sentence, time,
};
use crate::widgets::states::{run_badge, run_summary};

pub fn page(visit: &Visit, RunPage { id }: RunPage) -> Result<Page> {
    let RunDetail { run, diff } = whetstone_evolve::run_detail(&visit.local()?.evolution, &id)?;
    let checks = run.ruling.as_ref().map_or(&[][..], |ruling| &ruling.evidence);
    let guards = run.ruling.as_ref().map_or(&[][..], |ruling| &ruling.guards);
    let body = html! {
        nav.trail aria-label="Trail" { a href="loop" { "Loop" } span { "Run " (run.number) } }
        .heading { h1 { (Text(run_summary(&run))) } (run_badge(&run)) }
        .columns {
            div {
                (ruling(&run))
                @if let Some(metric) = run.metric() { (figures(metric)) }
                @if !guards.is_empty() {
                    (section("guards", "Other metrics, compared with the loop's start", html! { .card.prose { @for it in guards { div { (Text(&it.to_string())) } } } }))
                }
                @if let Some(lesson) = &run.lesson {
                    (section("lesson", "What the agent learned", html! { .card.prose { (Text(lesson)) } }))
                }
                @if !checks.is_empty() {
                    (section("checks", "Checks", html! { ul.card.criteria { @for it in checks { (check(it)) } } }))
                }
                @if let Some(candidate) = &run.candidate {
                    (section("changes", "Changes", match &diff {
                        Some(_) => changes::between(visit, &run.parent, &candidate.commit)?.markup,
                        None => html! { p.muted { "The diff is gone: " code { "whetstone gc" } " removed the commit." } },
                    }))
                }
            }
            aside { (facts(&run)) }
        }
    };
    Ok(Page::live(format!("Run {}", run.number), body))
}

fn ruling(run: &Run) -> Markup {
    let Some(ruling) = &run.ruling else {
        let now = if run.candidate.is_some() {
            "It is being judged."
        } else {
            "An agent is working on it."
        };
        return html! { p.notice.busy { (now) } };
    };
    let tone = match ruling.reason {
        Some(_) => Tone::Bad,
        None if run.is_kept() => Tone::Good,
        None => Tone::Plain,
    };
    let checks_passed =
        ruling.evidence.iter().all(|it| it.evidence.outcome.verdict == Verdict::Pass);
    html! {
        @if let Some(revert) = &run.reverted { (intervention("Reverted", revert)) }
        @if let Some(waiver) = &run.waiver { (intervention("Kept without a measured gain", waiver)) }
        p #reason .notice.(tone.class()) { (sentence(&ruling.detail)) }
        @for caution in &ruling.cautions { p.notice.waiting { (Text(caution)) } }
        // A failed check shows its own output.
        @if let Some(text) = ruling.output.as_ref().filter(|_| checks_passed) {
            (section("output", "Output", html! { .card { (output(text)) } }))
        }
    }
}

fn intervention(what: &str, Intervention { actor, at, reason, .. }: &Intervention) -> Markup {
    html! {
        p.notice.waiting {
            (what) " by " b { (Text(&actor.name)) } " " (time(*at))
            @if let Some(reason) = reason { ": " (Text(reason)) }
        }
    }
}

fn figures(metric: &Metric) -> Markup {
    let [low, high] = metric.interval.map(Metric::figure);
    html! {
        dl.figures {
            .card { dt { "Parent" } dd { (Metric::figure(metric.parent)) small { (Text(&metric.name)) } } }
            .card { dt { "Candidate" } dd { (Metric::figure(metric.candidate)) small { (Text(&metric.name)) } } }
            .card { dt { "Gain, over " (metric.pairs) " pairs" } dd { (Metric::figure(metric.gain)) small { (low) " to " (high) } } }
        }
    }
}

fn check(CheckEvidence { check, evidence }: &CheckEvidence) -> Markup {
    let outcome = &evidence.outcome;
    let (tone, verdict) = match outcome.verdict {
        Verdict::Pass => (Tone::Good, "pass"),
        Verdict::Fail => (Tone::Bad, "fail"),
        Verdict::Error => (Tone::Bad, "error"),
    };
    html! {
        li {
            .line {
                code.text { (check) }
                span.muted { (exit(outcome.exit_code, outcome.duration_ms, outcome.confined)) }
                (badge(tone, verdict))
            }
            @for note in outcome.reason.iter().chain(&outcome.hint) { p { (sentence(note)) } }
            @if outcome.log_tail.trim().is_empty() {
                p.muted { "It printed nothing." }
            } @else {
                details open[tone == Tone::Bad] { summary { "Log" } (log_tail(&outcome.log_tail)) }
            }
        }
    }
}

fn facts(run: &Run) -> Markup {
    let candidate = run.candidate.as_ref();
    let size =
        candidate.map(|it| html! { (count(it.lines, "line")) " in " (count(it.files, "file")) });
    let holdout = run.ruling.as_ref().and_then(|ruling| ruling.holdout_passed);
    html! {
        dl.facts {
            (fact("Id", Some(html! { code { (run.id) } })))
            (fact("Agent", Some(html! { (Text(&run.actor.name)) })))
            (fact("Gene", Some(html! { (Text(&run.gene)) })))
            (fact("Parent", Some(commit(&run.parent))))
            (fact("Candidate", candidate.map(|it| commit(&it.commit))))
            (fact("Size", size))
            (fact("Holdout", holdout.map(|passed| html! { (if passed { "passed" } else { "failed" }) })))
            (fact("Started", Some(time(run.opened_at))))
            (fact("Finished", run.settled_at.map(time)))
        }
    }
}
