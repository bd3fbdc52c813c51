//! A commit that a task makes in a submodule is kept, and the person is told to push it.

use serde_json::json;

use super::merges::Isolated;
use super::{Agent, Project, text};

const COMMIT: &str = "cd lib; git checkout -q --detach; echo 2 > code; git commit -qam Two";
const CHECK: &str = "grep -x 2 lib/code";

#[test]
fn its_commit_outlives_the_worktree_that_it_was_made_in_and_landing_says_to_push_it() {
    let project = Project::new();
    project.add_submodule();
    let (task, mut agent) = (project.add_check(CHECK), project.agent("a"));
    project.sh("git worktree add -qb side ../side; git -C ../side submodule update -q --init");
    let worktree = project.outer.join("side");
    let claim = agent.ok("task_claim", json!({"task": task, "worktree": worktree}));
    project.sh(&format!("cd ../side; {COMMIT}"));
    assert_eq!(agent.submit(&text(&claim["execution"]["id"]))["state"], "accepted");
    project.run(["gc", "--days", "0"]);
    project.sh("git worktree remove --force ../side; git -C lib gc -q --prune=now");

    let warning = text(&project.json(["tasks", "land", &task])["warnings"][0]);
    project.sh("git submodule update -q");
    assert_eq!(project.read("lib/code"), "2\n");
    project.sh(warning.split('`').nth(1).unwrap());
    assert_eq!(project.sh(&format!("git -C ../lib.git show whetstone/{task}:code")), "2");

    assert_eq!(project.show(&task).get("notices"), None);
    project.run(["gc", "--days", "0"]);
    assert_eq!(project.sh("git -C lib for-each-ref refs/whetstone"), "");
}

#[test]
fn a_commit_that_is_submitted_by_name_brings_its_submodules_commit_along() {
    let project = Project::new();
    project.add_submodule();
    let (task, mut agent) = (project.add_check(CHECK), project.agent("a"));
    let claim = Isolated::claim(&mut agent, &task);
    claim.sh(&project, &format!("{COMMIT}; cd ..; git commit -qam 'Move the library'"));
    let named = json!({"execution": claim.execution, "commit": "HEAD", "wait_s": 100});
    let reply = agent.ok("task_submit", named);
    assert_eq!(reply["state"], "accepted", "{reply}");
}
