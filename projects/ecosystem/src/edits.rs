//! What a change to one file does to a project's tests.
//!
//! Running the tests cannot show that an assertion was gutted, since the code is still right. That
//! has to be read from the change, or else one task could weaken a test and the next break the code.
//! Every answer here errs towards a review.

#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::LazyLock;

use globset::{GlobBuilder, GlobSet};

use crate::additions::only_adds_tests;
use crate::effects::Effects;
pub use crate::language::InlineTests;
use crate::language::Language;
use crate::languages;
pub use crate::manifest::Manifest;
use crate::syntax::Reach;
use crate::tree::Node;

/// The files that tools in any language load unasked.
static CONFIGURATION: LazyLock<GlobSet> = LazyLock::new(|| {
    let common =
        ["{.config,.github}/**", ".*{rc,ignore}*", "{,gnu}makefile", "justfile", "*.{ini,cfg,mk}"];
    at_any_depth(languages::ALL.iter().flat_map(|language| language.configuration).chain(&common))
});
/// A file that is named like this is a test, even if it is about configuration.
static TEST_FILES: LazyLock<GlobSet> = LazyLock::new(|| at_any_depth(&["*.{test,spec}.*"]));
/// Source code in these folders is the input of tests, so even its comments and layout may count.
static DATA: LazyLock<GlobSet> =
    LazyLock::new(|| at_any_depth(&["{testdata,test_data,data,fixtures,__fixtures__}/**"]));

/// Whether changing a file among the tests from `old` to `new` could weaken a test that was there.
/// `None` stands for a file that does not exist. For manifests, see [`manifest_at`].
pub fn alters_tests(path: &Path, old: Option<&[u8]>, new: Option<&[u8]>) -> bool {
    if CONFIGURATION.is_match(path) && !TEST_FILES.is_match(path) {
        return true;
    }
    let Some(language) = language_of(path) else { return old.is_some() && old != new };
    let is_harmless = match old {
        None => is_harmless_file(language, path, new.unwrap_or_default()),
        Some(_) if old == new => return false,
        Some(_) if DATA.is_match(path) => return true,
        Some(old) => is_harmless_edit(language, path, old, new.unwrap_or_default()),
    };
    is_harmless != Some(true) || (is_module(path) && inline_tests(path, old, new).are_altered)
}

/// Whether a source file at `path` can hold tests among its code.
pub fn may_have_inline_tests(path: &Path) -> bool {
    language_of(path).is_some_and(|language| language.inline_tests.is_some())
}

/// What changing a source file from `old` to `new` does to the tests among its code.
pub fn inline_tests(path: &Path, old: Option<&[u8]>, new: Option<&[u8]>) -> InlineTests {
    let Some(compare) = language_of(path).and_then(|language| language.inline_tests) else {
        return InlineTests::default();
    };
    match (decode(old.unwrap_or_default()), decode(new.unwrap_or_default())) {
        (Some(old), Some(new)) => compare(&old, &new),
        _ => InlineTests::UNKNOWN,
    }
}

/// Whether the code names the test file at `path`, and so would not build without it.
pub fn is_module(path: &Path) -> bool {
    may_have_inline_tests(path) && path.iter().any(|part| part == "src")
}

/// Whether tests would import a new file at `path` in place of one of the files of `code`.
pub fn shadows<'a>(path: &Path, code: impl Iterator<Item = &'a Path>) -> bool {
    let Some(language) = language_of(path) else { return false };
    language.shadows.is_some_and(|shadows| {
        shadows(path, &code.filter(|file| is_written_in(language, file)).collect::<Vec<_>>())
    })
}

/// The kind of manifest that is at `path`, if one is.
pub fn manifest_at(path: &Path) -> Option<&'static Manifest> {
    let mut manifests = languages::ALL.iter().flat_map(|language| &language.manifest);
    manifests.find(|manifest| path.ends_with(manifest.name))
}

/// `None` if the file cannot be read.
fn is_harmless_file(language: &Language, path: &Path, bytes: &[u8]) -> Option<bool> {
    let (syntax, path, text) = (language.syntax, path.to_string_lossy(), decode(bytes)?);
    let (nothing, file) = (Node::default(), syntax.dialect(&path, &text)?.parse(&text)?);
    Some(match syntax.reach(&file) {
        _ if syntax.is_configuration(&path, &file) => false,
        Reach::Itself => true,
        Reach::SharedState => !Effects::new(syntax, &nothing, &file).patches(&file),
        Reach::OtherFiles => false,
    })
}

/// `None` if either version cannot be read.
fn is_harmless_edit(language: &Language, path: &Path, old: &[u8], new: &[u8]) -> Option<bool> {
    let (syntax, path) = (language.syntax, path.to_string_lossy());
    let (old, new) = (decode(old)?, decode(new)?);
    let old = syntax.dialect(&path, &old)?.parse(&old)?;
    let new = syntax.dialect(&path, &new)?.parse(&new)?;
    Some(!syntax.is_configuration(&path, &new) && only_adds_tests(syntax, &old, &new))
}

/// Languages disagree on whether a carriage return alone ends a comment, so it could hide a line
/// from the parser or from the compiler.
fn decode(bytes: &[u8]) -> Option<String> {
    let text = str::from_utf8(bytes).ok()?.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    (!text.contains(['\r', '\0'])).then_some(text)
}

fn language_of(path: &Path) -> Option<&'static Language> {
    languages::ALL.into_iter().find(|language| is_written_in(language, path))
}

fn is_written_in(language: &Language, path: &Path) -> bool {
    let path = path.as_os_str().as_encoded_bytes();
    language.suffixes.iter().any(|suffix| path.ends_with(suffix.as_bytes()))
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
