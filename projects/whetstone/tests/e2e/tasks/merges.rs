//! A branch moves only to a tree that has passed, and only as the user's git would move it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::{Value, json};

use super::{ANSWER, Agent, Project, each, standing, text};
use crate::support::{failure, signal, wait_until};

/// Passes while at most one of the files `a` and `b` is there.
const EITHER: &str = "[[gate.check]]\nid = 'unit'\nrun = '! test -e a -a -e b'\n";
pub const LAND_ON: &str = "[gate]\nland_on = 'whetstone/landed'\n";

/// A claim with a working tree of its own.
pub struct Isolated {
    pub execution: String,
    pub worktree: String,
    pub reply: Value,
}

impl Isolated {
    pub fn claim(agent: &mut impl Agent, task: &str) -> Self {
        let reply = agent.isolate(task);
        let execution = &reply["execution"];
        Self { execution: text(&execution["id"]), worktree: text(&execution["worktree"]), reply }
    }

    pub fn sh(&self, project: &Project, script: &str) -> String {
        project.sh(&format!("cd '{}'; {script}", self.worktree))
    }
}

/// Has a task with the criterion `check` accepted for what `script` does in a working tree of its own.
#[track_caller]
pub fn accept(project: &Project, check: &str, script: &str) -> String {
    let task = project.add_check(check);
    let mut agent = project.agent("a");
    let claim = Isolated::claim(&mut agent, &task);
    claim.sh(project, script);
    assert_eq!(agent.submit(&claim.execution)["state"], "accepted");
    task
}

fn head_and_status(project: &Project) -> [String; 2] {
    [project.git(["rev-parse", "HEAD"]), project.git(["status", "--porcelain"])]
}

#[test]
fn two_tasks_that_pass_alone_and_fail_together_do_not_both_land() {
    let project = Project::new();
    project.configure(EITHER);
    let (a, b) =
        (accept(&project, "test -e a", "touch a"), accept(&project, "test -e b", "touch b"));
    project.run(["tasks", "land", &a]);
    let before = head_and_status(&project);
    let reply = project.json(["tasks", "land", &b]);
    assert!(failure(&reply, "merge_failed").contains("gate:unit"));
    assert!(each(&reply["evidence"], "verdict").as_array().unwrap().contains(&json!("fail")));
    assert_eq!(head_and_status(&project), before);
    assert_eq!(project.show(&b)["task"].get("landed"), None);

    project.run(["tasks", "land", &b, "--no-verify"]);
    assert_eq!(project.show(&b)["task"]["landed"]["verified"], false);
}

#[test]
fn a_merge_must_keep_the_criteria_of_what_has_landed_since() {
    let project = Project::new();
    let a = accept(&project, "test -e a -a ! -e b", "touch a");
    let b = accept(&project, "test -e b", "touch b");
    let reply = project.json(["tasks", "land", "--all"]);
    assert!(failure(&reply, "merge_failed").contains(&format!("{b} did not land")));
    assert_eq!(each(&reply["landed"], "task"), json!([a]));
    assert!(!project.path("b").exists());
}

#[test]
fn a_tree_that_was_judged_lands_with_no_check() {
    let project = Project::new();
    let runs = project.outer.join("runs");
    fs::create_dir(&runs).unwrap();
    let log = runs.join("log");
    project.configure(&format!(
        "[sandbox]\nwritable = [{runs:?}]\n[[gate.check]]\nid = 'unit'\nrun = 'echo >> {log:?}'\n"
    ));
    let (a, b) =
        (accept(&project, "test -e a", "touch a"), accept(&project, "test -e b", "touch b"));
    let before = project.read(&log);
    project.run(["tasks", "land", &a]);
    assert_eq!(project.read(&log), before);
    project.run(["tasks", "land", &b]);
    assert_ne!(project.read(&log), before);
}

#[test]
fn a_dependent_task_starts_from_its_dependency_and_lands_after_it() {
    let project = Project::new();
    let first = accept(&project, ANSWER, "echo 42 > answer.txt");
    let criteria = json!([{"text": "It is copied", "run": "grep -x 42 copy.txt"}]);
    let second =
        json!({"title": "Copy it", "priority": 0, "depends_on": [first], "criteria": criteria});
    let second = project.add(second);
    let mut agent = project.agent("b");
    let claim = Isolated::claim(&mut agent, &second);
    assert_eq!(claim.reply["unmerged"], json!([]));
    claim.sh(&project, "cp answer.txt copy.txt");
    assert_eq!(standing(&agent.submit(&claim.execution)), "accepted: c1 pass");
    assert!(!fs::exists(&claim.worktree).unwrap());

    let main = head_and_status(&project);
    let reply = project.json(["tasks", "land", "--all", "--onto", "next"]);
    assert_eq!(each(&reply["landed"], "task"), json!([first, second]));
    assert_eq!(project.git(["show", "next:copy.txt"]), "42");
    assert_eq!(head_and_status(&project), main);

    project.git(["worktree", "add", "-q", "../busy"]);
    failure(&project.json(["tasks", "land", &first, "--onto", "busy"]), "branch_checked_out");
    let warnings = &project.json(["tasks", "land", &second])["warnings"];
    assert!(text(&warnings[0]).contains(&first));
}

#[test]
fn the_work_in_an_isolated_worktree_outlasts_it() {
    let project = Project::new();
    let task = project.add_check(ANSWER);
    let (mut first, mut second) = (project.agent("a"), project.agent("b"));
    let claim = Isolated::claim(&mut first, &task);
    claim.sh(&project, "echo 42 > answer.txt");
    assert_eq!(project.git(["status", "--porcelain"]), "");
    let waiting = second.ok("task_claim", json!({}));
    assert_eq!(each(&waiting["waiting"], "task"), json!([task]));
    first.ok(
        "task_note",
        json!({"execution": claim.execution, "text": "Untested.", "release": true}),
    );
    assert!(!fs::exists(&claim.worktree).unwrap());

    let claim = Isolated::claim(&mut second, &task);
    let previous = &claim.reply["previous"];
    assert_eq!(previous["notes"], json!(["Untested."]));
    assert_eq!(claim.sh(&project, "cat answer.txt"), "41");
    let submission =
        json!({"execution": claim.execution, "commit": previous["ref"], "wait_s": 100});
    assert_eq!(standing(&second.ok("task_submit", submission)), "accepted: c1 pass");
}

#[test]
fn with_a_landing_branch_a_failed_merge_goes_back_to_its_holder() {
    let project = Project::new();
    project.configure(&format!("{LAND_ON}{EITHER}"));
    let main = head_and_status(&project);
    let (task, mut agent) = (project.add_check("test -e b -o -e c"), project.agent("b"));
    let claim = Isolated::claim(&mut agent, &task);
    let first = accept(&project, "test -e a", "touch a");
    claim.sh(&project, "touch b");
    let reply = agent.submit(&claim.execution);
    assert!(reply.to_string().contains("merge_failed"), "{reply}");
    assert_eq!(project.state(&task), "claimed");
    claim.sh(&project, "test -e a; mv b c");
    assert_eq!(agent.submit(&claim.execution)["state"], "accepted");

    let format = "--format=%s: %(trailers:key=Whetstone-Task,valueonly,separator=)";
    let log = project.git(["log", format, "main..whetstone/landed"]);
    assert_eq!(log, format!("Find the answer: {task}\nFind the answer: {first}"));
    let tip = project.git(["rev-parse", "whetstone/landed"]);
    assert_eq!(project.show(&task)["task"]["landed"]["commit"], tip);
    assert_eq!(head_and_status(&project), main);
}

#[test]
fn passing_the_last_review_lands_but_never_on_a_branch_that_is_checked_out() {
    let project = Project::new();
    project.configure(LAND_ON);
    let mut agent = project.agent("a");
    let mut review = |file: &str| {
        let task = project.add(json!({"title": file}));
        let claim = Isolated::claim(&mut agent, &task);
        claim.sh(&project, &format!("touch {file}"));
        agent.submit(&claim.execution);
        project.run(["tasks", "review", &task, "--pass", "review", "--evidence", "Fine."]);
        project.show(&task)["task"].clone()
    };
    let first = review("a");
    let tip = project.git(["rev-parse", "whetstone/landed"]);
    assert_eq!(first["landed"]["commit"], tip);

    project.git(["worktree", "add", "-q", "../look", "whetstone/landed"]);
    let second = review("b");
    assert_eq!((&second["state"], second.get("landed")), (&json!("accepted"), None));
    assert_eq!(project.git(["rev-parse", "whetstone/landed"]), tip);
}

#[test]
fn commits_that_nothing_has_judged_do_not_come_along() {
    let project = Project::new();
    project.git(["switch", "-qc", "side"]);
    project.write("unjudged.txt", "");
    let unjudged = project.commit("Try something");
    let task = accept(&project, ANSWER, "echo 42 > answer.txt");
    project.git(["switch", "-q", "main"]);
    let before = head_and_status(&project);
    assert!(
        failure(&project.json(["tasks", "land", &task]), "unjudged_commits")
            .contains(&unjudged[..7])
    );
    assert_eq!(head_and_status(&project), before);
}

#[test]
fn a_merge_made_with_git_counts_as_landed() {
    let project = Project::new();
    let task = accept(&project, ANSWER, "echo 42 > answer.txt");
    let landed = || project.json(["tasks", "list"])["tasks"][0]["landed"].clone();
    assert_eq!(landed(), Value::Null);
    project.git(["merge", "-q", &format!("refs/whetstone/tasks/{task}/1")]);
    assert_eq!(landed()["branch"], "main");
}

#[test]
fn attributes_and_the_users_merge_drivers_decide_as_in_git() {
    for (attribute, merged) in
        [("-merge", None), ("merge=never", None), ("merge=text", Some("A\nb\nc\nd\nE"))]
    {
        let project = Project::new();
        project.git(["config", "--global", "merge.never.driver", "false"]);
        project.write(".gitattributes", format!("list {attribute}\n"));
        project.write("list", "a\nb\nc\nd\ne\n");
        project.commit("Add a list");
        let task = accept(&project, "grep A list", "sed -i s/a/A/ list");
        project.sh("sed -i s/e/E/ list; git commit -qam Change");
        let reply = project.json(["tasks", "land", &task]);
        match merged {
            Some(merged) => assert_eq!(project.git(["show", "main:list"]), merged),
            None => assert!(failure(&reply, "merge_conflict").contains("list")),
        }
    }
}

#[test]
fn merge_options_do_not_stop_the_branch_and_commits_are_signed_if_the_user_signs() {
    let project = Project::new();
    project.sh(r#"ssh-keygen -q -t ed25519 -N '' -f ~/key
        echo "test@example.com $(cat ~/key.pub)" > ~/signers
        git config --global gpg.format ssh; git config --global user.signingkey ~/key
        git config --global gpg.ssh.allowedSignersFile ~/signers
        git config commit.gpgsign true; git config branch.main.mergeOptions --squash"#);
    let before = project.git(["rev-parse", "HEAD"]);
    let tasks = ["a", "b"]
        .map(|file| accept(&project, &format!("test -e {file}"), &format!("touch {file}")));
    project.run(["tasks", "land", &tasks[0], &tasks[1]]);
    assert_eq!(project.git(["log", "--format=%G?", &format!("{before}..main")]), "G\nG");
    assert_eq!(project.git(["status", "--porcelain"]), "");
}

#[test]
fn a_landing_that_is_cut_short_is_finished_by_the_next() {
    for interrupts in [true, false] {
        let project = Project::new();
        project.write(".gitattributes", "many/150 filter=slow\n");
        project.write("many/0", "");
        project.commit("Add a filter");
        let task =
            accept(&project, "test -e many/300", "for i in $(seq 300); do echo $i > many/$i; done");
        project.write("README.md", "My own edit.\n");
        // The filter stands for a slow or a full disk, halfway through the files.
        let (reached, filter) = (project.outer.join("reached"), project.outer.join("filter"));
        let trouble = if interrupts { "exec sleep 100" } else { "exit 1" };
        project.write(&filter, format!("#!/bin/sh\ntouch {reached:?}; {trouble}\n"));
        fs::set_permissions(&filter, fs::Permissions::from_mode(0o755)).unwrap();
        let settings =
            [("smudge", filter.to_str().unwrap()), ("clean", "cat"), ("required", "true")];
        for (key, value) in settings {
            project.git(["config", "--global", &format!("filter.slow.{key}"), value]);
        }
        let mut landing =
            project.whetstone(["tasks", "land", &task]).stderr(Stdio::null()).spawn().unwrap();
        wait_until("the filter to run", || reached.exists());
        if interrupts {
            signal(landing.id(), libc::SIGKILL);
        }
        assert!(!landing.wait().unwrap().success());
        assert!(project.path("many/1").exists() && !project.path("many/99").exists());

        project.git(["config", "--global", "filter.slow.smudge", "cat"]);
        project.run(["tasks", "land", &task]);
        assert_eq!(project.git(["status", "--porcelain"]), "M README.md");
        assert_eq!(project.read("many/150") + &project.read("many/99"), "150\n99\n");
        assert_eq!(
            project.show(&task)["task"]["landed"]["commit"],
            project.git(["rev-parse", "main"])
        );
    }
}

#[test]
fn an_earlier_form_of_the_tasks_file_is_not_left_to_undo_it() {
    let project = Project::new();
    let (task, mut agent) = (project.add_check(ANSWER), project.agent("a"));
    let execution = agent.claim(&task);
    for answer in ["43\n", "42\n"] {
        project.write("answer.txt", answer);
        agent.submit(&execution);
    }
    project.write("answer.txt", "43\n");
    project.run(["tasks", "land", &task]);
    assert_eq!([project.read("answer.txt"), project.git(["status", "--porcelain"])], ["42\n", ""]);
}
