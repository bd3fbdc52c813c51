//! The files of an exam.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use whetstone_core::Result;
use whetstone_ecosystem::code::excerpt::{self, Excerpt};
use whetstone_repo::{Commit, Repository};

/// The files of an exam: the text of each, by its path.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Paper(pub BTreeMap<String, String>);

/// An exam that a candidate is held to. The candidate has its files.
#[derive(Clone, Copy, Debug)]
pub struct Sitting<'a> {
    /// Its files.
    pub paper: &'a Paper,
    /// The ids of its tests, all of which must pass.
    pub tests: &'a [String],
}

impl Paper {
    /// The most that an exam may hold.
    pub const MOST_BYTES: usize = 200_000;

    /// How many bytes it holds.
    pub fn size(&self) -> usize {
        self.0.iter().map(|(path, text)| path.len() + text.len()).sum()
    }

    /// A child of `commit` that has these files, in place of whatever is at their paths.
    pub fn laid_over(&self, repository: &Repository, commit: &Commit) -> Result<Commit> {
        let mut files = Vec::new();
        for (path, text) in &self.0 {
            files.push((Path::new(path), Some(repository.store_file(text.as_bytes())?)));
        }
        repository.with_files(commit, &files, "Add independent tests")
    }

    /// The source of the test `id`, and of no other.
    pub fn source_of(&self, id: &str) -> Option<&str> {
        self.find(id).map(|(_, excerpt)| excerpt.text())
    }

    /// Takes the test `id` out, unless it is one of several cases that share their source.
    pub fn strike_out(&mut self, id: &str) {
        let found = self.find(id).filter(|(_, excerpt)| excerpt.is_whole);
        let cut = found.map(|(path, excerpt)| (path.clone(), excerpt.file_without()));
        self.0.extend(cut);
    }

    /// Whether any of its files has the word `name`.
    pub fn mentions(&self, name: &str) -> bool {
        self.0.values().flat_map(|text| whetstone_ecosystem::code::words(text)).any(|it| it == name)
    }

    fn find(&self, id: &str) -> Option<(&String, Excerpt<'_>)> {
        let found =
            self.0.iter().filter_map(|(path, text)| Some((path, excerpt::find(path, text, id)?)));
        let stem = |path: &str| Some(Path::new(path).file_stem()?.to_str()?.to_owned());
        found.max_by_key(|(path, _)| stem(path).is_some_and(|stem| id.contains(&stem)))
    }
}
