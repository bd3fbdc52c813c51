//! A unified diff, file by file, with line numbers.

use maud::{Markup, html};
use whetstone_repo::{Change, Commit, Diff};

use super::widgets::{Text, number};

/// A file with more lines than this starts folded.
const LONG: usize = 500;

#[derive(Debug, PartialEq)]
struct File<'a> {
    path: String,
    lines: Vec<Line<'a>>,
}

#[derive(Debug, PartialEq)]
enum Line<'a> {
    /// What git says about the file or the hunk.
    Note(&'a str),
    Kept(u64, u64, &'a str),
    Removed(u64, &'a str),
    Added(u64, &'a str),
}

pub fn files(diff: &Diff, base: &Commit, candidate: &Commit) -> Markup {
    html! {
        @if diff.truncated {
            p.notice.waiting { "This is only the beginning of the diff. " (command(base, candidate)) }
        }
        div id={ "diff-" (candidate.short()) } { @for it in parse(&diff.text) { (file(&it)) } }
    }
}

/// The files alone, for when the diff is not to be had.
pub fn names(changes: &[Change]) -> Markup {
    html! { @for change in changes { .card.file { .summary { (heading(&change.path.display().to_string(), change.added, change.removed)) } } } }
}

/// How to see the whole diff in a clone.
pub fn command(base: &Commit, candidate: &Commit) -> Markup {
    html! { "To see all of it, run " code { "git diff " (base.short()) " " (candidate.short()) } }
}

fn file(File { path, lines }: &File) -> Markup {
    let added = lines.iter().filter(|line| matches!(line, Line::Added(..))).count();
    let removed = lines.iter().filter(|line| matches!(line, Line::Removed(..))).count();
    html! {
        details.card.file open[lines.len() <= LONG] {
            summary { (heading(path, added as u64, removed as u64)) }
            table.diff { tbody { @for line in lines { (row(line)) } } }
        }
    }
}

fn heading(path: &str, added: u64, removed: u64) -> Markup {
    html! { code { (Text(path)) } span.good { "+" (number(added)) } span.bad { "−" (number(removed)) } }
}

fn row(line: &Line) -> Markup {
    match line {
        Line::Note(text) => html! { tr.note { td {} td {} td { (Text(text)) } } },
        Line::Kept(old, new, text) => {
            html! { tr { td { (old) } td { (new) } td { (Text(text)) } } }
        }
        Line::Removed(old, text) => html! { tr.removed { td { (old) } td {} td { (Text(text)) } } },
        Line::Added(new, text) => html! { tr.added { td {} td { (new) } td { (Text(text)) } } },
    }
}

fn parse(diff: &str) -> Vec<File<'_>> {
    let mut files: Vec<File> = Vec::new();
    // The next line's numbers on the two sides, within a hunk.
    let mut next = None;
    for line in diff.lines() {
        if let Some(paths) = line.strip_prefix("diff --git ") {
            // Renames are off, so the line has the same path twice, whatever spaces are in it.
            let path = paths.get(paths.len() / 2 + 1..).unwrap_or(paths).replacen("b/", "", 1);
            files.push(File { path, lines: Vec::new() });
            next = None;
            continue;
        }
        let Some(File { lines, .. }) = files.last_mut() else { continue };
        let take = |number: &mut u64| std::mem::replace(number, *number + 1);
        match (&mut next, line.split_at_checked(1)) {
            (Some((old, new)), Some((" ", text))) => {
                lines.push(Line::Kept(take(old), take(new), text))
            }
            (Some((old, _)), Some(("-", text))) => lines.push(Line::Removed(take(old), text)),
            (Some((_, new)), Some(("+", text))) => lines.push(Line::Added(take(new), text)),
            _ if ["index ", "--- ", "+++ "].iter().any(|it| line.starts_with(it)) => {}
            _ => {
                next = starts(line).or(next);
                lines.push(Line::Note(line));
            }
        }
    }
    files
}

/// The first line numbers of a hunk that begins `@@ -OLD,N +NEW,N @@`.
fn starts(line: &str) -> Option<(u64, u64)> {
    let (old, new) = line.strip_prefix("@@ -")?.split_once(" +")?;
    let first = |range: &str| range.split([',', ' ']).next()?.parse().ok();
    first(old).zip(first(new))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_that_looks_like_a_header_stays_content() {
        let diff = "diff --git a/b/é x b/b/é x\nindex 1..2 100644\n--- a/b/é x\n+++ b/b/é x\n\
                    @@ -7,2 +9 @@ fn f\n--- a/other\n diff --git a/y b/y\n+++ b/other\n\
                    \\ No newline at end of file\n\
                    diff --git a/p.png b/p.png\nBinary files a/p.png and b/p.png differ\n";
        let text = vec![
            Line::Note("@@ -7,2 +9 @@ fn f"),
            Line::Removed(7, "-- a/other"),
            Line::Kept(8, 9, "diff --git a/y b/y"),
            Line::Added(10, "++ b/other"),
            Line::Note("\\ No newline at end of file"),
        ];
        let binary = vec![Line::Note("Binary files a/p.png and b/p.png differ")];
        let expected = [
            File { path: "b/é x".into(), lines: text },
            File { path: "p.png".into(), lines: binary },
        ];
        assert_eq!(parse(diff), expected);
    }
}
