//! What counts as repairing a check, and what a fault of the machine costs.

use std::fs;

use serde_json::json;

use super::{SETTINGS, attempt, open, outcome, project, solidify, text, warnings};
use crate::support::Repo;

#[test]
fn a_repair_is_kept_without_being_faster_and_its_cost_is_told() {
    let repo = project("");
    repo.write("answer", "41\n");
    repo.commit("Break the answer");
    let client = &mut repo.serve();
    assert_eq!(outcome(&attempt(client, &[("cost", "1")])), "check_failed");
    assert_eq!(outcome(&attempt(client, &[("answer", "42"), ("cost", "")])), "bad_metric");
    let kept = attempt(client, &[("answer", "42"), ("cost", "500")]);
    let detail = "It repairs answer, which the Parent has never passed: cost 100 -> 500, gain -400.0%, in 10 pairs.";
    assert_eq!((outcome(&kept), text(&kept["detail"])), ("accepted", detail));
    assert_eq!(client.ok("swarm_status", json!({}))["baseline"], 500.0);
}

/// The checks fail whatever the code is, in orders that leave the Parent one pass of each in
/// its first eight tries. The candidate is slower, so only a mistaken repair could get it accepted.
#[test]
fn passing_a_flaky_check_repairs_nothing() {
    let repo = project("");
    let luck = repo.outer.join("luck");
    fs::create_dir(&luck).unwrap();
    // On the Parent, a check takes its next outcome from its file in `luck`, until that is empty.
    let flaky = |id: &str| {
        let file = luck.join(id);
        let run = format!(
            "grep -qx 100 cost || exit 0; read -r outcome < {file:?}; sed -i 1d {file:?}; \
             test \"$outcome\" != fail"
        );
        format!("[[gate.check]]\nid = '{id}'\nrun = '{run}'\n")
    };
    let checks = flaky("one") + &flaky("two");
    repo.freeze(&format!("sandbox.writable = [{luck:?}]\n{SETTINGS}{checks}"));

    let orders = [
        ("fail", "pass"),
        ("pass fail", "fail"),
        ("fail pass fail", "pass fail fail"),
        ("fail fail fail fail fail fail fail", "pass"),
    ];
    for (number, (one, two)) in orders.into_iter().enumerate() {
        // A new Parent, of which no result is known.
        repo.write("round", number.to_string());
        let parent = repo.commit("Go on");
        repo.run(["evolve", "restart"]);
        for (id, outcomes) in [("one", one), ("two", two)] {
            fs::write(luck.join(id), outcomes.replace(' ', "\n") + "\n").unwrap();
        }
        let reply = attempt(&mut repo.serve(), &[("cost", "500")]);
        assert_eq!(outcome(&reply), "not_better", "{one}, and {two}: {reply}");
        assert_eq!(repo.git(["rev-parse", "whetstone/evolve"]), parent);
        let left = fs::read_to_string(luck.join("one")).unwrap();
        assert!(left.len() < one.len(), "the check never ran on the Parent");
    }
}

/// A project whose further check fails on the Parent, and only there, while a file exists.
fn with_unlucky_parent() -> (Repo, std::path::PathBuf) {
    let repo = project("");
    let bad_luck = repo.outer.join("bad-luck");
    let check = format!("id = 'luck'\nrun = '! test -e {bad_luck:?} || grep -qx 500 cost'");
    repo.freeze(&format!("{SETTINGS}[[gate.check]]\n{check}"));
    (repo, bad_luck)
}

#[test]
fn a_check_that_has_ever_passed_on_the_parent_cannot_be_repaired() {
    for seen_by in ["doctor", "a rejected run", "the run that made it the Parent"] {
        let (repo, bad_luck) = with_unlucky_parent();
        let client = &mut repo.serve();
        match seen_by {
            "doctor" => drop(repo.run(["doctor", "--fix"])),
            "a rejected run" => drop(attempt(client, &[("cost", "101")])),
            _ => assert_eq!(outcome(&attempt(client, &[("cost", "90")])), "accepted"),
        }
        fs::write(bad_luck, "").unwrap();
        assert_eq!(outcome(&attempt(client, &[("cost", "500")])), "not_better", "{seen_by}");
        assert!(warnings(client).contains(&"flaky_check".to_owned()));
    }
}

#[test]
fn a_repair_must_pass_every_time() {
    let repo = project("");
    let luck = repo.outer.join("luck");
    fs::create_dir(&luck).unwrap();
    let check = format!("id = 'once'\nrun = 'grep -qx 500 cost && mkdir {:?}'", luck.join("spent"));
    repo.freeze(&format!("sandbox.writable = [{luck:?}]\n{SETTINGS}[[gate.check]]\n{check}"));
    assert_eq!(outcome(&attempt(&mut repo.serve(), &[("cost", "500")])), "check_failed");
    assert!(luck.join("spent").exists());
}

#[test]
fn a_parent_that_fails_the_holdout_lets_no_gain_through() {
    let repo =
        project("editable = ['cost']\nholdout = 'grep -qx 90 cost && echo METRIC cost=1000000'");
    let client = &mut repo.serve();
    repo.run(["doctor", "--fix"]);
    assert!(warnings(client).contains(&"parent_fails_holdout".to_owned()));
    let reply = attempt(client, &[("cost", "90")]);
    assert_eq!(outcome(&reply), "holdout_failed");
    assert!(text(&reply["detail"]).starts_with("The Parent fails the holdout"), "{reply}");
}

#[test]
fn a_fault_of_the_machine_costs_no_run_until_it_lasts() {
    let repo = project("stall = 1\nmax_runs = 2");
    let client = &mut repo.serve();
    let state = fs::read_dir(repo.outer.join("state")).unwrap().flatten();
    let state = state.map(|it| it.path()).find(|it| it.join("frozen.json").exists()).unwrap();
    // No log can be written, as on a full disk.
    fs::write(state.join("logs"), "").unwrap();
    for fault in 1..=5 {
        let tick = open(client, &[("cost", "90")]);
        let reply = solidify(client, &tick);
        assert_eq!(outcome(&reply), "error");
        assert_eq!(reply["stop_reason"], json!((fault == 5).then_some("machine_faults")));
        let budget = client.ok("swarm_status", json!({}))["budget"].take();
        assert_eq!(budget, json!({"runs_left": 2, "stall_left": 1}));
    }
    fs::remove_file(state.join("logs")).unwrap();
    repo.run(["evolve", "resume"]);
    assert_eq!(outcome(&attempt(client, &[("cost", "90")])), "accepted");
}
