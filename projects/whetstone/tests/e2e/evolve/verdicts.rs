//! What is kept, what is not, and why.

use std::fs;

use serde_json::json;

use super::{SETTINGS, attempt, edit, open, outcome, project, solidify, text, worktree};
use crate::support::{Repo, failure, is_running};

#[test]
fn each_reason_is_given_in_its_order_and_only_a_gain_moves_the_parent() {
    let repo =
        project("max_files = 2\nmax_lines = 6\nstall = 20\neditable = ['answer', 'cost', 'n*']");
    let (client, head) = (&mut repo.serve(), repo.git(["rev-parse", "HEAD"]));
    let long = "line\n".repeat(7);
    let cases: [(&[(&str, &str)], &str); 10] = [
        (&[], "no_change"),
        (&[("bench.sh", &long)], "protected_path"),
        (&[("bench.sh", &long)], "repeated"),
        (&[(".whetstone/config.toml", "")], "protected_path"),
        (&[("README.md", "")], "protected_path"),
        (&[("answer", &long)], "too_large"),
        (&[("n1", ""), ("n2", ""), ("n3", "")], "too_large"),
        (&[("answer", "41"), ("cost", "1")], "check_failed"),
        (&[("notes", "")], "not_better"),
        (&[("cost", "101")], "not_better"),
    ];
    for (edits, reason) in cases {
        let reply = attempt(client, edits);
        assert_eq!((text(&reply["verdict"]), outcome(&reply)), ("rejected", reason), "{reply}");
        assert_eq!(reply["parent"], head);
        if !edits.is_empty() {
            assert_eq!(reply["candidate"], repo.git(["rev-parse", text(&reply["candidate_ref"])]));
        }
    }
    let tick = open(client, &[("cost", "75")]);
    let kept = solidify(client, &tick);
    let metric = json!({
        "name": "cost", "parent": 100.0, "candidate": 75.0, "gain": 25.0, "interval": [25.0, 25.0],
        "pairs": 5,
    });
    assert_eq!((outcome(&kept), &kept["metric"]), ("accepted", &metric));
    assert_eq!(kept["parent"], kept["candidate"]);
    assert_eq!(kept["parent"], repo.git(["rev-parse", "whetstone/evolve"]));
    assert_eq!(solidify(client, &tick), kept);
    assert_eq!(outcome(&attempt(client, &[("cost", "80")])), "not_better");
    failure(&client.call("swarm_solidify", json!({"run_id": "r-none"})), "not_found");
}

#[test]
fn a_measurement_that_misbehaves_is_never_a_score() {
    let repo = project("");
    let client = &mut repo.serve();
    let cases = [
        ("echo METRIC cost=NaN", "bad_metric"),
        ("echo METRIC cost=-inf", "bad_metric"),
        ("true", "bad_metric"),
        ("echo METRIC cost=1; exit 1", "bad_metric"),
        ("echo METRIC cost=1; echo METRIC cost=100", "bad_metric"),
        ("echo METRIC cost=1; echo 'echo METRIC cost=1' > bench.sh", "protected_path"),
    ];
    for (program, reason) in cases {
        let reply = attempt(client, &[("program.sh", program)]);
        assert_eq!((outcome(&reply), reply.get("metric")), (reason, None), "{program}");
    }
    let forks = "setsid sh -c 'sleep 600; echo METRIC cost=1' & echo $!";
    let reply = attempt(client, &[("program.sh", forks)]);
    assert_eq!(outcome(&reply), "bad_metric");
    assert!(!is_running(text(&reply["output"]).trim().parse().unwrap()));

    repo.freeze(&format!("{SETTINGS}timeout_s = 1"));
    let reply = attempt(client, &[("program.sh", "echo METRIC cost=1; sleep 600")]);
    assert_eq!((outcome(&reply), reply.get("metric")), ("timeout", None));
}

#[test]
fn a_parent_that_gives_no_score_is_not_beaten() {
    let repo = project("");
    repo.write("cost", "unknown");
    repo.commit("Break the benchmark");
    let reply = attempt(&mut repo.serve(), &[("cost", "1")]);
    assert_eq!(outcome(&reply), "bad_metric");
    assert!(text(&reply["detail"]).contains("the Parent"), "{reply}");
}

#[test]
fn with_nothing_frozen_a_change_is_unmeasured() {
    let repo = Repo::new();
    repo.write(".whetstone/config.toml", SETTINGS);
    let reply = attempt(&mut repo.serve(), &[("cost", "1")]);
    assert_eq!(outcome(&reply), "unmeasured");
    assert_eq!(reply["parent"], repo.git(["rev-parse", "HEAD"]));
}

#[test]
fn edits_that_are_given_up_replaced_or_late_stay_under_refs() {
    let repo = project("");
    let client = &mut repo.serve();
    let cost_at = |reference: &str| repo.git(["show", &format!("{reference}:cost")]);
    open(client, &[("cost", "1")]);
    let second = client.ok("swarm_tick", json!({"supersede_pending": true}));
    assert_eq!(cost_at(text(&second["superseded_ref"])), "1");
    assert_eq!(fs::read_to_string(worktree(&second).join("cost")).unwrap(), "100\n");

    edit(&second, &[("cost", "2"), ("program.sh", "sleep 600")]);
    assert_eq!(client.ok("swarm_solidify", json!({"wait_s": 0}))["verdict"], "running");
    let given_up = client.ok("swarm_solidify", json!({"discard": true}));
    assert_eq!(
        (outcome(&given_up), &*cost_at(text(&given_up["candidate_ref"]))),
        ("discarded", "2")
    );

    fs::create_dir_all(worktree(&second)).unwrap();
    edit(&second, &[("cost", "3")]);
    assert_eq!(outcome(&attempt(client, &[("cost", "1")])), "accepted");
    let late = repo.git(["for-each-ref", "--format=%(refname)", "refs/whetstone/evolve/*-late-*"]);
    assert_eq!(cost_at(&late), "3");
}

#[test]
fn the_brief_says_what_was_tried_and_stays_under_3_kb() {
    let repo = project("");
    let client = &mut repo.serve();
    let first = open(client, &[("answer", "forty-one")]);
    client.ok("swarm_solidify", json!({"summary": "Guess the answer", "wait_s": 100}));
    client.ok("swarm_solidify", json!({"run_id": first["run_id"], "lesson": "Do not guess"}));
    let brief = open(client, &[])["brief"].take();
    let tried = "- Guess the answer [rejected: check_failed] Lesson: Do not guess";
    for words in ["Lower the cost", "forty-one", tried, "whetstone_smaller_step"] {
        assert!(text(&brief).contains(words), "{brief}");
    }
    client.ok("swarm_solidify", json!({}));

    let long = "\\\"é".repeat(700);
    repo.freeze(&SETTINGS.replace("Lower the cost", &long).replace("sh bench.sh", &long));
    for number in 0..7 {
        let tick = open(client, &[("answer", &format!("{}{number}", "\u{1}".repeat(3000)))]);
        assert!(tick["brief"].to_string().len() < 3000, "{tick}");
        client.ok("swarm_solidify", json!({"summary": long, "lesson": long, "wait_s": 100}));
    }
    open(client, &[]);
    failure(
        &client.call("swarm_solidify", json!({"summary": "x".repeat(4001)})),
        "invalid_arguments",
    );
}

#[test]
fn a_plateau_brings_another_gene() {
    let repo = project("");
    let client = &mut repo.serve();
    for number in 0..4 {
        attempt(client, &[("notes", &number.to_string())]);
    }
    let log = repo.json(["evolve", "log"]);
    let genes: Vec<_> =
        log["runs"].as_array().unwrap().iter().map(|run| text(&run["gene"])).collect();
    assert_eq!([genes[0], genes[3]], ["whetstone_profile_first", "whetstone_change_the_approach"]);
}
