//! The small parts that pages share. Maud escapes all text that goes through them.

#[cfg(test)]
mod tests;

use std::fmt::Display;

use maud::{Markup, Render, html};
use whetstone_core::text;
use whetstone_gate::log::without_colour;
use whetstone_repo::Commit;
use whetstone_store::Timestamp;
use whetstone_tasks::TaskId;
use whetstone_tasks::overview::Filter;

use crate::address::{self, Address};

/// What a colour means. Words or a shape always say the same, for those who cannot see it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Good,
    Bad,
    /// It waits for somebody.
    Waiting,
    /// Work is going on.
    Busy,
    Plain,
}

impl Tone {
    pub fn class(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Bad => "bad",
            Self::Waiting => "waiting",
            Self::Busy => "busy",
            Self::Plain => "plain",
        }
    }
}

/// An agent's text, with the characters that could hide or reorder some of it shown as escapes.
pub struct Text<'a>(pub &'a str);

impl Render for Text<'_> {
    fn render_to(&self, page: &mut String) {
        text::inert(self.0).render_to(page);
    }
}

pub fn badge(tone: Tone, label: impl Display) -> Markup {
    html! { span.badge.(tone.class()) { (label.to_string().replace('_', " ")) } }
}

/// The script turns this into "5 minutes ago".
pub fn time(at: Timestamp) -> Markup {
    html! { time datetime=(at) { (at) } }
}

pub fn commit(commit: &Commit) -> Markup {
    html! { code title=(commit) { (commit.short()) } }
}

/// A command's output. It can take the focus, so that the keyboard can scroll it.
pub fn output(text: &str) -> Markup {
    html! { pre.output tabindex="0" { samp { (Text(without_colour(text).trim_end())) } } }
}

/// A long text that someone wrote.
pub fn prose(text: &str) -> Markup {
    html! { .card.prose tabindex="0" { (Text(text.trim_end())) } }
}

/// The end of a log, scrolled to its last line.
pub fn log_tail(text: &str) -> Markup {
    html! { .tail { (output(text)) } }
}

/// A titled part of a page.
pub fn section(id: &str, title: &str, body: Markup) -> Markup {
    html! { section id=(id) { h2 { (title) } (body) } }
}

/// One row of a `dl`, if there is a value.
pub fn fact(name: &str, value: Option<Markup>) -> Markup {
    html! { @if let Some(value) = value { div { dt { (name) } dd { (value) } } } }
}

/// One of Whetstone's messages as a sentence: it gets a capital, unless it begins with the name of a
/// task or a branch, and backticks become code.
pub fn sentence(message: &str) -> Markup {
    let mut message = message.to_owned();
    let begins_with_name = message.split(' ').next().is_some_and(|word| word.contains(['-', '/']));
    if let Some(first) = message.get_mut(..1).filter(|_| !begins_with_name) {
        first.make_ascii_uppercase();
    }
    html! {
        @for (index, part) in message.split('`').enumerate() {
            @if index % 2 == 1 { code { (Text(part)) } } @else { (Text(part)) }
        }
    }
}

/// A number with commas between its thousands.
pub fn number(value: u64) -> String {
    match value {
        ..1000 => value.to_string(),
        _ => format!("{},{:03}", number(value / 1000), value % 1000),
    }
}

/// "1 file" or "2 files".
pub fn count(value: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(value), if value == 1 { "" } else { "s" })
}

/// A cost. One that is too small to show is not the same as none.
pub fn dollars(cost: f64) -> String {
    if cost > 0.0 && cost < 0.005 { "< $0.01".to_owned() } else { format!("${cost:.2}") }
}

/// In whole minutes, so that the page of a running shift does not change every second.
pub fn duration(seconds: u64) -> String {
    match seconds / 60 {
        0 => "< 1 min".to_owned(),
        minutes @ ..60 => format!("{minutes} min"),
        minutes => format!("{} h {} min", minutes / 60, minutes % 60),
    }
}

/// How a command ended.
pub fn exit(code: Option<i32>, duration_ms: u64, confined: bool) -> String {
    let end = code.map_or("no exit code".to_owned(), |code| format!("exit {code}"));
    let took = match duration_ms {
        ..1000 => format!("{duration_ms} ms"),
        _ => format!("{:.1} s", duration_ms as f64 / 1000.0),
    };
    format!("{end} · {took}{}", if confined { "" } else { " · no sandbox" })
}

/// The breadcrumbs of a page about one `part` of a task.
pub fn trail(id: &TaskId, part: &str) -> Markup {
    html! {
        nav.trail aria-label="Trail" { a href="tasks" { "Tasks" } a href=(address::task(id)) { (id) } span { (part) } }
    }
}

/// Each label, as a link to the tasks that have it.
pub fn labels(labels: &[String]) -> Markup {
    html! { @for label in labels { a.label href=(Filter { label: Some(label.clone()), ..Filter::default() }.href()) { (Text(label)) } } }
}
