//! The little of Markdown that task files need. It goes by lines, so that text is kept as typed.

use std::sync::LazyLock;

use regex::Regex;
use saphyr_parser::{Event, Parser};

static HEADING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ {0,3}(#{1,6})\s+(.*?)\s*$"));
static ITEM: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(\s*)(?:[-*+]|\d+[.)])\s+(?:\[([ xX~/-]?)\](?:\s+|$))?(.*?)\s*$"));
static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^#\d+\s+"));

pub(super) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is written in the source")
}

/// The level and the text of a heading.
pub(super) fn heading(line: &str) -> Option<(usize, &str)> {
    let (_, [marks, text]) = HEADING.captures(line)?.extract();
    Some((marks.len(), text))
}

/// The first line of an item of a list.
pub(super) struct Item<'a> {
    pub indent: usize,
    /// Whether its box is ticked, if it has one.
    pub ticked: Option<bool>,
    pub text: &'a str,
}

pub(super) fn item(line: &str) -> Option<Item<'_>> {
    let found = ITEM.captures(line)?;
    let ticked = found.get(2).map(|mark| mark.as_str().eq_ignore_ascii_case("x"));
    Some(Item { indent: found[1].len(), ticked, text: found.get(3)?.as_str() })
}

/// Each line, and whether it is part of a fenced block of code.
pub(super) fn lines(text: &str) -> impl Iterator<Item = (&str, bool)> {
    let mut open: Option<&str> = None;
    text.lines().map(move |line| {
        let start = line.trim();
        let mark = start.chars().next().filter(|mark| matches!(mark, '`' | '~')).unwrap_or('`');
        let (fence, rest) = start.split_at(start.len() - start.trim_start_matches(mark).len());
        let was_open = open.is_some();
        match open {
            Some(opening) if fence.starts_with(opening) && rest.is_empty() => open = None,
            None if fence.len() >= 3 && !rest.contains('`') => open = Some(fence),
            _ => {}
        }
        (line, was_open || open.is_some())
    })
}

/// The criteria that `text` lists, and the prose around them. Text that has no list is one criterion.
pub(super) fn criteria(text: &str) -> (Vec<String>, String) {
    let (items, prose) = split_items(text);
    let items = items.iter().map(|item| NUMBER.replace(item, "").trim().to_owned());
    let criteria: Vec<_> = items.filter(|item| !item.is_empty()).collect();
    match prose.join("\n").trim().to_owned() {
        prose if criteria.is_empty() && !prose.is_empty() => (vec![prose], String::new()),
        prose => (criteria, prose),
    }
}

/// Splits `text` into the items of its lists, and the lines that are in none. An item takes the
/// lines that go on from it, and nested items that have no box of their own.
fn split_items(text: &str) -> (Vec<String>, Vec<&str>) {
    let (mut items, mut rest) = (Vec::<String>::new(), Vec::new());
    let (mut current, mut after_blank) = (None, false);
    for (line, is_code) in lines(text) {
        let indent = line.len() - line.trim_start().len();
        let is_nested = current.is_some_and(|outer| indent > outer);
        let starts = item(line).filter(|item| !is_code && (item.ticked.is_some() || !is_nested));
        let goes_on =
            is_nested || current.is_some() && !after_blank && (is_code || heading(line).is_none());
        after_blank = line.trim().is_empty();
        match (starts, items.last_mut()) {
            _ if after_blank && current.is_some() => {}
            (Some(item), _) => {
                current = Some(item.indent);
                items.push(item.text.to_owned());
            }
            (None, Some(last)) if goes_on => *last += &format!("\n{}", line.trim_end()),
            (None, _) => {
                current = None;
                rest.push(line);
            }
        }
    }
    (items, rest)
}

/// The keys at the head of a file. Each is read alone, since the whole is often not valid YAML.
#[derive(Default)]
pub(super) struct FrontMatter<'a>(Vec<(&'a str, String)>);

impl<'a> FrontMatter<'a> {
    /// The front matter of `text`, which is empty if there is none, and all that follows it.
    pub fn split(text: &'a str) -> (Self, &'a str) {
        let mut lines = text.trim_start().split_inclusive('\n');
        let (mut keys, mut rest) = (Vec::<(_, String)>::new(), text.trim_start());
        let Some(first) = lines.next().filter(|line| line.trim() == "---") else {
            return (Self::default(), text);
        };
        rest = &rest[first.len()..];
        for line in lines {
            rest = &rest[line.len()..];
            let key = line.split_once(':').filter(|_| line.starts_with(char::is_alphabetic));
            match (key, keys.last_mut()) {
                _ if line.trim_end() == "---" => return (Self(keys), rest),
                (Some((key, value)), _) => keys.push((key.trim(), value.to_owned())),
                (None, Some((_, value))) => *value += line,
                (None, None) => {}
            }
        }
        (Self::default(), text)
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
    for event in Parser::new_from_str(&yaml) {
        if let (Event::Scalar(text, ..), _) = event.ok()? {
            found.push(text.into_owned());
        }
    }
    found.get(1..).map(<[_]>::to_vec)
}
