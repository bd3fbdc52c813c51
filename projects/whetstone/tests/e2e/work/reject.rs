//! `whetstone tasks reject`.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::stage::{Stage, TYPESCRIPT, verdicts};
use super::{BRANCH, MAKE_FILE, Running, Site, assert_ends, assert_has, install, reply};
use crate::support::failure;
use crate::support::model::put_first_on_path;
use crate::tasks::merges::Isolated;
use crate::tasks::{ANSWER, Agent, Project, text};

on_each_store!(what_needs_it_comes_off_too_and_waits_and_all_of_it_lands_again);

/// A site with these files landed, one by each task.
fn with_landed<const N: usize>(settings: &str, names: [&str; N]) -> (Site, [String; N]) {
    let site = Site::new(settings);
    let tasks = names.map(|name| site.add_file_task(name, &[]));
    site.work(MAKE_FILE, &[]);
    (site, tasks)
}

fn command(site: &Site, task: &str) -> Command {
    site.whetstone(["tasks", "reject", task, "--note", "Think again.", "--json"])
}

fn reject(site: &Site, task: &str) -> Value {
    reply(&mut command(site, task))
}

/// Runs `script` in a worktree of the landing branch.
fn by_hand(site: &Site, script: &str) {
    site.sh(&format!(
        "git worktree add -q ../own {BRANCH}; (cd ../own; {script}); git worktree remove ../own"
    ));
}

fn files_on_branch(site: &Site) -> String {
    site.git(["diff", "--name-only", "main", BRANCH]).replace('\n', " ")
}

/// Asserts that rejecting `task` fails and changes nothing, and gives the message.
#[track_caller]
fn refusal(site: &Site, task: &str, code: &str) -> String {
    let state = || (site.git(["for-each-ref", "refs/heads"]), site.task(task));
    let before = state();
    let message = failure(&reject(site, task), code);
    assert_eq!(state(), before);
    message
}

#[test]
fn one_task_comes_out_of_the_middle_and_the_others_land_without_it() {
    let (site, [a, b, c]) = with_landed("", ["a", "b", "c"]);
    let before = site.git(["rev-parse", BRANCH]);
    site.git(["branch", "backup", BRANCH]);
    let rejected = reject(&site, &b);
    assert_eq!(rejected["warnings"], json!(["backup still has the rejected commit."]));
    assert_eq!(site.git(["rev-parse", &text(&rejected["saved_as"])]), before);
    assert_eq!(
        (site.landed_titles(), files_on_branch(&site)),
        (vec!["a".into(), "c".into()], "a c".into())
    );
    assert_eq!((site.state(&b), &site.task(&b)["landed"]), ("open".into(), &Value::Null));
    assert_eq!(site.task(&c)["landed"]["commit"], site.git(["rev-parse", BRANCH]));

    site.run(["tasks", "land", &a, &c]);
    assert_eq!(site.git(["ls-files", "a", "b", "c"]), "a\nc");
    assert!(!site.git(["log"]).contains(&b));
}

#[test]
fn the_note_reaches_the_next_agent_and_no_reviewer_can_pass_the_same_change() {
    let (site, [a, _]) = with_landed("", ["a", "b"]);
    let old_claim = text(&site.task(&a)["execution"]);
    reject(&site, &a);
    failure(&site.agent("late").submit(&old_claim), "lease_lost");

    let lax = format!(r#"cat > "$NOTES/review"; {}"#, verdicts(&[("review", "pass")]));
    let reviewer = ["--reviewer-command", &lax];
    let ended = site.work(r#"cat > "$NOTES/prompt"; echo Done."#, &reviewer);
    assert_ends(&ended, "done", &[("review", &[&a])]);
    assert_has(&site.noted("prompt"), &["rejected it with this note", "Think again."]);
    assert_eq!(files_on_branch(&site), "b");

    site.run(["tasks", "review", &a, "--fail", "review", "--evidence", "It is the same."]);
    assert_ends(&site.work("echo better >> a", &reviewer), "done", &[("landed", &[&a])]);
    assert_has(&site.noted("review"), &["Think again."]);
    assert_eq!(site.on_branch("a"), "a\nbetter");
}

#[test]
fn a_person_can_take_a_rejection_back() {
    let (site, [a, _]) = with_landed("", ["a", "b"]);
    reject(&site, &a);
    site.run(["tasks", "review", &a, "--pass", "review", "--evidence", "My mistake."]);
    assert_eq!(site.landed_titles(), ["b", "a"]);
}

fn what_needs_it_comes_off_too_and_waits_and_all_of_it_lands_again(project: Project) {
    let site =
        Site::around(project, "[[gate.check]]\nid = 'unit'\nrun = 'test ! -f breaks -o -f base'");
    let base = site.add_file_task("base", &[]);
    let declared = site.add_file_task("declared", &[&base]);
    let [conflicts, breaks] = ["conflicts", "breaks"].map(|name| site.add_file_task(name, &[]));
    let criteria = json!([{"text": "Both are there.", "run": "ls uses base"}]);
    let uses = site.add(json!({"title": "uses", "criteria": criteria}));
    let behind = site.add_file_task("behind", &[&conflicts]);
    site.add_file_task("free", &[]);
    let agent = r#"name=$(sed -n 's/^# //p'); touch "$name"
        case $name in base) echo 1 >> base;; conflicts) echo 2 > base;; esac"#;
    site.work(agent, &[]);
    let not_begun = site.add_file_task("not-begun", &[&declared]);

    let rejected = reject(&site, &base);
    assert_eq!(
        rejected["taken_off"],
        json!([declared, conflicts, breaks, uses, behind]),
        "{rejected}"
    );
    assert_eq!(rejected["waiting"].as_array().unwrap().len(), 6);
    assert_eq!(files_on_branch(&site), "free");
    for (task, need) in [
        (&declared, &base),
        (&conflicts, &base),
        (&breaks, &base),
        (&uses, &base),
        (&behind, &conflicts),
        (&not_begun, &declared),
    ] {
        assert_eq!(
            json!([site.state(task), site.task(task)["blocked_by"]]),
            json!(["open", [need]])
        );
    }

    site.work(agent, &["--reviewer-command", &verdicts(&[("review", "pass")])]);
    assert_eq!(site.landed_titles().len(), 8);
}

#[test]
fn a_task_that_mended_a_test_can_come_off_although_that_test_then_fails() {
    let stage = Stage::new(&TYPESCRIPT);
    let (path, test) = TYPESCRIPT.test_file("first", &[("nought", 0, "zero")]);
    stage.write(&path, &test);
    stage.commit("Write the test first");
    stage.add_file_task("other.md", &[]);
    stage.cast("worker", &[&TYPESCRIPT.whole(), "echo Other > other.md"]);
    stage.cast("reviewer", &[&verdicts(&[("review", "pass")])]).play(&["--probe", "0"]);
    assert_eq!(stage.landed_titles(), ["Name every sign", "other.md"]);
    assert_eq!(reject(&stage, &stage.task)["taken_off"], json!([]));
    assert_eq!(files_on_branch(&stage), "other.md");
}

#[test]
fn a_persons_commits_and_merges_stay_or_nothing_changes() {
    let gate = "[[gate.check]]\nid = 'unit'\nrun = 'test ! -f needs-b -o -f b'";
    let (site, [a, b, c]) = with_landed(gate, ["a", "b", "c"]);
    site.write("by-day", "mine\n");
    site.commit("Work by day");
    by_hand(
        &site,
        "echo more >> a; git commit -qam 'Edit a'; touch needs-b; git add .; git commit -qm 'Use b'
         git merge -q --no-commit main; touch in-merge; git add .; git commit -qm 'Merge main'",
    );
    assert_has(&refusal(&site, &a, "merge_conflict"), &["Edit a", "git revert"]);
    assert_has(&refusal(&site, &b, "merge_failed"), &["Use b", "gate:unit"]);

    assert_eq!(reject(&site, &c)["exit"], 0);
    assert_eq!(site.landed_titles(), ["a", "b", "Edit a", "Use b", "Merge main"]);
    assert_eq!(files_on_branch(&site), "a b in-merge needs-b");
    site.git(["merge", "--ff-only", BRANCH]);
}

#[test]
fn no_other_task_is_blamed_for_a_check_that_fails_in_any_case() {
    let (site, [a, _]) = with_landed("", ["a", "b"]);
    site.freeze("[[gate.check]]\nid = 'unit'\nrun = 'false'");
    assert_has(&refusal(&site, &a, "merge_failed"), &["gate:unit"]);
}

#[test]
fn what_is_checked_out_merged_or_the_users_own_is_left_alone() {
    let (site, [a, b]) = with_landed("", ["a", "b"]);
    failure(&reply(command(&site, &a).env("CODEX_THREAD_ID", "agent")), "not_independent");
    failure(&site.json(["tasks", "reject", &a, "--note", " "]), "invalid_arguments");
    site.git(["switch", BRANCH]);
    refusal(&site, &a, "branch_checked_out");
    site.git(["switch", "main"]);

    let unmerged = site.git(["rev-parse", "main"]);
    let land = format!("{} tasks land {b}", crate::support::binary().display());
    for take in [
        &format!("git merge {BRANCH}"),
        &format!("git merge --squash {BRANCH}; git commit -m Take"),
        &land,
    ] {
        site.sh(take);
        assert_has(&refusal(&site, &b, "invalid_state"), &["git revert"]);
        site.git(["reset", "--hard", &unmerged]);
    }
    assert_eq!(reject(&site, &b)["exit"], 0);
    assert_eq!(files_on_branch(&site), "a");
    assert_has(&refusal(&site, &b, "invalid_state"), &["is open"]);

    site.git(["branch", "release"]);
    let fix = site.add_file_task("fix", &[]);
    site.work(MAKE_FILE, &["--onto", "release", &fix]);
    assert_has(&refusal(&site, &fix, "invalid_state"), &["your branch release"]);
}

#[test]
fn it_needs_no_shift_where_the_gate_names_a_landing_branch() {
    let site = Site::new(&format!("[gate]\nland_on = '{BRANCH}'"));
    let mut agent = site.agent("worker");
    let [a, _] = ["a", "b"].map(|name| {
        let task = site.add_file_task(name, &[]);
        let claim = Isolated::claim(&mut agent, &task);
        claim.sh(&site, &format!("touch {name}"));
        assert_eq!(agent.submit(&claim.execution)["state"], "accepted");
        task
    });
    site.git(["switch", BRANCH]);
    refusal(&site, &a, "branch_checked_out");
    site.git(["switch", "main"]);
    reject(&site, &a);
    assert_eq!(files_on_branch(&site), "b");
    assert_eq!(agent.isolate(&a)["previous"]["refusals"][0]["evidence"], "Think again.");
}

#[test]
fn work_that_a_running_shift_began_on_it_and_that_needs_it_is_sent_back_to_its_agent() {
    let (site, [a]) = with_landed("", ["a"]);
    let task = site.add_check("ls a needs-a");
    let agent = r#"cat > "$NOTES/prompt"; test -e needs-a && { test ! -e a && echo own > a; exit; }
        touch needs-a; echo > "$NOTES/started"; until test -e "$NOTES/go"; do sleep 0.05; done"#;
    let shift = Running::start(site.shift(agent).arg(&task));
    site.await_note("started");
    reject(&site, &a);
    fs::write(site.notes.join("go"), "").unwrap();
    assert_ends(&shift.finish(), "done", &[("landed", &[&task])]);
    assert_eq!(site.on_branch("a"), "own");
}

#[test]
fn work_that_has_not_landed_goes_back_with_what_was_built_on_it() {
    let site = Site::new("");
    let (first, second) = (site.add_check(ANSWER), site.add_file_task("second", &[]));
    let mut agent = site.agent("worker");
    for (task, file) in [(&first, "answer.txt"), (&second, "second")] {
        let execution = agent.claim(task);
        site.write(file, "42\n");
        assert_eq!(agent.submit(&execution)["state"], "accepted");
    }
    assert_eq!(reject(&site, &first)["waiting"], json!([second]));
    assert_eq!(site.json(["tasks", "land", "--all"])["landed"], json!([]));
    assert_eq!(site.read("answer.txt"), "42\n");
}

#[test]
fn work_that_a_running_shift_began_on_it_does_not_bring_it_back() {
    for (rejected, titles) in [(0, ["b", "c"]), (1, ["a", "c"])] {
        let (site, landed) = with_landed("", ["a", "b"]);
        let (c, dependent) =
            (site.add_file_task("c", &[]), site.add_file_task("d", &[&landed[rejected]]));
        let pause =
            r#"echo > "$NOTES/$name"; until test -e "$NOTES/go-$name"; do sleep 0.05; done"#;
        let agent = format!("{MAKE_FILE}; {pause}");
        let shift = Running::start(site.shift(&agent).args(["--jobs", "2", &c, &dependent]));
        site.await_note("c");
        site.await_note("d");
        assert_eq!(reject(&site, &landed[rejected])["waiting"], json!([dependent]));
        fs::write(site.notes.join("go-c"), "").unwrap();

        assert_ends(&shift.finish(), "done", &[("landed", &[&c]), ("unfinished", &[&dependent])]);
        assert_eq!(files_on_branch(&site), titles.join(" "));
        assert_eq!(site.show(&c)["attempts"][0]["changed_files"], 1);
    }
}

#[test]
fn killed_before_or_after_the_branch_moves_it_has_done_nothing_or_everything() {
    for (move_first, files, state) in [("false", "a b", "accepted"), ("true", "b", "open")] {
        let (site, [a, b]) = with_landed("", ["a", "b"]);
        let (bin, git) = (site.outer.join("slow"), which::which("git").unwrap());
        let hang = format!(
            r#"case "$*" in *"whetstone: reject"*) {move_first} && {git:?} "$@"
                   echo > "$NOTES/moving"; exec sleep 1000;; esac
               exec {git:?} "$@""#
        );
        install(&bin, "git", &hang);
        let mut command = command(&site, &a);
        put_first_on_path(&mut command, &bin);
        let running = Running::start(&mut command);
        site.await_note("moving");
        drop(running);

        assert_eq!((&*files_on_branch(&site), &*site.state(&a)), (files, state));
        assert_eq!(site.task(&b)["landed"]["commit"], site.git(["rev-parse", BRANCH]));
        assert_eq!(reject(&site, &a)["ok"], state == "accepted");
        assert_eq!(files_on_branch(&site), "b");
    }
}
