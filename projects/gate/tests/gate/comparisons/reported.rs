//! Commands that leave a report.

use super::*;

#[test]
fn the_base_is_remembered_and_a_second_try_finds_nothing_that_the_first_left() {
    let trial = Trial::new("t a 'sh code'; touch code");
    let passed = trial.judge("touch one", VERDICT);
    assert_eq!((passed.unit().as_str(), passed.runs()), ("Pass; base Pass; 2 pass", (1, 1)));
    let failed = trial.judge("echo 'test -e mark || ! touch mark' > code", VERDICT);
    assert_eq!(failed.unit(), "Fail (Tests); base Pass; broken a; 1 pass");
    assert_eq!(failed.runs(), (2, 1));
}

#[test]
fn a_test_that_was_flaky_once_gets_five_tries_from_then_on() {
    let trial = Trial::new("t a 'sh chance'; touch chance");
    let first = trial.judge("luck first 1 > chance", VERDICT);
    assert_eq!(first.unit(), "Pass; base Pass; flaky a; 2 pass");
    let later = trial.judge("luck later '1 1 1' > chance", VERDICT);
    assert_eq!((later.unit(), later.runs()), (first.unit(), (4, 0)));
}

#[test]
fn each_side_runs_with_the_tests_of_the_other() {
    let trial = Trial::new("t a 'test ! -e bug'; t old 'test -e fix'");
    let script = "touch fix bug; t a true; t new 'test -e fix'";
    let seen = trial.judge(script, Asked { named: &["old"], ..VERDICT });
    assert_eq!(seen.unit(), "Pass; base Fail; changed a; fixed old; added new; proves new; 4 pass");
    assert_eq!(seen.of("named"), "Pass; base Fail; fixed old; 1 pass; proof");
    assert_eq!(seen.runs(), (4, 3));
}

#[test]
fn a_base_that_does_not_build_fails_and_a_test_in_a_source_file_is_no_proof() {
    let trial = Trial::new("echo false > build");
    let seen = trial.judge(
        "rm build; echo '#[test] fn a() {}' > lib.rs",
        Asked { named: &["steady"], ..VERDICT },
    );
    assert_eq!(seen.unit(), "Pass; base Fail; added steady; 1 pass");
    assert_eq!(seen.of("named"), "Pass; base Fail; 1 pass");
}

#[test]
fn a_report_is_read_although_the_output_does_not_match_and_a_name_that_it_lacks_has_a_log() {
    let gate = "check = [{id = 'unit', run = 'sh runner', report = 'junit', must_match = 'done'}]";
    let trial = Trial::with_gate("", gate);
    let mut seen = trial.judge("touch a", Asked { named: &["absent"], ..VERDICT });
    assert_eq!(
        [seen.unit(), seen.of("named")],
        ["Fail (NoMatch); base Pass; 1 pass", "Fail (NoMatch); 0 pass"]
    );
    seen.comparison.attach_logs().unwrap();
    let evidence = &seen.comparison.commands[&"named".into()].evidence;
    assert!(evidence.log_path.is_file() && seen.comparison.logs[&evidence.log_sha256].is_empty());
}

#[test]
fn a_test_that_begins_to_fail_by_itself_is_blamed_on_no_change() {
    let trial = Trial::new("luck date '0 0 1 1 1 1 1 1 1' > tests/a");
    assert_eq!(trial.judge("touch one", VERDICT).unit(), "Pass; base Pass; 2 pass");
    for (script, runs) in [("touch two", (1, 3)), ("touch three", (1, 0))] {
        let seen = trial.judge(script, VERDICT);
        assert_eq!((&*seen.unit(), seen.runs()), ("Pass; base Fail; pre_existing a; 1 pass", runs));
    }
}

#[test]
fn a_runner_that_runs_all_when_it_is_asked_for_some_is_not_asked_again() {
    let gate = "check = [{id = 'unit', run = 'sh runner pytest', report = 'junit'}]";
    let trial =
        Trial::with_gate("for name in a b c d; do t t::$name \"! test -e $name\"; done", gate);
    let asked = |script| {
        let seen = trial.judge(script, VERDICT);
        assert!(seen.unit().starts_with("Fail (Tests)"), "{}", seen.unit());
        seen.notes.iter().filter(|note| note.starts_with("running 1 of the tests")).count()
    };
    assert_eq!([asked("touch a"), asked("touch b")], [1, 0]);
}
