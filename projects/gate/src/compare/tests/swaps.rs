//! The two runs that swap the tests of the base and the candidate.

use super::*;

#[test]
fn the_tests_that_show_the_change_are_listed_at_the_cost_of_two_runs() {
    swapping().assert_unit(&[
        ("base: a old! | candidate: a old new idle | base's tests: a old | candidate's tests: a old! new! idle", "Pass; base Fail; fixed old; added idle; added new; proves new; 4 pass", "cbbbBC"),
        ("base: a | candidate: a new | base's tests: a | candidate's tests: NO-REPORT", "Pass; base Pass; added new; proves new; 2 pass", "cbBC"),
    ]);
}

#[test]
fn a_test_of_the_base_that_fails_twice_or_stops_running_is_changed() {
    swapping().assert_unit(&[
        ("base: a b c | candidate: a b c | base's tests: a! c | candidate's tests: a b c", "Pass; base Pass; changed a; changed b; 3 pass", "cbBBC"),
        ("base: a b old! | candidate: b old! new | base's tests: b old! | candidate's tests: a b old! new", "Pass; base Fail; removed a; pre_existing old; added new; 2 pass", "cbbbBC"),
    ]);
}

#[test]
fn chance_in_a_swap_changes_nothing_and_proves_nothing() {
    swapping().assert_unit(&[
        (
            "base: a | candidate: a new | base's tests: a!, a | candidate's tests: a new",
            "Pass; base Pass; added new; 2 pass",
            "cbBBC",
        ),
        (
            "flaky: a | base: a | candidate: a new | base's tests: a! | candidate's tests: a! new",
            "Pass; base Pass; added new; 2 pass",
            "cbBC",
        ),
    ]);
}

#[test]
fn tests_of_the_base_that_no_longer_build_are_changed_if_they_ever_built() {
    swapping().assert_unit(&[
        ("base: a | candidate: a | base's tests: NO-REPORT | candidate's tests: a", "Pass; base Pass; changed (the base's tests as a whole); 1 pass", "cbBC"),
        ("base: a | candidate: a | base's tests: a!, NO-REPORT | candidate's tests: a", "Pass; base Pass; changed (the base's tests as a whole); 1 pass", "cbBBC"),
        ("base: NO-REPORT | candidate: a | base's tests: NO-REPORT | candidate's tests: NO-REPORT", "Pass; base Fail; added a; proves a; 1 pass", "cbBC"),
    ]);
}

#[test]
fn nothing_is_swapped_for_a_failure_or_for_a_check_with_no_report() {
    swapping().assert_unit(&[
        ("base: a | candidate: a new!", "Fail (Tests); base Pass; broken new; 1 pass", "cb"),
        ("candidate: PASS", "Pass", "c"),
    ]);
}

#[test]
fn a_package_that_does_not_build_on_the_base_proves_only_its_added_tests() {
    swapping().assert_unit(&[(
        "remembered: p::a | candidate: p::a p::b | base's tests: p::a | candidate's tests: p!",
        "Pass; base Pass; added p::b; proves p::b; 2 pass",
        "cBC",
    )]);
}
