//! A task goes on when its repository changes under it, and what passes for its user passes in the gate.

use std::fs;

use serde_json::json;

use super::{ANSWER, Agent, Project, standing, text};
use crate::support::{Client, binary, failure, wait_until};

/// Has the answer found under the criterion `run`, and gives the verdict.
fn solved(project: &Project, run: &str) -> String {
    let mut agent = project.agent("a");
    let execution = agent.claim(&project.add_check(run));
    project.solve();
    standing(&agent.submit(&execution))
}

fn temporary_folders(project: &Project) -> usize {
    fs::read_dir(project.outer.join("tmp")).unwrap().count()
}

#[test]
fn the_locks_of_a_killed_git_are_cleared() {
    let project = Project::new();
    let task = project.add_check(ANSWER);
    let mut agent = project.agent("a");
    let execution = agent.claim(&task);
    project.write(format!(".git/refs/whetstone/tasks/{task}/1.lock"), "");
    project.write(format!(".git/refs/heads/whetstone/{task}.lock"), "");
    project.solve();
    let reply = agent.submit(&execution);
    assert_eq!((&*standing(&reply), reply.get("warning")), ("accepted: c1 pass", None));
    assert_eq!(project.sh("find .git/refs -name '*.lock'"), "");
}

#[test]
fn a_slow_pattern_is_held_to_the_timeout_and_ends_with_the_claim() {
    let project = Project::new();
    let slow = |timeout_s: u32| {
        let run =
            "head -c 3000000 /dev/urandom | tr '\\0-\\377' '[a*128][b*]'; touch \"$TMPDIR/ran\"";
        let criterion =
            json!({"text": "t", "run": run, "must_match": "a[ab]{20000}c", "timeout_s": timeout_s});
        project.add(json!({"title": "t", "criteria": [criterion]}))
    };
    let mut agent = project.agent("a");
    project.solve();
    let execution = agent.claim(&slow(1));
    let reply = agent.submit(&execution);
    assert_eq!(reply["evidence"][0]["reason"], "it timed out after 1 s", "{reply}");

    let execution = agent.claim(&slow(9999));
    agent.ok("task_submit", json!({"execution": execution, "wait_s": 0}));
    wait_until("the search", || !project.sh("ls ../tmp/*/ran 2>/dev/null || true").is_empty());
    agent.ok("task_note", json!({"execution": execution, "text": "Enough.", "release": true}));
    wait_until("the job to end", || temporary_folders(&project) == 0);
}

#[test]
fn a_claim_is_resumed_after_its_repository_has_moved() {
    let mut project = Project::new();
    let task = project.add_check(ANSWER);
    let mut before = project.agent("a");
    let execution = before.claim(&task);
    project.solve();
    let moved = project.outer.join("moved");
    fs::rename(&project.root, &moved).unwrap();
    project.root = moved;
    let message = text(&before.submit(&execution)["error"]["message"]);
    assert!(message.contains("If the repository has moved"), "{message}");

    let mut after = project.agent("b");
    assert!(failure(&after.submit(&execution), "invalid_state").contains("resume: true"));
    assert_eq!(after.ok("task_claim", json!({"resume": true}))["execution"]["id"], execution);
    assert_eq!(standing(&after.submit(&execution)), "accepted: c1 pass");
}

#[test]
fn a_pruned_base_is_named_with_the_way_on() {
    let project = Project::new();
    let task = project.add_check(ANSWER);
    let mut agent = project.agent("a");
    let execution = agent.claim(&task);
    project.sh("git commit -q --amend -m Reworded; git reflog expire --expire=now --all; git gc -q --prune=now");
    project.solve();
    assert!(failure(&agent.submit(&execution), "not_descendant").contains("claim it again"));
    agent.ok("task_note", json!({"execution": execution, "text": "Amended.", "release": true}));
    let execution = agent.claim(&task);
    assert_eq!(standing(&agent.submit(&execution)), "accepted: c1 pass");
}

#[test]
fn gc_lets_git_collect_a_rejected_candidate() {
    let project = Project::new();
    let task = project.add_check(ANSWER);
    let mut agent = project.agent("a");
    let execution = agent.claim(&task);
    let candidates = ["40\n", "43\n", "42\n"].map(|answer| {
        project.write("answer.txt", answer);
        text(&agent.submit(&execution)["candidate"])
    });
    project.run(["gc", "--days", "0"]);
    project.git(["gc", "--quiet", "--prune=now"]);
    let kept =
        candidates.map(|it| project.sh(&format!("git cat-file -t {it} 2>/dev/null || true")));
    assert_eq!(kept, ["", "", "commit"]);
    failure(
        &project.json(["tasks", "show", &task, "--attempt", "1", "--diff"]),
        "commit_not_found",
    );
}

#[test]
fn temporary_folders_go_though_they_are_read_only_or_their_server_is_killed() {
    let project = Project::new();
    // Root would pass over the permissions.
    let limited = r#"[ $(id -u) != 0 ] || exec setpriv --bounding-set -dac_override,-dac_read_search "$@"; exec "$@""#;
    let whetstone = |args: &[&str]| {
        let mut command = project.command("sh");
        command.args(["-c", limited, "sh"]).arg(binary()).args(args);
        command
    };
    let litter =
        r#"mkdir -p "$TMPDIR/a/b" && touch "$TMPDIR/a/b/c" && chmod 500 "$TMPDIR/a/b" "$TMPDIR/a""#;
    let mut agent = Client::start(&mut whetstone(&["serve"]));
    let execution = agent.claim(&project.add_check(litter));
    project.solve();
    assert_eq!(standing(&agent.submit(&execution)), "accepted: c1 pass");
    assert_eq!(temporary_folders(&project), 0);

    let task = project.add_check(&format!("{litter} && touch \"$TMPDIR/ran\" && sleep 600"));
    let execution = agent.claim(&task);
    agent.ok("task_submit", json!({"execution": execution, "wait_s": 0}));
    wait_until("the check", || !project.sh("ls ../tmp/*/ran 2>/dev/null || true").is_empty());
    let gc = || assert!(whetstone(&["gc"]).output().unwrap().status.success());
    gc();
    assert_eq!(temporary_folders(&project), 1);
    agent.kill();
    project.run(["tasks", "cancel", &task]);
    gc();
    assert_eq!(temporary_folders(&project), 0);
}

#[test]
fn line_endings_follow_the_repository_and_not_the_global_setting() {
    let project = Project::new();
    project.sh("git config --global core.autocrlf true; git config core.autocrlf false");
    project.write("check.sh", format!("#!/bin/sh\n{ANSWER}\n"));
    project.sh("chmod +x check.sh");
    project.commit("Check");
    assert_eq!(solved(&project, "./check.sh"), "accepted: c1 pass");

    // The checkout that is there already is written again.
    project.sh("git config --unset core.autocrlf");
    assert_eq!(solved(&project, "grep -q \"$(printf '\\r')\" check.sh"), "accepted: c1 pass");
}

#[test]
fn git_works_in_a_check_without_the_settings_in_the_users_variables() {
    let mut project = Project::new();
    let settings = [
        ("GIT_CONFIG_COUNT", "3"),
        ("GIT_CONFIG_KEY_0", "url.https://me:hunter2@localhost/.insteadOf"),
        ("GIT_CONFIG_VALUE_0", "work:"),
        ("GIT_CONFIG_KEY_1", "http.proxy"),
        ("GIT_CONFIG_VALUE_1", "http://me:hunter2@localhost"),
        ("GIT_CONFIG_KEY_2", "some.setting"),
        ("GIT_CONFIG_VALUE_2", "yes"),
    ];
    project.env.extend(settings.map(|(name, value)| (name, value.to_owned())));
    assert_eq!(
        solved(&project, "git status && ! git config some.setting && ! env | grep hunter2"),
        "accepted: c1 pass"
    );
}

/// Answers the question for Landlock's version with 1, and passes every other call on.
const OLD_LANDLOCK: &str = "#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdarg.h>
static long (*real)(long, ...);
__attribute__((constructor)) static void find(void) { real = dlsym(RTLD_NEXT, \"syscall\"); }
long syscall(long number, ...) {
  long a[6];
  va_list list;
  va_start(list, number);
  for (int i = 0; i < 6; i++) a[i] = va_arg(list, long);
  va_end(list);
  return number == 444 && a[0] == 0 && (int)a[2] == 1 ? 1 : real(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
";

#[test]
fn the_first_landlock_is_no_sandbox() {
    let mut project = Project::new();
    project.write("../old.c", OLD_LANDLOCK);
    project.sh("cc -shared -fPIC -o ../old.so ../old.c -ldl");
    let library = project.outer.join("old.so").display().to_string();
    project.env.push(("LD_PRELOAD", library));
    assert!(project.json(["doctor"]).to_string().contains("unconfined"));
    project.configure("sandbox.confine = false");
    assert_eq!(solved(&project, "mkdir a b && touch a/f && ln a/f b/f"), "accepted: c1 pass");
}
