//! The two versions of a changed file, as text and as trees.

use std::collections::HashSet;
use std::path::Path;

use super::kinds::{is_configuration, is_data, manifest_at};
use crate::additions::{Departed, Rules};
use crate::language::Language;
use crate::languages;
use crate::members::members;
use crate::tree::Node;

/// One changed file. `None` stands for a version that does not exist.
#[derive(Clone, Copy)]
pub struct FileEdit<'a> {
    /// From the top of the repository.
    pub path: &'a str,
    /// The base's version.
    pub old: Option<&'a [u8]>,
    /// The candidate's.
    pub new: Option<&'a [u8]>,
    /// Whether it is among the tests, and not only may have some inside.
    pub is_test: bool,
}

impl FileEdit<'_> {
    /// Whether it holds a tool's settings, and no tests.
    pub fn is_settings(&self) -> bool {
        let path = Path::new(self.path);
        self.is_test && (manifest_at(path).is_some() || is_configuration(path))
    }

    /// Whether it is a part of the code, which would not build without it.
    pub fn is_among_code(&self) -> bool {
        let has_inline_tests =
            languages::of(Path::new(self.path)).is_some_and(|it| it.inline_tests.is_some());
        has_inline_tests && (!self.is_test || self.path.split('/').any(|part| part == "src"))
    }

    /// The language to read it in. Old data has none, since every character of that may count.
    pub(super) fn language(&self) -> Option<&'static Language> {
        let path = Path::new(self.path);
        languages::of(path).filter(|_| !(self.is_test && self.old.is_some() && is_data(path)))
    }
}

/// Both versions as text. A file that does not exist is empty.
pub struct Texts {
    pub old: String,
    pub new: String,
}

impl Texts {
    pub fn of(edit: &FileEdit<'_>) -> Option<Self> {
        Some(Self {
            old: decode(edit.old.unwrap_or_default())?,
            new: decode(edit.new.unwrap_or_default())?,
        })
    }
}

/// Languages disagree on whether a carriage return alone ends a comment, so it could hide a line
/// from the parser or from the compiler.
fn decode(bytes: &[u8]) -> Option<String> {
    let text = str::from_utf8(bytes).ok()?.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    (!text.contains(['\r', '\0'])).then_some(text)
}

/// The tests of both versions.
pub struct Pair<'s> {
    pub path: &'s str,
    pub language: &'static Language,
    pub old: Node<'s>,
    pub new: Node<'s>,
    /// Whether the file is a part of the code, so that its tests see what only it can.
    pub is_among_code: bool,
    /// Whether there are more tests than before, if they stand among the code.
    pub adds_inline_tests: bool,
    /// Whether the edit spares the examples in its documentation and the like.
    pub keeps_the_rest: bool,
}

impl<'s> Pair<'s> {
    /// `None` if either version cannot be read.
    pub fn of(edit: &FileEdit<'s>, language: &'static Language, texts: &'s Texts) -> Option<Self> {
        let parse = |text: &'s str| language.syntax.dialect(edit.path, text)?.parse(text);
        let (mut old, mut new) = (parse(&texts.old)?, parse(&texts.new)?);
        let inline = language.inline_tests.filter(|_| edit.is_among_code());
        let adds_inline_tests = inline.is_some_and(|it| (it.count)(&new) > (it.count)(&old));
        let keeps_the_rest = inline.is_none_or(|it| (it.keeps_the_rest)(&old, &new));
        if let Some(inline) = inline.filter(|_| !edit.is_test) {
            (old, new) = ((inline.items)(&old), (inline.items)(&new));
        }
        let (path, is_among_code) = (edit.path, inline.is_some());
        Some(Self { path, language, old, new, is_among_code, adds_inline_tests, keeps_the_rest })
    }

    /// The tests of the new version that the old one lacks, or has otherwise.
    pub fn written_tests(&self) -> Vec<String> {
        let [old, new] = [&self.old, &self.new].map(|tree| members(self.language.syntax, tree));
        let unchanged: HashSet<_> = old.iter().map(|it| it.node.fingerprint).collect();
        let tests = new.iter().filter(|it| it.is_test() && !it.title().is_empty());
        let written = tests.filter(|it| !unchanged.contains(&it.node.fingerprint));
        written.map(|test| format!("{}::{}", self.path, test.title())).collect()
    }

    pub fn rules<'n>(&'n self, departed: &'n Departed) -> Rules<'n> {
        Rules::new(self.language.syntax, &self.old, &self.new, departed)
    }
}
