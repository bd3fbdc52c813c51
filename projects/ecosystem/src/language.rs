//! The one interface that every language fills in.

use std::env;
use std::path::{Path, PathBuf};

use whetstone_core::Result;

use crate::ci::Ci;
use crate::files::Files;
use crate::manifest::Manifest;
use crate::part::Part;
use crate::syntax::Syntax;

/// All that Whetstone knows about one language.
pub struct Language {
    /// How the names of its source files end.
    pub suffixes: &'static [&'static str],
    /// Its part of the gate that `init` proposes, if the project has tests in this language.
    pub propose: fn(&Files, &Ci) -> Result<Option<Part>>,
    /// Globs for the files that hold no test, but that a runner or a checker loads unasked.
    pub configuration: &'static [&'static str],
    /// The file that lists its dependencies, if that also configures runners.
    pub manifest: Option<Manifest>,
    /// How to read its tests.
    pub syntax: &'static dyn Syntax,
    /// Compares the tests in two versions of a source file, if they can stand among the code.
    pub inline_tests: Option<fn(&str, &str) -> InlineTests>,
    /// Whether tests would import the new file at a path in place of one of the given files.
    pub shadows: Option<fn(&Path, &[&Path]) -> bool>,
    /// How its runners name tests.
    pub test_ids: TestIds,
    /// Where its tools keep things.
    pub tools: Tools,
}

/// What an edit does to the tests inside a source file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct InlineTests {
    /// There may be more of them than before.
    pub are_added: bool,
    /// Those that were there may now check less.
    pub are_altered: bool,
}

impl InlineTests {
    /// What must be assumed of a file that cannot be read.
    pub(crate) const UNKNOWN: Self = Self { are_added: true, are_altered: true };
}

/// What is particular about the ids of a language's tests.
pub struct TestIds {
    /// The suffix that its runner leaves off the name of a test's file.
    pub dropped_suffix: Option<&'static str>,
    /// The function in a test's name, if the rest of the name is a parameter.
    pub function_in: fn(&str) -> Option<&str>,
}

impl TestIds {
    pub const PLAIN: Self = Self { dropped_suffix: None, function_in: |_| None };
}

/// What a language's build tools and package managers need.
pub struct Tools {
    /// Where they keep the packages that they download.
    pub package_caches: &'static [PackageCache],
    /// Variables that move a cache which can be empty even when there is no network.
    pub optional_caches: &'static [&'static str],
    /// Variables that move a cache which only the network can fill.
    pub download_caches: &'static [&'static str],
    /// Variables without which a toolchain in an unusual place is not found.
    pub home_variables: &'static [&'static str],
    /// Folders of build output, in which the tool itself knows what is out of date.
    pub build_folders: &'static [&'static str],
    /// Folders that the tools add wherever they run, and keep up to date themselves.
    pub scratch_folders: &'static [&'static str],
    /// The words that a command can use for a file in place of its path.
    pub alias: fn(&str) -> Option<String>,
    /// Whether a command of these words runs the file at a path, without naming it.
    pub runs: fn(&[&str], &str) -> bool,
}

impl Tools {
    pub const NONE: Self = Self {
        package_caches: &[],
        optional_caches: &[],
        download_caches: &[],
        home_variables: &[],
        build_folders: &[],
        scratch_folders: &[],
        alias: |_| None,
        runs: |_, _| false,
    };
}

/// A folder in which a package manager keeps its downloads.
pub struct PackageCache {
    variable: &'static str,
    usual_place: &'static str,
    /// The subfolders that hold the downloads. With none, the whole folder does.
    pub parts: &'static [&'static str],
    /// The lock files beside those subfolders.
    pub locks: &'static [&'static str],
    /// Whether the tool makes the folder on first use, so that it may not exist yet.
    pub is_made_on_demand: bool,
    /// Whether the folder also holds the tool's settings, so that another cannot take its place.
    pub holds_settings: bool,
}

impl PackageCache {
    /// A cache at `usual_place` in the home directory, unless `variable` moves it.
    pub(crate) const fn new(variable: &'static str, usual_place: &'static str) -> Self {
        Self {
            variable,
            usual_place,
            parts: &[],
            locks: &[],
            is_made_on_demand: false,
            holds_settings: false,
        }
    }

    pub(crate) const fn in_parts(self, parts: &'static [&'static str]) -> Self {
        Self { parts, ..self }
    }

    pub(crate) const fn with_locks(self, locks: &'static [&'static str]) -> Self {
        Self { locks, ..self }
    }

    pub(crate) const fn made_on_demand(self) -> Self {
        Self { is_made_on_demand: true, ..self }
    }

    pub(crate) const fn beside_settings(self) -> Self {
        Self { holds_settings: true, ..self }
    }

    /// Where it is for this user.
    pub fn folder(&self) -> Option<PathBuf> {
        let moved = env::var_os(self.variable).map(PathBuf::from).filter(|path| path.is_absolute());
        moved.or_else(|| Some(env::home_dir()?.join(self.usual_place)))
    }
}
