//! What reviewers have rejected, and what has changed since.

use maud::{Markup, html};
use whetstone_core::text;
use whetstone_tasks::history::Refusal;

use super::view::View;
use crate::pages::changes;
use crate::widgets::parts::{Text, section};

/// How much of a reviewer's reason is shown. The history has all of it.
const REASON_BYTES: usize = 4_000;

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
                    p.prose { (Text(&text::clip(evidence, REASON_BYTES))) }
                    footer {
                        b { (Text(reviewer)) } " on " code { (criterion) } ", in "
                        a href=(view.address(None, Some(*attempt))) { "attempt " (attempt) }
                        @if let Some(shown) = shown { " · " (changes::link_or_command(view.visit, candidate, &shown.candidate, "Changes since then")) }
                    }
                } }
            }
        }
    };
    html! {
        (section("refusals", "Rejected in earlier reviews", body))
        @if let Some(since) = since { (section("since", "Changes since the last rejection", since.markup)) }
    }
}
