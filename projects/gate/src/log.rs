//! Commands' logs: capped as they are written, and read a page at a time.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;
use whetstone_core::settings::Pattern;
use whetstone_core::{Code, Digest, Error, Result, State, files, page, text};

/// A long log keeps this much of its beginning, and at least as much of its end.
const KEPT_BYTES: usize = 1 << 20;
/// The size of `log_tail`, as JSON.
const TAIL_BYTES: usize = 2_000;
/// The size of a page, as JSON. It leaves room for the reply around it.
const PAGE_BYTES: usize = 12_000;

/// A part of a log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Page {
    /// The text.
    pub text: String,
    /// Where the next page begins, unless this is the last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

/// The whole log at `path`. Once it has been pruned, the error is `not_found`.
pub fn read(path: &Path) -> Result<String> {
    let bytes = files::read(path)?.ok_or_else(|| {
        let message = format!(
            "the log {} has been deleted. Its last lines are in `log_tail`.",
            path.display()
        );
        Error::new(Code::NotFound, message)
    })?;
    Ok(text::decode(&bytes).into_owned())
}

/// The page of `log` that begins at `cursor`, or its first.
pub fn page(log: &str, cursor: Option<&str>) -> Result<Page> {
    let start = cursor.map_or(Some(0), |cursor| cursor.parse::<usize>().ok());
    let rest = start.and_then(|start| log.get(start..)).ok_or_else(|| {
        Error::invalid_arguments("cursor: give the next_cursor of this log's last page, or none.")
    })?;
    let text = fit(rest, PAGE_BYTES, text::head);
    let next = log.len() - rest.len() + text.len();
    Ok(Page { text: text.to_owned(), next_cursor: (next < log.len()).then(|| next.to_string()) })
}

/// The longest end of `text` that takes at most `bytes` as JSON, or near enough.
pub fn end(text: &str, bytes: usize) -> &str {
    fit(text, bytes, text::tail)
}

pub(crate) fn tail(output: &[u8]) -> String {
    // Colour codes can take more room than the text.
    let last = &output[output.len().saturating_sub(4 * TAIL_BYTES)..];
    end(&without_colour(&text::decode(last)), TAIL_BYTES).to_owned()
}

/// `text` without the escapes that colour a terminal.
pub fn without_colour(text: &str) -> String {
    // The library drops tabs along with the escapes, so they are set aside first.
    text.split('\t').map(strip_ansi_escapes::strip_str).collect::<Vec<_>>().join("\t")
}

pub(crate) fn home(state: &State) -> PathBuf {
    state.dir().join("logs")
}

/// Keeps a log, and gives its path and its SHA-256.
pub(crate) fn store(state: &State, output: &[u8]) -> Result<(PathBuf, String)> {
    let path = home(state).join(format!("{}.log", uuid::Uuid::new_v4().simple()));
    files::write(&path, output)?;
    Ok((path, Digest::of(output).hex().to_owned()))
}

/// Escapes make JSON up to six times the size of its text.
fn fit(text: &str, bytes: usize, cut: fn(&str, usize) -> &str) -> &str {
    let mut part = cut(text, bytes);
    while page::json_size(&part) > bytes + 2 {
        part = cut(part, part.len() * 7 / 8);
    }
    part
}

/// A command's output as it arrives, in bounded memory. The pattern sees what is left out too.
pub(crate) struct Capture<'a> {
    kept: Vec<u8>,
    /// Where in `kept` something was left out, and how much.
    gap: usize,
    omitted: usize,
    /// The pattern, until it has been found.
    sought: Option<&'a Pattern>,
    /// Turns false when the command's time is up or its job is cancelled, which ends a search.
    is_wanted: &'a dyn Fn() -> bool,
    has_given_up: bool,
}

impl<'a> Capture<'a> {
    pub fn new(must_match: Option<&'a Pattern>, is_wanted: &'a dyn Fn() -> bool) -> Self {
        Self {
            kept: Vec::new(),
            gap: 0,
            omitted: 0,
            sought: must_match,
            is_wanted,
            has_given_up: false,
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.kept.extend_from_slice(bytes);
        if self.kept.len() < 4 * KEPT_BYTES {
            return;
        }
        // Searching and cutting go by whole lines, so that `^` and `$` match at no false edge.
        self.search(self.line_start(self.kept.len()));
        if self.omitted == 0 {
            self.gap = self.line_start(KEPT_BYTES);
        }
        let middle = self.gap..self.line_start(self.kept.len() - KEPT_BYTES);
        self.omitted += self.kept.drain(middle).len();
    }

    /// Whether the whole output has the pattern. `None` if the search was given up.
    pub fn matches(&mut self) -> Option<bool> {
        self.search(self.kept.len());
        let is_found = self.sought.is_none();
        (is_found || !self.has_given_up).then_some(is_found)
    }

    pub fn into_log(mut self) -> Vec<u8> {
        if self.omitted > 0 {
            let note = format!("[{} bytes left out]\n", self.omitted);
            self.kept.splice(self.gap..self.gap, note.into_bytes());
        }
        self.kept
    }

    fn search(&mut self, end: usize) {
        let Some(pattern) = self.sought else { return };
        match pattern.search(&self.kept[self.gap..end], self.is_wanted) {
            Some(true) => self.sought = None,
            Some(false) => {}
            None => self.has_given_up = true,
        }
    }

    /// The start of the line that `offset` is in, or `offset` if that line is very long.
    fn line_start(&self, offset: usize) -> usize {
        let near = &self.kept[offset - KEPT_BYTES / 2..offset];
        near.iter().rev().position(|byte| *byte == b'\n').map_or(offset, |back| offset - back)
    }
}
