//! What differs between two commits.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use whetstone_core::{Cancel, Error, Result, text};
use whetstone_exec::process::{Output, Stream};

use crate::git::Git;
use crate::ids::Commit;
use crate::objects::FileChange;
use crate::output::{path_of, records};
use crate::repository::Repository;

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
    #[serde(serialize_with = "path_as_text")]
    #[schemars(with = "String")]
    pub path: PathBuf,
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
        let listed = self.differ(base).bytes(PLAIN_DIFF.into_iter().chain(asked), &[]);
        parse_changes(&listed.map_err(|error| self.blame_missing([base, candidate], error))?)
    }

    /// What [`Self::file_changes`] and [`Self::changes`] give, from one call to git.
    pub fn objects_and_changes(
        &self,
        base: &Commit,
        candidate: &Commit,
    ) -> Result<(Vec<FileChange>, Vec<Change>)> {
        let asked = ["--raw", "--numstat", "-z", base.as_str(), candidate.as_str()];
        let listed = self.differ(base).bytes(PLAIN_DIFF.into_iter().chain(asked), &[]);
        let listed = listed.map_err(|error| self.blame_missing([base, candidate], error))?;
        // Git prints two raw records for each path, and after them all one record of counts for each.
        let raw_records = records(&listed).take(records(&listed).count() / 3 * 2);
        let (raw, counts) = listed.split_at(raw_records.map(|record| record.len() + 1).sum());
        Ok((FileChange::parse_all(raw)?, parse_changes(counts)?))
    }

    /// What git prints in `format` for `paths`, or for all if there are none. Git is stopped once
    /// that is more than `max_bytes`.
    pub(crate) fn print_diff(
        &self,
        commits: [&Commit; 2],
        format: &[&str],
        paths: &[&Path],
        max_bytes: usize,
    ) -> Result<Vec<u8>> {
        let ids = commits.map(Commit::as_str);
        let words = [&["-c", "core.quotePath=false"], &PLAIN_DIFF[..], format, &ids, &["--"]];
        let words = words.concat().into_iter().map(OsStr::new);
        let args: Vec<_> = words.chain(paths.iter().map(|path| path.as_os_str())).collect();
        let git = self.differ(commits[0]).with_env("GIT_LITERAL_PATHSPECS", "1");
        let enough = Cancel::new();
        let (mut printed, mut stderr) = (Vec::new(), Vec::new());
        let exit = git.run(&args).cancel(&enough).stream(|stream, bytes| match stream {
            Stream::Stdout if printed.len() > max_bytes => enough.cancel(),
            Stream::Stdout => printed.extend_from_slice(bytes),
            Stream::Stderr => stderr.extend_from_slice(bytes),
        })?;
        if !exit.success() && !enough.is_cancelled() {
            let error = git.failure(&args, &Output { exit, stdout: Vec::new(), stderr });
            return Err(self.blame_missing(commits, error));
        }
        Ok(printed)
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

/// What `--numstat -z` lists.
fn parse_changes(listed: &[u8]) -> Result<Vec<Change>> {
    let change = |record: &[u8]| {
        let mut fields = record.splitn(3, |byte| *byte == b'\t');
        let mut count = || Some(text::decode(fields.next()?).parse().unwrap_or(0));
        let (added, removed) = (count()?, count()?);
        Some(Change { path: path_of(fields.next()?), added, removed })
    };
    let changes: Option<_> = records(listed).map(change).collect();
    changes.ok_or_else(|| Error::internal("git printed a change without a path"))
}

/// JSON cannot hold a path that is not UTF-8, so a record has it as it is shown.
pub(crate) fn path_as_text<S: Serializer>(path: &Path, target: S) -> Result<S::Ok, S::Error> {
    target.collect_str(&path.display())
}

fn empty_tree(like: &Commit) -> &'static str {
    if like.as_str().len() == EMPTY_TREE_SHA1.len() { EMPTY_TREE_SHA1 } else { EMPTY_TREE_SHA256 }
}
