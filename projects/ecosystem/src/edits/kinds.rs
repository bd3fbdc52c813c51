//! What a file among the tests is, going by its path.

use std::path::Path;
use std::sync::LazyLock;

use globset::{GlobBuilder, GlobSet};

use crate::languages;
use crate::manifest::Manifest;

/// The files that tools in any language load unasked.
static CONFIGURATION: LazyLock<GlobSet> = LazyLock::new(|| {
    let common =
        ["{.config,.github}/**", ".*{rc,ignore}*", "{,gnu}makefile", "justfile", "*.{ini,cfg,mk}"];
    at_any_depth(languages::ALL.iter().flat_map(|language| language.configuration).chain(&common))
});
/// A file that is named like this is a test, even if it is about configuration.
static TEST_FILES: LazyLock<GlobSet> = LazyLock::new(|| at_any_depth(&["*.{test,spec}.*"]));
/// Source code in these folders is the input of tests, so even its comments and layout may count.
static DATA: LazyLock<GlobSet> = LazyLock::new(|| {
    at_any_depth(&["{testdata,test_data,data,fixtures,__fixtures__}/**", "src/test/resources/**"])
});
/// Settings that no tool applies outside their folder, and the manifests of sample projects.
static LOCAL: LazyLock<GlobSet> = LazyLock::new(|| {
    at_any_depth(&[
        "{{ts,js}config*.json,.gitignore,.npmignore,.eslint*,.prettier*}",
        "{testdata,test_data,fixtures,__fixtures__}/**/{package.json,go.mod,*.{toml,ini,cfg}}",
    ])
});

/// Whether tools load the file at `path` unasked, as their settings.
pub fn is_configuration(path: &Path) -> bool {
    CONFIGURATION.is_match(path) && !TEST_FILES.is_match(path)
}

pub fn is_data(path: &Path) -> bool {
    DATA.is_match(path)
}

pub fn holds_only_for_its_folder(path: &Path) -> bool {
    LOCAL.is_match(path)
}

/// The kind of manifest that is at `path`, if one is.
pub fn manifest_at(path: &Path) -> Option<&'static Manifest> {
    let mut manifests = languages::ALL.iter().flat_map(|language| language.manifests);
    manifests.find(|manifest| path.ends_with(manifest.name))
}

fn at_any_depth<'a>(patterns: impl IntoIterator<Item = &'a &'a str>) -> GlobSet {
    let globs = patterns.into_iter().map(|pattern| {
        let pattern = format!("**/{pattern}");
        let mut glob = GlobBuilder::new(&pattern);
        glob.literal_separator(true).case_insensitive(true).empty_alternates(true);
        glob.build().expect("it is valid")
    });
    GlobSet::new(globs).expect("they are valid")
}
