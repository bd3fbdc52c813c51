//! What a candidate does to the tests: whether it only adds some, and how to swap them with the base's.

use std::collections::BTreeSet;

use whetstone_core::settings::{Check, Gate};
use whetstone_core::{Result, text};
use whetstone_ecosystem::Commands;
use whetstone_ecosystem::edits::{self, FileEdit, Review, Surroundings};
use whetstone_repo::{Commit, FileChange, Object, Repository};

/// How the candidate's tests differ from the base's.
#[derive(Debug, Default)]
pub struct Edits {
    /// What it does to them besides adding some.
    pub review: Review,
    /// The files that can be swapped with the base's.
    swappable: Vec<FileChange>,
}

impl Edits {
    /// Reads `changes`. A gate that does not say where the tests are finds none. `own` are a task's
    /// commands.
    pub fn of(
        repository: &Repository,
        gate: &Gate,
        own: &[Check],
        base: &Commit,
        changes: &[FileChange],
    ) -> Result<Self> {
        if gate.tests.is_empty() {
            return Ok(Self::default());
        }
        let may_hold_tests = |it: &&FileChange| {
            gate.tests.covers(&it.path) || edits::may_have_inline_tests(&it.path)
        };
        let mut versions = Vec::new();
        for change in changes.iter().filter(may_hold_tests) {
            let (old, new) = (read(repository, &change.old)?, read(repository, &change.new)?);
            versions.push((change, change.path.display().to_string(), old, new));
        }
        let files: Vec<_> = versions
            .iter()
            .map(|(change, path, old, new)| FileEdit {
                path,
                old: old.as_deref(),
                new: new.as_deref(),
                is_test: gate.tests.covers(&change.path),
            })
            .collect();
        let around = Surroundings {
            commands: &commands(gate, own),
            files: &|| paths(repository, base),
            is_test: &|path| gate.tests.covers(path),
            read: &|path| Ok(repository.read_at(base, path)?.unwrap_or_default()),
            files_with: &|words, endings| files_with(repository, base, words, endings),
        };
        let review = edits::review(&files, &around)?;

        let is_altered =
            |file: &FileEdit<'_>| review.alterations.iter().any(|it| it.path == file.path);
        let can_swap = |file: &FileEdit<'_>| {
            file.is_test && !file.is_among_code() && (!file.is_settings() || is_altered(file))
        };
        let swappable = versions.iter().zip(&files).filter(|(_, file)| can_swap(file));
        let swappable = swappable.map(|((change, ..), _)| (*change).clone()).collect();
        Ok(Self { review, swappable })
    }

    /// The paths in which it does more than add tests.
    pub fn altered(&self) -> Vec<String> {
        let paths: BTreeSet<_> = self.review.alterations.iter().map(|it| it.path.clone()).collect();
        paths.into_iter().collect()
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

fn commands(gate: &Gate, own: &[Check]) -> Commands {
    let checks: Vec<_> = gate.checks.iter().chain(own).map(|check| check.run.as_str()).collect();
    let setup = gate.setup.iter().chain(gate.checks.iter().flat_map(|check| &check.setup));
    Commands::new(&checks, &setup.map(|command| command.as_str()).collect::<Vec<_>>())
}

/// The path of each file of `commit`.
pub fn paths(repository: &Repository, commit: &Commit) -> Result<BTreeSet<String>> {
    Ok(repository.files(commit)?.iter().map(|path| path.display().to_string()).collect())
}

fn files_with(
    repository: &Repository,
    base: &Commit,
    words: &[&str],
    endings: &[&str],
) -> Result<Vec<String>> {
    let mut found = Vec::new();
    let patterns: Vec<_> =
        endings.iter().map(|ending| format!(":(top,glob)**/*{ending}")).collect();
    for some in words.chunks(500) {
        let mut asked =
            vec!["grep", "-lz", "--full-name", "--text", "--word-regexp", "--fixed-strings"];
        asked.extend(some.iter().flat_map(|word| ["-e", word]));
        asked.extend([base.as_str(), "--"].into_iter().chain(patterns.iter().map(String::as_str)));
        let listed = repository.git().ask(asked)?.unwrap_or_default();
        // Each path comes after the commit and a colon.
        let listed = text::decode(&listed);
        found.extend(listed.split('\0').filter_map(|it| Some(it.split_once(':')?.1.to_owned())));
    }
    Ok(found)
}

fn read(repository: &Repository, file: &Option<Object>) -> Result<Option<Vec<u8>>> {
    file.as_ref().map(|file| repository.read_file(file)).transpose()
}

/// A file that is absent reads as empty.
fn as_text(bytes: Option<Vec<u8>>) -> String {
    text::plain(&text::decode(&bytes.unwrap_or_default()))
}
