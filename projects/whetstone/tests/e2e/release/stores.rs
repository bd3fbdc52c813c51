//! The work that a release left in its store goes on.
//!
//! `replies` shows that every fixture opens whole. So most tests here need only one store for each
//! release, and they take turns at which.

use serde_json::json;

use super::fixtures::{V0_1, on_fixtures};
use super::installation::Installation;
use super::replies::assert_keeps;
use crate::support::Repo;
use crate::tasks::{Agent, each, standing, text};
use crate::teams::Server;

on_fixtures! {
    the_queued_job_finishes: v0_1_sqlite, v0_1_postgres, v0_2_sqlite, v0_2_postgres;
    claims_go_on: v0_1_sqlite, v0_2_postgres;
    reviews_and_waivers_go_on: v0_1_postgres, v0_2_sqlite;
    refused_work_is_still_recognised: v0_1_sqlite, v0_2_postgres;
    the_accepted_task_lands: v0_1_postgres, v0_2_sqlite;
    tokens_hold_and_a_worker_does_the_bridge_job: v0_1_sqlite, v0_2_postgres;
    // Only in the team's fixtures was the run being judged when its server was killed.
    the_open_run_is_judged_and_the_loop_goes_on: v0_1_sqlite, v0_1_postgres, v0_2_postgres;
}

fn claims_go_on(old: Installation) {
    let mut worker = old.agent("worker");
    let execution = old.execution("claimed");
    assert_eq!(worker.claim(&old.task("claimed")), execution);
    old.write("wrong.txt", "");
    assert_eq!(standing(&worker.submit(&execution)), "claimed: c1 fail, gate:answer pass");
    old.write("claimed.txt", "");
    assert_eq!(standing(&worker.submit(&execution)), "accepted: c1 pass, gate:answer pass");
    assert_eq!(old.show(&old.task("blocked"))["task"]["blocked_by"], json!([]));

    let late = old.agent("absent").submit(&old.execution("lapsed"));
    assert_eq!(late["error"]["code"], "lease_lost");
    old.run(["tasks", "reopen", &old.task("cancelled")]);
    for name in ["lapsed", "cancelled"] {
        worker.claim(&old.task(name));
    }
}

fn reviews_and_waivers_go_on(old: Installation) {
    let (mut worker, mut reviewer) = (old.agent("worker"), old.agent("reviewer"));
    let waiting = old.execution("review");
    assert_eq!(worker.review(&waiting, "clear", "pass")["error"]["code"], "not_independent");
    assert_eq!(
        standing(&reviewer.review(&waiting, "clear", "pass")),
        "accepted: c1 pass, clear pass, gate:answer pass"
    );

    // The failed review stands for the tree that it was given on, and for no other.
    let refused = old.execution("refused");
    old.write("refused.txt", "Done.\n");
    assert_eq!(
        standing(&worker.submit(&refused)),
        "claimed: c1 pass, clear fail, gate:answer pass"
    );
    old.write("refused.txt", "Done, and clear.\n");
    assert_eq!(
        standing(&worker.submit(&refused)),
        "review: c1 pass, clear pending, gate:answer pass"
    );
    old.git(["clean", "--force", "refused.txt"]);

    // Its holder changed this task's criteria, which is not forgotten.
    let revised = worker.claim(&old.task("revised"));
    old.write("other.txt", "");
    // Release 0.1 did not record enough to tell that the holder now counts as their author.
    let own_criteria = if old.release == V0_1 { "" } else { "review pending, " };
    assert_eq!(
        standing(&worker.submit(&revised)),
        format!("review: c1 pass, gate:answer pass, {own_criteria}revised pending")
    );

    old.git(["clean", "--force", "other.txt"]);
    old.run(["tasks", "land", &old.task("waived")]);
    assert_eq!(old.git(["show", "main:waived.txt"]), "Done.");
}

fn refused_work_is_still_recognised(old: Installation) {
    let mut other = old.agent("other");
    let execution = other.claim(&old.add_check("ls refused.txt"));
    old.write("refused.txt", "Done.\n");
    assert_eq!(
        standing(&other.submit(&execution)),
        "review: c1 pass, gate:answer pass, carried pending"
    );
}

fn the_queued_job_finishes(old: Installation) {
    let task = old.task("queued");
    let verdict = old.agent("bystander").ok("workflow_get", json!({"task": task, "wait_s": 100}));
    assert_eq!(standing(&verdict), "accepted: c1 pass, gate:answer pass");
    assert_eq!(each(&old.show(&task)["attempts"], "number"), json!([1]));
}

fn the_accepted_task_lands(old: Installation) {
    assert_eq!(old.json(["tasks", "land", &old.task("landed")])["merged"], false);
    assert_eq!(old.json(["tasks", "land", &old.task("accepted")])["merged"], true);
    assert_eq!(
        old.git(["ls-tree", "--name-only", "main", "accepted.txt", "landed.txt", "wrong.txt"]),
        "accepted.txt\nlanded.txt"
    );
}

fn tokens_hold_and_a_worker_does_the_bridge_job(old: Installation) {
    let server = Server::start(&old, "127.0.0.1:0").unwrap();
    assert_eq!(server.bearer(old.token("revoked")).send("/board/tasks", None).0, 401);
    let (task, agent) = (old.task("bridged"), server.bearer(old.token("agent")));
    assert_eq!(agent.call("workflow_get", json!({"task": task}))["task"]["state"], "verifying");

    let mut machine = Repo::without_git();
    machine.env.push(("WHETSTONE_TOKEN", old.token("bridge")));
    let origin = old.root.to_str().unwrap();
    machine.run(["bridge", "--server", &server.url, "--repo", origin, "--until-idle"]);
    assert_eq!(standing(&agent.verdict(&task)), "accepted: c1 pass, gate:answer pass");
}

fn the_open_run_is_judged_and_the_loop_goes_on(old: Installation) {
    let mut worker = old.agent("worker");
    let status = worker.ok("swarm_status", json!({}));
    assert_eq!((&status["state"], &status["baseline"]), (&json!("pending"), &json!(90.0)));

    let kept = worker.ok("swarm_solidify", json!({"wait_s": 100}));
    let expected = json!({
        "run": status["run_id"], "verdict": "accepted", "holdout_passed": true,
        "metric": {"parent": 90.0, "candidate": 80.0},
    });
    assert_keeps(&kept, &expected, "swarm_solidify");
    assert_eq!(old.git(["show", "whetstone/evolve:cost"]), "80");
    assert_eq!(status["parent"], old.git(["rev-parse", "whetstone/evolve^"]));

    let next = worker.ok("swarm_tick", json!({}));
    assert_eq!(next["parent"], kept["parent"]);
    assert!(text(&next["brief"]).contains("Less is more"), "{next}");
    old.run(["evolve", "export", "genes"]);
    assert!(old.read("genes/genes.json").contains("\"batch\""));
}
