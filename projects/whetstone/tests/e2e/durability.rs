//! A write that was acknowledged is kept, whatever happens to the store's files. The store's own
//! tests have each kind of damage; these show a server and the doctor working together.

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
fn a_running_server_makes_a_backup_and_the_doctor_restores_it() {
    let repo = Repo::new();
    let mut client = repo.serve();
    put(&mut client, "Before");
    wait_until("a backup", || state(&repo).join("store.backup").exists());
    in_state(&repo, "rm store.sqlite*");
    failure(&put(&mut client, "Meanwhile"), "state_damaged");
    assert_eq!(diagnosis(&repo)["fix"], "whetstone doctor --repair");

    let repair = || repo.json(["doctor", "--repair"])["fixed"].take();
    assert!(text(&repair()[0]).starts_with("Restored"));
    assert_eq!(put(&mut client, "After")["ok"], true);
    client.kill();
    assert_eq!(titles(&repo), json!(["Before", "After"]));
    assert_eq!(repair(), json!([]));

    in_state(&repo, "rm store.sqlite* store.backup");
    assert!(text(&repair()[0]).starts_with("Started an empty"));
    assert_eq!(diagnosis(&repo)["status"], "ok");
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
