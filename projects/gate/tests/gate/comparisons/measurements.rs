//! What the loop asks before it measures.

use whetstone_gate::{CheckEvidence, Checked, Readiness, check_alone, check_both};

use super::*;

fn names(checks: &[CheckEvidence]) -> Vec<&str> {
    checks.iter().map(|it| it.check.as_str()).collect()
}

fn check<'a>(
    trial: &'a Trial,
    script: &str,
    on_note: impl Fn(&str, &Cancel) + Sync,
) -> Result<Checked<'a>, Fault> {
    let cancel = Cancel::new();
    let watcher = Watcher { cancel: &cancel, progress: &|note| on_note(note, &cancel) };
    check_both(&trial.judge, &trial.base, &trial.candidate(script), watcher)
}

#[test]
fn the_first_failure_ends_it() {
    let gate = "setup = 'test ! -e no-setup'
        check = [{id = 'a', run = 'test ! -e bug'}, {id = 'b', run = 'true'}]";
    let trial = Trial::with_gate("", gate);
    let cases: [(&str, &[&str], usize); 3] =
        [("touch no-setup", &["setup"], 0), ("touch bug", &["a"], 1), ("touch a", &["a", "b"], 4)];
    for (script, checks, runs) in cases {
        let count = Mutex::new(0);
        let on_note = |note: &str, _: &Cancel| {
            *count.lock().unwrap() +=
                usize::from(note.starts_with("running ") && !note.ends_with(')'));
        };
        let checked = check(&trial, script, on_note).unwrap();
        assert_eq!((names(&checked.checks), count.into_inner().unwrap()), (checks.to_vec(), runs));
        assert_eq!(matches!(checked.readiness, Readiness::Ready(_)), runs == 4);
    }
}

#[test]
fn weaker_tests_are_not_measured_and_a_swap_leaves_the_checkout_alone() {
    let trial = Trial::new("t a true");
    let readiness = |script| check(&trial, script, |_, _| {}).unwrap().readiness;
    assert!(matches!(readiness("touch gone-a"), Readiness::WeakensTests(tests) if tests == ["a"]));
    let Readiness::Ready(checkouts) = readiness("touch fast; t new true") else { panic!() };
    assert!(["fast", "tests/new"].iter().all(|path| checkouts.candidate.dir().join(path).exists()));
}

#[test]
fn a_repair_is_a_check_that_fails_on_the_base_or_a_test_that_is_fixed() {
    let gate = format!("check = [{{id = 'lint', run = 'test -e tidy'}}, {UNIT}]");
    let trial = Trial::with_gate("t old 'test -e fix'", &gate);
    let repaired = |script| match check(&trial, script, |_, _| {}).unwrap().readiness {
        Readiness::Ready(checkouts) => checkouts.repaired,
        _ => panic!("{script}"),
    };
    assert_eq!(names(&repaired("touch tidy")), ["lint"]);
    assert_eq!(names(&repaired("touch tidy fix")), ["lint", "unit"]);
}

#[test]
fn nothing_is_measured_against_a_base_that_cannot_be_run() {
    let trial = Trial::with_gate("", "check = [{id = 'a', run = 'true'}]");
    assert!(is_cancelled(check(&trial, "touch a", cancel_on_base)));
    trial.obstruct_base();
    assert!(matches!(check(&trial, "touch a", |_, _| {}), Err(Fault::Machine(_))));
}

#[test]
fn a_base_alone_is_blamed_only_for_what_fails_twice_and_not_for_old_tests() {
    let gate = format!("check = [{{id = 'a', run = 'sh a'}}, {{id = 'b', run = 'sh b'}}, {UNIT}]");
    let cases: [(&str, &[&str]); 4] = [
        ("luck a 1 > a; touch b", &[]),
        ("echo false > a; luck b '0 1' > b; t old false", &["a"]),
        ("touch a b; t steady false", &["unit"]),
        ("touch a b; t steady 'exit 77'", &["unit"]),
    ];
    for (base, blamed) in cases {
        let trial = Trial::with_gate(base, &gate);
        let watcher = Watcher { cancel: &Cancel::new(), progress: &|_| {} };
        assert_eq!(names(&check_alone(&trial.judge, &trial.base, watcher).unwrap().1), blamed);
    }
}
