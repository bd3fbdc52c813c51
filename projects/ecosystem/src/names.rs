//! The ids of tests: matching them with globs, and telling which belong to one function.

#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use regex::Regex;

use crate::languages;

/// What stands between the parts of an id. Runners and people differ in which they write.
static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| {
    let suffixes = languages::ALL.iter().filter_map(|language| language.test_ids.dropped_suffix);
    let suffixes: Vec<_> = suffixes.map(regex::escape).collect();
    Regex::new(&format!(r"({})\b(::)?|::| > |[/.]", suffixes.join("|"))).expect("it is valid")
});
static WORD_WITH_DIGIT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[[:alnum:].-]*[0-9][[:alnum:].-]*").expect("it is valid"));

/// The id of a failure that belongs to no test, group or file.
pub(crate) const OUTSIDE_ANY_TEST: &str = "(outside any test)";
/// Follows the name of a group, for a failure of the group itself.
pub(crate) const OUTSIDE_ITS_TESTS: &str = " (outside its tests)";
/// The id of a failure that Node counts and does not name.
pub(crate) const UNNAMED_PARENT: &str = "(a test with subtests)";
/// Follows the id of a test, for one of its several failures. A label and `]` follow it.
pub(crate) const FURTHER_FAILURE: &str = " [failure ";
/// Vitest's suite for errors that belong to no test.
pub(crate) const VITEST_ERRORS: &str = "vitest unhandled errors";

static MOCHA_HOOK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(^|::|/)"(before|after) (all|each)" hook"#).expect("it is valid")
});
static SCRIPT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[^:]+\.[cm]?[jt]sx?(::|$)").expect("it is valid"));

/// Whether `id` is in a report only while it fails, as a hook is. It is no test that could be removed.
pub fn is_only_a_failure(id: &str) -> bool {
    let marks =
        [OUTSIDE_ANY_TEST, OUTSIDE_ITS_TESTS, UNNAMED_PARENT, FURTHER_FAILURE, VITEST_ERRORS];
    marks.iter().any(|mark| id.contains(mark)) || MOCHA_HOOK.is_match(id)
}

/// The test that `id` is a further failure of, if it is one.
pub fn failing_test_of(id: &str) -> Option<&str> {
    id.split_once(FURTHER_FAILURE).map(|(test, _)| test)
}

/// Whether `id` begins with the path of a JavaScript file. Under Node 20, only the id of a whole
/// file does.
pub fn names_a_script(id: &str) -> bool {
    SCRIPT.is_match(id)
}

/// Names tests. `*` is any text and `?` any letter. It matches whole parts of an id, such as a
/// file, a class or a function, and then covers all that comes under them.
#[derive(Clone, Debug)]
pub struct TestGlob(Option<Regex>);

impl TestGlob {
    /// Any text is a glob. One too long to compile matches nothing.
    pub fn new(glob: &str) -> Self {
        let parts = SEPARATOR.replace_all(glob.trim(), "/");
        let literal = regex::escape(parts.trim_matches('/'));
        let pattern = literal.replace(r"\*", ".*").replace(r"\?", ".");
        Self(Regex::new(&format!(r"(?s)(^|/){pattern}($|/|\[| ?#[0-9]+$)")).ok())
    }

    /// Whether it names the test `id`.
    pub fn matches(&self, id: &str) -> bool {
        self.0.as_ref().is_some_and(|regex| regex.is_match(&SEPARATOR.replace_all(id, "/")))
    }
}

/// `id` without what may be a parameter: what is in brackets, a Go subtest, or any word with a digit.
pub fn function_of(id: &str) -> String {
    if let Some((function, _)) = id.split_once('[') {
        return function.to_owned();
    }
    let (place, name) = id.split_at(id.rfind("::").map_or(0, |start| start + 2));
    match languages::ALL.iter().find_map(|language| (language.test_ids.function_in)(name)) {
        Some(function) => format!("{place}{function}/"),
        None => format!("{place}{}", WORD_WITH_DIGIT.replace_all(name, "#")),
    }
}
