//! The landing branch from one shift to the next.

use super::{BRANCH, MAKE_FILE, Running, Site, assert_ends, assert_has};
use serde_json::json;

use crate::support::{failure, wait_until};
use crate::tasks::{Agent, text};

/// A site on which one shift has landed the file `first`.
fn after_a_shift(settings: &str) -> Site {
    let site = Site::new(settings);
    let first = site.add_file_task("first", &[]);
    assert_ends(&site.work(MAKE_FILE, &[]), "done", &[("landed", &[&first])]);
    site
}

/// Runs a shift with no task to take, and gives where that leaves the branch.
fn tip_after_an_idle_shift(site: &Site) -> String {
    assert_ends(&site.work("exit 127", &[]), "done", &[]);
    site.git(["rev-parse", BRANCH])
}

#[test]
fn once_merged_or_squashed_it_starts_again_from_its_source() {
    let site = after_a_shift("");
    let [source, landed] = ["main", BRANCH].map(|branch| site.git(["rev-parse", branch]));
    for merge in ["--no-ff", "--squash"] {
        site.git(["switch", "-C", "main", &source]);
        site.git(["branch", "-f", BRANCH, &landed]);
        site.git(["merge", merge, "--no-commit", BRANCH]);
        let merged = site.commit("Take the night's work");
        assert_eq!(tip_after_an_idle_shift(&site), merged);
    }
}

#[test]
fn unmerged_it_takes_in_its_sources_new_commits_unless_they_conflict_or_fail_with_it() {
    let site = after_a_shift("[[gate.check]]\nid = \"apart\"\nrun = \"! ls first rival\"");
    let (second, tip) = (site.add_file_task("second", &[]), site.git(["rev-parse", BRANCH]));
    for path in ["first", "rival"] {
        site.write(path, "mine\n");
        site.commit("Work by day");
        let ended = site.work(r#"echo > "$NOTES/started""#, &[]);
        assert_ends(&ended, "gate_failed", &[("not_started", &[&second])]);
        assert_has(&text(&ended["stop_detail"]), &[BRANCH, "main"]);
        assert_eq!((site.git(["rev-parse", BRANCH]), &*site.noted("started")), (tip.clone(), ""));
        site.git(["reset", "--hard", "HEAD~"]);
    }
    site.write("by-day", "mine\n");
    site.commit("Work by day");
    let ended = site.work(&format!("test -f by-day && {{ {MAKE_FILE}; }}"), &[]);
    assert_ends(&ended, "done", &[("landed", &[&second])]);
    site.git(["merge", "--ff-only", BRANCH]);
    assert_eq!(site.read("first"), "first\n");
}

#[test]
fn a_branch_of_the_users_own_is_added_to_and_never_reset() {
    let site = Site::new("");
    site.git(["branch", "release", "HEAD~"]);
    let task = site.add_file_task("fix", &[]);
    assert_ends(&site.work(MAKE_FILE, &["--onto", "release"]), "done", &[("landed", &[&task])]);
    assert_eq!(site.git(["rev-parse", "release~"]), site.git(["rev-parse", "main~"]));
}

/// The files in which the landing branch differs from `main`.
fn files_to_take(site: &Site) -> String {
    site.git(["diff", "--name-only", "main", BRANCH])
}

#[test]
fn work_that_was_squashed_and_then_reverted_or_edited_does_not_come_back() {
    for afterwards in ["git revert --no-edit HEAD", "echo mine > first; git commit -qam Edit"] {
        let site = after_a_shift("");
        let second = site.add_file_task("second", &[]);
        let edits_first = format!("{MAKE_FILE}; echo edited > first");
        assert_ends(&site.work(&edits_first, &[]), "done", &[("landed", &[&second])]);
        site.sh(&format!("git merge --squash {BRANCH}; git commit -qm 'Take it'; {afterwards}"));
        assert_eq!(tip_after_an_idle_shift(&site), site.git(["rev-parse", "main"]), "{afterwards}");
        assert_eq!(site.json(["tasks", "land", "--all"])["landed"], json!([]));
    }
}

#[test]
fn a_rebuild_keeps_what_was_not_taken_and_work_under_way_brings_nothing_back() {
    let site = after_a_shift("");
    let [second, waiting, unfinished] = [
        site.add_file_task("second", &[]),
        site.add(json!({"title": "waiting"})),
        site.add_file_task("late", &[]),
    ];
    let agent =
        r#"name=$(sed -n 's/^# //p'); test "$name" = late && name=half; echo "$name" > "$name""#;
    site.work(agent, &["--attempts", "1"]);
    site.sh(&format!(
        "git worktree add -q ../own {BRANCH}; cd ../own; touch by-hand; git add .; git commit -qm 'By hand'
         cd \"$OLDPWD\"; git worktree remove ../own
         git cherry-pick -n {BRANCH}~2; git commit -qm 'Take the first'; git revert --no-edit HEAD"
    ));
    site.run(["tasks", "retry", &unfinished]);
    assert_eq!(site.work(MAKE_FILE, &[])["landed"], json!([unfinished]));
    site.run(["tasks", "review", &waiting, "--pass", "review", "--evidence", "Fine."]);
    assert_eq!(site.landed_titles(), ["second", "By hand", "late", "waiting"]);
    assert_eq!(files_to_take(&site), "by-hand\nhalf\nlate\nsecond\nwaiting");
    assert_eq!(
        site.task(&second)["landed"]["commit"],
        site.git(["rev-parse", &format!("{BRANCH}~3")])
    );
}

#[test]
fn a_conflict_that_a_person_has_resolved_on_it_stays_resolved() {
    let site = after_a_shift("");
    site.write("first", "mine\n");
    site.commit("Work by day");
    site.sh(&format!(
        "git switch -q {BRANCH}; ! git merge main; echo both > first; git commit -qam Resolve
         git switch -q main"
    ));
    let resolved = site.git(["rev-parse", BRANCH]);
    assert_eq!(tip_after_an_idle_shift(&site), resolved);
}

#[test]
fn it_is_built_on_what_is_checked_out_or_named_and_a_shift_says_which() {
    let site = Site::new("");
    site.sh("git switch -qc feat; touch feature; git add .; git commit -qm Feature");
    site.add_file_task("first", &[]);
    assert_has(&text(&site.work(MAKE_FILE, &[])["log"]), &["built on feat"]);
    site.sh("git switch -q main; git branch -q --set-upstream-to feat");
    let log = text(&site.work("exit 127", &[])["log"]);
    assert_has(&log, &["built on main", "main is 1 commit behind feat"]);
    assert_eq!(files_to_take(&site), "first");

    assert_ends(&site.work("exit 127", &["--from", "feat"]), "done", &[]);
    assert_eq!(files_to_take(&site), "feature\nfirst");
    failure(&site.work("exit 127", &["--from", "nowhere"]), "invalid_arguments");
}

#[test]
fn a_task_that_was_accepted_while_it_was_checked_out_lands_in_the_next_shift() {
    let site = after_a_shift("");
    let task = site.add(json!({"title": "second"}));
    assert_ends(&site.work(MAKE_FILE, &[]), "done", &[("review", &[&task])]);
    site.git(["switch", BRANCH]);
    site.run(["tasks", "review", &task, "--pass", "review", "--evidence", "Fine."]);
    site.git(["switch", "main"]);
    assert_ends(&site.work("exit 127", &[]), "done", &[("landed", &[&task])]);
    assert_eq!(site.landed_titles(), ["first", "second"]);
}

#[test]
fn a_shift_works_on_while_it_is_checked_out_and_lands_that_work_once_it_is_left() {
    let site = Site::new("");
    let first = site.add_file_task("first", &[]);
    let second = site.add_file_task("second", &[&first]);
    let pause = r#"echo > "$NOTES/started"; until test -e "$NOTES/go"; do sleep 0.05; done"#;
    let shift = Running::start(&mut site.shift(&format!("{MAKE_FILE}; {pause}")));
    site.await_note("started");
    site.sh(&format!(r#"git switch -q {BRANCH}; touch "$NOTES/go""#));
    wait_until("the report to name both tasks", || {
        let report = site.json(["report"]);
        assert!(report["stop_reason"].is_null(), "{report:#}");
        let needs = report["needs_you"].to_string();
        [&first, &second].iter().all(|task| needs.contains(&format!("land {task} --onto {BRANCH}")))
    });
    site.git(["switch", "main"]);
    assert_ends(&shift.finish(), "done", &[("landed", &[&first, &second])]);
    assert_eq!(site.landed_titles(), ["first", "second"]);
    assert!(!site.run(["report"]).contains("is accepted, but"));
}

#[test]
fn the_report_says_to_push_a_commit_that_a_task_made_in_a_submodule() {
    let site = Site::new("");
    site.add_submodule();
    site.add_check("grep -x 2 lib/code");
    site.work("echo 2 > lib/code", &[]);
    let commit = site.git(["rev-parse", &format!("{BRANCH}:lib")]);
    assert_has(&site.run(["report"]), &[&format!("git -C lib push origin {commit}:")]);
}

#[test]
fn the_note_of_a_retry_reaches_an_agent_that_claims_the_task_itself() {
    let site = Site::new("");
    let task = site.add_file_task("first", &[]);
    site.work("touch wrong", &["--attempts", "1"]);
    site.run(["tasks", "retry", &task, "--note", "Name it first."]);
    let notes = &site.agent("a").isolate(&task)["previous"]["notes"];
    assert_eq!(notes.as_array().unwrap().last().unwrap(), "Name it first.");
}
