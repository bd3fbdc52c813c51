//! How a change is known to do its task.

use maud::{Markup, html};
use whetstone_tasks::proof::{Known, Proof};

use crate::widgets::parts::{Text, Tone, badge};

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
        @for doubt in &known.doubts { p.doubt.muted { (Text(doubt)) } }
    }
}
