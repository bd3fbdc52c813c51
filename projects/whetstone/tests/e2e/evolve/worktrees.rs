//! The worktree lies in the user's checkout only while a run is open.

use std::fs;

use serde_json::json;
use whetstone_testkit::wait_until;

use super::{SETTINGS, open, project, solidify, text, worktree};
use crate::support::{binary, stdout};

#[test]
fn a_run_that_is_too_large_to_judge_can_be_given_up() {
    let repo = project("[gate]\nmax_new_files = 1\n");
    let mut client = repo.serve();
    open(&mut client, &[("a", ""), ("b", "")]);
    assert_eq!(client.call("swarm_solidify", json!({}))["error"]["code"], "snapshot_too_large");
    assert_eq!(client.ok("swarm_solidify", json!({"discard": true}))["verdict"], "discarded");
}

#[test]
fn however_a_run_ends_no_copy_of_the_tests_is_left_for_a_runner_to_find() {
    let repo = project("max_runs = 8");
    let client = &mut repo.serve();
    let copies = || stdout(repo.command("find").args([".", "-name", "answer"])).lines().count();
    for ending in [
        "accepted",
        "rejected",
        "refused",
        "discarded",
        "stopped",
        "waived",
        "abandoned",
        "replaced",
    ] {
        let edit = match ending {
            "accepted" => ("cost", "90"),
            "refused" => ("bench.sh", ""),
            _ => ("answer", ending),
        };
        let tick = open(client, &[edit]);
        assert_eq!(copies(), 2);
        match ending {
            "discarded" => drop(client.ok("swarm_solidify", json!({"discard": true}))),
            "stopped" => {
                drop([repo.run(["evolve", "stop", "--discard"]), repo.run(["evolve", "resume"])])
            }
            "waived" => {
                drop(repo.run(["evolve", "accept", text(&tick["run_id"]), "--skip-validation"]))
            }
            "replaced" => drop(client.call("swarm_tick", json!({"supersede_pending": true}))),
            "abandoned" => {
                client.ok("swarm_solidify", json!({"wait_s": 0}));
                wait_until("the verdict", || repo.json(["evolve", "log"])["state"] == "idle");
            }
            _ => drop(solidify(client, &tick)),
        }
        assert_eq!((copies(), worktree(&tick).exists()), (1, false), "{ending}");
    }
}

#[test]
fn its_caches_stay_warm_from_run_to_run() {
    let repo = project("");
    repo.freeze(&format!("gate.cache = ['cache']\n{SETTINGS}"));
    let client = &mut repo.serve();
    let tick = open(client, &[("answer", "41")]);
    fs::create_dir(worktree(&tick).join("cache")).unwrap();
    fs::write(worktree(&tick).join("cache/built"), "").unwrap();
    solidify(client, &tick);
    assert!(worktree(&open(client, &[])).join("cache/built").exists());
}

#[test]
fn an_agent_whose_shell_is_in_it_can_go_on_after_a_verdict() {
    let repo = project("");
    let tick = open(&mut repo.serve(), &[]);
    let script = r#"cd "$1"; for answer in 40 41; do
        echo $answer > answer; "$0" call swarm_solidify; "$0" call swarm_tick; done"#;
    let mut shell = repo.command("sh");
    stdout(shell.args(["-ec", script]).arg(binary()).arg(worktree(&tick)));
    let second = repo.json(["evolve", "show", "2"]);
    assert!(text(&second["diff"]["text"]).ends_with("-42\n+41\n"), "{second}");
}
