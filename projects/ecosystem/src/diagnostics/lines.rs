//! Diagnostics as checkers print them for people. Only a line that names a file of the checkout
//! counts, so that progress and totals are passed over.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::stated::{FORMAT, Stated};

/// `path:1:2: message`, `path(1,2): message` or `path:[1,2] message`, perhaps after a label.
static PLACED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^\s*(?:\[\w+\] |vet: |[ew]: )?(?:file://)?(?<path>[^:]+?)(?::\[?|\()(?<line>[0-9]+)(?:[:,](?<column>[0-9]+))?[\])]?(?::| -| |$)\s*(?<message>.*?)[ ━]*$",
    )
});
/// The place of the heading above it, as rustc, Ruff and Oxlint point to it.
static POINTER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^\s*(?:--> |[,╭][-─]\[)(?<path>[^:]+):(?<line>[0-9]+):(?<column>[0-9]+)\]?$")
});
/// A row under the name of a file, as ESLint and Stylelint print it.
static ROW: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^\s+(?<line>[0-9]+):(?<column>[0-9]+)\s+(?:error|warning|✖|⚠)\s+(?<message>.+?)(?:\s{2,}(?<rule>\S+))?$",
    )
});
/// A file that a formatter would change. Some print nothing but its name.
static UNFORMATTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:[Ww]ould reformat:? |\[warn\] |Diff in |ERROR: )?(?<path>[^:]+?)(?:(?::| at line )(?<line>[0-9]+):| Imports are incorrectly.*| format ━+| \([0-9]+ms\))?$",
    )
});
/// A fault in a whole file, such as one that cannot be parsed.
static UNPLACED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:\[error\] |error: (?:cannot format|Failed to parse) )?(?<path>[^:]+):\s*(?<message>.+)$",
    )
});
static RULE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:error |warning )?([A-Z]+[0-9]+)\b|^\w+\[([\w:-]+)\]|^((?:lint|assist)/\S+)| \[([\w:/@.-]+)\]$| \(([\w/@-]+)\)$",
    )
});
static REMARK: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(note|help|info|information|hint)\b"));
/// What Python says of the checker's own code as that runs.
static OWN_WARNING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[^:]*/site-packages/[^:]+:[0-9]+: \w*Warning: "));

const WOULD_CHANGE: &str = "The formatter would change this file.";

pub fn read(lines: &[String], is_file: &dyn Fn(&str) -> bool) -> Vec<Stated> {
    let (mut found, mut file_above) = (Vec::new(), None);
    for (index, line) in lines.iter().enumerate().filter(|(_, line)| !OWN_WARNING.is_match(line)) {
        let naming_a_file = |regex: &Regex| regex.captures(line).filter(|it| is_file(&it["path"]));
        if let Some(pointer) = naming_a_file(&POINTER) {
            let above = index.checked_sub(1).map_or("", |above| lines[above].trim());
            found.extend(placed(&pointer, &pointer["path"], above));
        } else if let Some((row, path)) = ROW.captures(line).zip(file_above) {
            found.extend(placed(&row, path, &row["message"]));
        } else if let Some(place) = naming_a_file(&PLACED) {
            found.extend(placed(&place, &place["path"], &place["message"]));
        } else if let Some(file) = naming_a_file(&UNFORMATTED) {
            if lines.get(index + 1).is_some_and(|next| ROW.is_match(next)) {
                file_above = Some(line.as_str());
            } else {
                found.extend(placed(&file, &file["path"], WOULD_CHANGE));
            }
        } else if let Some(file) = naming_a_file(&UNPLACED) {
            found.extend(placed(&file, &file["path"], &file["message"]));
        }
    }
    found
}

fn placed(place: &Captures<'_>, path: &str, message: &str) -> Option<Stated> {
    let number = |name| place.name(name).and_then(|it| it.as_str().parse().ok());
    let in_message = || RULE.captures(message)?.iter().skip(1).flatten().next();
    let rule = place.name("rule").or_else(in_message).map_or("", |rule| rule.as_str());
    let is_about_format = message == WOULD_CHANGE || message.starts_with("unformatted: ");
    (!REMARK.is_match(message)).then(|| Stated {
        path: path.to_owned(),
        line: number("line"),
        column: number("column"),
        rule: if is_about_format { FORMAT } else { rule }.to_owned(),
        message: message.to_owned(),
    })
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}
