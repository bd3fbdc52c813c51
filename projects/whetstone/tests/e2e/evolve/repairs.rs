//! Failures that are not the candidate's.

use std::fs;

use serde_json::json;

use super::{SETTINGS, attempt, outcome, project, text, warnings};

#[test]
fn the_doctor_finds_a_parent_that_fails_the_holdout_or_has_a_flaky_check() {
    let repo = project("");
    let bad_luck = repo.outer.join("bad-luck");
    let check = format!("id = 'luck'\nrun = '! test -e {bad_luck:?} || grep -qx 500 cost'");
    repo.freeze(&format!("{SETTINGS}holdout = 'false'\n[[gate.check]]\n{check}"));
    let fixed = repo.json(["doctor", "--fix"])["fixed"].take();
    assert!(text(&fixed[1]).starts_with("The benchmark gives the same value"), "{fixed}");

    fs::write(bad_luck, "").unwrap();
    let client = &mut repo.serve();
    assert_eq!(outcome(&attempt(client, &[("cost", "500")])), "not_better");
    let found = warnings(client);
    assert!(
        ["parent_fails_holdout", "flaky_check"].iter().all(|it| found.contains(&it.to_string())),
        "{found:?}"
    );
}

#[test]
fn a_fault_of_the_machine_costs_no_run() {
    let repo = project("stall = 1\nmax_runs = 2");
    let client = &mut repo.serve();
    let state = fs::read_dir(repo.outer.join("state")).unwrap().flatten();
    let state = state.map(|it| it.path()).find(|it| it.join("frozen.json").exists()).unwrap();
    // No log can be written, as on a full disk.
    fs::write(state.join("logs"), "").unwrap();
    assert_eq!(outcome(&attempt(client, &[("answer", "41")])), "error");
    let budget = client.ok("swarm_status", json!({}))["budget"].take();
    assert_eq!(budget, json!({"runs_left": 2, "stall_left": 1}));
    fs::remove_file(state.join("logs")).unwrap();
    assert_eq!(outcome(&attempt(client, &[("answer", "41")])), "check_failed");
}
