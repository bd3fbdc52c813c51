//! A write that was acknowledged is kept, whatever happens to the store's files.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Client, Repo, failure, wait_until};
use crate::tasks::{each, text};

fn state(repo: &Repo) -> PathBuf {
    repo.outer.join("state").join(repo.read(".git/whetstone-id").trim())
}

fn put(client: &mut Client, title: &str) -> Value {
    client.call("task_put", json!({"tasks": [{"title": title}]}))
}

fn titles(repo: &Repo) -> Value {
    each(&repo.json(["tasks", "list"])["tasks"], "title")
}

fn diagnosis(repo: &Repo) -> Value {
    let report = repo.json(["doctor"]);
    report["findings"].as_array().unwrap().iter().find(|it| it["check"] == "store").unwrap().clone()
}

fn in_state(repo: &Repo, script: &str) {
    repo.sh(&format!("cd '{}'; {script}", state(repo).display()));
}

#[test]
fn a_server_refuses_writes_while_its_store_is_away_and_loses_nothing_once_it_is_back() {
    let repo = Repo::new();
    let mut client = repo.serve();
    put(&mut client, "Before");
    in_state(&repo, "mv store.sqlite aside");
    assert!(failure(&put(&mut client, "Meanwhile"), "state_damaged").contains("moved or deleted"));
    failure(&repo.json(["tasks", "add", "Elsewhere"]), "state_damaged");

    in_state(&repo, "mv aside store.sqlite");
    assert_eq!(put(&mut client, "After")["ok"], true);
    client.kill();
    assert_eq!(titles(&repo), json!(["Before", "After"]));
}

#[test]
fn a_lost_store_is_reported_and_repaired_from_its_backup_under_a_running_server() {
    for harm in [": > store.sqlite", "rm store.sqlite", "rm store.sqlite*"] {
        let repo = Repo::new();
        repo.run(["tasks", "add", "Before"]);
        let mut client = repo.serve();
        client.ok("task_list", json!({}));
        in_state(&repo, harm);
        failure(&put(&mut client, "Meanwhile"), "state_damaged");
        failure(&repo.json(["tasks", "list"]), "state_damaged");
        assert_eq!(diagnosis(&repo)["fix"], "whetstone doctor --repair", "{harm}");

        let done = text(&repo.json(["doctor", "--repair"])["fixed"][0]);
        assert!(done.starts_with("Restored the database from its backup"), "{done}");
        assert_eq!(put(&mut client, "After")["ok"], true);
        client.kill();
        assert_eq!(titles(&repo), json!(["Before", "After"]), "{harm}");
        assert_eq!(diagnosis(&repo)["status"], "ok");
    }
}

#[test]
fn a_server_whose_state_is_deleted_refuses_writes_until_there_is_a_store_again() {
    let repo = Repo::new();
    let mut client = repo.serve();
    put(&mut client, "Before");
    fs::remove_dir_all(repo.outer.join("state")).unwrap();
    failure(&put(&mut client, "Meanwhile"), "state_damaged");

    repo.json(["doctor", "--repair"]);
    assert_eq!(put(&mut client, "After")["ok"], true);
    client.kill();
    assert_eq!(titles(&repo), json!(["After"]));
}

#[test]
fn a_server_makes_a_backup_while_it_runs() {
    let repo = Repo::new();
    let mut client = repo.serve();
    put(&mut client, "Kept");
    wait_until("a backup", || state(&repo).join("store.backup").exists());
    client.kill();
    in_state(&repo, "rm store.sqlite*");
    repo.json(["doctor", "--repair"]);
    assert_eq!(titles(&repo), json!(["Kept"]));
}

#[test]
fn a_repair_leaves_a_sound_store_alone_and_deletes_nothing_of_a_damaged_one() {
    let repo = Repo::new();
    repo.run(["tasks", "add", "Kept"]);
    assert_eq!(repo.json(["doctor", "--repair"])["fixed"], json!([]));
    assert_eq!(titles(&repo), json!(["Kept"]));

    in_state(&repo, "yes store | head -999 > store.sqlite; yes backup | head -999 > store.backup");
    let done = text(&repo.json(["doctor", "--repair"])["fixed"][0]);
    assert!(done.starts_with("Started an empty database"), "{done}");
    assert_eq!(titles(&repo), json!([]));
    in_state(&repo, "grep -q store damaged-*/store.sqlite; grep -q backup damaged-*/store.backup");
}

#[test]
fn a_large_import_is_backed_up_at_once_even_if_the_store_is_large() {
    let repo = Repo::new();
    let description = "x".repeat(300_000);
    for name in ["a", "b"] {
        let issue = |number| json!({"id": format!("{name}{number}"), "title": "t", "description": description});
        repo.write(
            "issues.jsonl",
            (0..16).map(|number| format!("{}\n", issue(number))).collect::<String>(),
        );
        repo.run(["tasks", "import", "issues.jsonl"]);
    }
    in_state(&repo, "rm store.sqlite*");
    repo.json(["doctor", "--repair"]);
    assert_eq!(repo.json(["tasks", "list"])["total"], 32);
}
