//! Turning a report or a line of output into plain text, however its runner encoded it.

use std::sync::LazyLock;

use regex::bytes::Regex;

static DECLARES_LATIN_1: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i-u)^<\?xml[^>]*encoding\s*=\s*["'](iso.?8859|latin|windows-1252|cp1252)"#)
        .expect("it is valid")
});

/// Bytes that make no character become U+FFFD, since tests may print anything.
pub fn decode(bytes: Vec<u8>) -> String {
    let mut text = match bytes[..] {
        // A report begins with a byte-order mark or with ASCII.
        [0xff, 0xfe, ..] | [1..=127, 0, ..] => utf16(&bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=127, ..] => utf16(&bytes, u16::from_be_bytes),
        _ => String::from_utf8(bytes).unwrap_or_else(|error| not_utf8(error.as_bytes())),
    };
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    text
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    let units = bytes.as_chunks().0.iter().copied().map(unit);
    char::decode_utf16(units).map(|it| it.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

fn not_utf8(bytes: &[u8]) -> String {
    if DECLARES_LATIN_1.is_match(bytes) {
        bytes.iter().copied().map(char::from).collect()
    } else {
        whetstone_core::text::decode(bytes).into_owned()
    }
}

/// `raw` without escape codes. Tabs become spaces, since stripping would drop them.
pub fn without_colours(raw: &str) -> String {
    if raw.contains(char::is_control) {
        strip_ansi_escapes::strip_str(raw.replace('\t', " "))
    } else {
        raw.to_owned()
    }
}
