//! Commands that are judged by their exit code.

use super::*;

#[test]
fn a_check_runs_on_the_base_only_if_it_fails() {
    Given::default().assert_unit(&[
        ("candidate: PASS", "Pass", "c"),
        ("base: PASS | candidate: FAIL", "Fail (Exit); base Pass", "cb"),
        ("base: FAIL | candidate: FAIL", "Fail (Exit); base Fail", "cbb"),
        ("base: TIMEOUT | candidate: FAIL", "Fail (Exit); base Error", "cb"),
    ]);
}

#[test]
fn a_command_of_the_task_runs_on_the_base_in_any_case_but_for_a_merge() {
    let script = "c1 | base: FAIL | candidate: PASS
        c2 | base: PASS | candidate: PASS
        gate:a | candidate: PASS";
    let played = Given::default().play(script);
    let found = ["c1", "c2", "gate:a"].map(|id| played.of(id));
    assert_eq!(found, ["Pass; base Fail; proof", "Pass; base Pass", "Pass"]);
    assert_eq!(played.runs, "cbcbc");
    assert_eq!(Given { is_merge: true, ..Given::default() }.play(script).runs, "ccc");
}

#[test]
fn a_base_that_cannot_be_run_is_not_tried_again() {
    let played =
        Given::default().play("gate:a | base: FAULT | candidate: FAIL\ngate:b | candidate: FAIL");
    assert_eq!([played.of("gate:a"), played.of("gate:b")], ["Fail (Exit)"; 2]);
    assert_eq!(played.runs, "cbc");
}

#[test]
fn the_first_failure_can_end_it_all() {
    let given = Given { stops_at_first_failure: true, ..Given::default() };
    for (first, runs) in [
        ("candidate: FAIL", "c"),
        ("candidate: PASS", "cc"),
        ("base: a | candidate: a!", "cbc"),
        ("base: a b! | candidate: a b!", "cbbbc"),
    ] {
        assert_eq!(
            given.play(&format!("gate:a | {first}\ngate:b | candidate: PASS")).runs,
            runs,
            "{first}"
        );
    }
}
