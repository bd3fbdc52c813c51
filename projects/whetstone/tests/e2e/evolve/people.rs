//! `whetstone evolve`, and what `whetstone freeze` does for the loop.

use std::fs;

use serde_json::json;

use super::{SETTINGS, attempt, open, outcome, project, solidify, text, waive, warnings};
use crate::support::failure;

#[test]
fn freezing_protects_the_benchmark_and_waits_for_an_open_run() {
    let repo = project("");
    assert_eq!(repo.json(["freeze"])["protected"], json!(["bench.sh"]));
    let client = &mut repo.serve();
    let tick = open(client, &[("bench.sh", "echo METRIC cost=1")]);
    repo.write(".whetstone/config.toml", format!("{SETTINGS}editable = ['*.sh']"));
    for command in [&["freeze", "--yes"][..], &["evolve", "restart"]] {
        failure(&repo.json(command.iter().copied()), "run_open");
    }
    assert_eq!(outcome(&solidify(client, &tick)), "protected_path");
    assert_eq!(repo.json(["freeze", "--yes"])["protected"], json!([]));
    assert_eq!(outcome(&attempt(client, &[("bench.sh", "true")])), "bad_metric");
}

#[test]
fn stop_strands_no_run_and_resume_and_restart_renew_what_they_say() {
    let repo = project("stall = 1\nmax_runs = 3");
    let client = &mut repo.serve();
    let tick = open(client, &[("cost", "90")]);
    assert_eq!(repo.json(["evolve", "stop"])["state"], "pending");
    let kept = solidify(client, &tick);
    assert_eq!((outcome(&kept), text(&kept["stop_reason"])), ("accepted", "stopped"));
    for reason in ["stall", "max_runs"] {
        repo.run(["evolve", "resume"]);
        assert_eq!(attempt(client, &[])["stop_reason"], reason);
    }
    failure(&repo.json(["evolve", "resume"]), "loop_done");

    let head = repo.commit("Move on");
    assert!(warnings(client).contains(&"head_moved".to_owned()));
    assert!(repo.run(["evolve", "restart"]).contains(&text(&kept["parent"])[..12]));
    let status = client.ok("swarm_status", json!({}));
    assert_eq!((text(&status["parent"]), &status["budget"]["runs_left"]), (&*head, &json!(3)));
    assert_eq!(repo.git(["rev-parse", "whetstone/evolve"]), head);
    assert_eq!(repo.json(["evolve", "log", "--all"])["runs"].as_array().unwrap().len(), 3);
}

#[test]
fn a_person_can_accept_a_run_and_it_shows_as_a_waiver() {
    let repo = project("");
    let client = &mut repo.serve();
    for edit in [("notes", "Tidier"), ("cost", "101")] {
        open(client, &[edit]);
        client.ok("swarm_solidify", json!({"discard": true}));
    }
    attempt(client, &[("cost", "90")]);
    failure(&repo.json(["evolve", "accept", "1"]), "invalid_arguments");
    failure(&repo.json(["evolve", "accept", "2", "--skip-validation"]), "merge_conflict");
    repo.run(["evolve", "accept", "1", "--skip-validation", "--reason", "It reads better"]);

    waive(&repo, client, &[("answer", "41")]);
    let files = ["notes", "cost", "answer"]
        .map(|file| repo.git(["show", &format!("whetstone/evolve:{file}")]));
    assert_eq!(files, ["Tidier", "90", "41"]);
    let runs = client.ok("swarm_status", json!({}))["runs"].take();
    assert_eq!([0, 1, 2, 3].map(|index| runs[index]["waived"] == true), [true, false, false, true]);
}

#[test]
fn the_branch_waits_while_it_is_checked_out_and_keeps_what_was_put_on_it() {
    let repo = project("");
    let client = &mut repo.serve();
    let tick = open(client, &[("cost", "90")]);
    repo.git(["checkout", "whetstone/evolve"]);
    let mine = repo.commit("Mine");
    let kept = solidify(client, &tick);
    assert!(text(&kept["warning"]).contains("checked out"), "{kept}");
    assert_eq!(repo.git(["rev-parse", "HEAD"]), mine);

    repo.git(["checkout", "main"]);
    open(client, &[]);
    assert_eq!(kept["parent"], repo.git(["rev-parse", "whetstone/evolve"]));
    assert!(repo.git(["for-each-ref", "--contains", &mine]).contains("displaced"));
}

#[test]
fn an_open_run_moves_with_its_repository() {
    let mut repo = project("");
    let tick = open(&mut repo.serve(), &[("answer", "41")]);
    let moved = repo.outer.join("moved");
    fs::rename(&repo.root, &moved).unwrap();
    repo.root = moved;
    assert_eq!(outcome(&solidify(&mut repo.serve(), &tick)), "check_failed");
}

#[test]
fn a_benchmark_that_is_not_committed_is_pointed_out() {
    let repo = project("");
    repo.write("new.sh", "");
    repo.write(".whetstone/config.toml", SETTINGS.replace("bench.sh", "new.sh"));
    repo.run(["freeze", "--yes"]);
    assert!(repo.run(["doctor"]).contains("Commit new.sh"));
}

#[test]
fn gc_drops_the_refs_of_rejected_runs_and_the_loop_goes_on() {
    let repo = project("");
    let client = &mut repo.serve();
    let kept = attempt(client, &[("cost", "90")]);
    attempt(client, &[("bench.sh", "")]);
    assert_eq!(
        [["gc", "--days=1"], ["gc", "--days=0"]].map(|gc| repo.json(gc)["refs"].take()),
        [0, 1]
    );
    repo.git(["gc", "--prune=now"]);
    assert_eq!(kept["candidate"], repo.git(["rev-parse", text(&kept["candidate_ref"])]));
    assert_eq!(outcome(&repo.json(["evolve", "show", "2"])["run"]["ruling"]), "protected_path");
    assert_eq!(outcome(&attempt(client, &[("cost", "95")])), "not_better");
}

#[test]
fn a_command_that_is_run_in_the_worktree_means_the_repository_around_it() {
    let repo = project("");
    let tick = open(&mut repo.serve(), &[]);
    let mut status = repo.whetstone(["call", "swarm_status"]);
    let status = crate::support::stdout(status.current_dir(super::worktree(&tick)));
    assert!(status.contains(tick["run_id"].as_str().unwrap()), "{status}");
}
