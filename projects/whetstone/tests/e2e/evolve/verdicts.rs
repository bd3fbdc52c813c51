//! What is kept, what is not, and why.

use std::fs;

use serde_json::json;

use super::{SETTINGS, attempt, edit, open, outcome, project, solidify, text, worktree};
use crate::support::{Repo, failure, is_running};

#[test]
fn only_a_gain_moves_the_parent() {
    let repo = project("");
    let (client, head) = (&mut repo.serve(), repo.git(["rev-parse", "HEAD"]));
    let cases: [(&[(&str, &str)], &str); 4] = [
        (&[], "no_change"),
        (&[("bench.sh", "")], "protected_path"),
        (&[("bench.sh", "")], "repeated"),
        (&[("answer", "41"), ("cost", "1")], "check_failed"),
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
    let trailers = repo.git(["log", "-1", "--format=%(trailers)", "whetstone/evolve"]);
    assert!(trailers.contains("\nWhetstone-Measured: cost 100 -> 75"), "{trailers}");
    assert!(!repo.run(["evolve", "log"]).contains("Read run"));
    assert_eq!(outcome(&attempt(client, &[("cost", "80")])), "not_better");
    failure(&client.call("swarm_solidify", json!({"run_id": "r-none"})), "not_found");
}

#[test]
fn a_measurement_that_misbehaves_is_never_a_score() {
    let repo = project("");
    let client = &mut repo.serve();
    let rewrites = "echo METRIC cost=1; echo 'echo METRIC cost=1' > bench.sh";
    assert_eq!(outcome(&attempt(client, &[("program.sh", rewrites)])), "protected_path");
    let forks = "setsid sh -c 'sleep 600; echo METRIC cost=1' & echo $!";
    let reply = attempt(client, &[("program.sh", forks)]);
    assert_eq!(outcome(&reply), "bad_metric");
    assert!(!is_running(text(&reply["output"]).trim().parse().unwrap()));

    repo.freeze(&format!("{SETTINGS}timeout_s = 1"));
    let reply = attempt(client, &[("program.sh", "echo METRIC cost=1; sleep 600")]);
    assert_eq!((outcome(&reply), reply.get("metric")), ("timeout", None));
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
    open(client, &[]);
    let late = repo.git(["for-each-ref", "--format=%(refname)", "refs/whetstone/evolve/*-late-*"]);
    assert_eq!(cost_at(&late), "3");
}

#[test]
fn the_brief_says_what_was_tried() {
    let repo = project("");
    let client = &mut repo.serve();
    let first = open(client, &[("answer", "forty-one")]);
    client.ok("swarm_solidify", json!({"summary": "Guess the answer", "wait_s": 100}));
    client.ok("swarm_solidify", json!({"run_id": first["run_id"], "lesson": "Do not guess"}));
    let brief = open(client, &[])["brief"].take();
    let tried = "- Guess the answer [rejected: check failed] Lesson: Do not guess";
    for words in ["Lower the cost", "forty-one", tried, "whetstone_smaller_step"] {
        assert!(text(&brief).contains(words), "{brief}");
    }
    failure(
        &client.call("swarm_solidify", json!({"summary": "x".repeat(4001)})),
        "invalid_arguments",
    );
}
