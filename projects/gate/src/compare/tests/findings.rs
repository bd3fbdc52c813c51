//! Checkers, which are judged by their findings.

use super::*;

#[test]
fn only_findings_that_the_base_lacks_fail_a_check() {
    Given::default().assert_unit(&[
        (
            "base: FINDS a b | candidate: FINDS a",
            "Pass; base Fail; no new findings; 1 old, 1 fixed",
            "cb",
        ),
        ("base: FINDS a | candidate: FINDS", "Pass; base Fail; no new findings; 1 fixed", "cb"),
        (
            "base: FINDS a | candidate: FINDS a a",
            "Fail (Findings); base Fail; 1 new finding; 1 old",
            "cb",
        ),
        (
            "base: FINDS a | candidate: CRASHES a",
            "Error (BadReport); base Fail; no new findings; 1 old",
            "cb",
        ),
        (
            "remembered: FINDS a | candidate: FINDS a",
            "Pass; base Fail; no new findings; 1 old",
            "c",
        ),
        // The checker has been upgraded since.
        (
            "remembered: FINDS a | base: FINDS a b | candidate: FINDS a b",
            "Pass; base Fail; no new findings; 2 old",
            "cb",
        ),
    ]);
}

#[test]
fn a_command_of_the_task_must_find_nothing() {
    let script = "c1 | base: FINDS a | candidate: FINDS a\nc2 | base: FINDS a | candidate: FINDS";
    let played = Given::default().play(script);
    assert_eq!(played.of("c1"), "Fail (Findings); base Fail; no new findings; 1 old");
    assert_eq!(played.of("c2"), "Pass; base Fail; no new findings; 1 fixed; proof");
}
