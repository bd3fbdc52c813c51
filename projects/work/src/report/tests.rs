use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};
use whetstone_core::Code;
use whetstone_store::Timestamp;

use super::*;
use crate::samples::{Sample, Shelf, caller, parse, pending, ran, reviewed, waived};
use crate::stop::StopReason;

fn at(second: usize) -> Timestamp {
    (UNIX_EPOCH + Duration::from_secs(second as u64)).into()
}

/// The report on a journal with one of `entries` each second. A shift that runs has for a minute.
fn report_on(entries: &[Value], is_running: bool, tasks: &[Sample]) -> Result<Report> {
    let line = |(second, entry): (usize, &Value)| {
        let mut line = entry.clone();
        line["at"] = json!(at(second));
        parse(line)
    };
    let folder = Folder { id: "night".into(), dir: "shift".into() };
    let lines = entries.iter().enumerate().map(line);
    let (mut report, assignment) = replay::replay(&folder, lines, is_running.then(|| at(60)))?;
    let shelf = Shelf(tasks.to_vec());
    tasks::add_needs(&mut report, &assignment, &shelf, &caller())?;
    tasks::add_tasks(&mut report, &assignment, &shelf, &caller())?;
    Ok(report)
}

/// As release 0.2 wrote it, with no version.
fn began() -> Value {
    json!({"event": "began", "branch": "night", "agent": "codex", "named": [], "label": null})
}

fn ended() -> Value {
    json!({"event": "ended", "reason": "done", "detail": null})
}

fn took(task: &str) -> Value {
    json!({"event": "took", "task": task})
}

fn turn_began(name: &str, role: &str) -> Value {
    json!({"event": "turn_began", "subject": "t", "role": role, "attempt": 1, "transcript": name})
}

fn turn_ended(name: &str, charged: bool) -> Value {
    let usage = json!({"input_tokens": 10, "output_tokens": 1, "cost_usd": 0.25});
    json!({"event": "turn_ended", "transcript": name, "ending": "it ended", "usage": usage, "charged": charged})
}

/// The ids in each of the report's lists of tasks.
fn lists(report: &Report) -> [String; 4] {
    ["needs_you", "landed", "unfinished", "not_started"].map(|list| {
        let report = json!(report);
        let ids = report[list].as_array().unwrap().iter().map(|it| it["task"].as_str().unwrap());
        ids.collect::<Vec<_>>().join(" ")
    })
}

#[test]
fn a_shift_with_no_end_is_running_or_was_killed() {
    for (last, is_running, reason, duration_s) in [
        (ended(), false, Some(StopReason::Done), 1),
        (ended(), true, Some(StopReason::Done), 1),
        (turn_began("a", "worker"), true, None, 60),
        (turn_began("a", "worker"), false, Some(StopReason::Interrupted), 1),
    ] {
        let report = report_on(&[began(), last], is_running, &[]).unwrap();
        assert_eq!((report.stop_reason, report.duration_s), (reason, duration_s));
    }
}

#[test]
fn turns_that_overlap_are_told_apart() {
    let judged = json!({"event": "judged", "transcript": "a", "result": "landed"});
    let [a, b, c] = ["a", "b", "c"].map(|name| turn_began(name, "worker"));
    let journal = [began(), a, b, turn_ended("b", false), turn_ended("a", true), judged, c];
    let report = report_on(&journal, true, &[]).unwrap();
    let turns = report
        .attempts
        .iter()
        .map(|it| json!([it.transcript, it.duration_s, it.counted, it.result]));
    assert_eq!(
        turns.collect::<Value>(),
        json!([
            ["shift/a", 3, true, "landed"],
            ["shift/b", 1, false, "it ended"],
            ["shift/c", null, false, null]
        ])
    );
    assert_eq!((report.usage.tokens(), report.usage.cost_usd), (22, Some(0.5)));
}

#[test]
fn each_task_is_in_one_list_by_how_it_stands_now() {
    let tasks = [
        Sample::open("done").submitted("accepted", &[]).landed(),
        Sample::open("unlanded").submitted("accepted", &[]),
        Sample::open("asked").submitted("review", &[pending("c1")]),
        Sample::open("older").set_aside("blocked", "Why?"),
        Sample::open("given-back"),
        Sample::open("night").with("labels", json!(["night"])),
        Sample::open("behind").with("blocked_by", json!(["older"])),
    ];
    for (filter, value, not_started) in [
        ("label", json!(null), "night behind"),
        ("label", json!("night"), "night"),
        ("named", json!(["behind", "done"]), "behind"),
    ] {
        let mut journal = vec![began()];
        journal[0][filter] = value;
        journal.extend(["given-back", "done", "asked", "unlanded", "done"].map(took));
        let report = report_on(&journal, false, &tasks).unwrap();
        assert_eq!(lists(&report), ["older unlanded asked", "done", "given-back", not_started]);
        let needs =
            report.needs_you.iter().map(|it| json!([it.setback, it.text, it.command, it.blocks]));
        assert_eq!(
            needs.collect::<Value>(),
            json!([
                ["blocked", "Why?", "whetstone tasks retry older --note '...'", 1],
                [null, "It is accepted, but has not landed.", "whetstone tasks land unlanded", 0],
                [null, "It builds.", "whetstone tasks review asked", 0],
            ])
        );
    }
}

#[test]
fn what_holds_up_the_most_comes_first_and_a_blocked_task_comes_before_a_review() {
    let in_review = |id| Sample::open(id).submitted("review", &[pending("c1")]);
    let behind = |id, needs: &[&str]| Sample::open(id).with("blocked_by", json!(needs));
    let tasks = [
        in_review("alone"),
        in_review("wide"),
        in_review("deep"),
        Sample::open("blocked").set_aside("blocked", "Why?"),
        behind("a", &["wide", "deep"]),
        behind("b", &["deep"]),
        behind("c", &["a", "b"]),
    ];
    let needs = report_on(&[began()], false, &tasks).unwrap().needs_you;
    let needs: Vec<_> = needs.iter().map(|it| (it.task.as_str(), it.blocks)).collect();
    assert_eq!(needs, [("deep", 3), ("wide", 2), ("blocked", 0), ("alone", 0)]);
}

#[test]
fn a_review_is_a_persons_once_the_reviewer_has_had_its_turn_or_cannot_have_it() {
    let tasks = [Sample::open("t").submitted("review", &[pending("c1")])];
    let had_its_turn = json!({"event": "reviewed", "task": "t", "attempt": 1});
    for (journal, is_running, needs_you) in [
        (vec![began(), took("t")], true, ""),
        (vec![began(), took("t"), had_its_turn], true, "t"),
        (vec![began(), took("t")], false, "t"),
        (vec![began()], true, "t"),
    ] {
        assert_eq!(lists(&report_on(&journal, is_running, &tasks).unwrap())[0], needs_you);
    }
}

#[test]
fn a_landed_task_shows_what_it_rests_on_and_the_attempts_that_counted() {
    let evidence =
        [ran("c1", "pass", ""), reviewed("c2", "pass", "Seen."), waived(ran("c3", "fail", ""))];
    let tasks =
        [Sample::open("t").submitted("claimed", &[]).submitted("accepted", &evidence).landed()];
    let mut journal = vec![began(), took("t")];
    for (name, role, attempt, charged) in [
        ("a", "worker", 1, false),
        ("b", "worker", 1, true),
        ("c", "reviewer", 1, true),
        ("d", "worker", 2, true),
        ("e", "worker", 2, true),
    ] {
        let mut began = turn_began(name, role);
        began["attempt"] = attempt.into();
        journal.extend([began, turn_ended(name, charged)]);
    }
    let report = report_on(&journal, false, &tasks).unwrap();
    let landed = &report.landed[0];
    assert_eq!(report.count_of(crate::Role::Worker), 2);
    assert_eq!(
        json!([landed.reviewed, landed.waived, landed.attempts]),
        json!([["c2"], ["c3"], 2])
    );
}

#[test]
fn a_record_that_cannot_be_reported_on_says_why() {
    let mut newer = began();
    newer["version"] = json!(2);
    for (journal, code, advice) in [
        (vec![newer], Code::StoreTooNew, "Upgrade"),
        (vec![ended()], Code::StateDamaged, "first line"),
        (vec![began(), took("elsewhere")], Code::NotFound, "--server"),
    ] {
        let error = report_on(&journal, false, &[]).unwrap_err();
        assert!(error.code == code && error.message.contains(advice), "{error:?}");
    }
}
