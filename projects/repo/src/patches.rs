//! Diffs for someone to read.
//!
//! What is judged lists every path by itself. A reader is better served by a renamed file as one
//! change, and must not miss source code that git calls binary because it holds a NUL byte.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use whetstone_core::{Error, Result, text};

use crate::changes::{Change, Diff};
use crate::ids::Commit;
use crate::objects::Object;
use crate::output::{path_of, records};
use crate::repository::Repository;

/// Asks git for the list that [`parse_list`] reads.
const LIST: [&str; 4] = ["--find-renames", "--raw", "--numstat", "-z"];
/// A larger file that git calls binary is taken to be so.
const LARGEST_TEXT: u64 = 1 << 20;
/// How much is read of all such files together.
const MOST_READ: u64 = 16 << 20;

/// A file that was added, changed, renamed or removed.
#[derive(Clone, Debug)]
pub struct ChangedFile {
    /// Its path now, and how many lines changed.
    pub change: Change,
    /// Its path before, if it was renamed.
    pub renamed_from: Option<PathBuf>,
    /// `None` if it was added.
    pub old: Option<Object>,
    /// `None` if it was removed.
    pub new: Option<Object>,
    /// Whether it can be read.
    pub content: Content,
}

/// What a changed file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// Text.
    Text,
    /// Text too, but git calls it binary.
    TextWithNul,
    /// Anything else.
    Binary,
}

impl Repository {
    /// Every file that differs between `base` and `candidate`.
    pub fn changed_files(&self, base: &Commit, candidate: &Commit) -> Result<Vec<ChangedFile>> {
        let mut files = parse_list(&self.print_diff([base, candidate], &LIST, &[], usize::MAX)?)?;
        self.find_text_with_nul(&mut files)?;
        let uncounted =
            Vec::from_iter(files.iter().filter(|it| it.content == Content::TextWithNul));
        let diffs = self.diffs_of(base, candidate, &uncounted, usize::MAX)?;
        for ChangedFile { change, .. } in &mut files {
            if let Some(diff) = diffs.get(&change.path) {
                (change.added, change.removed) = (diff.count('+'), diff.count('-'));
            }
        }
        Ok(files)
    }

    /// The first `max_bytes` of the diff from `base` to `candidate`.
    pub fn diff(&self, base: &Commit, candidate: &Commit, max_bytes: usize) -> Result<Diff> {
        let mut patch = self.print_diff([base, candidate], &["--patch"], &[], max_bytes)?;
        if text::decode(&patch).contains("\nBinary files ") {
            let mut hidden = self.changed_files(base, candidate)?;
            hidden.retain(|file| file.content == Content::TextWithNul);
            let diffs = self.diffs_of(base, candidate, &Vec::from_iter(&hidden), max_bytes)?;
            patch.extend(diffs.values().flat_map(|it| it.text.replace('\0', "␀").into_bytes()));
        }
        Ok(Diff::head_of(&patch, max_bytes))
    }

    /// The diff of each of `files` as text, as far as `max_bytes` reach for all of them together.
    pub fn diffs_of(
        &self,
        base: &Commit,
        candidate: &Commit,
        files: &[&ChangedFile],
        max_bytes: usize,
    ) -> Result<BTreeMap<PathBuf, Diff>> {
        if files.is_empty() {
            return Ok(BTreeMap::new());
        }
        let paths = files.iter().flat_map(|it| it.renamed_from.iter().chain([&it.change.path]));
        let paths: Vec<&Path> = paths.map(PathBuf::as_path).collect();
        // The patch quotes odd names, so the names come from the list that stands before it.
        let format = [&LIST[..], &["--patch", "--text"]].concat();
        let printed = self.print_diff([base, candidate], &format, &paths, max_bytes)?;
        let list_length = printed.windows(2).position(|pair| pair == b"\0\0");
        let Some((listed, patch)) = list_length.map(|at| (&printed[..at], &printed[at + 2..]))
        else {
            return Ok(BTreeMap::new());
        };
        let diffs = Diff::head_of(patch, max_bytes.saturating_sub(listed.len() + 2)).by_file();
        Ok(parse_list(listed)?.into_iter().map(|file| file.change.path).zip(diffs).collect())
    }

    /// Marks those of the binary `files` that are mostly text before and after the change.
    fn find_text_with_nul(&self, files: &mut [ChangedFile]) -> Result<()> {
        let binary = files.iter().filter(|file| file.content == Content::Binary);
        let versions: Vec<_> = binary.flat_map(ChangedFile::versions).collect();
        if versions.is_empty() {
            return Ok(());
        }
        let (mut room, mut small) = (MOST_READ, Vec::new());
        for (version, size) in versions.iter().zip(self.sizes(versions.iter().copied())?) {
            if size <= LARGEST_TEXT.min(room) {
                room -= size;
                small.push(*version);
            }
        }
        let texts = small.iter().zip(self.read_files(&small)?);
        let texts = texts.filter(|(_, bytes)| is_mostly_text(bytes));
        let texts: Vec<Object> = texts.map(|(version, _)| (*version).clone()).collect();
        for file in files.iter_mut().filter(|file| file.content == Content::Binary) {
            if file.versions().all(|version| texts.contains(version)) {
                file.content = Content::TextWithNul;
            }
        }
        Ok(())
    }
}

impl ChangedFile {
    /// What it was before and is after the change, as far as it exists.
    pub fn versions(&self) -> impl Iterator<Item = &Object> {
        self.old.iter().chain(&self.new)
    }
}

impl Diff {
    fn head_of(patch: &[u8], max_bytes: usize) -> Self {
        let patch = text::decode(patch);
        let text = text::head(&patch, max_bytes).to_owned();
        Self { truncated: text.len() < patch.len(), text }
    }

    /// One diff for each path. A file that becomes a link has two parts under the same header.
    fn by_file(&self) -> Vec<Self> {
        let mut files: Vec<Self> = Vec::new();
        for line in self.text.split_inclusive('\n') {
            match files.last_mut() {
                Some(file) if !line.starts_with("diff --git ") || file.text.starts_with(line) => {
                    file.text.push_str(line);
                }
                _ => files.push(Self { text: line.to_owned(), truncated: false }),
            }
        }
        if let Some(last) = files.last_mut() {
            last.truncated = self.truncated;
        }
        files
    }

    /// How many lines of one file's diff begin with `sign`.
    fn count(&self, sign: char) -> u64 {
        let hunks = self.text.lines().skip_while(|line| !line.starts_with("@@"));
        hunks.filter(|line| line.starts_with(sign)).count() as u64
    }
}

/// Whether at most a tenth of `bytes` is NUL, or not UTF-8.
fn is_mostly_text(bytes: &[u8]) -> bool {
    let odd = bytes.utf8_chunks().map(|it| it.invalid().len() + it.valid().matches('\0').count());
    odd.sum::<usize>() * 10 <= bytes.len()
}

/// Git lists the modes, ids and paths of every file, and then the counts of each in the same order.
fn parse_list(listed: &[u8]) -> Result<Vec<ChangedFile>> {
    let object = |mode: &str, id: &str| {
        (mode != "000000").then(|| Object { mode: mode.into(), id: id.into() })
    };
    let parse = || {
        let (mut records, mut files) = (records(listed).peekable(), Vec::new());
        while let Some(record) = records.next_if(|record| record.starts_with(b":")) {
            let fields: Vec<_> = str::from_utf8(&record[1..]).ok()?.split(' ').collect();
            let [old_mode, new_mode, old, new, status] = fields[..] else { return None };
            let renamed_from = records.next_if(|_| status.starts_with('R')).map(path_of);
            let change = Change { path: path_of(records.next()?), added: 0, removed: 0 };
            let (old, new) = (object(old_mode, old), object(new_mode, new));
            files.push(ChangedFile { change, renamed_from, old, new, content: Content::Binary });
        }
        for file in &mut files {
            let counts = text::decode(records.next()?);
            let mut counts = counts.split('\t').map(str::parse);
            if let (Ok(added), Ok(removed)) = (counts.next()?, counts.next()?) {
                (file.change.added, file.change.removed) = (added, removed);
                file.content = Content::Text;
            }
            if file.renamed_from.is_some() {
                // Both of its paths follow again.
                records.nth(1)?;
            }
        }
        Some(files)
    };
    parse().ok_or_else(|| Error::internal("git printed a list of changes in an unknown form"))
}
