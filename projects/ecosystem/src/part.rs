//! A project as a language is shown it, and what the language adds to a proposed gate.

use std::collections::BTreeMap;

use whetstone_core::settings::ReportFormat;

use crate::ci::Ci;
use crate::files::Files;
use crate::shell;

/// Where projects in any language keep their tests.
pub const TEST_DIRS: &str = "**/{test,tests}/**";

/// What is lost with a runner whose report Whetstone does not know.
pub const NO_REPORT: &str = "The tests give no report, so only their exit code counts: one old failure \
    blocks every change, and a test that stops running goes unseen. Give the check a `report`.";

/// The words after which a command names a file to run or to load.
const LOADERS: &str = "&& ; node tsx ts-node sh bash python python3 \
                       -r --require --import --loader -c --config --config-file -p --project";

/// One project of a repository. Every path is from its own folder.
pub struct Project<'a> {
    /// Less those of the projects in `nested`.
    pub files: Files,
    pub ci: Ci,
    /// The folders below it that are projects of their own in the same language.
    pub nested: Vec<String>,
    /// Whether it is at the top of the repository.
    pub is_top: bool,
    /// Whether a program is on this machine's `PATH`.
    pub is_installed: &'a dyn Fn(&str) -> bool,
}

/// One project's share of `[gate]`. Most fields have the names of its settings.
#[derive(Default)]
pub struct Part {
    /// What the project is, in a few words.
    pub kind: String,
    pub setup: Option<Setup>,
    pub cache: Vec<String>,
    pub protected: Vec<String>,
    pub tests: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub services: Vec<Service>,
    pub checks: Vec<Check>,
    /// What its checks leave out, in sentences.
    pub notes: Vec<String>,
}

pub struct Setup {
    pub run: String,
    /// The files that it depends on, or `None` if it also builds the sources.
    pub key: Option<Vec<String>>,
}

pub struct Service {
    pub id: String,
    pub run: String,
    pub ready: String,
}

#[derive(Default)]
pub struct Check {
    pub id: String,
    pub run: String,
    pub dir: String,
    pub report: Option<ReportFormat>,
    pub report_files: Vec<String>,
}

impl Check {
    pub fn plain(id: &str, run: impl Into<String>) -> Self {
        Self { id: id.to_owned(), run: run.into(), ..Self::default() }
    }

    pub fn reporting(id: &str, run: impl Into<String>, format: ReportFormat) -> Self {
        Self { report: Some(format), ..Self::plain(id, run) }
    }

    /// A linter's or a type checker's.
    pub fn checker(id: &str, run: impl Into<String>) -> Self {
        Self::reporting(id, run, ReportFormat::Findings)
    }

    /// A formatter's check, whose output ends with the command that would make it pass.
    pub fn formatter(id: &str, run: &str, fix: &str) -> Self {
        let advice = shell::quote(&format!("{}{fix}", crate::diagnostics::ADVICE));
        Self::checker(id, format!("{run} || ! echo {advice}"))
    }

    pub fn in_dir(self, dir: &str) -> Self {
        Self { dir: dir.to_owned(), ..self }
    }
}

/// The way from the folder `dir` back to the project's top, as in `../../`.
pub fn way_up(dir: &str) -> String {
    "../".repeat(dir.split_terminator('/').count())
}

pub fn owned(items: &[&str]) -> Vec<String> {
    items.iter().map(|item| (*item).to_owned()).collect()
}

/// Globs for the project's files that `command` runs as programs, or loads as configuration.
pub fn scripts_named(files: &Files, command: &str) -> Vec<String> {
    let words = shell::words(command.trim_end_matches('\\'));
    // A quoted word may be a whole command, as after `sh -c`.
    let words: Vec<_> = words.iter().flat_map(|word| word.split([' ', '='])).collect();
    let is_loader = |word: &str| LOADERS.split_whitespace().any(|loader| loader == word);
    let loaded = words.windows(2).filter(|pair| is_loader(pair[0])).map(|pair| &pair[1]);
    words.first().into_iter().chain(loaded).filter_map(|word| as_glob(files, word)).collect()
}

/// A glob for just the file that `word` names, if it names one.
pub fn as_glob(files: &Files, word: &str) -> Option<String> {
    let path = word.trim_start_matches('@').trim_start_matches("./");
    files.has(path).then(|| globset::escape(path))
}
