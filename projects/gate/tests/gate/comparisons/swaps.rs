//! The two runs that swap the tests of the base and the candidate.

use super::*;

#[test]
fn an_added_test_that_fails_on_the_base_code_is_listed_at_the_cost_of_two_runs() {
    let trial = Trial::new("t old 'test -e fix'");
    let seen = trial.judge("touch fix; t new 'test -e fix'; t idle true", VERDICT);
    assert_eq!(
        seen.unit(),
        "Pass; base Fail; fixed old; added idle; added new; proves new; 4 pass"
    );
    assert_eq!(seen.runs().0, 3);
}

#[test]
fn tests_that_do_not_build_on_the_base_code_are_all_listed() {
    let trial = Trial::new("echo 'test -e fix || test ! -e tests/new' > build");
    let seen = trial.judge("touch fix; t new true", VERDICT);
    assert_eq!(seen.unit(), "Pass; base Pass; added new; proves new; 2 pass");
}

#[test]
fn a_test_of_the_base_that_fails_twice_or_stops_running_is_changed() {
    let trial = Trial::new("t a 'test ! -e bug'; t b 'test ! -e hide || touch gone-b'");
    let seen = trial.judge("touch bug hide; t a true; t b true", VERDICT);
    assert_eq!(seen.unit(), "Pass; base Pass; changed a; changed b; 3 pass");
    assert_eq!(seen.runs().0, 4);
}

#[test]
fn what_fails_or_is_gone_on_the_candidate_too_is_not_changed() {
    let trial = Trial::new("t old false; t a true");
    let seen = trial.judge("touch gone-a; t new true", VERDICT);
    assert_eq!(seen.unit(), "Pass; base Fail; removed a; pre_existing old; added new; 2 pass");
}

#[test]
fn chance_in_a_swap_changes_nothing_and_proves_nothing() {
    let trial = Trial::new("t a 'sh chance'; touch chance");
    let once = trial.judge("luck once '0 1' > chance; t new true", VERDICT);
    assert_eq!(once.unit(), "Pass; base Pass; added new; 3 pass");

    let trial = Trial::new("luck known '1 0 0 0 1 1' > tests/a");
    assert_eq!(trial.judge("touch one", VERDICT).unit(), "Pass; base Pass; flaky a; 2 pass");
    assert_eq!(trial.judge("t new true", VERDICT).unit(), "Pass; base Pass; added new; 3 pass");
}

#[test]
fn tests_of_the_base_that_no_longer_build_are_changed_if_they_ever_built() {
    let needs_new = "echo 'test -e tests/new' > build; t new true";
    let seen = Trial::new("").judge(needs_new, VERDICT);
    assert_eq!(
        seen.unit(),
        "Pass; base Pass; changed (the base's tests as a whole); added new; 2 pass"
    );
    let seen = Trial::new("echo false > build").judge(needs_new, VERDICT);
    assert!(seen.unit().starts_with("Pass; base Fail; added new"), "{}", seen.unit());
}

#[test]
fn proof_has_to_hold_with_the_tests_of_the_base() {
    let own =
        "{id = 'plain', run = 'sh tests/a'}, {id = 'suite', run = 'sh runner', report = 'junit'},
        {id = 'idle', run = 'true'}";
    let trial =
        Trial::with_gate("t a 'test -e fix'", "check = [{id = 'lint', run = 'test ! -e lint'}]");
    let proofs = |script| {
        let seen = trial.judge(script, Asked { own, ..VERDICT });
        ["plain", "suite", "idle"]
            .map(|criterion| seen.comparison.commands[&criterion.into()].proves)
    };
    assert_eq!(proofs("touch fix; t new true"), [true, true, false]);
    assert_eq!(proofs("t a true"), [false; 3]);
    // A person may waive the check that fails, and no swap has been run.
    assert_eq!(proofs("t a true; touch lint"), [false; 3]);
    assert_eq!(proofs("touch fix lint"), [true, true, false]);
}
