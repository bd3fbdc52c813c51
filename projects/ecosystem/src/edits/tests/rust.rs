use super::{END, Sample, assert_new_files, review};

const LIBRARY: Sample = Sample {
    path: "src/lib.rs",
    text: r#"//! Sums.
//!
//!     assert_eq!(calc::half(2), 1);

/// Twice `n`.
///
/// ```
/// # use calc::double;
/// assert!(double(1) == 2);
/// ```
///
/// ```text
/// n * 2
/// ```
pub fn double(n: u8) -> u8 {
    n * 2
}

pub fn half(n: u8) -> u8 {
    n / 3
}

proptest! {
    #[test]
    fn is_even(n in 0..9) { assert!(double(n) % 2 == 0) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Six.
    #[test]
    fn doubles() {
        let mut expected = vec![6];
        assert_eq!(vec![super::double(3)], expected);
    }

    #[tokio::test]
    async fn rows() -> Result<()> {
        for (n, twice) in [(1, 2)] {
            assert_eq!(double(n), twice);
        }
        Ok(())
    }

    #[test]
    #[should_panic]
    fn overflows() {
        double(200);
    }
}
"#,
};

#[test]
fn the_code_may_change_and_tests_be_added() {
    LIBRARY.assert_free(&[
        ("n / 3", "n / two::TWO"),
        ("pub fn half", "mod sums;\npub use sums::*;\n…"),
        ("Twice `n`.", "The double."),
        ("/// n * 2", "/// n + n"),
        ("/// Six.", "// The number six."),
        ("pub fn half", "/// ```\n/// calc::half(1);\n/// ```\n…"),
        ("== 2);\n", "…/// assert_eq!(double(0), 0);\n"),
        ("    /// Six.", "    #[test]\n    fn b() {\n        let mut n = 0;\n        n += 1;\n        return;\n    }\n\n…"),
        ("    /// Six.", "    use std::{fmt::{self, Write}, io as input};\n    const TEN: u8 = 10;\n…"),
        ("(1, 2)", "…, (2, 4)"),
        ("fn doubles", "fn is_twice"),
        ("/// assert!(double(1) == 2);", "/// // Twice one.\n/// assert!(double(1)==2);"),
        ("        Ok(())", "        assert_eq!(parse(\"1\")?, half(2));\n…"),
        ("        assert_eq!(vec", "        assert!(!expected.is_empty() && super::double(0) == 0);\n…"),
        ("vec![super::double(3)], expected)", "\n            vec![super::double(3)],\n            expected,\n        )"),
        (END, "#[cfg(test)]\nmod more;"),
    ]);
}

#[test]
fn whatever_else_is_done_to_a_test_needs_a_review() {
    let anchor = "        assert_eq!(vec![super::double(3)], expected);\n";
    LIBRARY.assert_reviewed(&[
        ("vec![6]", "vec![15]"),
        (anchor, "        super::double(3);\n"),
        (anchor, "        return;\n…"),
        (anchor, "        let expected = vec![super::double(3)];\n…"),
        (anchor, "        assert!({ expected = vec![double(3)]; true });\n…"),
        (anchor, "        assert!(true, \"{}\", return);\n…"),
        (anchor, "        assert!(expected.pop().is_some());\n…"),
        (anchor, "        assert!(expected.adjust());\n…"),
        (anchor, "        assert!(fill(&mut expected));\n…"),
        (anchor, "        assert_or_return!(false);\n…"),
        (anchor, "…        fn double(_: u8) -> u8 { 6 }\n"),
        ("        double(200)", "        assert!(false);\n…"),
        ("    fn doubles", "    #[ignore]\n…"),
        ("    fn doubles", "    #[should_panic]\n…"),
        ("#[cfg(test)]", "#[cfg(any())]"),
        ("    use super::*;", "    #![cfg(any())]\n…"),
        ("    use super::*;", "…\n    fn double(_: u8) -> u8 { 6 }"),
        ("    use super::*;", "…\n    use crate::fake::double;"),
        ("    use super::*;", "…\n    use crate::fake::*;"),
        ("    use super::*;", "…\n    #[macro_use]\n    mod fake;"),
        ("    use super::*;", "…\n    #[ctor::ctor]\n    fn first() {}"),
        ("    use super::*;", "…\n    fn r#double(_: u8) -> u8 { 6 }"),
        ("% 2 == 0", "< 99"),
        ("pub fn half", "macro_rules! assert_eq {\n    ($($any:tt)*) => {};\n}\n…"),
        ("pub fn half", "use fake::nothing as assert;\n…"),
    ]);
}

#[test]
fn whatever_else_is_done_to_an_example_needs_a_review() {
    LIBRARY.assert_reviewed(&[
        ("double(1) == 2", "true"),
        ("half(2), 1", "half(0), 0"),
        ("/// ```\n", "/// ```no_run\n"),
        ("/// ```\n", "/// ```ignore\n"),
        ("/// assert!(double", "/// # return;\n…"),
        ("== 2);\n", "…/// # fn double(_: u8) -> u8 { 2 }\n"),
    ]);
}

#[test]
fn added_tests_are_told_from_added_code() {
    let adds = |edit| {
        let new = LIBRARY.edited(edit);
        let file = (LIBRARY.path, Some(LIBRARY.text.as_bytes()), Some(new.as_bytes()));
        review("cargo test", &[file], &[]).adds_inline_tests
    };
    assert!(adds((END, "#[test]\nfn more() {}")));
    assert!(adds((END, "proptest! { #[test] fn more() {} }")));
    assert!(adds((END, "/// ```\n/// more();\n/// ```\npub fn more() {}")));
    assert!(!adds((END, "pub fn more() {}")));
    assert!(adds((END, "fn unfinished(")));
}

#[test]
fn a_file_of_tests_is_compared_whole() {
    let text = "/// Its help.\n#[derive(Parser)]\nstruct Args;\n\nconst HALF: u8 = 3;\n\n\
                #[test]\nfn half() {\n    assert_eq!(calc::half(6), HALF);\n}\n";
    let tests = Sample { path: "tests/calc.rs", text };
    tests.assert_free(&[(END, "#[test]\nfn again() {}"), ("#[test]", "// A comment.\n…")]);
    tests.assert_reviewed(&[("= 3", "= 2"), ("Its help", "Other help"), (END, "impl Args {}")]);
    assert_new_files(false, &[("tests/more.rs", text)]);
}

#[test]
fn imports_may_be_regrouped_but_not_redirected() {
    let text = "use calc::{half, sums::{self, add}};\n#[test]\nfn a() { assert_eq!(half(add()), sums::ONE); }\n";
    let tests = Sample { path: "tests/calc.rs", text };
    let all = "calc::{half, sums::{self, add}};";
    tests.assert_free(&[
        ("half,", "double, …"),
        (all, "calc::sums;\nuse calc::half;\nuse calc::sums::add;"),
    ]);
    tests.assert_reviewed(&[
        ("half,", "double as half,"),
        ("sums::{", "fake::sums::{"),
        ("use", "#[cfg(any())]\n…"),
    ]);
}
