//! The one interface that every language fills in.

use std::collections::BTreeSet;
use std::path::Path;

use whetstone_core::Result;

use crate::anatomy::Anatomy;
use crate::base::Surroundings;
use crate::commands::Commands;
use crate::files::Files;
use crate::manifest::Manifest;
use crate::part::{Part, Project};
use crate::syntax::Syntax;
use crate::tree::Node;

/// All that Whetstone knows about one language.
pub struct Language {
    /// How the names of its source files end.
    pub suffixes: &'static [&'static str],
    /// Its part of the gate that `init` proposes, if the project has tests in this language.
    pub propose: fn(&Project<'_>) -> Result<Option<Part>>,
    /// Where its projects are, and which commands belong to them.
    pub projects: Projects,
    /// Globs for the files that hold no test, but that a runner or a checker loads unasked.
    pub configuration: &'static [&'static str],
    /// The tools whose settings matter only if a check runs them, each with the programs that do.
    pub optional_tools: &'static [(&'static str, &'static str)],
    /// For a file of settings with this name and text: the part that can affect a check.
    pub essence: fn(&str, &str, &Commands) -> Option<String>,
    /// The files that list its dependencies and also configure runners.
    pub manifests: &'static [Manifest],
    /// How its code is built, if the exam and the probe can read it.
    pub anatomy: Option<&'static Anatomy>,
    /// How to read its tests.
    pub syntax: &'static dyn Syntax,
    /// How to find the tests in a source file, if they can stand among the code.
    pub inline_tests: Option<Inline>,
    /// Whether tests would load the new file at a path in place of another, given the base's files.
    pub shadows: fn(&str, &BTreeSet<String>, &Surroundings<'_>) -> Result<bool>,
    /// How its runners name tests.
    pub test_ids: TestIds,
    /// Where its tools keep things.
    pub tools: Tools,
}

impl Language {
    /// Whether the file at `path` is written in it.
    pub fn is_of(&self, path: &Path) -> bool {
        let path = path.as_os_str().as_encoded_bytes();
        self.suffixes.iter().any(|suffix| path.ends_with(suffix.as_bytes()))
    }
}

/// How a language's projects lie in a repository.
#[derive(Clone, Copy)]
pub struct Projects {
    /// A folder with a file of one of these names is a project.
    pub manifests: &'static [&'static str],
    /// The words that show a command to be one of the language's tools, with spaces between.
    pub programs: &'static str,
    /// Whether the project with these files builds and tests the one in a folder below it too.
    pub includes: fn(&Files, &str) -> Result<bool>,
    /// Whether its runner finds the tests in such a folder in any case.
    pub runner_descends: bool,
}

impl Projects {
    pub fn is_at(&self, files: &Files, dir: &str) -> bool {
        self.manifests.iter().any(|name| files.has(&crate::paths::join(dir, name)))
    }
}

/// How to find the tests that stand among the code of a source file.
#[derive(Clone, Copy)]
pub struct Inline {
    /// A file of only the statements that are for tests.
    pub items: for<'s> fn(&Node<'s>) -> Node<'s>,
    /// How many tests a file has.
    pub count: fn(&Node<'_>) -> usize,
    /// Whether an edit leaves alone all else that those tests rest on, and the examples.
    pub keeps_the_rest: fn(&Node<'_>, &Node<'_>) -> bool,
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
    /// The user's variables that they read. A name may end in `*`.
    pub variables: &'static [&'static str],
    /// More of those, whose values are paths that the tools must be able to read.
    pub path_variables: &'static [&'static str],
    /// Variables that make them behave in a sandbox. `{NAME}` stands for another's value.
    pub overrides: &'static [(&'static str, &'static str)],
    /// More of those, which make them give up at once where there is no network.
    pub offline: &'static [(&'static str, &'static str)],
    /// Folders of the home that hold toolchains. With `/*` at the end, setup may add to them.
    pub installations: &'static [&'static str],
    /// Files of the home that hold their settings.
    pub settings: &'static [&'static str],
    /// What they keep from one run to the next.
    pub caches: &'static [Cache],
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
        variables: &[],
        path_variables: &[],
        overrides: &[],
        offline: &[],
        installations: &[],
        settings: &[],
        caches: &[],
        home_variables: &[],
        build_folders: &[],
        scratch_folders: &[],
        alias: |_| None,
        runs: |_, _| false,
    };
}

/// A folder in which a tool keeps things for its next run.
pub struct Cache {
    /// The variable that moves it.
    pub variable: &'static str,
    /// What is in it.
    pub holds: Holds,
    /// If the tool looks for its settings there too: its usual place in the home, and the file.
    pub settings: Option<(&'static str, &'static str)>,
}

/// What is in a cache, which decides who may share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    /// Downloads that setup copies into the checkout, so that checks do not need them.
    Downloads,
    /// Downloads that checks use where they are.
    Packages,
    /// What any run may add to.
    Builds,
}

impl Cache {
    pub(crate) const fn new(variable: &'static str, holds: Holds) -> Self {
        Self { variable, holds, settings: None }
    }
}
