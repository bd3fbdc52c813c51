//! When a command of the task is proof.

use super::*;

#[track_caller]
fn is_proof(given: Given<'_>, script: &str) -> bool {
    given.play(&format!("c1 | {script}")).commands[&"c1".into()].proves
}

#[test]
fn it_must_fail_on_the_base_and_pass_on_the_candidate() {
    for (script, expected) in [
        ("base: FAIL | candidate: PASS", true),
        ("base: NO-REPORT | candidate: a", true),
        ("base: FAIL | candidate: FAIL", false),
        ("base: PASS | candidate: PASS", false),
        ("base: TIMEOUT | candidate: PASS", false),
        ("base: FAULT | candidate: PASS", false),
        ("base: a!, a | candidate: a", false),
    ] {
        assert_eq!(is_proof(Given::default(), script), expected, "{script}");
    }
}

#[test]
fn it_has_to_hold_with_the_tests_of_the_base() {
    for (script, expected) in [
        ("base: FAIL | candidate: PASS | base's tests: PASS", true),
        ("base: FAIL | candidate: PASS | base's tests: FAIL", false),
        ("base: PASS | candidate: PASS", false),
        ("base: a! | candidate: a | base's tests: a | candidate's tests: a!", true),
        ("base: a! | candidate: a | base's tests: a! | candidate's tests: a", false),
        ("base: a! | candidate: a | base's tests: NO-REPORT | candidate's tests: a", false),
    ] {
        assert_eq!(is_proof(swapping(), script), expected, "{script}");
    }
}

/// A person may waive the check that fails, and no swap has been run then.
#[test]
fn beside_a_failing_check_it_counts_only_if_no_test_was_changed() {
    for own in ["base: FAIL | candidate: PASS", "base: a! | candidate: a"] {
        let script = format!("{own}\ngate:lint | base: PASS | candidate: FAIL");
        assert!(is_proof(Given::default(), &script), "{own}");
        assert!(!is_proof(swapping(), &script), "{own}");
    }
}

#[test]
fn finding_no_test_on_the_base_proves_nothing_if_the_candidate_wrote_one_in_its_source() {
    let inline = Given { adds_inline_tests: true, ..Given::default() };
    assert!(is_proof(Given::default(), "base: NO-MATCH | candidate: PASS"));
    assert!(!is_proof(inline, "base: NO-MATCH | candidate: PASS"));
    assert!(is_proof(inline, "base: FAIL | candidate: PASS"));
}
