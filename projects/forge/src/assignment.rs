//! What an issue asks for. Only words are taken from it: never a command, a path or a setting.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use whetstone_core::text;
use whetstone_tasks::contract::Criterion;

use crate::visible;

const TITLE_BYTES: usize = 240;
const TEXT_BYTES: usize = 200_000;
const MOST_ITEMS: usize = 100;

/// An issue as a writer saw it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assignment {
    /// One line.
    pub title: String,
    /// Its text, and the comments of writers.
    pub prompt: String,
    /// The items of its checklist that are not ticked.
    pub checklist: Vec<String>,
    /// The issues that must be done first.
    pub blocked_by: BTreeSet<u64>,
}

/// What a writer has said, as its page shows it.
pub struct Remark {
    pub login: String,
    pub text: String,
}

impl Assignment {
    pub(crate) fn read(number: u64, title: &str, body: &str, remarks: &[Remark]) -> Self {
        let title = visible::characters(title).split_whitespace().collect::<Vec<_>>().join(" ");
        let body = visible::markdown(body);
        let texts = [&body].into_iter().chain(remarks.iter().map(|remark| &remark.text));
        let mut blocked_by: BTreeSet<_> =
            texts.flat_map(|text| own_lines(text)).flat_map(blockers).collect();
        blocked_by.remove(&number);
        let checklist = own_lines(&body).filter_map(open_item).take(MOST_ITEMS).collect();
        let prompt = match remarks {
            [] => body.clone(),
            _ => format!("{body}\n\n## Comments by the maintainers\n\n{}", conversation(remarks)),
        };
        Self {
            title: if title.is_empty() {
                format!("Issue {number}")
            } else {
                text::clip(&title, TITLE_BYTES)
            },
            prompt: text::clip(prompt.trim(), TEXT_BYTES),
            checklist,
            blocked_by,
        }
    }

    pub(crate) fn criteria(&self) -> Vec<Criterion> {
        self.checklist.iter().map(|item| prose(item)).collect()
    }
}

/// A criterion that a reviewer decides.
pub fn prose(text: &str) -> Criterion {
    Criterion { text: text.to_owned(), ..Criterion::default() }
}

pub fn conversation(remarks: &[Remark]) -> String {
    let said = remarks.iter().map(|Remark { login, text }| format!("{login} wrote:\n\n{text}"));
    said.collect::<Vec<_>>().join("\n\n")
}

/// The lines of `text` that are neither code nor quoted.
fn own_lines(text: &str) -> impl Iterator<Item = &str> {
    let mut fence = None;
    text.lines().map(str::trim).filter(move |line| {
        let ticks = line.len() - line.trim_start_matches('`').len();
        match fence {
            None if ticks >= 3 => fence = Some(ticks),
            None => return !line.starts_with('>'),
            Some(opening) if ticks >= opening => fence = None,
            Some(_) => {}
        }
        false
    })
}

fn open_item(line: &str) -> Option<String> {
    static ITEM: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:-|\d+\.) \[ \] +(.+)"));
    Some(text::clip(&ITEM.captures(line)?[1], 1_000))
}

fn blockers(line: &str) -> Vec<u64> {
    static PHRASE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)(not |longer )?\b(?:blocked[ -]by|depends on):?((?:[\s,&]*(?:and )?#\d+)+)")
    });
    let lists =
        PHRASE.captures_iter(line).filter(|it| it.get(1).is_none()).filter_map(|it| it.get(2));
    let numbers = lists.flat_map(|list| list.as_str().split(|it: char| !it.is_ascii_digit()));
    numbers.filter_map(|number| number.parse().ok()).collect()
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("it is valid")
}

#[cfg(test)]
mod tests;
