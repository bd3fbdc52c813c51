//! Criteria that name tests.

use super::*;

#[track_caller]
fn named(given: Given<'_>, globs: &[&str], script: &str) -> String {
    Given { globs, ..given }.play(&format!("gate:unit | {script}")).of("named")
}

#[test]
fn each_glob_must_match_and_all_that_match_must_pass() {
    let rows: [(&str, &[&str], &str); 6] = [
        ("a b old! skipped?", &["a", "b"], "Pass; base Pass; 2 pass"),
        ("a b old skipped?", &["a", "old"], "Pass; base Fail; fixed old; 2 pass; proof"),
        ("a b old! skipped?", &["a", "absent"], "Fail (NoMatch); base Pass; 1 pass"),
        ("a b! old! skipped?", &["b"], "Fail (Tests); base Pass; broken b; 0 pass"),
        ("a b old! skipped?", &["old"], "Fail (Tests); base Fail; pre_existing old; 0 pass"),
        ("a b old! skipped?", &["skipped"], "Fail (Tests); base Fail; removed skipped; 0 pass"),
    ];
    for (candidate, globs, expected) in rows {
        let script = format!("base: a b old! skipped? | candidate: {candidate}");
        assert_eq!(named(Given::default(), globs, &script), expected, "{globs:?}");
    }
}

#[test]
fn a_test_that_the_candidate_wrote_or_gutted_is_no_proof() {
    let honest = "base: a old! | candidate: a old new | base's tests: a old | candidate's tests: a old! new!";
    assert_eq!(named(swapping(), &["old"], honest), "Pass; base Fail; fixed old; 1 pass; proof");
    assert_eq!(named(swapping(), &["new"], honest), "Pass; base Fail; 1 pass");
    for gutted in [
        "base: a old! | candidate: a old | base's tests: a old! | candidate's tests: a old",
        "base: a old! | candidate: a! old",
    ] {
        assert_eq!(named(swapping(), &["old"], gutted), "Pass; base Fail; fixed old; 1 pass");
    }
}

#[test]
fn making_the_tests_build_is_proof_unless_the_candidate_wrote_some_in_its_source() {
    let (script, plain) = ("base: NO-REPORT | candidate: a", Given::default());
    assert_eq!(named(plain, &["a"], script), "Pass; base Fail; 1 pass; proof");
    let inline = Given { adds_inline_tests: true, ..plain };
    assert_eq!(named(inline, &["a"], script), "Pass; base Fail; 1 pass");
}

#[test]
fn only_the_reports_of_the_gate_count() {
    let given = Given { globs: &["a"], ..Given::default() };
    let played = given.play("c1 | base: a | candidate: a\ngate:plain | candidate: PASS");
    assert_eq!(played.of("named"), "Error (NoReport); 0 pass");
}
