//! The probe, in `whetstone check` and in a shift.

use serde_json::{Value, json};

use super::stage::{EXAM, GO, Language, PYTHON, RUST, Stage, TYPESCRIPT, verdicts, write};
use super::{assert_ends, assert_has};

fn probe(stage: &Stage, flag: &str) -> (i32, Value) {
    let output = stage.whetstone(["check", "--json", flag]).output().unwrap();
    let mut reply: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(reply["probe"].is_object(), "{reply:#}");
    (output.status.code().unwrap(), reply["probe"].take())
}

fn survivors_show_what_no_test_covers(language: &Language) {
    let stage = Stage::new(language);
    stage.sh(&language.whole());
    let (exit, untested) = probe(&stage, "--probe");
    assert_eq!(
        (exit, &untested["caught"], &untested["untried"]),
        (3, &json!(0), &json!(0)),
        "{untested:#}"
    );
    let first = &untested["survivors"][0];
    assert_eq!(first["path"], language.source[0]);
    assert_has(first["before"].as_str().unwrap(), &["n == 0"]);

    stage.sh(&language.write_tests("new", EXAM));
    let all = untested["survivors"].as_array().unwrap().len();
    assert_eq!(
        probe(&stage, "--probe"),
        (0, json!({"caught": all, "untried": 0, "survivors": []}))
    );
}

#[test]
fn in_python() {
    survivors_show_what_no_test_covers(&PYTHON);
}

#[test]
fn in_typescript() {
    survivors_show_what_no_test_covers(&TYPESCRIPT);
}

#[test]
fn in_rust() {
    survivors_show_what_no_test_covers(&RUST);
}

#[test]
fn in_go() {
    survivors_show_what_no_test_covers(&GO);
}

#[test]
fn a_hang_is_caught_and_neither_a_failure_to_load_nor_an_old_or_chance_failure_is() {
    let stage = Stage::new(&PYTHON);
    let chance = "import os\ndef test_always():\n    assert False\ndef test_by_chance():\n    \
                  once = os.environ['NOTES'] + '/once'\n    \
                  if 'unused = 2' in open('extra.py').read() and not os.path.exists(once):\n        \
                  open(once, 'w')\n        assert False\n";
    stage.write("tests/test_chance.py", chance);
    stage.write("extra.py", "");
    stage.commit("Add unsound tests");
    stage.write(
        "extra.py",
        "unused = 1\nfirst = {3: 0}[3]\ndef wait(n):\n    while n:\n        n -= 1\n",
    );
    stage.write("tests/test_wait.py", "from extra import wait\ndef test_wait():\n    wait(2)\n");

    let (exit, found) = probe(&stage, "--probe");
    let survivor =
        json!({"path": "extra.py", "line": 1, "before": "unused = 1", "after": "unused = 2"});
    assert_eq!((exit, found), (0, json!({"caught": 1, "untried": 0, "survivors": [survivor]})));
    assert!(stage.notes.join("once").exists());
    assert_eq!(probe(&stage, "--probe=1").1["untried"], 2);
}

#[test]
fn the_likeliest_tests_run_first_and_only_a_full_run_lets_a_mutant_survive() {
    let stage = Stage::new(&PYTHON);
    let slow = "import os, time, numbers_\ndef test_slow():\n    time.sleep(2)\n    \
                print(numbers_.sign(0), numbers_.sign(-1), file=open(os.environ['NOTES'] + '/slow', 'a'))\n";
    stage.write("tests/test_slow.py", slow);
    stage.commit("Add a slow test");
    stage.sh(&(PYTHON.whole() + &PYTHON.write_tests("new", &EXAM[..1])));

    let (_, found) = probe(&stage, "--probe");
    assert_eq!(
        (&found["caught"], found["survivors"].as_array().unwrap().len()),
        (&json!(2), 2),
        "{found:#}"
    );
    // It has seen both faults that survive, and not the one that makes 0 nothing.
    let seen = stage.noted("slow");
    assert_has(&seen, &["zero None", "zero positive"]);
    assert!(!seen.contains("None negative"), "{seen}");
}

#[test]
fn the_worker_gets_the_survivors_once_and_the_rest_go_to_the_reviewer_and_the_report() {
    let stage = Stage::new(&PYTHON);
    let add_one = PYTHON.write_tests("own", &EXAM[..1]) + "echo 'The rest needs none.'";
    stage
        .cast("worker", &[&PYTHON.whole(), &add_one])
        .cast("reviewer", &[&verdicts(&[("review", "pass")])]);

    assert_ends(&stage.play(&["--attempts", "1"]), "done", &[("landed", &[&stage.task])]);

    let prompts = stage.prompts("worker");
    assert_eq!(prompts.len(), 2);
    assert_has(&prompts[1], &["numbers_.py:3: `return 'zero'` became `return None`", "no attempt"]);
    assert_has(
        &stage.prompts("reviewer")[0],
        &["numbers_.py:4: `if n <= -1:` became `if n < -1:`"],
    );
    let known = "read by a reviewer; tests caught 2 of 4 planted faults (missed: numbers_.py:4, numbers_.py:5)";
    assert_has(&stage.run(["report"]), &[known]);
    assert_eq!(
        (&stage.landed()["attempts"], &stage.task(&stage.task)["attempts"]),
        (&json!(1), &json!(1))
    );
}

#[test]
fn a_draft_that_failed_still_lands_on_a_persons_waiver() {
    let stage = Stage::new(&PYTHON);
    let run = "python -c 'import numbers_; assert numbers_.sign(0) == \"zero\"'";
    let criteria =
        json!([{"text": "Zero.", "run": run}, {"id": "never", "text": "No.", "run": "false"}]);
    let task = stage.add(json!({"title": "Zero", "criteria": criteria}));
    stage.cast(
        "worker",
        &[&write("numbers_.py", "def sign(n):\n    return 'positive' if n else 'zero'\n")],
    );
    assert_ends(&stage.play(&["--attempts", "1", &task]), "done", &[("needs_person", &[&task])]);
    stage.run(["tasks", "waive", &task, "never", "--reason", "It cannot hold."]);
    crate::support::wait_until("the landing", || stage.task(&task)["state"] == "accepted");
}
