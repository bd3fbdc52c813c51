//! Rust's tests inside source files: `#[cfg(test)]` items, `#[test]` functions and documentation tests.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::additions::only_adds_tests;

static TEST_ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^#\[(cfg\((all\(|any\()?test\b|(\w+::)?test\b)").expect("it is valid")
});

/// A macro that takes the place of an assertion in all the code after it.
static ASSERTION_MACRO: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(macro_rules!\s*|as\s+)(assert|assert_eq|assert_ne|panic)\b")
        .expect("it is valid")
});

pub fn count_tests(source: &str) -> usize {
    source.matches("test]").count() + examples(source).len()
}

/// Whether `new` does more to the tests of `old` than add to them.
pub fn alters_tests(old: &str, new: &str) -> bool {
    let (old_items, kept) = (test_items(old), examples(new));
    let keeps_example = |example: &String| kept.iter().any(|it| it.starts_with(example));
    let only_adds =
        old_items.is_empty() || only_adds_tests(Path::new("lib.rs"), &old_items, &test_items(new));
    let redefinitions = |source| ASSERTION_MACRO.find_iter(source).count();
    !only_adds
        || redefinitions(new) > redefinitions(old)
        || !examples(old).iter().all(keeps_example)
}

/// The items that only tests compile. Each ends at the first line as far left as its attribute
/// that ends in a brace or a semicolon.
fn test_items(source: &str) -> String {
    let (mut items, mut open_at) = (String::new(), None);
    for line in source.lines() {
        let code = line.trim();
        let indent = line.len() - line.trim_start().len();
        if open_at.is_none() && TEST_ATTRIBUTE.is_match(code) {
            open_at = Some(indent);
        }
        if let Some(item_indent) = open_at {
            items.extend([line, "\n"]);
            if indent == item_indent && code.ends_with(['}', ';']) {
                open_at = None;
            }
        }
    }
    items
}

/// The fenced code of documentation comments, without the closing fence.
fn examples(source: &str) -> Vec<String> {
    let (mut examples, mut is_open) = (Vec::<String>::new(), false);
    let comments = source.lines().map(str::trim);
    for line in comments.filter_map(|line| line.strip_prefix("///").or(line.strip_prefix("//!"))) {
        if line.trim_start().starts_with("```") {
            is_open = !is_open;
            examples.extend(is_open.then(String::new));
        }
        if let Some(example) = examples.last_mut().filter(|_| is_open) {
            example.extend([line.trim(), "\n"]);
        }
    }
    examples.retain(|example| !example.starts_with("```text") && !example.starts_with("```ignore"));
    examples
}

#[cfg(test)]
mod tests {
    use super::alters_tests;

    const OLD: &str = "/// ```\n/// assert!(one() == 1);\n/// ```\nfn one() -> u8 {\n    1\n}\n\n\
        #[cfg(test)]\nmod tests {\n    #[test]\n    fn a() {\n        assert_eq!(one(), 1);\n    }\n}\n";

    #[test]
    fn code_may_change_and_tests_be_added_but_not_touched() {
        let alters = |from, to| alters_tests(OLD, &OLD.replace(from, to));
        assert!(!alters("    1\n", "    2 - 1\n"));
        assert!(!alters(
            "    }\n}",
            "    }\n\n    #[test]\n    fn b() {\n        return;\n    }\n}"
        ));
        assert!(alters("assert_eq!(one(), 1);", "one();"));
        assert!(alters("        assert_eq", "        return;\n        assert_eq"));
        assert!(alters("    #[test]\n", "    #[test]\n    #[should_panic]\n"));
        assert!(alters("one() == 1", "true"));
        assert!(alters("#[cfg(test)]", "#[cfg(any())]"));
    }
}
