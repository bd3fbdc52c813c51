//! What a person finds in the morning: the total gain, the report, and a way to undo a run.

use std::fs;

use serde_json::json;

use super::{attempt, open, outcome, project, project_with, solidify, text, waive};
use crate::support::failure;

#[test]
fn a_loop_that_ends_measures_its_start_and_its_parent_afresh() {
    let repo = project("max_runs = 3\n[sandbox]\nreadable = ['~/load']");
    let load = repo.outer.join("home/load");
    repo.write("program.sh", format!("echo METRIC cost=$(($(cat cost) * $(cat {load:?})))"));
    repo.commit("Depend on the machine's load");
    let client = &mut repo.serve();
    // The first run is measured on a busy machine, which must not flatter the total.
    fs::write(&load, "3").unwrap();
    attempt(client, &[("cost", "80")]);
    fs::write(&load, "1").unwrap();
    waive(&repo, client, &[("cost", "50")]);
    assert_eq!(client.ok("swarm_status", json!({})).get("closing"), None);
    assert!(repo.run(["evolve", "log"]).starts_with("To measure the total gain"));

    let last = attempt(client, &[]);
    let closing = json!({
        "name": "cost", "start": 100.0, "parent": 50.0, "gain": 50.0, "interval": [50.0, 50.0], "pairs": 10,
    });
    assert_eq!((text(&last["stop_reason"]), &last["closing"]), ("max_runs", &closing));
    assert_eq!(client.ok("swarm_status", json!({}))["closing"], closing);
    assert!(repo.run(["evolve", "log"]).starts_with("Total gain: cost 100 -> 50, gain +50.0%"));

    fs::write(&load, "2").unwrap();
    assert_eq!(repo.json(["evolve", "measure"])["closing"]["start"], 200.0);
    assert_eq!(repo.json(["evolve", "revert", "2"])["closing"]["parent"], 160.0);
    fs::write(&load, "").unwrap();
    failure(&repo.json(["evolve", "measure"]), "check_failed");
    assert!(repo.run(["evolve", "log"]).starts_with("The total gain could not be measured"));
}

#[test]
fn a_revert_keeps_later_runs_and_is_judged_by_the_gate() {
    let repo = project_with("echo METRIC cost=$(($(cat cost) - $(ls | grep -c trick)))", "");
    repo.write("answer", "41\n");
    repo.commit("Break the answer");
    let client = &mut repo.serve();
    let repair = attempt(client, &[("answer", "42")]);
    assert!(text(&repair["detail"]).starts_with("The change repairs answer"), "{repair}");
    for edit in [("trick", ""), ("cost", "90"), ("cost", "80")] {
        waive(&repo, client, &[edit]);
    }
    attempt(client, &[("bench.sh", "")]);
    let before = repo.git(["rev-parse", "whetstone/evolve"]);
    for (run, code) in
        [("1", "check_failed"), ("3", "merge_conflict"), ("5", "no_change"), ("9", "not_found")]
    {
        failure(&repo.json(["evolve", "revert", run]), code);
    }
    repo.run(["evolve", "revert", "2", "--reason", "It is a trick"]);
    assert_eq!(repo.git(["rev-parse", "whetstone/evolve^"]), before);
    assert_eq!(repo.git(["diff", "--name-status", &before, "whetstone/evolve"]), "D\ttrick");
    failure(&repo.json(["evolve", "revert", "2"]), "no_change");
    failure(&repo.json(["evolve", "accept", "2", "--skip-validation"]), "no_change");

    let tick = open(client, &[("trick", "")]);
    assert!(text(&tick["brief"]).contains("[reverted] Lesson: It is a trick"), "{tick}");
    failure(&repo.json(["evolve", "revert", "4"]), "run_open");
    assert_eq!(outcome(&solidify(client, &tick)), "repeated");
    repo.run(["evolve", "revert", "1", "--skip-validation"]);
    assert_eq!(repo.git(["show", "whetstone/evolve:answer"]), "41");
}

#[test]
fn the_report_keeps_an_agents_text_as_text() {
    let repo = project("");
    let client = &mut repo.serve();
    open(client, &[("cost", "90"), ("a|b", "")]);
    client.ok("swarm_solidify", json!({"summary": "<b>Less</b> | [x](y)\n# More", "wait_s": 100}));
    let report = repo.run(["evolve", "report"]);
    let row = r"| 1 | \<b>Less\</b> \| \[x\](y) | accepted | +10.0% | a\|b, cost |";
    assert!(report.contains("**cost went from 100 to 90") && report.contains(row), "{report}");
}

#[test]
fn beside_a_branch_named_whetstone_the_log_advises_a_merge_that_works() {
    let repo = project("");
    repo.git(["branch", "whetstone"]);
    let client = &mut repo.serve();
    waive(&repo, client, &[("cost", "90")]);
    assert!(repo.run(["doctor"]).contains("beside a branch named whetstone"));
    let log = repo.run(["evolve", "log"]);
    repo.git(["merge", log.trim().rsplit_once("git merge ").unwrap().1]);
    assert_eq!(repo.read("cost"), "90");
}
