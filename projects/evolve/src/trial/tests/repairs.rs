//! What counts as repairing a check.

use super::*;
use crate::baseline::CheckName;

/// Judges a slower candidate, which only a repair can get accepted. Gives the rounds that it took.
fn slower(rounds: &[&str], known: Option<Baseline>) -> (Result<Findings>, usize) {
    let mut lab = Scripted { rounds, ..Scripted::new(&|it| cost(it.pick(100, 500))) };
    (lab.judge_under(&frozen(""), known), lab.checked)
}

fn known_to_fail(checks: &[&str]) -> Option<Baseline> {
    let failures: Vec<_> = checks.iter().copied().map(failed_check).collect();
    Some(Baseline::first(&commit(PARENT), &frozen("").digest().unwrap(), &failures))
}

#[test]
fn a_repair_is_kept_without_being_faster_and_its_cost_is_told() {
    let found = slower(&["answer"; 4], None).0.unwrap();
    assert_eq!(
        found.ruling.detail,
        "The change repairs answer, which the Parent has never passed: cost 100 -> 500, gain \
         -400.0%, from 10 pairs of measurements."
    );
    let baseline = found.baseline.unwrap();
    assert_eq!((baseline.commit, baseline.value), (commit(CANDIDATE), Some(500.0)));
}

#[test]
fn a_repair_needs_a_score_unless_the_parent_has_none_either() {
    for (parent, expected) in [("100", "bad_metric"), ("", "accepted")] {
        let benchmark = |it: &Visit<'_>| cost(it.pick(parent, ""));
        let mut lab = Scripted { rounds: &["answer"; 4], ..Scripted::new(&benchmark) };
        assert_eq!(lab.judge_under(&frozen(""), None).unwrap().outcome(), expected);
    }
}

#[test]
fn the_parent_must_fail_the_same_check_and_the_candidate_pass_in_each_of_four_rounds() {
    let rows: [(&[&str], &str, usize); 7] = [
        (&["one", "one", "one", "one"], "accepted", 4),
        (&["one two", "one", "one two", "one"], "accepted", 4),
        (&[""], "not_better", 1),
        (&["one", "two"], "not_better", 2),
        (&["one", "one", "one", ""], "not_better", 4),
        (&["REJECT"], "check_failed", 1),
        (&["one", "REJECT"], "check_failed", 2),
    ];
    for (rounds, expected, count) in rows {
        let (found, checked) = slower(rounds, None);
        let found = found.unwrap();
        assert_eq!((found.outcome().as_str(), checked), (expected, count), "{rounds:?}");
        assert_eq!(
            found.ruling.repaired.join(" "),
            if expected == "accepted" { "one" } else { "" }
        );
    }
}

#[test]
fn a_check_that_has_ever_passed_on_the_parent_cannot_be_repaired() {
    let after_a_rejected_run = measured("", |_| cost(100)).baseline;
    let after_its_own_run = measured("", |it| cost(it.pick(100, 90))).baseline;
    for known in [after_a_rejected_run, after_its_own_run, known_to_fail(&["other"])] {
        let found = slower(&["luck"; 4], known).0.unwrap();
        assert_eq!(found.outcome(), "not_better");
        assert_eq!(found.baseline.unwrap().flaky, [CheckName::Check("luck".into())]);
    }
}

#[test]
fn no_check_has_passed_while_the_setup_fails_and_a_flaky_setup_is_the_fault_of_the_machine() {
    assert_eq!(slower(&["unit"; 4], known_to_fail(&["setup"])).0.unwrap().outcome(), "accepted");
    let error = slower(&["setup"], known_to_fail(&[])).0.err().unwrap();
    assert!(error.message.contains("setup failed on the Parent"), "{error}");
}
