//! What reviewers have refused, and what has changed since.

use maud::{Markup, html};
use whetstone_core::text;
use whetstone_tasks::history::Refusal;

use super::View;
use crate::board::changes;
use crate::board::widgets::{Text, section};

/// How much of a reviewer's grounds is shown. The history has them whole.
const GROUNDS_BYTES: usize = 4_000;

/// The refusals of the attempts before the one on the page, newest first.
pub fn list(view: &View) -> Markup {
    let shown = view.submitted.map(|(_, attempt)| attempt);
    let mut earlier = view.history.refusals();
    earlier.retain(|refusal| shown.is_none_or(|shown| refusal.attempt < shown.number));
    let Some(last) = earlier.last() else { return html! {} };
    let since = shown
        .and_then(|shown| changes::between(view.visit, &last.candidate, &shown.candidate).ok());
    let body = html! {
        ul.card.criteria {
            @for Refusal { attempt, candidate, criterion, reviewer, evidence } in earlier.iter().rev() {
                li { blockquote {
                    p.prose { (Text(&text::clip(evidence, GROUNDS_BYTES))) }
                    footer {
                        b { (Text(reviewer)) } " on " code { (criterion) } ", in "
                        a href=(view.address(None, Some(*attempt))) { "attempt " (attempt) }
                        @if let Some(shown) = shown { " · " (changes::way_to(view.visit, candidate, &shown.candidate, "Changes since")) }
                    }
                } }
            }
        }
    };
    html! {
        (section("refusals", "Refused before", body))
        @if let Some(since) = since { (section("since", "Changes since the last refusal", since.markup)) }
    }
}
