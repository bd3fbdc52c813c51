//! The lines of one file's diff, with their numbers.

#[cfg(test)]
mod tests;

use maud::{Markup, html};
use whetstone_ecosystem::colours::{Colour, Line};
use whetstone_gate::probe::Survivor;

use super::paging;
use super::parts::Text;

/// The starts of the lines that only repeat the file's name.
const HEADERS: [&str; 7] =
    ["diff --git ", "index ", "--- ", "+++ ", "similarity index ", "rename from ", "rename to "];

/// A line of a diff, or a part of a very long one.
#[derive(Debug, PartialEq)]
pub struct Row<'a> {
    kind: Kind,
    old: Option<u64>,
    new: Option<u64>,
    pub text: &'a str,
    /// Whether to show that the line ends in CR LF: only where others in the diff do not.
    marks_crlf: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    /// What git says about the file or the hunk.
    Note,
    Kept,
    Removed,
    Added,
}

/// What is known of a file's lines besides their text.
#[derive(Default)]
pub struct Notes<'a> {
    /// The colours of each line before the change, if the file has any.
    pub old: &'a [Line],
    /// The same, after it.
    pub new: &'a [Line],
    /// The faults that were planted in it, and that no test noticed.
    pub survivors: Vec<&'a Survivor>,
}

pub fn table(rows: &[Row], notes: &Notes) -> Markup {
    html! {
        table.diff { tbody {
            @for it in rows {
                (row(it, notes))
                @for fault in notes.survivors.iter().filter(|fault| it.new == Some(fault.line as u64)) { (survivor(fault)) }
            }
        } }
    }
}

pub fn parse(diff: &str) -> Vec<Row<'_>> {
    let mut lines = Vec::new();
    // The next line's numbers on the two sides, within a hunk.
    let mut next = None;
    let take = |number: &mut u64| Some(std::mem::replace(number, *number + 1));
    for line in diff.split_terminator('\n') {
        let (kind, old, new) = match (&mut next, line.bytes().next()) {
            (Some((old, new)), Some(b' ')) => (Kind::Kept, take(old), take(new)),
            (Some((old, _)), Some(b'-')) => (Kind::Removed, take(old), None),
            (Some((_, new)), Some(b'+')) => (Kind::Added, None, take(new)),
            _ if HEADERS.iter().any(|header| line.starts_with(header)) => {
                next = None;
                continue;
            }
            _ => {
                next = starts(line).or(next);
                (Kind::Note, None, None)
            }
        };
        let text = if kind == Kind::Note { line } else { &line[1..] };
        lines.push(Row { kind, old, new, text, marks_crlf: false });
    }
    let has_lf = lines.iter().any(|line| line.kind != Kind::Note && !line.text.ends_with('\r'));
    lines.into_iter().flat_map(|line| split(line, has_lf)).collect()
}

/// The rows of `line`. The first has its numbers, and the last its end.
fn split(line: Row<'_>, has_lf: bool) -> Vec<Row<'_>> {
    let without_cr = line.text.strip_suffix('\r');
    let part = |text| Row { old: None, new: None, text, ..line };
    let mut rows: Vec<_> = paging::rows(without_cr.unwrap_or(line.text)).map(part).collect();
    if let Some(first) = rows.first_mut() {
        (first.old, first.new) = (line.old, line.new);
    }
    if let Some(last) = rows.last_mut() {
        last.marks_crlf = has_lf && without_cr.is_some();
    }
    rows
}

/// The first line numbers of a hunk that begins `@@ -OLD,N +NEW,N @@`.
fn starts(line: &str) -> Option<(u64, u64)> {
    let (old, new) = line.strip_prefix("@@ -")?.split_once(" +")?;
    let first = |range: &str| range.split([',', ' ']).next()?.parse().ok();
    first(old).zip(first(new))
}

fn survivor(Survivor { before, after, .. }: &Survivor) -> Markup {
    html! {
        tr.survivor { td {} td {} td { p {
            "No test fails if " code { (Text(before)) }
            @if matches!(after.as_str(), "" | ";" | "pass") { " is removed." } @else { " becomes " code { (Text(after)) } }
        } } }
    }
}

fn row(row: &Row, notes: &Notes) -> Markup {
    let (number, lines) = row.new.map_or((row.old, notes.old), |new| (Some(new), notes.new));
    let colours = number.and_then(|number| lines.get(number.checked_sub(1)? as usize));
    let class = match row.kind {
        Kind::Note => Some("note"),
        Kind::Kept => None,
        Kind::Removed => Some("removed"),
        Kind::Added => Some("added"),
    };
    html! {
        tr class=[class] {
            td { @if let Some(old) = row.old { (old) } }
            td { @if let Some(new) = row.new { (new) } }
            td { (with_marks(row, colours)) }
        }
    }
}

/// The row's text, with a mark for what would otherwise make two different lines look the same.
fn with_marks(row: &Row, colours: Option<&Line>) -> Markup {
    let after_mark = row.text.strip_prefix('\u{feff}');
    let text = after_mark.unwrap_or(row.text);
    let is_changed = matches!(row.kind, Kind::Removed | Kind::Added);
    let (words, spaces) =
        text.split_at(if is_changed { text.trim_end().len() } else { text.len() });
    html! {
        @if after_mark.is_some() { abbr.unseen title="A byte-order mark" { "BOM" } }
        (in_colour(words, colours.filter(|_| after_mark.is_none())))
        @if !spaces.is_empty() { span.spaces title="Space at the end of the line" { (Text(spaces)) } }
        @if row.marks_crlf { abbr.unseen title="This line ends in CR LF" { "CRLF" } }
    }
}

/// `words` may be only the beginning of the line that has these `colours`.
fn in_colour(words: &str, colours: Option<&Line>) -> Markup {
    let (mut parts, mut done) = (Vec::new(), 0);
    for (range, colour) in colours.into_iter().flatten() {
        let end = range.end.min(words.len());
        let Some((plain, coloured)) = words.get(done..range.start).zip(words.get(range.start..end))
        else {
            break;
        };
        let class = match colour {
            Colour::Keyword => "keyword",
            Colour::String => "string",
            Colour::Number => "number",
            Colour::Comment => "comment",
        };
        parts.push(html! { (Text(plain)) span.(class) { (Text(coloured)) } });
        done = end;
    }
    html! { @for part in parts { (part) } (Text(&words[done..])) }
}
