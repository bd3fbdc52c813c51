mod files;
mod go;
mod java;
mod javascript;
mod moves;
mod python;
mod reach;
mod rust;
mod wrappers;

use std::path::Path;

use regex::Regex;

use super::{FileEdit, Review, Surroundings};
use crate::commands::Commands;
use crate::languages;

/// A path, its text on the base, and its text on the candidate.
type File<'a> = (&'a str, Option<&'a [u8]>, Option<&'a [u8]>);

/// The review of a change under one `command`. `others` are the base's files that it leaves alone.
fn review(command: &str, changed: &[File<'_>], others: &[(&str, &str)]) -> Review {
    let is_test = |path: &str| !["src/lib.rs", "calc.py", "src/shapes/__init__.py"].contains(&path);
    let edits: Vec<_> = changed
        .iter()
        .map(|&(path, old, new)| FileEdit { path, old, new, is_test: is_test(path) })
        .collect();
    let old = changed
        .iter()
        .filter_map(|(path, old, _)| Some((*path, str::from_utf8((*old)?).unwrap_or(""))));
    let base: Vec<_> = old.chain(others.iter().copied()).collect();
    let files_with = |words: &[&str], _: &[&str]| {
        let has = |text, word| Regex::new(&format!(r"\b{word}\b")).unwrap().is_match(text);
        let found = base.iter().filter(|(_, text)| words.iter().any(|word| has(*text, *word)));
        Ok(found.map(|(path, _)| path.to_string()).collect())
    };
    let around = Surroundings {
        commands: &Commands::new(&[command], &[]),
        files: &|| Ok(base.iter().map(|(path, _)| path.to_string()).collect()),
        is_test: &is_test,
        read: &|path| Ok(base.iter().find(|it| it.0 == path).unwrap().1.into()),
        files_with: &files_with,
    };
    super::review(&edits, &around).unwrap()
}

fn alters_tests(path: &Path, old: Option<&[u8]>, new: Option<&[u8]>) -> bool {
    !review("make test", &[(path.to_str().unwrap(), old, new)], &[]).alterations.is_empty()
}

/// A text to find, and what takes its place. In that, `…` stands for the text that was found.
type Edit = (&'static str, &'static str);

/// As the text to find: the end of the file.
const END: &str = "";

/// A file that rows of a table edit.
struct Sample {
    path: &'static str,
    text: &'static str,
}

impl Sample {
    fn edited(&self, (found, replacement): Edit) -> String {
        if found == END {
            return format!("{}{replacement}\n", self.text);
        }
        assert!(self.text.contains(found), "{found:?} is not in {}", self.path);
        self.text.replacen(found, &replacement.replace('…', found), 1)
    }

    fn needs_review(&self, new: &str) -> bool {
        let (path, old, new) = (Path::new(self.path), self.text.as_bytes(), new.as_bytes());
        alters_tests(path, Some(old), Some(new))
    }

    #[track_caller]
    fn assert_free(&self, edits: &[Edit]) {
        let wrong: Vec<_> =
            edits.iter().filter(|it| self.needs_review(&self.edited(**it))).collect();
        assert!(wrong.is_empty(), "these need a review: {wrong:#?}");
    }

    /// Each edit must parse, or it would need a review for that alone.
    #[track_caller]
    fn assert_reviewed(&self, edits: &[Edit]) {
        let is_wrong = |edit: &&Edit| {
            let new = self.edited(**edit);
            !parses(self.path, &new) || !self.needs_review(&new)
        };
        let wrong: Vec<_> = edits.iter().filter(is_wrong).collect();
        assert!(wrong.is_empty(), "these are free, or do not parse: {wrong:#?}");
    }
}

fn parses(path: &str, text: &str) -> bool {
    let syntax = languages::of(Path::new(path)).unwrap().syntax;
    syntax.dialect(path, text).unwrap().parse(text).is_some()
}

/// Asserts of each new file whether it needs a review.
#[track_caller]
fn assert_new_files(needs_review: bool, files: &[(&str, &str)]) {
    let is_wrong = |(path, text): &&(&str, &str)| {
        alters_tests(Path::new(path), None, Some(text.as_bytes())) != needs_review
    };
    let wrong: Vec<_> = files.iter().filter(is_wrong).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}
