//! What one language adds to a proposed gate.

use whetstone_core::settings::ReportFormat;

use crate::files::Files;
use crate::shell;

/// Where projects in any language keep their tests.
pub const TEST_DIRS: &str = "**/{test,tests}/**";

/// The words after which a command names a file to run or to load.
const LOADERS: &str = "&& ; node tsx ts-node sh bash python python3 \
                       -r --require --import --loader -c --config --config-file -p --project";

/// One language's share of `[gate]`. The fields have the names of its settings.
#[derive(Default)]
pub struct Part {
    pub setup: Option<Setup>,
    pub cache: Vec<String>,
    pub protected: Vec<String>,
    pub tests: Vec<String>,
    pub checks: Vec<Check>,
}

pub struct Setup {
    pub run: String,
    /// The files that it depends on, or `None` if it also builds the sources.
    pub key: Option<Vec<String>>,
}

pub struct Check {
    pub id: String,
    pub run: String,
    pub report: Option<ReportFormat>,
}

impl Check {
    pub fn plain(id: &str, run: impl Into<String>) -> Self {
        Self { id: id.to_owned(), run: run.into(), report: None }
    }

    pub fn reporting(id: &str, run: impl Into<String>, format: ReportFormat) -> Self {
        Self { report: Some(format), ..Self::plain(id, run) }
    }

    /// A formatter's check, whose output ends with the command that would make it pass.
    pub fn formatter(id: &str, run: &str, fix: &str) -> Self {
        let advice = shell::quote(&format!("To fix this, run: {fix}"));
        Self::plain(id, format!("{run} || ! echo {advice}"))
    }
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
