//! The parts of a Markdown file, each with its place, so that text can be kept as it was typed.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;

/// Trackers use more marks than Markdown's `[ ]` and `[x]`.
static CHECKBOX: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\[([ xX~/-]?)\](?:\s+|$)"));
static FRONT_MATTER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?ms)\A\s*---[ \t]*\n(.*?)^---[ \t]*$\n?(.*)"));
static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^#\d+\s+"));

pub(super) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is written in the source")
}

pub(super) struct Block<'a> {
    pub kind: Kind,
    /// Where it stands. An item's range holds the lists that are nested in it.
    pub range: Range<usize>,
    /// What follows its `#`, its bullet or its checkbox.
    pub text: &'a str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// With its level, from 1.
    Heading(usize),
    /// An item of a list. `ticked` is `None` unless it has a checkbox.
    Item { ticked: Option<bool> },
    /// One line of HTML, such as a comment.
    Html,
}

/// The headings, items and HTML of `text`, in order. What is quoted or is code has none.
pub(super) fn blocks(text: &str) -> Vec<Block<'_>> {
    let (mut blocks, mut quoted_until) = (Vec::new(), 0);
    for (event, range) in Parser::new(text).into_offset_iter() {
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

pub(super) fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default().trim_end()
}

/// The criteria that `text` lists, and the prose around them. Text that has no list is one
/// criterion. An item takes the nested items that have no checkbox of their own.
pub(super) fn criteria(text: &str) -> (Vec<String>, String) {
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

/// The keys at the head of a file. Each is read alone, since the whole is often not valid YAML.
#[derive(Default)]
pub(super) struct FrontMatter<'a>(Vec<(&'a str, String)>);

impl<'a> FrontMatter<'a> {
    /// The front matter of `text`, which is empty if there is none, and all that follows it.
    pub fn split(text: &'a str) -> (Self, &'a str) {
        let Some((_, [head, body])) = FRONT_MATTER.captures(text).map(|it| it.extract()) else {
            return (Self::default(), text);
        };
        let mut keys = Vec::<(_, String)>::new();
        for line in head.split_inclusive('\n') {
            let key = line.split_once(':').filter(|_| line.starts_with(char::is_alphabetic));
            match (key, keys.last_mut()) {
                (Some((key, value)), _) => keys.push((key.trim(), value.to_owned())),
                (None, Some((_, value))) => *value += line,
                (None, None) => {}
            }
        }
        (Self(keys), body)
    }

    /// The value of a key that holds text.
    pub fn text(&self, key: &str) -> Option<String> {
        let typed = self.typed(key)?;
        // Unquoted, YAML would end a title at ` #` or take `[WIP] x` for a list.
        let is_quoted = typed.trim().starts_with(['"', '\'', '>', '|']);
        let parsed = scalars(typed).filter(|_| is_quoted).and_then(|mut found| found.pop());
        let text =
            parsed.unwrap_or_else(|| typed.lines().map(str::trim).collect::<Vec<_>>().join(" "));
        Some(text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// The values of a key that holds a list.
    pub fn list(&self, key: &str) -> Vec<String> {
        let Some(typed) = self.typed(key) else { return Vec::new() };
        let is_list = typed.trim().starts_with(['[', '-']);
        let mut values = scalars(typed).filter(|_| is_list).unwrap_or_else(|| {
            let bare =
                |part: &str| part.trim_matches([' ', '\t', '[', ']', '"', '\'', '-']).to_owned();
            typed.split([',', '\n']).map(bare).collect()
        });
        values.retain(|value| !matches!(value.as_str(), "" | "~" | "null"));
        values
    }

    fn typed(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| &**value)
    }
}

/// The scalars in what follows a key, if that is valid YAML.
fn scalars(value: &str) -> Option<Vec<String>> {
    let (yaml, mut found) = (format!("key: {value}"), Vec::new());
    for event in saphyr_parser::Parser::new_from_str(&yaml) {
        if let (saphyr_parser::Event::Scalar(text, ..), _) = event.ok()? {
            found.push(text.into_owned());
        }
    }
    found.get(1..).map(<[_]>::to_vec)
}
