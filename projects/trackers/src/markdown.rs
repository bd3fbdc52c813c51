//! The parts of a Markdown file, each with its place, so that text can be kept as it was typed.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;

/// Trackers use more marks than Markdown's `[ ]` and `[x]`.
static CHECKBOX: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\[([ xX~/-]?)\](?:\s+|$)"));
static CONFLICT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^(<{7}( |$)|>{7} )"));
static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^#\d+\s+"));

pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is written in the source")
}

pub struct Block<'a> {
    pub kind: Kind,
    /// Where it stands. An item's range holds the lists that are nested in it.
    pub range: Range<usize>,
    /// What follows its `#`, its bullet or its checkbox.
    pub text: &'a str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// With its level, from 1.
    Heading(usize),
    /// An item of a list. `ticked` is `None` unless it has a checkbox.
    Item { ticked: Option<bool> },
    /// One line of HTML, such as a comment.
    Html,
}

/// The headings, items and HTML of `text`, in order. What is quoted or is code has none.
pub fn blocks(text: &str) -> Vec<Block<'_>> {
    let (mut blocks, mut quoted_until) = (Vec::new(), 0);
    // Text from a web page has no-break spaces after its bullets. Two spaces keep every offset.
    let spaced = text.replace('\u{a0}', "  ");
    for (event, range) in Parser::new(&spaced).into_offset_iter() {
        let typed = text[range.clone()].trim();
        let after_mark =
            || typed.split_once(char::is_whitespace).map_or("", |it| it.1.trim_start());
        let (kind, text) = match event {
            _ if range.start < quoted_until => continue,
            Event::Start(Tag::BlockQuote(_)) => {
                quoted_until = range.end;
                continue;
            }
            Event::Start(Tag::Heading { level, .. }) => {
                let title = if typed.starts_with('#') { after_mark() } else { first_line(typed) };
                (Kind::Heading(level as usize), title)
            }
            Event::Start(Tag::Item) => {
                let checkbox = CHECKBOX.captures(after_mark());
                let ticked = checkbox.as_ref().map(|it| it[1].eq_ignore_ascii_case("x"));
                (Kind::Item { ticked }, &after_mark()[checkbox.map_or(0, |it| it[0].len())..])
            }
            Event::Html(_) => (Kind::Html, typed),
            _ => continue,
        };
        blocks.push(Block { kind, range, text });
    }
    blocks
}

pub fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default().trim_end()
}

/// The criteria that `text` lists, and the prose around them. Text that has no list is one
/// criterion. An item takes the nested items that have no checkbox of their own.
pub fn criteria(text: &str) -> (Vec<String>, String) {
    let (mut criteria, mut prose) = (Vec::<String>::new(), String::new());
    let mut read_until = 0;
    for item in blocks(text) {
        let is_nested = item.range.start < read_until;
        match item.kind {
            Kind::Item { .. } if !is_nested => prose += &text[read_until..item.range.start],
            Kind::Item { ticked: Some(_) } => {
                let nested = text[item.range.clone()].trim();
                let outer = criteria.iter_mut().rev().find(|outer| outer.contains(nested));
                outer.into_iter().for_each(|outer| *outer = outer.replacen(nested, "", 1));
            }
            _ => continue,
        }
        criteria.push(NUMBER.replace(item.text, "").into_owned());
        read_until = read_until.max(item.range.end);
    }
    criteria.iter_mut().for_each(|criterion| criterion.truncate(criterion.trim_end().len()));
    criteria.retain(|criterion| !criterion.is_empty());
    match (prose + &text[read_until..]).trim().to_owned() {
        prose if criteria.is_empty() && !prose.is_empty() => (vec![prose], String::new()),
        prose => (criteria, prose),
    }
}

/// The line of the first marker that git has left of a conflict, unless that is shown as code.
pub fn conflict(text: &str) -> Option<usize> {
    let marker = CONFLICT.find_iter(text).find(|marker| !is_code(text, marker.start()))?;
    Some(whetstone_core::text::line_at(text, marker.start()))
}

/// Whether the byte at `offset` lies in a block of code.
pub fn is_code(text: &str, offset: usize) -> bool {
    let mut events = Parser::new(text).into_offset_iter();
    events
        .any(|(it, range)| matches!(it, Event::Start(Tag::CodeBlock(_))) && range.contains(&offset))
}
