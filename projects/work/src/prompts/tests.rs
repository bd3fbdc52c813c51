use serde_json::json;
use whetstone_core::settings::Gate;
use whetstone_repo::Diff;

use super::*;
use crate::samples::{Sample, assert_has, parse, pending, ran, reviewed};

fn sample() -> Sample {
    let criteria = json!([
        {"id": "c1", "text": "It builds.", "run": "make all", "must_match": "^ok"},
        {"id": "c2", "text": "The README says why."},
        {"id": "c3", "text": "It doubles.", "tests": ["*doubles"]},
    ]);
    Sample::open("Explain")
        .with_contract("prompt", json!("Say why it is 42."))
        .with_contract("criteria", criteria)
        .with_contract("profile", json!({"name": "careful", "instructions": "Mind the gap."}))
        .with_contract("verifier", json!({"name": "strict", "instructions": "Be strict."}))
}

#[test]
fn a_worker_is_told_the_whole_task_and_how_it_is_checked() {
    let gate =
        parse(json!({"protected": ["ci/**"], "check": [{"id": "lint", "run": "make lint"}]}));
    let prompt = worker(&sample().history().current().contract, &gate, false, "It failed.");
    let task = ["# Explain", "Say why it is 42.", "Mind the gap.", "It failed.", "BLOCKED: reason"];
    assert_has(&prompt, &task);
    assert_has(&prompt, &["make all", "/^ok/", "says why", "*doubles", "make lint", "ci/**"]);
    assert!(!prompt.contains("Be strict."));
}

#[test]
fn a_new_claim_is_told_what_earlier_ones_left() {
    assert_eq!(earlier_work(&sample().history(), false), "");
    let retried = sample()
        .submitted("open", &[ran("c1", "fail", "no rule for all")])
        .with_event("set_aside", "Which file?")
        .with_event("verified", "Bookkeeping")
        .with_event("retried", "The first.");
    let told = earlier_work(&retried.history(), true);
    assert_has(
        &told,
        &["unfinished work", "c1 failed", "no rule for all", "Which file?", "The first."],
    );
    assert!(!told.contains("Bookkeeping"));

    // A failure under an earlier version of the contract says nothing about this one.
    assert!(
        !earlier_work(&retried.with("version", json!(2)).history(), true).contains("c1 failed")
    );
}

#[test]
fn a_reviewer_is_told_the_evidence_and_earlier_refusals_but_not_the_workers_account() {
    let history = sample()
        .submitted("claimed", &[reviewed("c2", "fail", "It says only Soon.")])
        .submitted("review", &[ran("c1", "pass", ""), pending("c2")])
        .history();
    let diff = |text: &str| Diff { text: text.into(), truncated: false };
    let review = Review {
        history: &history,
        attempt: &history.attempts[1],
        asked: &[&history.attempts[1].evidence[1]],
        diff: &diff("+Because"),
        since_refusal: Some(&diff("-Soon")),
    };
    let prompt = reviewer(&history.current().contract, &Gate::default(), true, Some(&review));
    assert_has(&prompt, &["Be strict.", "c2: The README says why.", "c1: pass", "+Because"]);
    assert_has(&prompt, &["It says only Soon.", "-Soon"]);
    assert!(!prompt.contains("Trust me.") && !prompt.contains("Mind the gap."));
}

#[test]
fn one_cause_is_told_once_however_many_tests_it_fails() {
    let broken =
        (0..20).map(|it| json!({"name": format!("test_{it}"), "message": "KeyError: 'SITE'"}));
    let mut tests = serde_json::to_value(whetstone_gate::Tests::default()).unwrap();
    let cases = (0..9).map(
        |it| json!({"name": format!("test_size[{it}]"), "message": format!("{it} is no size")}),
    );
    tests["broken"] = broken.chain(cases).collect();
    let mut unit = ran("gate:unit", "fail", "the whole log");
    unit["tests"] = tests;
    let told = earlier_work(&sample().submitted("open", &[unit]).history(), false);
    assert_eq!(["KeyError", "is no size"].map(|it| told.matches(it).count()), [1, 1], "{told}");
    assert_has(&told, &["test_4, and 15 more"]);
}
