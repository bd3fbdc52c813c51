//! The server's own life: starting, what it offers, and leaving nothing behind.

use std::fs;

use serde_json::{Value, json};

use crate::plugins::{PluginCalls, pid, returning};
use crate::support::{Client, Repo, failure, is_running, signal, stdout, wait_until};

#[test]
fn however_the_server_ends_nothing_outlives_it() {
    type Ending = fn(&mut Client);
    let endings: [(Ending, bool); 3] = [
        (Client::close_input, true),
        (|client| signal(client.pid(), libc::SIGTERM), true),
        (|client| signal(client.pid(), libc::SIGKILL), false),
    ];
    for (end, is_orderly) in endings {
        let repo = Repo::new();
        let mut client = repo.serve();
        // A daemon in a session of its own, and a host too busy to hear a signal.
        let daemon = "spawn('sleep', ['600'], { detached: true, stdio: 'ignore' }).pid";
        client.define(
            "daemon",
            &format!("import {{ spawn }} from 'node:child_process'\n{}", returning(daemon)),
        );
        client.define("spin", &returning("{ a: (await import('node:fs')).writeFileSync('begun', ''), b: (() => { for (;;); })() }"));
        let processes = [pid(&client.get("daemon")), client.host_pid()];
        client.send("cordis_invoke", json!({"package": "spin", "tool": "get"}));
        wait_until("the call to begin", || repo.path("begun").exists());

        end(&mut client);
        assert_eq!(client.wait_for_exit().success(), is_orderly);
        if is_orderly {
            assert!(!processes.into_iter().any(is_running));
            assert_eq!(fs::read_dir(repo.outer.join("tmp")).unwrap().count(), 0);
        }
        wait_until("every process to end", || !processes.into_iter().any(is_running));
    }
}

#[test]
fn plugins_are_disposed_when_the_server_ends() {
    let repo = Repo::new();
    let mut client = repo.serve();
    client.define("a", "import fs from 'node:fs'\nexport const apply = (ctx) => ctx.effect(() => () => fs.writeFileSync('disposed', ''))");
    client.close_input();
    client.wait_for_exit();
    assert!(repo.path("disposed").exists());
}

#[test]
fn input_may_be_a_file_and_starting_runs_no_program_and_writes_nothing() {
    let repo = Repo::new();
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    let requests = ["server/discover", "tools/list"].map(|method| json!({"jsonrpc": "2.0", "id": method, "method": method, "params": {"_meta": meta}}));
    repo.write("../input", format!("{}\n{}\n", requests[0], requests[1]));
    let output = stdout(
        repo.whetstone(["serve"])
            .env("PATH", "")
            .stdin(fs::File::open(repo.path("../input")).unwrap()),
    );
    let replies: Vec<Value> =
        output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(replies[0]["result"]["instructions"].as_str().unwrap().len() <= 250);
    assert!(replies[1]["result"]["tools"].as_array().unwrap().len() >= 10);
    assert!(!repo.outer.join("state").exists());
}

#[test]
fn toolsets_choose_the_tools_and_bad_settings_do_not_stop_the_server() {
    let repo = Repo::new();
    repo.write(".whetstone/config.toml", "[server]\ntoolsets = [\"plugins\"]");
    let listed = repo.serve().request("tools/list", json!({}));
    assert!(
        listed["tools"]
            .as_array()
            .unwrap()
            .iter()
            .all(|tool| tool["name"].as_str().unwrap().starts_with("cordis_"))
    );
    repo.write(".whetstone/config.toml", "[server]\ntoolsets = []");
    failure(&repo.serve().call("cordis_list", json!({})), "not_found");
    repo.write(".whetstone/config.toml", "[server]\ntoolsets = plugins");
    assert!(
        failure(&repo.serve().call("cordis_list", json!({})), "config_invalid")
            .contains("config.toml, line 2")
    );
}

#[test]
fn the_first_reply_says_that_the_state_has_gone() {
    let repo = Repo::new();
    repo.freeze("");
    fs::remove_dir_all(repo.outer.join("state")).unwrap();
    let mut client = repo.serve();
    assert!(client.ok("cordis_list", json!({}))["notice"].as_str().unwrap().contains("is gone"));
    assert!(client.ok("cordis_list", json!({})).get("notice").is_none());
}
