//! The results of a test run, and what the readers of all formats share.

pub(crate) mod collector;
pub(crate) mod console;
pub(crate) mod encoding;
pub(crate) mod format;
pub(crate) mod junit;
pub(crate) mod lines;
pub(crate) mod stopping;
pub(crate) mod tap;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::diagnostics::Diagnostic;

/// How one test ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    /// It ran and passed.
    Passed,
    /// It failed, or could not be loaded or finished.
    Failed,
    /// It was not run, or is expected to fail.
    Skipped,
}

/// The results of one run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// Each test by its id, which is the same in every checkout: its file or suite, `::` and its
    /// name. Repeats of an id end in `#2`, `#3` and so on.
    pub tests: BTreeMap<String, Status>,
    /// The first 1,000 failures' own messages, as plain text of at most 1,000 bytes.
    pub messages: BTreeMap<String, String>,
    /// What the sandbox refused each test that failed for that reason. The gate fills this in.
    pub denials: BTreeMap<String, String>,
    /// Why its failures may hide others, and what to do about that.
    #[serde(skip)]
    pub blind_spot: Option<&'static str>,
    /// What it found, if it was a checker. It then has no tests.
    pub findings: Option<Vec<Diagnostic>>,
}

/// Why a run has no [`Report`], in words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unusable {
    /// The runner reported nothing.
    Missing(String),
    /// What it reported is cut off, malformed or too large, or holds no test.
    Bad(String),
}

/// The part of a failure's message that is the same for all the tests that one fault has failed.
pub fn cause_in(message: &str) -> String {
    let is_python = |line: &str| line.starts_with("E  ") || line.starts_with("Traceback ");
    let first = message.lines().next().unwrap_or_default();
    // Python's messages begin with the exception. A bare one says too little.
    let names_exception = first
        .split_once(": ")
        .is_some_and(|(name, _)| name.ends_with("Error") || name.contains('.'));
    let is_assertion = first.starts_with("AssertionError");
    let has_frames = message.lines().any(is_frame);
    if !is_assertion && names_exception && (!has_frames || message.lines().any(is_python)) {
        return first.to_owned();
    }
    message.lines().filter(|line| !is_frame(line)).collect::<Vec<_>>().join("\n")
}

fn is_frame(line: &str) -> bool {
    ["at ", "❯ "].iter().any(|start| line.trim_start().starts_with(start))
}
