//! What the loop asks before it measures.

use whetstone_gate::{CheckEvidence, check_alone};

use super::*;

const MEASUREMENT: Asked<'static> = Asked { purpose: Purpose::Measurement, ..VERDICT };

fn names(checks: &[CheckEvidence]) -> Vec<&str> {
    checks.iter().map(|it| it.check.as_str()).collect()
}

#[test]
fn the_first_failure_ends_it() {
    let gate = "setup = 'test ! -e no-setup'
        check = [{id = 'a', run = 'test ! -e bug'}, {id = 'b', run = 'true'}]";
    let trial = Trial::with_gate("", gate);
    for (script, checks, runs) in [("touch no-setup", "setup", 0), ("touch bug", "a", 1)] {
        let seen = trial.judge(script, MEASUREMENT);
        assert_eq!(names(&seen.comparison.checks), [checks]);
        assert_eq!((seen.runs(), seen.has_checkouts), ((runs, 0), false));
    }
    let sound = trial.judge("touch a", MEASUREMENT);
    assert_eq!((sound.runs(), sound.has_checkouts), ((2, 2), true));
    assert!(!trial.judge("touch a", VERDICT).has_checkouts);
}

#[test]
fn weaker_tests_are_not_measured_and_a_swap_leaves_the_checkout_alone() {
    let trial = Trial::new("t a true");
    assert!(!trial.judge("touch gone-a", MEASUREMENT).has_checkouts);
    let candidate = trial.candidate("touch fast; t new true");
    let plan = Plan::new(&trial.base, &candidate, Purpose::Measurement);
    let watcher = Watcher { cancel: &Cancel::new(), progress: &|_| {} };
    let checkouts = compare(&trial.judge, &plan, watcher).unwrap().1.unwrap();
    assert!(["fast", "tests/new"].iter().all(|path| checkouts.candidate.dir().join(path).exists()));
}

#[test]
fn a_repair_is_a_check_that_fails_on_the_base_or_a_test_that_is_fixed() {
    let gate = format!("check = [{{id = 'lint', run = 'test -e tidy'}}, {UNIT}]");
    let trial = Trial::with_gate("t old 'test -e fix'", &gate);
    let repaired = |script| trial.judge(script, MEASUREMENT).comparison.base_failures;
    assert_eq!(names(&repaired("touch tidy")), ["lint"]);
    assert_eq!(names(&repaired("touch tidy fix")), ["lint", "unit"]);
}

#[test]
fn nothing_is_measured_against_a_base_that_cannot_be_run() {
    let trial = Trial::with_gate("", "check = [{id = 'a', run = 'true'}]");
    let cancelling = Asked { on_note: &cancel_on_base, ..MEASUREMENT };
    assert!(is_cancelled(trial.try_judge("touch a", cancelling)));
    trial.obstruct_base();
    let seen = trial.judge("touch a", MEASUREMENT);
    assert!(seen.comparison.base_fault.is_some() && !seen.has_checkouts);
}

#[test]
fn a_base_alone_is_blamed_only_for_what_fails_twice_and_not_for_old_tests() {
    let gate = format!("check = [{{id = 'a', run = 'sh a'}}, {{id = 'b', run = 'sh b'}}, {UNIT}]");
    let cases: [(&str, &[&str]); 2] =
        [("luck a 1 > a; touch b", &[]), ("echo false > a; luck b '0 1' > b; t old false", &["a"])];
    for (base, blamed) in cases {
        let trial = Trial::with_gate(base, &gate);
        let watcher = Watcher { cancel: &Cancel::new(), progress: &|_| {} };
        assert_eq!(names(&check_alone(&trial.judge, &trial.base, watcher).unwrap().1), blamed);
    }
}
