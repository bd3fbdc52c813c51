//! The results of a test run, and what the readers of all formats share.

pub(crate) mod collector;
pub(crate) mod console;
pub(crate) mod encoding;
pub(crate) mod format;
pub(crate) mod junit;
pub(crate) mod lines;

use std::collections::BTreeMap;

/// How one test ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It ran and passed.
    Passed,
    /// It failed, or could not be loaded or finished.
    Failed,
    /// It was not run, or is expected to fail.
    Skipped,
}

/// The results of one run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// Each test by its id, which is the same in every checkout: its file or suite, `::` and its
    /// name. Repeats of an id end in `#2`, `#3` and so on.
    pub tests: BTreeMap<String, Status>,
    /// The first 1,000 failures' own messages, as plain text of at most 1,000 bytes.
    pub messages: BTreeMap<String, String>,
    /// Why its failures may hide others, and what to do about that.
    pub blind_spot: Option<&'static str>,
}

/// Why a run has no [`Report`], in words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unusable {
    /// The runner reported nothing.
    Missing(String),
    /// What it reported is cut off, malformed or too large, or holds no test.
    Bad(String),
}
