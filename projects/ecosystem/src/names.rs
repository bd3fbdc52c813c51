//! The ids of tests: matching them with globs, and telling which belong to one function.

#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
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

/// Whether the failing `id` stands for the whole of the test file at `path`, or for its package, as it
/// does when that cannot be loaded.
pub fn is_of_whole_file(id: &str, path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let names_file = |text: &str| text.ends_with(name) || text.ends_with(stem);
    match id.split_once("::") {
        Some((_, test)) => names_file(test) && test.contains(['.', '/']),
        None => names_file(id) || name.ends_with(".go"),
    }
}

/// The test that `id` is a further failure of, if it is one.
pub fn failing_test_of(id: &str) -> Option<&str> {
    id.split_once(FURTHER_FAILURE).map(|(test, _)| test)
}

/// Whether two ids are of one test, or of a test and its subtest, which in Go fail together.
pub fn fail_together(one: &str, other: &str) -> bool {
    let (outer, inner) = if one.len() < other.len() { (one, other) } else { (other, one) };
    let is_under = inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'));
    let name = format!("{}/", outer.rsplit("::").next().unwrap_or(outer));
    let has_subtests = languages::ALL.iter().any(|it| (it.test_ids.function_in)(&name).is_some());
    one == other || (is_under && has_subtests)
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

/// A test, or a group of tests, that a change has only renamed or moved.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Move {
    /// Its own name before, without those of its groups.
    pub old_name: String,
    /// The same, after.
    pub new_name: String,
    /// The name of its file before, up to the first dot.
    pub old_file: String,
    /// The same, after.
    pub new_file: String,
    /// A group stands only for its own id, and not for those of its tests.
    pub is_group: bool,
}

/// Pairs ids that only the base has with ids that only the candidate has, as `moves` account for.
pub fn follow<'a>(moves: &[Move], lost: &[&'a str], gained: &[&'a str]) -> Vec<(&'a str, &'a str)> {
    let (mut pairs, mut taken) = (Vec::new(), HashSet::new());
    for step in moves {
        let mut arrivals = HashMap::<_, Vec<_>>::new();
        for id in gained.iter().rev().filter(|id| !taken.contains(**id)) {
            if let Some(surroundings) = around(id, &step.new_name) {
                arrivals.entry(surroundings).or_default().push(*id);
            }
        }
        for id in lost {
            let surroundings =
                around(id, &step.old_name).filter(|it| !step.is_group || it.1.is_empty());
            let Some(fitting) = surroundings.and_then(|it| arrivals.get_mut(&it)) else { continue };
            // If the runner names files, the test must have run in the one that it moved to.
            let names_files =
                around(id, &step.old_file).is_some() && step.old_file != step.old_name;
            let place = fitting
                .iter()
                .rposition(|new| !names_files || around(new, &step.new_file).is_some());
            if let Some(place) = place.filter(|_| taken.insert(*id)) {
                let new = fitting.remove(place);
                taken.insert(new);
                pairs.push((*id, new));
            }
        }
    }
    pairs
}

/// If `name` is a whole part of `id`: whether it is that of a subtest in Go, and what follows it.
fn around<'a>(id: &'a str, name: &str) -> Option<(bool, &'a str)> {
    let is_edge = |letter: Option<char>| letter.is_none_or(|it| !it.is_alphanumeric() && it != '_');
    id.rmatch_indices(name).find_map(|(start, _)| {
        let (before, after) = (&id[..start], &id[start + name.len()..]);
        let is_subtest = before.ends_with('/') && before.contains("::");
        (is_edge(before.chars().next_back()) && is_edge(after.chars().next()))
            .then_some((is_subtest, after))
    })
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
