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
