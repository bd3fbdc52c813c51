//! How a change is known to do its task.

use maud::{Markup, html};
use whetstone_tasks::exam::Standing;
use whetstone_tasks::history::History;
use whetstone_tasks::proof::{Known, Proof};
use whetstone_tasks::records::Attempt;

use crate::widgets::checks::NAMED_TESTS;
use crate::widgets::parts::{Text, Tone, badge, count, section, sentence};

pub fn badge_of(known: &Known) -> Markup {
    match known.proof {
        Proof::Contract => badge(Tone::Good, "proven by your test"),
        Proof::Exam => badge(Tone::Good, "passed an exam"),
        Proof::None => badge(Tone::Waiting, "no proof"),
    }
}

/// What is known, and each doubt.
pub fn in_full(known: &Known) -> Markup {
    html! {
        span.known { (Text(&known.known)) }
        @for doubt in &known.doubts { p.doubt.muted { (sentence(doubt)) } }
    }
}

/// The exam that `attempt` was held to: what its examiner read in the task, and its tests.
pub fn exam(history: &History, attempt: &Attempt) -> Markup {
    let Some(exam) = history.exam_of(attempt) else { return html! {} };
    let Standing::Ready(tests) = &exam.standing else { return html! {} };
    let seen = history.seen_tests();
    let body = html! {
        .card.criteria {
            @if !exam.requires.is_empty() {
                div {
                    p.muted { "Without seeing the change, the examiner read the task to require:" }
                    ul.bullets { @for it in &exam.requires { li { (Text(it)) } } }
                }
            }
            div {
                details open[tests.len() <= 10] {
                    summary { (count(tests.len() as u64, "test")) }
                    @for test in tests.iter().take(NAMED_TESTS) {
                        p { code { (Text(test)) } @if seen.contains(&test.as_str()) { " " (badge(Tone::Waiting, "the worker saw it")) } }
                    }
                    @if tests.len() > NAMED_TESTS { p.muted { "And " (tests.len() - NAMED_TESTS) " more." } }
                }
                @for it in &exam.struck { p { code { (Text(&it.test)) } " " (badge(Tone::Waiting, "struck out")) " " (Text(&it.reason)) } }
            }
        }
    };
    section("exam", "Exam", body)
}
