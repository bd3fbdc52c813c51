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

#[test]
fn an_id_follows_a_move_only_to_the_test_that_moved() {
    let [old_name, new_name, old_file, new_file] = ["one", "uno", "a", "b"].map(String::from);
    let moves = [Move { old_name, new_name, old_file, new_file, is_group: false }];
    for (lost, gained, follows) in [
        ("t.a::one", "t.b::uno", true),
        ("t.a::one[1]", "t.b.Class::uno[1]", true),
        ("group one", "other uno", true),
        ("t.a::one[1]", "t.b::uno[2]", false),
        ("t.a::one", "t.c::uno", false),
        ("t.a::none", "t.b::uno", false),
        ("p::one", "p::Fake/uno", false),
    ] {
        assert_eq!(follow(&moves, &[lost], &[gained]).len(), usize::from(follows), "{gained}");
    }
    assert_eq!(follow(&moves, &["a.A::one", "a.B::one"], &["b.A::uno"]).len(), 1);
}

#[test]
fn only_a_go_test_fails_together_with_what_is_under_it() {
    for (one, other, expected) in [
        ("a/b::TestSort", "a/b::TestSort", true),
        ("a/b::TestSort", "a/b::TestSort/empty", true),
        ("a/b::TestSort/empty", "a/b::TestSort/empty/nil", true),
        ("a/b::TestSort/empty", "a/b::TestSort/one", false),
        ("a/b::TestSort", "a/b::TestSorted/empty", false),
        ("a.test.js::joins a", "a.test.js::joins a/b", false),
    ] {
        assert_eq!(fail_together(one, other), expected, "{one} and {other}");
        assert_eq!(fail_together(other, one), expected, "{other} and {one}");
    }
}
