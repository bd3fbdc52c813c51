//! What differs between two commits.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_workspace::git::{Commit, Git};
use whetstone_workspace::process::{Run, Stream};
use whetstone_workspace::settings::{self, Gate};
use whetstone_workspace::{Cancel, Error, Result, text};

use crate::Repository;
use crate::repository::records;

/// No configured program runs, no submodule is hidden, and a rename shows both of its paths.
const PLAIN_DIFF: [&str; 6] = [
    "diff-tree",
    "-r",
    "--no-ext-diff",
    "--no-textconv",
    "--no-renames",
    "--ignore-submodules=none",
];

const EMPTY_TREE_SHA1: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
const EMPTY_TREE_SHA256: &str = "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321";

/// A path that was added, changed or removed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    /// From the top of the repository.
    pub path: String,
    /// Lines added. A binary file has none.
    pub added: u64,
    /// Lines removed.
    pub removed: u64,
}

/// A unified diff.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Diff {
    /// The diff, or its beginning.
    pub text: String,
    /// Whether there was more.
    pub truncated: bool,
}

impl Repository {
    /// Every path at which `candidate` differs from `base`.
    pub fn changes(&self, base: &Commit, candidate: &Commit) -> Result<Vec<Change>> {
        let asked = ["--numstat", "-z", base.as_str(), candidate.as_str()];
        let listed = self.differ(base).bytes(PLAIN_DIFF.into_iter().chain(asked), &[])?;
        let change = |record| {
            let record = String::from_utf8_lossy(record);
            let (added, rest) = record.split_once('\t')?;
            let (removed, path) = rest.split_once('\t')?;
            let [added, removed] = [added, removed].map(|count| count.parse().unwrap_or(0));
            Some(Change { path: path.to_owned(), added, removed })
        };
        let changes: Option<_> = records(&listed).map(change).collect();
        changes.ok_or_else(|| Error::internal("git printed a change without a path"))
    }

    /// The first `max_bytes` of the diff from `base` to `candidate`.
    pub fn diff(&self, base: &Commit, candidate: &Commit, max_bytes: usize) -> Result<Diff> {
        let asked = ["--patch", base.as_str(), candidate.as_str()];
        let readable_paths = ["-c", "core.quotePath=false"].into_iter();
        let command = self.differ(base).command(readable_paths.chain(PLAIN_DIFF).chain(asked));
        let (enough, mut patch, mut complaint) = (Cancel::new(), Vec::new(), Vec::new());
        let exit = Run::new(command).cancel(&enough).stream(|stream, bytes| match stream {
            Stream::Stdout if patch.len() > max_bytes => enough.cancel(),
            Stream::Stdout => patch.extend_from_slice(bytes),
            Stream::Stderr => complaint.extend_from_slice(bytes),
        })?;
        if !exit.success() && !enough.is_cancelled() {
            let cause = String::from_utf8_lossy(&complaint);
            return Err(Error::new("git_failed", format!("git diff failed: {}", cause.trim())));
        }
        let patch = String::from_utf8_lossy(&patch);
        let text = text::head(&patch, max_bytes).to_owned();
        Ok(Diff { truncated: text.len() < patch.len(), text })
    }

    /// In a partial clone, makes git fetch all the files of `commit` in one go.
    pub(crate) fn fetch_files(&self, commit: &Commit) -> Result<()> {
        let asked = ["--shortstat", empty_tree(commit), commit.as_str()];
        self.git().text(PLAIN_DIFF.into_iter().chain(asked)).map(drop)
    }

    /// Git without `.gitattributes`, by which text could be passed off as binary and go uncounted.
    fn differ(&self, like: &Commit) -> Git {
        self.git().with_env("GIT_ATTR_SOURCE", empty_tree(like))
    }
}

/// The paths among `changes` that `gate` protects. The settings always are.
pub fn protected<'a>(gate: &Gate, changes: &'a [Change]) -> Vec<&'a str> {
    // A changed submodule is one path, which stands for all that is in it.
    let holds_protected = |path: &str| {
        let mut patterns = gate.protected.patterns().iter();
        patterns.any(|pattern| {
            Path::new(pattern.trim_start_matches("./").trim_matches('/')).starts_with(path)
        })
    };
    let paths = changes.iter().map(|change| change.path.as_str());
    paths.filter(|path| is_protected(gate, Path::new(path)) || holds_protected(path)).collect()
}

pub(crate) fn is_protected(gate: &Gate, path: &Path) -> bool {
    path.ends_with(settings::PATH) || gate.protected.covers(path)
}

fn empty_tree(like: &Commit) -> &'static str {
    if like.as_str().len() == EMPTY_TREE_SHA1.len() { EMPTY_TREE_SHA1 } else { EMPTY_TREE_SHA256 }
}
