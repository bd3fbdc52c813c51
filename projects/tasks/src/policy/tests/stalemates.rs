//! Checks that the base keeps from saying anything.

use super::*;

/// `unit` reports tests, `lint` reports findings, and `make` has no report.
fn gate() -> Gate {
    parse(json!({"check": [
        {"id": "unit", "run": "test", "report": "junit"},
        {"id": "lint", "run": "lint", "report": "findings"},
        {"id": "make", "run": "make"},
    ]}))
}

/// For each check: `pass`, `fail`, or the stalemate in which it fails.
fn results(words: &str) -> Comparison {
    let mut comparison = Comparison { changed_files: 0, ..proven() };
    for (id, word) in ["gate:unit", "gate:lint", "gate:make"].into_iter().zip(words.split(' ')) {
        let mut compared = seen(if word == "pass" { "pass" } else { "fail" }, Some("pass"));
        compared["stalemate"] = json!(Some(word).filter(|word| word.contains('_')));
        comparison.commands.insert(id.into(), parse(compared));
    }
    comparison
}

#[test]
fn a_change_fails_only_for_its_own_fault() {
    for (words, expected) in [
        ("pass pass pass", Answer::Pass),
        ("pass fails_alike pass", Answer::Pass),
        ("pass pass fails_alike", Answer::Review),
        ("no_answer pass pass", Answer::Unjudged),
        ("no_answer pass fails_alike", Answer::Unjudged),
        ("no_answer fail pass", Answer::Fail),
        ("fail fails_alike fails_alike", Answer::Fail),
    ] {
        assert_eq!(decide_change(&gate(), &results(words)).unwrap().0, expected, "{words}");
    }
}

#[test]
fn only_a_shift_does_without_a_check_and_only_if_another_proves_something() {
    let mut without_tests = gate();
    without_tests.checks.remove(0);
    for (is_in_shift, gate, words, expected) in [
        (true, gate(), "pass fails_alike fails_alike", State::Accepted),
        (false, gate(), "pass pass fails_alike", State::Claimed),
        (true, gate(), "no_answer pass pass", State::Claimed),
        (true, without_tests, "pass pass fails_alike", State::Claimed),
    ] {
        let mut model = claimed(&person(), json!([command("c1")]));
        (model.gate, model.execution().is_in_shift) = (gate, is_in_shift);
        model.submit(1, &results(words)).unwrap();
        assert_eq!(model.state(), expected, "{words}");
    }
}
