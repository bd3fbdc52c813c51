//! Failures that say nothing about the change.

use super::*;
use crate::comparison::Stalemate::{self, FailsAlike, NoAnswer};

#[track_caller]
fn assert_rows(given: Given<'_>, rows: &[(&str, &str, Option<Stalemate>)]) {
    for (base, candidate, expected) in rows {
        let played = given.play(&format!("gate:a | base: {base} | candidate: {candidate}"));
        assert_eq!(played.commands[&"gate:a".into()].stalemate, *expected, "{base}; {candidate}");
    }
}

#[test]
fn a_check_with_no_report_shows_nothing_if_it_fails_twice_on_the_base() {
    assert_rows(
        Given::default(),
        &[
            ("FAIL", "FAIL", Some(FailsAlike)),
            ("NO-REPORT", "NO-REPORT", Some(FailsAlike)),
            ("FAIL, PASS", "FAIL", None),
            ("FAIL, FAULT", "FAIL", None),
            ("PASS", "FAIL", None),
            ("FAIL", "PASS", None),
            ("FAIL", "NO-SETUP", None),
            ("FAIL", "TIMEOUT", None),
            ("FAIL", "TAMPERS", None),
            ("FINDS a", "NO-REPORT", None),
            ("NO-REPORT", "FINDS a", Some(NoAnswer)),
            ("NO-SETUP", "FAIL", Some(NoAnswer)),
            ("FAULT", "FAIL", Some(NoAnswer)),
        ],
    );
}

#[test]
fn tests_are_not_judged_if_the_base_gives_no_results_either() {
    assert_rows(
        Given { are_test_runners: true, ..Given::default() },
        &[
            ("NO-SETUP", "NO-SETUP", Some(NoAnswer)),
            ("NO-REPORT", "NO-REPORT", Some(NoAnswer)),
            ("TIMEOUT", "TIMEOUT", Some(NoAnswer)),
            ("TAMPERS", "TAMPERS", Some(NoAnswer)),
            ("NO-SETUP", "a b!", Some(NoAnswer)),
            ("a!", "a! b!", Some(NoAnswer)),
            ("NO-SETUP", "a", None),
            ("NO-REPORT", "NO-SETUP", None),
            ("a b!", "NO-REPORT", None),
            ("a", "NO-SETUP", None),
            ("a", "a!", None),
            ("a!", "a b!", None),
        ],
    );
}
