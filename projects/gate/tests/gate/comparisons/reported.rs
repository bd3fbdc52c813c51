//! Commands that leave a report.

use super::*;

const OWN: &str = "{id = 'c1', run = 'sh runner', report = 'junit'}";

#[test]
fn a_pass_takes_one_run_and_a_failure_two_once_the_base_is_known() {
    let trial = Trial::new("t a 'test ! -e bug'");
    assert_eq!(trial.judge("touch one", VERDICT).runs(), (1, 1));
    let passed = trial.judge("touch two", VERDICT);
    assert_eq!((passed.unit().as_str(), passed.runs()), ("Pass; base Pass; 2 pass", (1, 0)));
    let failed = trial.judge("touch bug", VERDICT);
    assert_eq!(failed.unit(), "Fail (Tests); base Pass; broken a; 1 pass");
    assert_eq!(failed.runs(), (2, 0));
}

#[test]
fn a_second_try_finds_nothing_that_the_first_left() {
    let trial = Trial::new("t a 'sh code'; touch code");
    let seen = trial.judge("echo 'test -e mark || ! touch mark' > code", VERDICT);
    assert_eq!(seen.unit(), "Fail (Tests); base Pass; broken a; 1 pass");
}

#[test]
fn an_old_failure_blocks_only_a_command_of_the_task() {
    let trial = Trial::new("t old 'test -e fix'");
    let asked = Asked { own: OWN, ..VERDICT };
    let left = trial.judge("touch other", asked);
    assert_eq!(left.unit(), "Pass; base Fail; pre_existing old; 1 pass");
    assert_eq!(left.of("c1"), "Fail (Tests); base Fail; pre_existing old; 1 pass");
    let fixed = trial.judge("touch fix", asked);
    assert_eq!(fixed.unit(), "Pass; base Fail; fixed old; 2 pass");
    assert_eq!(fixed.of("c1"), "Pass; base Fail; fixed old; 2 pass; proof");
}

#[test]
fn a_report_in_which_nothing_passes_is_an_error_unless_a_reviewer_will_see_why() {
    let skipping = Trial::new("t steady 'test ! -e skip || exit 77'");
    let seen = skipping.judge("touch skip", Asked { own: OWN, ..VERDICT });
    assert_eq!(seen.unit(), "Pass; base Pass; removed steady; 0 pass");
    assert_eq!(seen.of("c1"), "Error (BadReport); base Pass; removed steady; 0 pass");
    let seen = Trial::new("t steady 'exit 77'").judge("touch a", VERDICT);
    assert_eq!(seen.unit(), "Error (BadReport); base Pass; 0 pass");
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
fn passing_tests_do_not_excuse_a_run_that_is_wrong_in_another_way() {
    let gate = "check = [{id = 'unit', run = 'sh runner', report = 'junit', must_match = 'done'}]";
    let seen = Trial::with_gate("", gate).judge("touch a", VERDICT);
    assert_eq!(seen.unit(), "Fail (NoMatch); base Pass; 1 pass");
}

#[test]
fn a_base_with_no_report_fails_if_it_does_not_build_and_shows_nothing_if_it_cannot_be_set_up() {
    let unbuilt = Trial::new("echo false > build").judge("rm build", VERDICT);
    assert_eq!(unbuilt.unit(), "Pass; base Fail; added steady; 1 pass");
    let trial = Trial::with_gate("", &format!("setup = 'test -e tool'\ncheck = [{UNIT}]"));
    assert_eq!(trial.judge("touch tool", VERDICT).unit(), "Pass; base Error; added steady; 1 pass");
}

#[test]
fn finding_no_test_on_the_base_proves_nothing_if_the_candidate_wrote_one_in_its_source() {
    let own =
        "{id = 'found', run = 'ls', must_match = 'lib.rs'}, {id = 'built', run = 'ls lib.rs'}";
    let trial = Trial::with_gate("", "");
    let proofs = |script| {
        let seen = trial.judge(script, Asked { own, ..VERDICT });
        ["found", "built"].map(|criterion| seen.comparison.commands[&criterion.into()].proves)
    };
    assert_eq!(proofs("touch lib.rs"), [true, true]);
    assert_eq!(proofs("echo '#[test]' > lib.rs"), [false, true]);
}
