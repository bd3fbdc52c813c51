//! What a candidate does to the tests: whether it only adds some, and how to swap them with the base's.

use std::path::{Path, PathBuf};

use whetstone_core::settings::Gate;
use whetstone_core::{Result, text};
use whetstone_ecosystem::edits;
use whetstone_repo::{Commit, FileChange, Object, Repository};

/// How the candidate's tests differ from the base's.
#[derive(Debug, Default)]
pub struct Edits {
    /// The paths in which it does more than add tests.
    pub altered: Vec<String>,
    /// Whether it adds tests inside source files, which cannot be swapped.
    pub adds_inline_tests: bool,
    /// The files that can be.
    swappable: Vec<FileChange>,
}

impl Edits {
    /// Reads `changes`. A gate that does not say where the tests are finds none.
    pub fn of(
        repository: &Repository,
        gate: &Gate,
        base: &Commit,
        changes: &[FileChange],
    ) -> Result<Self> {
        let mut found = Self::default();
        if gate.tests.is_empty() {
            return Ok(found);
        }
        let is_new_test = |it: &FileChange| it.old.is_none() && gate.tests.covers(&it.path);
        let mut code =
            if changes.iter().any(is_new_test) { repository.files(base)? } else { Vec::new() };
        code.retain(|path| !gate.tests.covers(path));
        for change in changes {
            if gate.tests.covers(&change.path) {
                found.add_test_file(repository, change, &code)?;
            } else if edits::may_have_inline_tests(&change.path) {
                found.add_source_file(repository, change)?;
            }
        }
        Ok(found)
    }

    /// `code` lists the base's files that are not tests.
    fn add_test_file(
        &mut self,
        repository: &Repository,
        change: &FileChange,
        code: &[PathBuf],
    ) -> Result<()> {
        let path = &change.path;
        let (old, new) = (read(repository, &change.old)?, read(repository, &change.new)?);
        if let Some(manifest) = edits::manifest_at(path) {
            if manifest.changes_runner(&as_text(old), &as_text(new)) {
                self.add_altered(path);
                self.swappable.push(change.clone());
            }
            return Ok(());
        }
        let shadows = old.is_none() && edits::shadows(path, code.iter().map(PathBuf::as_path));
        if shadows || edits::alters_tests(path, old.as_deref(), new.as_deref()) {
            self.add_altered(path);
        }
        if edits::is_module(path) {
            self.adds_inline_tests = true;
        } else {
            self.swappable.push(change.clone());
        }
        Ok(())
    }

    fn add_source_file(&mut self, repository: &Repository, change: &FileChange) -> Result<()> {
        let (old, new) = (read(repository, &change.old)?, read(repository, &change.new)?);
        let tests = edits::inline_tests(&change.path, old.as_deref(), new.as_deref());
        self.adds_inline_tests |= tests.are_added;
        if tests.are_altered {
            self.add_altered(&change.path);
        }
        Ok(())
    }

    fn add_altered(&mut self, path: &Path) {
        self.altered.push(path.display().to_string());
    }

    pub fn can_swap(&self) -> bool {
        !self.swappable.is_empty()
    }

    /// A commit of the candidate's code with the base's tests.
    pub fn base_tests_on(&self, repository: &Repository, candidate: &Commit) -> Result<Commit> {
        self.swap(repository, candidate, |change| (&change.new, &change.old))
    }

    /// A commit of the base's code with the candidate's tests.
    pub fn candidate_tests_on(&self, repository: &Repository, base: &Commit) -> Result<Commit> {
        self.swap(repository, base, |change| (&change.old, &change.new))
    }

    /// `sides` gives what `code` has at a path, and what is to take its place.
    fn swap(
        &self,
        repository: &Repository,
        code: &Commit,
        sides: fn(&FileChange) -> (&Option<Object>, &Option<Object>),
    ) -> Result<Commit> {
        let mut files = Vec::new();
        for change in &self.swappable {
            let wanted = match (edits::manifest_at(&change.path), sides(change)) {
                // The code keeps its dependencies.
                (Some(manifest), (own @ Some(_), other)) => {
                    let (text, runner) =
                        (as_text(read(repository, own)?), as_text(read(repository, other)?));
                    let merged = manifest.with_runner_of(&text, &runner).unwrap_or(runner);
                    Some(repository.store_file(merged.as_bytes())?)
                }
                (_, (_, other)) => other.clone(),
            };
            files.push((change.path.as_path(), wanted));
        }
        repository.with_files(code, &files, "Swap the tests")
    }
}

fn read(repository: &Repository, file: &Option<Object>) -> Result<Option<Vec<u8>>> {
    file.as_ref().map(|file| repository.read_file(file)).transpose()
}

/// A file that is absent reads as empty.
fn as_text(bytes: Option<Vec<u8>>) -> String {
    text::plain(&text::decode(&bytes.unwrap_or_default()))
}
