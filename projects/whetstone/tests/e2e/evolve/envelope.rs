//! Every cell of the envelope's table, and hosts that each trust a single key.

use std::fs;

use serde_json::{Map, Value, json};

use super::{attempt, fingerprint, open, project, solidify, text};
use crate::support::{Client, Repo, failure};

const KEYS: [&str; 13] = [
    "ok",
    "tick_again",
    "retryable",
    "soft_continue",
    "gate_soft_continue",
    "next_action",
    "run_id",
    "preserve_pending",
    "abandon_run",
    "action_required",
    "session_not_failed",
    "loop_fuse",
    "stop_reason",
];

/// A reply's envelope, with the code of its `error`, and MCP's `isError`.
fn envelope(client: &mut Client, tool: &str, arguments: Value) -> Value {
    let pending = client.send(&format!("swarm_{tool}"), arguments);
    let result = client.receive_result(pending).unwrap();
    let reply = &result["structuredContent"];
    let found = KEYS.iter().map(|key| (*key, reply.get(key)));
    let found =
        found.chain([("error", reply.pointer("/error/code")), ("isError", result.get("isError"))]);
    found
        .filter_map(|(key, value)| Some((key.to_owned(), value?.clone())))
        .collect::<Map<_, _>>()
        .into()
}

#[track_caller]
fn assert_cells(client: &mut Client, tools: &[&str], expected: Value) {
    for tool in tools {
        assert_eq!(envelope(client, tool, json!({})), expected, "{tool}");
    }
}

fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

fn go() -> Value {
    json!({
        "ok": true, "tick_again": true, "retryable": true, "soft_continue": true,
        "gate_soft_continue": true, "next_action": "swarm_tick",
    })
}

fn hold(run: &Value) -> Value {
    json!({
        "ok": true, "tick_again": false, "retryable": false, "next_action": "swarm_solidify",
        "run_id": run, "preserve_pending": true, "abandon_run": false,
        "action_required": "swarm_solidify",
    })
}

fn stop(reason: &str) -> Value {
    json!({
        "ok": true, "tick_again": false, "retryable": false, "next_action": "stop_and_report",
        "stop_reason": reason,
    })
}

fn refusal(code: &str) -> Value {
    json!({
        "ok": false, "soft_continue": false, "gate_soft_continue": false, "error": code,
        "isError": true,
    })
}

fn blocked_repos() -> [(&'static str, Repo); 3] {
    let (empty, damaged) = (Repo::without_git(), project(""));
    empty.git(["init"]);
    let state = damaged.outer.join("state").join(damaged.read(".git/whetstone-id").trim());
    fs::write(state.join("store.sqlite"), "not a database. ".repeat(1000)).unwrap();
    [("not_a_git_repo", Repo::without_git()), ("no_commit", empty), ("state_damaged", damaged)]
}

#[test]
fn idle() {
    for repo in [Repo::new(), project("")] {
        let client = &mut repo.serve();
        assert_cells(client, &["boot", "status", "solidify"], go());
        let doctor = json!({"ok": true, "soft_continue": true, "next_action": "swarm_tick"});
        assert_cells(client, &["doctor"], doctor);
        let opened = envelope(client, "tick", json!({}));
        assert_eq!(opened, hold(&text(&opened["run_id"]).into()));
    }
}

#[test]
fn pending() {
    let repo = project("max_runs = 2");
    let client = &mut repo.serve();
    let run = &open(client, &[("cost", "110")])["run_id"];
    assert_cells(client, &["boot", "status"], with(hold(run), json!({"gate_soft_continue": true})));
    assert_cells(client, &["doctor"], with(hold(run), json!({"soft_continue": true})));
    let doctor = client.ok("swarm_doctor", json!({}));
    assert_eq!(doctor["fixes"], json!(["whetstone doctor --fix"]));
    for words in ["tick_again=false", "not run by this tool", "until after swarm_solidify"] {
        assert!(text(&doctor["hint"]).contains(words), "{doctor}");
    }
    let refused = json!({"ok": false, "error": "skip_validation_refused", "isError": true});
    assert_eq!(
        envelope(client, "solidify", json!({"skip_validation": true})),
        with(hold(run), refused)
    );
    assert_eq!(envelope(client, "solidify", json!({"wait_s": 100})), go());

    // The Parent now has a baseline, so no gap is left. This candidate waits to be let go.
    let signal = repo.outer.join("go");
    let waiting = format!("until [ -e '{}' ]; do sleep 0.01; done", signal.display());
    let run = &open(client, &[("program.sh", &waiting)])["run_id"];
    assert_cells(client, &["boot", "status"], hold(run));
    assert_eq!(client.ok("swarm_solidify", json!({"wait_s": 0}))["verdict"], "running");
    assert_eq!(envelope(client, "solidify", json!({"wait_s": 0})), hold(run));
    fs::write(signal, "").unwrap();
    for _ in 0..2 {
        assert_eq!(
            envelope(client, "solidify", json!({"run_id": run, "wait_s": 100})),
            stop("max_runs")
        );
    }
}

#[test]
fn ticks_on_an_open_run_redirect_and_then_blow_the_fuse_across_servers() {
    let repo = project("");
    let tick = open(&mut repo.serve(), &[("bench.sh", "")]);
    let redirect = with(hold(&tick["run_id"]), json!({"session_not_failed": true}));
    let fuse = with(redirect.clone(), json!({"ok": false, "loop_fuse": "pending_redirect_loop"}));
    let error = with(fuse.clone(), refusal("pending_redirect_loop"));
    for expected in [redirect, fuse.clone(), fuse, error.clone(), error] {
        assert_cells(&mut repo.serve(), &["tick"], expected);
    }
    assert_eq!(solidify(&mut repo.serve(), &tick)["reason"], "protected_path");
}

#[test]
fn done() {
    let repo = project("max_runs = 1");
    let client = &mut repo.serve();
    attempt(client, &[]);
    assert_cells(client, &["boot", "status"], stop("max_runs"));
    assert_cells(client, &["doctor"], json!({"ok": true, "next_action": "stop_and_report"}));
    assert_cells(client, &["tick", "solidify"], with(stop("max_runs"), refusal("loop_done")));
}

#[test]
fn blocked() {
    for (code, repo) in blocked_repos() {
        let (before, client) = (fingerprint(&repo, ""), &mut repo.serve());
        assert_cells(client, &["boot", "status"], with(stop(code), json!({"ok": false})));
        assert_cells(client, &["doctor"], json!({"ok": false, "soft_continue": false}));
        assert_cells(client, &["tick", "solidify"], with(stop(code), refusal(code)));
        let doctor = client.call("swarm_doctor", json!({}));
        assert_eq!(
            (text(&doctor["blockers"][0]["code"]), &doctor["loop_ready"]),
            (code, &json!(false))
        );
        assert_eq!(fingerprint(&repo, ""), before);
    }
}

#[test]
fn looking_changes_no_byte_in_any_state() {
    let look = |repo: &Repo, client: &mut Client, state: &str| {
        let before = fingerprint(repo, "");
        let mut fresh = repo.serve();
        for tool in ["swarm_doctor", "swarm_status", "swarm_boot"] {
            assert_eq!(client.ok(tool, json!({}))["state"], state);
            assert_eq!(fresh.ok(tool, json!({}))["state"], state);
        }
        drop(fresh);
        assert_eq!(fingerprint(repo, ""), before, "{state}");
    };
    let untouched = Repo::new();
    look(&untouched, &mut untouched.serve(), "idle");

    let repo = project("max_runs = 1");
    let mut client = repo.serve();
    look(&repo, &mut client, "idle");
    let tick = open(&mut client, &[("cost", "110")]);
    look(&repo, &mut client, "pending");
    // A trial whose server has died is not taken up by looking.
    client.ok("swarm_solidify", json!({"wait_s": 0}));
    client.kill();
    let mut client = repo.serve();
    let state = || fingerprint(&repo, "-name 'store.sqlite*'");
    let before = state();
    for tool in ["swarm_doctor", "swarm_status"] {
        client.ok(tool, json!({}));
    }
    assert_eq!(state(), before);
    solidify(&mut client, &tick);
    look(&repo, &mut client, "done");
}

/// Ticks for as long as `key` allows, even by its absence. For `next_action`, does as it says.
fn run_host(client: &mut Client, key: &str) {
    let mut tool = "tick".to_owned();
    for _ in 0..20 {
        let arguments = if tool == "tick" { json!({}) } else { json!({"wait_s": 100}) };
        match (key, &envelope(client, &tool, arguments)[key]) {
            ("next_action", action) if action == "stop_and_report" => return,
            ("next_action", action) => tool = text(action).replace("swarm_", ""),
            (_, value) if *value == (key == "isError") => return,
            _ => {}
        }
    }
    panic!("the host that reads {key} never stopped");
}

#[test]
fn hosts_that_read_one_key_all_stop_and_lose_no_run() {
    let (blocked, repo) = (blocked_repos(), project("stall = 2"));
    let mut blocked = blocked.each_ref().map(|(_, repo)| repo.serve());
    let client = &mut repo.serve();
    let keys = ["tick_again", "ok", "retryable", "soft_continue", "gate_soft_continue", "isError"];
    for key in keys.into_iter().chain(["next_action"]) {
        run_host(client, key);
        let state = client.ok("swarm_status", json!({}))["state"].take();
        assert_eq!(state, if key == "next_action" { "done" } else { "pending" }, "{key}");

        repo.run(["evolve", "stop", "--discard"]);
        run_host(client, key);
        failure(&client.call("swarm_tick", json!({})), "loop_done");

        repo.run(["evolve", "resume"]);
        let tick = open(client, &[("bench.sh", key)]);
        run_host(client, key);
        assert_eq!(solidify(client, &tick)["reason"], "protected_path", "{key}");
        repo.run(["evolve", "resume"]);

        blocked.iter_mut().for_each(|client| run_host(client, key));
    }
}
