//! Fitting names and text into a sentence.

use std::fmt::Display;

use whetstone_core::text;

/// `text` on one line that takes about `bytes` as JSON, at most.
pub(crate) fn one_line(text: &str, bytes: usize) -> String {
    let words = text.split(|letter: char| letter.is_whitespace() || letter.is_control());
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    let escapes = text::head(&line, bytes).matches(['"', '\\']).count();
    text::clip(&line, bytes - escapes.min(bytes / 2))
}

/// The first few of `names`, and how many more there are.
pub(crate) fn list(names: &[impl Display]) -> String {
    let shown: Vec<_> =
        names.iter().take(8).map(|name| text::clip(&name.to_string(), 120)).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
