//! The keys at the head of a Markdown file, as trackers and people really write them.

use std::sync::LazyLock;

use regex::Regex;
use saphyr_parser::{Event, Parser};
use serde_json::Value;

use crate::markdown::pattern;

static FRONT_MATTER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?ms)\A\s*---[ \t]*\n(.*?)^---[ \t]*$\n?(.*)"));

/// Each key is read alone, since the whole is often not valid YAML.
#[derive(Default)]
pub struct FrontMatter<'a>(Vec<(&'a str, String)>);

impl<'a> FrontMatter<'a> {
    /// The front matter of `text`, which is empty if there is none, and all that follows it.
    pub fn split(text: &'a str) -> (Self, &'a str) {
        match FRONT_MATTER.captures(text).map(|it| it.extract()) {
            Some((_, [head, body])) => (Self::of(head), body),
            None => (Self::default(), text),
        }
    }

    /// The keys of a text that holds nothing else.
    pub fn of(head: &'a str) -> Self {
        let mut keys = Vec::<(_, String)>::new();
        for line in head.split_inclusive('\n').filter(|line| !line.starts_with('#')) {
            let key = line.split_once(':').filter(|_| line.starts_with(char::is_alphabetic));
            match (key, keys.last_mut()) {
                (Some((key, value)), _) => keys.push((key.trim(), value.to_owned())),
                (None, Some((_, value))) => *value += line,
                (None, None) => {}
            }
        }
        Self(keys)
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

    /// Every key but the first of each name in `used`, with its value as typed.
    pub fn others(&self, used: &[&str]) -> Vec<(String, Value)> {
        let mut unseen = used.to_vec();
        let others = self.0.iter().filter(|(key, _)| {
            let place = unseen.iter().position(|name| name.eq_ignore_ascii_case(key));
            place.map(|place| unseen.swap_remove(place)).is_none()
        });
        others.map(|(key, value)| ((*key).to_owned(), value.as_str().into())).collect()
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
