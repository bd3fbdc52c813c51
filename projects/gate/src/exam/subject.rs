//! The change that an exam is for, and the little that its examiner may know of it.

use std::collections::BTreeSet;

use whetstone_core::{Result, text};
use whetstone_ecosystem::code::outline::{self, Declaration};
use whetstone_ecosystem::edits::is_configuration;
use whetstone_repo::{Commit, FileChange};

use super::paper::Paper;
use crate::judge::Judge;
use crate::sources::{is_to_source, source_edits};

/// A shorter line, such as a closing bracket, gives nothing away.
const TELLING_BYTES: usize = 6;

/// A change, as the worker left it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// The gate.
    pub judge: &'a Judge,
    /// What the work started from.
    pub base: &'a Commit,
    /// The work, without any exam.
    pub work: &'a Commit,
}

impl Subject<'_> {
    /// Whether it changes source code, and not only tests, settings or documents.
    pub fn changes_source(&self) -> Result<bool> {
        Ok(self.changes()?.iter().any(|change| is_to_source(self.judge, change)))
    }

    /// What it declares anew, in another form or with another body.
    pub fn declarations(&self) -> Result<Vec<Declaration>> {
        let edits = source_edits(self.judge, self.base, self.work)?;
        Ok(edits.iter().flat_map(|it| outline::changed(&it.path, &it.old, &it.new)).collect())
    }

    /// Whether it has `declaration` in just that form.
    pub fn declares(&self, declaration: &Declaration) -> Result<bool> {
        let file =
            self.judge.repository().read_at(self.work, &declaration.path)?.unwrap_or_default();
        Ok(outline::of(&declaration.path, &text::decode(&file)).contains(declaration))
    }

    /// The paths of `paper` that the base has too, as after another task has landed a file there.
    pub fn paths_in_the_way(&self, paper: &Paper) -> Result<Vec<String>> {
        let mut taken = Vec::new();
        for path in paper.0.keys() {
            taken.extend(self.judge.repository().read_at(self.base, path)?.map(|_| path.clone()));
        }
        Ok(taken)
    }

    /// The new test files of `written`, which is what an examiner made of the base. Beside them are
    /// the paths among the tests that do not count, though its tests may rest on them.
    pub fn collect(&self, written: &Commit) -> Result<(Paper, Vec<String>)> {
        let (repository, gate) = (self.judge.repository(), &self.judge.frozen.gate);
        let (mut paper, mut left_out) = (Paper::default(), Vec::new());
        for FileChange { path, old, new } in repository.file_changes(self.base, written)? {
            if !gate.tests.covers(&path) {
                continue;
            }
            let is_allowed =
                old.is_none() && !is_configuration(&path) && !gate.protected.covers(&path);
            let file = new.filter(|file| is_allowed && file.is_plain_file());
            let bytes = file.map(|file| repository.read_file(&file)).transpose()?;
            match bytes.and_then(|bytes| String::from_utf8(bytes).ok()) {
                Some(text) => drop(paper.0.insert(path.display().to_string(), text)),
                None => left_out.push(path.display().to_string()),
            }
        }
        Ok((paper, left_out))
    }

    /// `output` without the lines that quote the change. Compilers and tracebacks show source code.
    pub(super) fn redacted(&self, output: &str, paper: &Paper) -> Result<String> {
        let repository = self.judge.repository();
        let read = |file: &Option<_>| -> Result<BTreeSet<String>> {
            let bytes = file.as_ref().map(|file| repository.read_file(file)).transpose()?;
            Ok(text::decode(&bytes.unwrap_or_default())
                .lines()
                .map(|it| it.trim().to_owned())
                .collect())
        };
        let mut secrets = BTreeSet::new();
        for change in self.changes()? {
            secrets.extend(&read(&change.new)? - &read(&change.old)?);
        }
        let own: BTreeSet<_> = paper.0.values().flat_map(|it| it.lines()).map(str::trim).collect();
        secrets.retain(|line| line.len() >= TELLING_BYTES && !own.contains(line.as_str()));
        let is_harmless = |line: &&str| !secrets.iter().any(|secret| line.contains(secret));
        Ok(Vec::from_iter(output.lines().filter(is_harmless)).join("\n"))
    }

    pub(super) fn changes(&self) -> Result<Vec<FileChange>> {
        self.judge.repository().file_changes(self.base, self.work)
    }
}
