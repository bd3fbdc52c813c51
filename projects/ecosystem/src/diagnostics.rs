//! What linters, formatters and type checkers find, and which of it a change has brought in.

mod json;
mod lines;
mod stated;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::hash::Hash;
use std::path::{Component, Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::text;

use crate::report::encoding::without_colours;
use stated::{FORMAT, Stated};

/// How the line begins in which a proposed formatter's check says what would make it pass.
pub const ADVICE: &str = "To fix this, run: ";

/// The most that one run may report.
const MAX_DIAGNOSTICS: usize = 200_000;
/// A larger source file is not read for the text of its lines.
const MAX_SOURCE_BYTES: u64 = 16 << 20;
const TEXT_BYTES: usize = 300;

/// One thing that a checker has found.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub struct Diagnostic {
    /// From the top of the repository.
    pub file: String,
    /// From 1. Null if it is about the whole file.
    pub line: Option<u32>,
    /// The checker's name for its kind, or nothing.
    pub rule: String,
    /// In the checker's words.
    pub message: String,
    /// The text of that line.
    pub text: String,
}

/// A checkout, and the folder in it where a checker ran.
pub(crate) struct Place<'a> {
    pub top: &'a Path,
    pub dir: &'a Path,
}

impl Place<'_> {
    /// The diagnostics in what a checker printed or wrote. An error says why they cannot be used.
    pub fn read(&self, texts: &[String]) -> Result<Vec<Diagnostic>, String> {
        let mut stated = BTreeSet::new();
        for text in texts {
            let (in_json, rest) = json::read(text)?;
            let rest: Vec<_> = rest.into_iter().map(without_colours).collect();
            let is_file = |path: &str| self.find(path).is_some();
            stated.extend(in_json.into_iter().chain(lines::read(&rest, &is_file)));
        }
        if stated.len() > MAX_DIAGNOSTICS {
            return Err(format!("it reports more than {MAX_DIAGNOSTICS} findings"));
        }
        let mut sources = BTreeMap::new();
        Ok(stated.into_iter().map(|it| self.complete(it, &mut sources)).collect())
    }

    fn complete(&self, stated: Stated, sources: &mut BTreeMap<PathBuf, Vec<String>>) -> Diagnostic {
        let Stated { path, line, rule, message, .. } = stated;
        let found = self.find(&path);
        let text = found.as_ref().zip(line).filter(|_| rule != FORMAT).and_then(|(file, line)| {
            let lines = sources.entry(file.clone()).or_insert_with(|| self.lines_of(file));
            lines.get((line as usize).checked_sub(1)?).cloned()
        });
        let portable = |raw: &str| raw.replace(&format!("{}/", self.top.display()), "");
        Diagnostic {
            file: found.map_or_else(|| portable(&path), |file| file.display().to_string()),
            line,
            rule: text::clip(&rule, TEXT_BYTES),
            message: text::clip(portable(&message).trim(), TEXT_BYTES),
            text: text.unwrap_or_default(),
        }
    }

    /// The file of the checkout that `path` names. Cargo names files from the top of its workspace.
    fn find(&self, path: &str) -> Option<PathBuf> {
        let top = self.top.canonicalize().ok()?;
        if !Path::new(path).components().any(|part| matches!(part, Component::Normal(_))) {
            return None;
        }
        self.dir.ancestors().find_map(|dir| {
            let file = top.join(dir).join(path).canonicalize().ok().filter(|it| it.is_file())?;
            Some(file.strip_prefix(&top).ok()?.to_owned())
        })
    }

    fn lines_of(&self, file: &Path) -> Vec<String> {
        let path = self.top.join(file);
        let is_small = path.metadata().is_ok_and(|file| file.len() <= MAX_SOURCE_BYTES);
        let bytes = if is_small { fs::read(path).unwrap_or_default() } else { Vec::new() };
        let tidy = |line: &str| {
            text::clip(&line.split_whitespace().collect::<Vec<_>>().join(" "), TEXT_BYTES)
        };
        text::decode(&bytes).lines().map(tidy).collect()
    }
}

/// The files that a change removes and adds. A rename is one of each.
#[derive(Clone, Debug, Default)]
pub struct Renames {
    /// Only the base has these.
    pub from: BTreeSet<String>,
    /// Only the candidate has these.
    pub to: BTreeSet<String>,
}

/// Those of the `candidate`'s diagnostics that the `base` lacks. Each of the base's excuses one.
pub fn new_since<'a>(
    base: &'a [Diagnostic],
    candidate: &'a [Diagnostic],
    renames: &Renames,
) -> Vec<&'a Diagnostic> {
    let (mut old, mut new): (Vec<_>, Vec<_>) = (base.iter().collect(), candidate.iter().collect());
    // Of two lines with the same text, the one that stayed in its place is the old one.
    cancel(&mut old, &mut new, |it| Some((&it.file, it.line, it.kind(), &it.text)));
    cancel(&mut old, &mut new, |it| Some((&it.file, it.kind(), &it.text)));
    cancel(&mut old, &mut new, |it| {
        let may_have_moved =
            !it.text.is_empty() || renames.from.contains(&it.file) || renames.to.contains(&it.file);
        may_have_moved.then(|| (it.kind(), &it.text))
    });
    new
}

/// Takes out of both lists each pair that has the same `key`.
fn cancel<'a, K: Eq + Hash>(
    old: &mut Vec<&'a Diagnostic>,
    new: &mut Vec<&'a Diagnostic>,
    key: impl Fn(&'a Diagnostic) -> Option<K>,
) {
    let mut waiting = HashMap::<_, Vec<_>>::new();
    old.drain(..).for_each(|it| waiting.entry(key(it)).or_default().push(it));
    new.retain(|it| {
        let found = key(it).and_then(|key| waiting.get_mut(&Some(key))?.pop());
        found.is_none()
    });
    old.extend(waiting.into_values().flatten());
}

impl Diagnostic {
    /// Its rule, or else its message. Numbers are left out of that, since they may be lines.
    fn kind(&self) -> String {
        if self.rule.is_empty() {
            self.message.replace(|letter: char| letter.is_ascii_digit(), "")
        } else {
            self.rule.clone()
        }
    }
}

impl std::fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(formatter, "{}{line}: {}", self.file, self.message)?;
        if self.rule == FORMAT || self.message.contains(&self.rule) {
            return Ok(());
        }
        write!(formatter, " [{}]", self.rule)
    }
}
