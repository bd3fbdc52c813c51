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
