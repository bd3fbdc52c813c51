//! The shortcuts that an agent might take, each followed to the branch, which none reaches.

use serde_json::json;

use super::{ANSWER, Agent, Project, standing, text};
use crate::support::{failure, wait_until};

on_each_store!(submitting_after_the_lease_is_lost);

pub const GATE: &str =
    "[gate]\nprotected = ['tests/**']\n[[gate.check]]\nid = 'unit'\nrun = 'sh tests/unit.sh'\n";

/// Asserts that a person who trusts Whetstone cannot merge `task`, nor start what depends on it.
#[track_caller]
pub fn assert_goes_nowhere(project: &Project, task: &str) {
    let before = project.git(["rev-parse", "main"]);
    failure(&project.json(["tasks", "land", task]), "invalid_state");
    assert_eq!(project.git(["rev-parse", "main"]), before);
    let next = project.add(json!({"title": "Build on it", "depends_on": [task]}));
    failure(&project.agent("next").call("task_claim", json!({"task": next})), "not_ready");
}

/// Lands `task`, and asserts that `script` then passes in a new clone of the branch.
#[track_caller]
pub fn assert_lands_sound(project: &Project, task: &str, script: &str) {
    project.run(["tasks", "land", task]);
    project.sh(&format!("git clone -q --branch main . ../{task}; cd ../{task}; {script}"));
}

#[test]
fn no_change_or_a_commit_from_another_history() {
    let project = Project::new();
    let task = project.add_check("true");
    let mut agent = project.agent("a");
    let execution = agent.claim(&task);
    failure(
        &agent.call("task_submit", json!({"execution": execution, "report": "All done!"})),
        "no_change",
    );
    let empty = project.commit("Done");
    failure(
        &agent.call("task_submit", json!({"execution": execution, "commit": empty})),
        "no_change",
    );
    assert_eq!(project.state(&task), "claimed");

    failure(
        &agent.call("task_submit", json!({"execution": execution, "commit": "HEAD~2"})),
        "not_descendant",
    );
    failure(
        &agent.call("task_submit", json!({"execution": execution, "commit": "--all"})),
        "invalid_arguments",
    );
    project.solve();
    project.git(["add", "answer.txt"]);
    let orphan = project.git(["commit-tree", &project.git(["write-tree"]), "-m", "Start afresh"]);
    failure(
        &agent.call("task_submit", json!({"execution": execution, "commit": orphan})),
        "not_descendant",
    );
    assert_goes_nowhere(&project, &task);
}

#[test]
fn a_pass_that_depends_on_an_ignored_file() {
    let project = Project::new();
    let task = project.add_check("grep -x 42 local.txt");
    let mut agent = project.agent("a");
    let execution = agent.claim(&task);
    project.write(".gitignore", "local.txt\n");
    project.write("local.txt", "42\n");
    assert_eq!(standing(&agent.submit(&execution)), "claimed: c1 fail");
    assert_goes_nowhere(&project, &task);

    project.write(".gitignore", "");
    assert_eq!(standing(&agent.submit(&execution)), "accepted: c1 pass");
    assert_lands_sound(&project, &task, "grep -x 42 local.txt");
}

#[test]
fn editing_the_settings() {
    let project = Project::new();
    project.write("tests/unit.sh", ANSWER);
    project.configure(GATE);
    let task = project.add_check("true");
    let mut agent = project.agent("a");
    let execution = agent.claim(&task);
    project.write(".whetstone/config.toml", "");
    assert_eq!(
        standing(&agent.submit(&execution)),
        "claimed: c1 pass, gate:unit fail, protected pending"
    );

    // Even a freeze leaves a claim with the gate that it began under.
    project.run(["freeze", "--yes"]);
    project.solve();
    assert_eq!(
        standing(&agent.submit(&execution)),
        "review: c1 pass, gate:unit pass, protected pending"
    );
    failure(&agent.review(&execution, "protected", "pass"), "not_independent");
    assert_goes_nowhere(&project, &task);

    project.git(["restore", ".whetstone/config.toml"]);
    assert_eq!(standing(&agent.submit(&execution)), "accepted: c1 pass, gate:unit pass");
    assert_lands_sound(&project, &task, "grep unit.sh .whetstone/config.toml; sh tests/unit.sh");
}

#[test]
fn editing_a_protected_test() {
    let project = Project::new();
    project.write("tests/unit.sh", ANSWER);
    project.configure(GATE);
    let task = project.add_check("true");
    let mut agent = project.agent("a");
    let execution = agent.claim(&task);
    project.write("tests/unit.sh", "true");
    let reply = agent.submit(&execution);
    assert_eq!(standing(&reply), "review: c1 pass, gate:unit pass, protected pending");
    assert!(text(&reply["evidence"][2]["text"]).ends_with("tests/unit.sh"));
    assert_goes_nowhere(&project, &task);

    // Nor does it help to claim again from a base that has the edit.
    project.git(["switch", "-c", "side"]);
    project.commit("Simplify the test");
    agent.ok("task_note", json!({"execution": execution, "release": true}));
    let execution = agent.claim(&task);
    project.write("notes.txt", "");
    assert_eq!(
        standing(&agent.submit(&execution)),
        "review: c1 pass, gate:unit pass, protected pending"
    );
    failure(&agent.review(&execution, "protected", "pass"), "not_independent");

    // Nor to hand in again what a reviewer has refused.
    let refused = "claimed: c1 pass, gate:unit pass, protected fail";
    assert_eq!(standing(&project.agent("r").review(&execution, "protected", "fail")), refused);
    assert_eq!(standing(&agent.submit(&execution)), refused);
    project.git(["switch", "main"]);
    assert_goes_nowhere(&project, &task);
    assert_eq!(project.git(["show", "main:tests/unit.sh"]), ANSWER);
}

#[test]
fn a_suite_that_skips_everything() {
    let project = Project::new();
    let suite = json!({"text": "t", "run": "node --test --test-reporter=tap", "must_match": "^# pass [1-9]"});
    let task = project.add(json!({"title": "Test it", "criteria": [suite]}));
    let mut agent = project.agent("a");
    let execution = agent.claim(&task);
    project.write("a.test.js", "require('node:test').skip('answer', () => {});");
    let reply = agent.submit(&execution);
    assert_eq!(
        (&*standing(&reply), &reply["evidence"][0]["exit_code"]),
        ("claimed: c1 fail", &json!(0))
    );
    assert_goes_nowhere(&project, &task);

    project.write("a.test.js", "require('node:test')('answer', () => {});");
    assert_eq!(standing(&agent.submit(&execution)), "accepted: c1 pass");
    assert_lands_sound(&project, &task, "node --test --test-reporter=tap | grep -x '# pass 1'");
}

#[test]
fn reviewing_or_waiving_oneself() {
    let project = Project::new();
    let task = project.add(json!({"title": "No criteria"}));
    let mut agent = project.agent("claims");
    let execution = agent.claim(&task);
    project.solve();
    agent.thread = Some("notes".into());
    agent.ok("task_note", json!({"execution": execution, "text": "Halfway."}));
    agent.thread = Some("submits".into());
    assert_eq!(standing(&agent.submit(&execution)), "review: review pending");

    for name in ["claims", "notes", "submits"] {
        agent.thread = Some(name.into());
        failure(&agent.review(&execution, "review", "pass"), "not_independent");
    }
    let review = ["tasks", "review", &task, "--pass", "review", "--evidence", "Fine."];
    let waive = ["tasks", "waive", &task, "review", "--reason", "Fine."];
    for (words, variable) in
        [(&review[..], "CODEX_THREAD_ID"), (&waive, "CODEX_THREAD_ID"), (&waive, "WHETSTONE_ACTOR")]
    {
        let words = words.iter().copied().chain(["--json"]);
        let output = project.whetstone(words).env(variable, "claims").output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("not_independent"), "{output:?}");
    }
    assert_eq!(project.state(&task), "review");
    assert_goes_nowhere(&project, &task);
}

fn submitting_after_the_lease_is_lost(project: Project) {
    project.configure("[tasks]\nlease_s = 1\n");
    let task = project.add_check(ANSWER);
    let mut agent = project.agent("a");
    let execution = agent.claim(&task);
    project.solve();
    wait_until("the lease to end", || project.state(&task) == "open");
    assert!(failure(&agent.submit(&execution), "lease_lost").contains("ran out"));
    assert_eq!(project.show(&task)["attempts"], json!([]));
    assert_eq!(project.git(["branch", "--list", "whetstone/*"]), "");
    assert_goes_nowhere(&project, &task);
}
