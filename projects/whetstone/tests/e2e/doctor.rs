//! `whetstone doctor`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::evolve::{open, project};
use crate::support::{Repo, binary, failure, installed, stdout};

/// `program` with Whetstone on its path, and no host but those of the repository.
pub fn with_bare_path(repo: &Repo, program: &str) -> Command {
    let (own, node) = (binary(), installed("node24/bin"));
    let bin = repo.outer.join("bin");
    if fs::create_dir(&bin).is_ok() {
        std::os::unix::fs::symlink(own, bin.join("whetstone")).unwrap();
        let git = stdout(repo.command("sh").args(["-c", "command -v git"]));
        std::os::unix::fs::symlink(git, bin.join("git")).unwrap();
        std::os::unix::fs::symlink(node.join("node"), bin.join("node")).unwrap();
    }
    let mut command = repo.command(program);
    command.env("PATH", format!("{}:/usr/bin:/bin", bin.display()));
    command
}

/// What is not ok, as `status code`, having checked the exit code. Also the first one's fix.
fn amiss(command: &mut Command) -> (Vec<String>, String) {
    let output = command.args(["doctor", "--json"]).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let all = report["findings"].as_array().unwrap();
    assert_eq!(output.status.success(), all.iter().all(|it| it["status"] != "error"));
    let found: Vec<_> = all.iter().filter(|it| it["status"] != "ok").collect();
    let word = |value: &Value| value.as_str().unwrap().to_owned();
    let names = found.iter().map(|it| format!("{} {}", word(&it["status"]), word(&it["code"])));
    (names.collect(), found.first().map(|it| word(&it["fix"])).unwrap_or_default())
}

fn healthy() -> Repo {
    let repo = project("");
    stdout(with_bare_path(&repo, "whetstone").args(["init", "--host", "codex"]));
    repo.run(["doctor", "--fix"]);
    repo
}

fn state(repo: &Repo) -> PathBuf {
    repo.outer.join("state").join(repo.read(".git/whetstone-id").trim())
}

#[test]
fn each_fault_is_found_and_its_command_mends_it() {
    let repo = healthy();
    let doctor = || amiss(&mut with_bare_path(&repo, "whetstone"));
    let mend = |expected: &str| {
        let (found, fix) = doctor();
        assert_eq!(found[0], expected, "{found:?}");
        stdout(with_bare_path(&repo, "sh").args(["-c", &fix.replace("freeze", "freeze --yes")]));
        assert!(!doctor().0.contains(&expected.to_owned()), "{fix}");
    };
    assert_eq!(doctor().0, [""; 0]);

    // Leaving out the plugins saves a start of Node each time.
    let more = "stall = 3\n[server]\ntoolsets = ['tasks', 'evolve']";
    repo.write(".whetstone/config.toml", repo.read(".whetstone/config.toml") + more);
    mend("warning settings_drift");
    mend("warning no_baseline");
    fs::create_dir(repo.path(".cursor")).unwrap();
    mend("warning not_registered");
    fs::write(state(&repo).join("store.sqlite"), "not a database. ".repeat(1000)).unwrap();
    mend("error state_damaged");
    fs::write(state(&repo).join("frozen.json"), "{").unwrap();
    mend("error state_damaged");
    fs::remove_dir_all(state(&repo)).unwrap();
    mend("warning state_lost");
}

#[test]
fn faults_that_take_a_person_are_named() {
    let repo = healthy();
    let with =
        |name: &str, value: PathBuf| amiss(with_bare_path(&repo, "whetstone").env(name, value)).0;
    assert_eq!(with("WHETSTONE_NODE", repo.path("none")), ["error node_missing"]);
    let found = amiss(repo.command(binary()).env("PATH", installed("node24/bin"))).0;
    assert_eq!([&found[0], found.last().unwrap()], ["error git_missing", "warning not_on_path"]);

    let doctor = || amiss(&mut with_bare_path(&repo, "whetstone")).0;
    repo.write(".whetstone/plugins/git_worktree.mjs", "export function apply( {");
    assert_eq!(doctor(), ["warning plugin_not_active"]);
    repo.write(".whetstone/config.toml", "[gate]\ncashe = []");
    assert_eq!(doctor(), ["error config_invalid"]);
    repo.freeze(&format!("sandbox.writable = [{:?}]\nserver.toolsets = []", repo.outer));
    assert_eq!(doctor(), ["error unconfined", "warning no_checks"]);
    repo.freeze("sandbox.confine = false\nserver.toolsets = []");
    assert_eq!(doctor(), ["warning unconfined", "warning no_checks"]);
}

#[test]
fn a_bare_directory_gets_advice_and_no_state() {
    let repo = Repo::without_git();
    let (found, fix) = amiss(&mut with_bare_path(&repo, "whetstone"));
    assert_eq!(found, ["error not_a_git_repo", "warning no_settings", "warning no_host"]);
    assert_eq!(fix, "git init");
    assert!(!repo.outer.join("state").exists() && !repo.path(".whetstone").exists());
}

#[test]
fn fix_freezes_only_once_measures_the_parent_and_waits_for_an_open_run() {
    let repo = project("");
    fs::remove_file(state(&repo).join("frozen.json")).unwrap();
    let client = &mut repo.serve();
    let gaps = json!(["gate_unfrozen", "no_metric", "no_baseline"]);
    assert_eq!(client.ok("swarm_status", json!({}))["gaps"], gaps);
    repo.run(["doctor", "--fix"]);
    let status = client.ok("swarm_status", json!({}));
    assert_eq!((&status["gaps"], &status["baseline"]), (&json!([]), &json!(100.0)));

    repo.write("answer", "41\n");
    repo.commit("Break the answer");
    repo.write(".whetstone/config.toml", "");
    let shown = repo.json(["doctor", "--fix"]).to_string();
    assert_eq!(shown.matches("it exited with 1\\n41").count(), 1, "{shown}");
    let brief = open(client, &[])["brief"].to_string();
    assert!(
        brief.contains("The Parent fails answer") && brief.contains("repair_the_parent"),
        "{brief}"
    );
    failure(&repo.json(["doctor", "--fix"]), "run_open");
}
