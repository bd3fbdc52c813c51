//! Runs of only some tests.

use super::{Given, swapping};

const KNOWN: &str = "remembered: a b c d";

fn assert_rows(given: Given<'_>, rows: &[(&str, &str, &str)]) {
    for (script, expected, runs) in rows {
        given.assert_unit(&[(&format!("{KNOWN} | {script}"), expected, runs)]);
    }
}

#[test]
fn a_failure_is_confirmed_by_running_only_what_failed() {
    let broken = "Fail (Tests); base Pass; broken a; 3 pass";
    assert_rows(
        Given::default(),
        &[
            ("candidate: a! b c d | alone: a! | base alone: a", broken, "caA"),
            // It passes alone, so it may depend on the order, or on chance.
            ("candidate: a! b c d | alone: a | base alone: a", broken, "caAc"),
            (
                "candidate: a! b c d, a b c d | alone: a | base alone: a",
                "Pass; base Pass; flaky a; 4 pass",
                "caAc",
            ),
            // It fails alone on the base too, so that shows nothing.
            (
                "candidate: a! b c d, a b c d | alone: a! | base alone: a! | base: a b c d",
                "Pass; base Pass; flaky a; 4 pass",
                "caAbc",
            ),
            (
                "candidate: a! b c d | alone: a! | base alone: a! | base: a! b c d",
                "Pass; base Fail; pre_existing a; 3 pass",
                "caAbbb",
            ),
            ("candidate: a! b c d | base: a b c d", broken, "cbc"),
            (
                "candidate: a! b! c d | base: a b c d | alone: a! b!",
                "Fail (Tests); base Pass; broken a; broken b; 2 pass",
                "cbc",
            ),
        ],
    );
}

#[test]
fn a_test_that_still_fails_rejects_the_next_attempt_at_once() {
    let rejected = "Fail (Tests); broken a; 0 pass";
    let passes = "Pass; base Pass; 4 pass";
    assert_rows(
        Given::default(),
        &[
            ("suspects: a | sound: a | first: a! b", rejected, "f"),
            ("suspects: a | first: a! | base alone: a", rejected, "fA"),
            // The runner ran more than it was asked to, and nothing is known of that.
            ("suspects: a | sound: a | first: a! b!", rejected, "f"),
            ("suspects: a | sound: a | first: a b! | candidate: a b c d", passes, "fc"),
            ("suspects: a | first: a! | base alone: a! | candidate: a b c d", passes, "fAc"),
            ("suspects: a | sound: a | first: NO-REPORT | candidate: a b c d", passes, "fc"),
            ("suspects: e=wrong | first: e!=wrong", "Fail (Tests); broken e; 0 pass", "f"),
            (
                "suspects: e=wrong | first: e!=lonely | candidate: a b c d e",
                "Pass; base Pass; added e; 5 pass",
                "fc",
            ),
        ],
    );
}

#[test]
fn a_new_test_that_fails_rejects_at_once_and_one_that_passes_accepts_nothing() {
    assert_rows(
        Given::default(),
        &[
            ("written: e | first: e!", "Fail (Tests); broken e; 0 pass", "f"),
            (
                "written: e | first: e | candidate: a! b c d e | base: a b c d",
                "Fail (Tests); base Pass; broken a; added e; 4 pass",
                "fcbc",
            ),
            // One that was only extended may have failed on the base already.
            ("written: a | first: a! | candidate: a b c d", "Pass; base Pass; 4 pass", "fc"),
        ],
    );
}

#[test]
fn a_criterion_that_names_tests_has_no_answer_after_an_early_rejection() {
    let script = format!("gate:unit | {KNOWN} | suspects: a | sound: a | first: a! b");
    let answer = |globs| Given { globs, ..Given::default() }.play(&script).of("named");
    assert_eq!(answer(&["b"]), "Error (NoReport); 0 pass");
    assert_eq!(answer(&["a", "b"]), "Fail (Tests); broken a; 0 pass");
}

#[test]
fn only_the_added_tests_run_on_the_code_of_the_base() {
    let added = "candidate: a b c d e | base's tests: a b c d | candidate's tests: e!";
    let proves = "Pass; base Pass; added e; proves e; 5 pass";
    assert_rows(
        Given { only_writes: true, ..swapping() },
        &[
            (added, proves, "cBN"),
            ("candidate: a b c d | base's tests: a b c d", "Pass; base Pass; 4 pass", "cB"),
        ],
    );
    assert_rows(swapping(), &[(added, proves, "cBC")]);
}
