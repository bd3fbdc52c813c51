//! Reading text, cutting it to size, and suggesting what a misspelt name meant.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// What a program printed, as text. Bytes that are not UTF-8 become U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

/// `saved` without a byte-order mark, and with every line ending made `\n`.
pub fn plain(saved: &str) -> String {
    saved.trim_start_matches(BYTE_ORDER_MARK).replace("\r\n", "\n").replace('\r', "\n")
}

/// Undoes [`plain`]: gives `edited` the byte-order mark and the line endings that `saved` has.
pub fn saved_like(saved: &str, edited: &str) -> String {
    let mark = if saved.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
    let newline = if saved.contains("\r\n") { "\r\n" } else { "\n" };
    format!("{mark}{}", edited.replace('\n', newline))
}

/// The longest beginning of `text` that has at most `bytes` bytes.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The longest end of `text` that has at most `bytes` bytes.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// `text` if it has at most `bytes` bytes, else its beginning and an ellipsis.
pub fn clip(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.to_owned() } else { format!("{}…", head(text, bytes)) }
}

/// `text` with each character that could drive a terminal, or hide or reorder the rest, as an escape.
pub fn inert(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.replace("\r\n", "\n").chars() {
        let reorders = matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || letter.is_control() && !matches!(letter, '\n' | '\t') {
            shown.extend(letter.escape_default());
        } else {
            shown.push(letter);
        }
    }
    shown
}

/// `text` with nothing in it that a forge acts on: it mentions nobody, names no issue, and skips no CI.
///
/// Forges read commit messages as plain text, where nothing can be escaped. So the character that
/// they go by is replaced with one that looks like it.
pub fn unlinked(text: &str) -> String {
    static RULES: LazyLock<[(Regex, &str); 6]> = LazyLock::new(|| {
        [
            (r"@([\w/-])", "＠$1"),
            (r"#(\d)", "＃$1"),
            (r"!(\d)", "！$1"),
            (r"(?i)(gh)-(\d)", "$1－$2"),
            (r"(?i)(/issues|/pulls?)/(\d)", "$1／$2"),
            (r"(?i)\[((skip|no)[ _-](ci|actions)|(ci|actions)[ _-]skip)\]", "($1)"),
        ]
        .map(|(pattern, harmless)| (Regex::new(pattern).expect("it is valid"), harmless))
    });
    let apply = |text: String, (pattern, harmless): &(Regex, &str)| {
        pattern.replace_all(&text, *harmless).into_owned()
    };
    RULES.iter().fold(inert(text), apply)
}

/// The line, from 1, that holds the byte at `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    head(text, offset).matches('\n').count() + 1
}

/// A sentence with the five `known` names that are most like `wanted`, best first.
pub fn nearest<'a>(wanted: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let wanted = head(wanted, 200);
    let mut known: Vec<_> = known.into_iter().collect();
    known.sort_by_cached_key(|name| (strsim::damerau_levenshtein(wanted, name), *name));
    known.dedup();
    known.truncate(5);
    if known.is_empty() {
        "There are none.".to_owned()
    } else {
        format!("Nearest: {}.", known.join(", "))
    }
}

#[cfg(test)]
mod tests;
