//! What the release stored opens whole, through every later migration, and its work goes on.

use serde_json::{Value, json};

use super::installation::Installation;
use super::{fixture, json_lines};
use crate::support::Repo;
use crate::tasks::{Agent, Project, each, standing, text};
use crate::teams::Server;

on_each_store!(
    all_that_was_stored_is_still_told,
    claims_go_on,
    reviews_and_waivers_go_on,
    the_queued_job_finishes,
    the_accepted_task_lands,
    tokens_hold_and_a_worker_does_the_bridge_job,
    the_open_run_is_judged_and_the_loop_goes_on,
    the_export_imports,
);

/// Asserts that `now` has all that `released` had. Objects may have gained fields.
#[track_caller]
fn assert_keeps(now: &Value, released: &Value, place: &str) {
    match (now, released) {
        (Value::Object(now), Value::Object(released)) => {
            for (key, old) in released {
                let place = format!("{place}.{key}");
                let new = now.get(key).unwrap_or_else(|| panic!("{place} has gone"));
                assert_keeps(new, old, &place);
            }
        }
        (Value::Array(now), Value::Array(released)) if now.len() == released.len() => {
            for (index, (new, old)) in now.iter().zip(released).enumerate() {
                assert_keeps(new, old, &format!("{place}[{index}]"));
            }
        }
        (_, Value::Number(number)) => assert_eq!(now.as_f64(), number.as_f64(), "{place}"),
        _ => assert_eq!(now, released, "{place}"),
    }
}

/// Runs the command of a line of `replies.jsonl`, and compares the replies.
#[track_caller]
fn assert_same_reply(repo: &Repo, recorded: &Value) {
    let words: Vec<String> = serde_json::from_value(recorded["words"].clone()).unwrap();
    let reply = repo.json(words.iter().map(String::as_str));
    assert_keeps(&reply, &recorded["reply"], &words.join(" "));
}

fn all_that_was_stored_is_still_told(old: Installation) {
    let replies = json_lines(&old.fixture("replies.jsonl"));
    assert_eq!(replies.len(), 22);
    for recorded in &replies {
        assert_same_reply(&old, recorded);
    }
    assert_eq!(old.json(["tasks", "list"])["total"], 14);
    assert_eq!(
        each(&old.json(["tasks", "list", "--ready"])["tasks"], "title"),
        json!(["open", "revised", "lapsed"])
    );
    let doctor = old.json(["doctor"]);
    let codes = each(&doctor["findings"], "code");
    assert_eq!(doctor["ok"], true, "{doctor}");
    assert!(!codes.as_array().unwrap().contains(&json!("settings_drift")), "{doctor}");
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
    assert_eq!(
        standing(&worker.submit(&revised)),
        "review: c1 pass, gate:answer pass, revised pending"
    );

    old.git(["clean", "--force", "other.txt"]);
    old.run(["tasks", "land", &old.task("waived")]);
    assert_eq!(old.git(["show", "main:waived.txt"]), "Done.");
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

fn the_export_imports(project: Project) {
    project.write("tasks.jsonl", fixture("export.jsonl"));
    let imported = project.json(["tasks", "import", "tasks.jsonl"]);
    assert_eq!(imported["imported"].as_array().map(Vec::len), Some(14), "{imported}");
    let replies = json_lines(&fixture("solo/replies.jsonl"));
    for recorded in replies.iter().filter(|recorded| recorded["words"][0] == "tasks") {
        assert_same_reply(&project, recorded);
    }
}
