//! The ids of tests: matching them with globs, and telling which belong to one function.

use std::sync::LazyLock;

use regex::Regex;

/// What stands between the parts of an id. Runners and people differ in which they write.
static SEPARATOR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\.py\b(::)?|::| > |[/.]").expect("it is valid"));
static WORD_WITH_DIGIT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[[:alnum:].-]*[0-9][[:alnum:].-]*").expect("it is valid"));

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
    match name.split_once('/') {
        Some((function, _)) if function.starts_with("Test") => format!("{place}{function}/"),
        _ => format!("{place}{}", WORD_WITH_DIGIT.replace_all(name, "#")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_matches_whole_parts_however_they_are_joined() {
        let id = "tests.test_dates::test_iso[2024-01]";
        for glob in [
            "test_iso",
            "tests/test_dates.py",
            "tests/test_dates.py::test_iso",
            "*iso*",
            "test_is?",
            id,
        ] {
            assert!(TestGlob::new(glob).matches(id), "{glob}");
        }
        for glob in ["iso", "test_date", "test_iso[2024-02]", "tests::test_iso", "(", ""] {
            assert!(!TestGlob::new(glob).matches(id), "{glob}");
        }
    }

    #[test]
    fn parameters_are_no_part_of_a_function() {
        assert_eq!(function_of("m::test_a[xq-3]"), "m::test_a");
        assert_eq!(function_of("a/b::TestSort/qzx"), "a/b::TestSort/");
        assert_eq!(function_of("v2.test.js::parses 0.25 days"), "v2.test.js::parses # days");
    }
}
