//! What a candidate does to the tests: whether it only adds some, and how to swap them with the base's.
//!
//! Running tests cannot show that an assertion was gutted, since the code is still right. That has
//! to be read from the change, or else one task could weaken a test and the next break the code.

mod additions;
mod inline;
mod manifest;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use whetstone_core::settings::Gate;
use whetstone_core::{Result, text};
use whetstone_repo::{Commit, FileChange, Object, Repository};

use manifest::Manifest;

/// The files that a runner or a checker reads or runs by itself, although they hold no test.
static CONFIGURATION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?ix)
        (^|/) (conftest|sitecustomize|usercustomize|noxfile|setup)\.py$
      | (^|/) (__mocks__|\.cargo|\.config|\.github)/
      | (^|/) (\.[^/]*(rc|ignore)[^/]*|(gnu)?makefile|justfile|build\.rs|go\.(work|mod))$
      | (^|/) [^/]*(config|setup|teardown|workspace)[^/]*\.([cm]?[jt]sx?|jsonc?)$
      | (^|/) (biome|\.golangci|\.?rustfmt|\.?clippy|\.?ruff|\.?pytest|tox|mypy|rust-toolchain)(\.[^/]*)?$
      | \.(ini|cfg|pth|mk)$";
    Regex::new(pattern).expect("it is valid")
});
static TEST_NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\.(test|spec)\.[^/]*$").expect("it is valid"));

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
        let mut edits = Self::default();
        let is_new_module = |it: &FileChange| {
            it.old.is_none() && is_python(&it.path) && gate.tests.covers(&it.path)
        };
        let mut modules =
            if changes.iter().any(is_new_module) { repository.files(base)? } else { Vec::new() };
        modules.retain(|path| is_python(path) && !gate.tests.covers(path));
        for change in changes.iter().filter(|_| !gate.tests.is_empty()) {
            let path = &change.path;
            let (is_test, is_rust) =
                (gate.tests.covers(path), path.extension() == Some("rs".as_ref()));
            if !is_test && !is_rust {
                continue;
            }
            let old = read(repository, change.old.as_ref())?;
            let new = read(repository, change.new.as_ref())?;
            let is_altered = if !is_test {
                edits.adds_inline_tests |= inline::count_tests(&new) > inline::count_tests(&old);
                inline::alters_tests(&old, &new)
            } else if let Some(manifest) = Manifest::at(path) {
                if !manifest.changes_runner(&old, &new) {
                    continue;
                }
                true
            } else if change.old.is_none() {
                is_configuration(path, &new)
                    || additions::patches_a_module(path, &new)
                    || shadows(path, &modules)
            } else {
                is_configuration(path, &new) || !additions::only_adds_tests(path, &old, &new)
            };
            if is_altered {
                edits.altered.push(path.display().to_string());
            }
            // A module of a crate cannot be taken out, since the source names it.
            let is_module = is_rust && path.iter().any(|part| part == "src");
            edits.adds_inline_tests |= is_test && is_module;
            if is_test && !is_module {
                edits.swappable.push(change.clone());
            }
        }
        Ok(edits)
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
            let wanted = match (Manifest::at(&change.path), sides(change)) {
                // The code keeps its dependencies.
                (Some(manifest), (Some(own), other)) => {
                    let (text, runner) =
                        (read(repository, Some(own))?, read(repository, other.as_ref())?);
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

fn is_configuration(path: &Path, text: &str) -> bool {
    let name = path.display().to_string();
    let runs_on_import = path.ends_with("__init__.py") && additions::has_python_code(text);
    runs_on_import || (CONFIGURATION.is_match(&name) && !TEST_NAME.is_match(&name))
}

/// Whether a new Python file has the name of one of `modules`, or of their packages. Pytest puts a
/// test's folder first on the path, so the tests would import it in place of the code.
fn shadows(path: &Path, modules: &[PathBuf]) -> bool {
    let mut parts = modules.iter().flat_map(|module| module.ancestors());
    is_python(path)
        && !path.ends_with("__init__.py")
        && parts.any(|part| part.file_stem() == path.file_stem())
}

fn is_python(path: &Path) -> bool {
    path.extension() == Some("py".as_ref())
}

/// A file that is absent reads as empty.
fn read(repository: &Repository, file: Option<&Object>) -> Result<String> {
    let bytes = file.map(|file| repository.read_file(file)).transpose()?.unwrap_or_default();
    Ok(text::plain(&text::decode(&bytes)))
}
