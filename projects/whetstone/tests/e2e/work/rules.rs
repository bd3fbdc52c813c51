//! A shift of any command, from the first prompt to the report.

use std::path::Path;

use serde_json::{Value, json};

use super::{BRANCH, MAKE_FILE, Running, SOLVE, Site, assert_ends, assert_has};
use crate::support::{failure, is_running, signal, wait_until};
use crate::tasks::{ANSWER, each, text};

#[test]
fn tasks_land_in_order_as_one_commit_each_and_the_checkout_is_untouched() {
    let site = Site::new("[[gate.check]]\nid = \"readme\"\nrun = \"test -f README.md\"");
    let first = site.add_file_task("first", &[]);
    let second = site.add_file_task("second", &[&first]);
    site.write("README.md", "Half-typed.\n");
    let checkout =
        || site.sh("git status --porcelain; git rev-parse HEAD; cksum .git/index README.md");
    let before = checkout();

    let agent = format!(
        r#"{MAKE_FILE}; ls >> "$NOTES/$WHETSTONE_TASK-$WHETSTONE_ROLE-$WHETSTONE_ATTEMPT"; pwd > "$NOTES/dir"
        git add -A; git commit -qm mine; git branch -f {BRANCH} HEAD; git branch -f main HEAD
        echo mine > {:?}"#,
        site.path("README.md")
    );
    let ended = site.work(&agent, &["--jobs", "2", "--notify", r#"cat > "$NOTES/notified""#]);

    assert_ends(&ended, "done", &[("landed", &[&first, &second])]);
    assert_eq!(site.landed_titles(), ["first", "second"]);
    assert_has(&site.noted(&format!("{second}-worker-1")), &["first"]);
    assert_eq!(checkout(), before);
    assert!(!Path::new(site.noted("dir").trim()).exists());
    assert_eq!(site.noted("notified").trim(), site.run(["report"]));
    let awake = std::fs::read_to_string(site.outer.join("home/awake")).unwrap();
    assert!(!is_running(awake.trim().parse().unwrap()));
}

#[test]
fn a_dry_run_shows_the_first_prompt_a_later_one_holds_what_failed_and_neither_reaches_a_shell() {
    let site = Site::new("");
    let words = r#"$(touch "$NOTES/ran") `touch "$NOTES/ran"` '; exit 3 #"#;
    let criteria = [json!({"text": "Right.", "run": "! grep -H TODO answer.txt"})];
    let task = site
        .add(json!({"title": words, "prompt": format!("--help {words}"), "criteria": criteria}));
    let agent = r#"cat > "$NOTES/prompt-$WHETSTONE_ATTEMPT"
        if [ $WHETSTONE_ATTEMPT = 1 ]; then echo TODO > answer.txt; echo Accepted.; else echo "BLOCKED: no"; fi"#;

    let plan = site.work(agent, &["--dry-run"]);
    assert_eq!(site.noted("prompt-1") + &site.git(["branch", "--list", BRANCH]), "");
    failure(&site.json(["report"]), "not_found");

    assert_ends(&site.work(agent, &[]), "done", &[("needs_person", &[&task])]);
    assert_eq!(site.noted("prompt-1"), text(&plan["tasks"][0]["prompt"]));
    assert_has(&site.noted("prompt-2"), &[words, "c1 failed", "answer.txt:TODO"]);
    assert!(!site.notes.join("ran").exists());
}

#[test]
fn what_an_agent_cannot_do_waits_for_a_person_and_all_else_goes_on() {
    let site = Site::new("");
    let [blocked, failing, idle, fine] =
        ["blocked", "failing", "idle", "fine"].map(|name| site.add_file_task(name, &[]));
    let dependent = site.add_file_task("dependent", &[&blocked]);
    let agent = r#"name=$(sed -n 's/^# //p'); echo $name >> "$NOTES/starts"; case $name in
        blocked) echo half > half.txt; echo "BLOCKED: which file?" ;;
        failing) echo $WHETSTONE_ATTEMPT > wrong ;;
        idle) echo "All done!" ;;
        *) touch $name ;; esac"#;

    let waiting: &[(&str, &[&String])] =
        &[("needs_person", &[&blocked, &failing, &idle]), ("not_started", &[&dependent])];
    let ended = site.work(agent, &["--attempts", "2"]);
    assert_ends(&ended, "done", &[waiting, &[("landed", &[&fine])]].concat());
    let reasons =
        [&blocked, &failing, &idle].map(|id| text(&site.task(id)["needs_person"]["reason"]));
    assert_eq!(reasons, ["blocked", "attempts", "no_progress"]);
    let mut transcript = crate::support::Transcript::new(&site);
    transcript.run(["report"]);
    transcript.run(["report", "--markdown"]);
    let shift = text(&site.json(["report"])["shift"]);
    let state = site.read(".git/whetstone-id");
    insta::assert_snapshot!(
        "report",
        transcript.finish().replace(&shift, "[SHIFT]").replace(state.trim(), "[ID]")
    );

    assert_ends(&site.work(agent, &[]), "done", waiting);
    assert_eq!(site.noted("starts"), "blocked\nfailing\nfailing\nidle\nidle\nfine\n");

    failure(&site.json(["tasks", "retry", &fine]), "invalid_state");
    site.run(["tasks", "retry", &blocked, "--note", "The one named as the task."]);
    site.run(["tasks", "revise", &idle, "--prompt", "Make the file."]);
    let ready = site.json(["tasks", "list", "--ready"]);
    assert_eq!(each(&ready["tasks"], "id"), json!([blocked, idle]));
    let agent = format!(r#"tee "$NOTES/$WHETSTONE_TASK" | {{ {MAKE_FILE}; }}"#);
    let lists: &[(&str, &[&String])] = &[("landed", &[&blocked]), ("needs_person", &[&failing])];
    assert_ends(&site.work(&agent, &[&blocked]), "done", lists);
    assert_has(&site.noted(&blocked), &["which file?", "The one named as the task."]);
    assert_eq!(site.on_branch("half.txt"), "half");
}

#[test]
fn a_gate_that_nothing_could_pass_spends_nothing_unless_a_task_is_named() {
    let site =
        Site::new(&format!("[[gate.check]]\nid = \"answer\"\nrun = \"cat answer.txt; {ANSWER}\""));
    let task = site.add_check(ANSWER);
    let agent = format!(r#"echo > "$NOTES/started"; {SOLVE}"#);
    let ended = site.work(&agent, &[]);
    assert_ends(&ended, "gate_failed", &[("not_started", &[&task])]);
    assert_has(&text(&ended["stop_detail"]), &["answer already fails on whetstone/landed", "41"]);
    assert_eq!(site.noted("started"), "");
    assert_ends(&site.work(&agent, &[&task]), "done", &[("landed", &[&task])]);
}

#[test]
fn a_shift_does_without_a_check_that_fails_on_the_base_and_says_so_once() {
    let site = Site::new(
        "[[gate.check]]\nid = 'nightly'\nrun = 'false'\n[[gate.check]]\nid = 'unit'\nrun = 'true'",
    );
    let task = site.add_check(ANSWER);
    let ended = site.work(SOLVE, &[]);
    assert_ends(&ended, "done", &[("landed", &[&task])]);
    assert_eq!(site.run(["report"]).matches("nightly already fails").count(), 1);
}

#[test]
fn a_missing_program_ends_the_shift_and_charges_no_task() {
    let site = Site::new("");
    let task = site.add_check(ANSWER);
    let ended = site.work("no-such-agent --yes", &[]);
    assert_ends(&ended, "agent_failed", &[("unfinished", &[&task])]);
    assert_has(&text(&ended["stop_detail"]), &["no-such-agent"]);
    assert_eq!(site.json(["tasks", "list"])["tasks"][0]["ready"], true);
}

#[test]
fn no_signal_loses_work_or_leaves_an_agent_running() {
    let site = Site::new("");
    let task = site.add_check(ANSWER);
    for (name, number) in [("int", libc::SIGINT), ("term", libc::SIGTERM), ("kill", libc::SIGKILL)]
    {
        let agent = format!(
            r#"echo {name} >> half.txt; pwd > "$NOTES/dir"; setsid sleep 1000 & echo $! > "$NOTES/{name}"; wait"#
        );
        let running = Running::start(&mut site.shift(&agent));
        let orphan = site.await_note(name).parse().unwrap();
        assert_eq!(site.json(["report"])["stop_reason"], Value::Null);
        signal(running.pid(), number);
        if number == libc::SIGKILL {
            drop(running);
        } else {
            assert_ends(&running.finish(), "interrupted", &[("unfinished", &[&task])]);
        }
        let workspace = site.await_note("dir");
        assert_eq!(Path::new(&workspace).exists(), number == libc::SIGKILL);
        wait_until("the agent to end", || !is_running(orphan));
        assert_eq!(site.json(["report"])["stop_reason"], "interrupted");
    }
    assert_ends(&site.work(SOLVE, &[]), "done", &[("landed", &[&task])]);
    assert_eq!(site.on_branch("half.txt"), "int\nterm\nkill");
    assert!(!Path::new(&site.await_note("dir")).exists());
}

#[test]
fn two_shifts_share_the_tasks_and_a_clash_costs_no_attempt() {
    let site = Site::new("");
    let [left, right] = ["left", "right"].map(|name| {
        let run = format!("grep -qx {name} README.md && ! grep '^<<<<' README.md");
        site.add(json!({"title": name, "criteria": [{"text": "It is listed.", "run": run}]}))
    });
    let agent = r#"name=$(sed -n 's/^# //p'); echo > "$NOTES/$name"
        until [ -f "$NOTES/left" ] && [ -f "$NOTES/right" ]; do sleep 0.05; done
        if [ $WHETSTONE_ATTEMPT = 1 ]; then echo $name >> README.md; else sed -i '/^[<=>|]\{7\}/d' README.md; fi"#;
    let shifts = [(); 2].map(|()| Running::start(site.shift(agent).args(["--attempts", "1"])));
    let mut landed = shifts.map(|running| running.finish()["landed"].take().to_string());
    let mut expected = [left, right].map(|id| json!([id]).to_string());
    landed.sort();
    expected.sort();
    assert_eq!(landed, expected);
    assert_eq!(site.on_branch("README.md").lines().count(), 3);
    assert_eq!(site.landed_titles().len(), 2);
}

#[test]
fn conflict_markers_never_land_even_where_no_check_looks() {
    let site = Site::new("");
    let [first, second] = ["first", "second"].map(|name| site.add_file_task(name, &[]));
    let agent = format!(
        r#"{MAKE_FILE}; [ $WHETSTONE_ATTEMPT = 1 ] || exit 0; echo $name >> README.md; echo > "$NOTES/$name"
        until [ -f "$NOTES/first" ] && [ -f "$NOTES/second" ]; do sleep 0.05; done"#
    );
    let ended = site.work(&agent, &["--jobs", "2", "--attempts", "1"]);
    let [won, lost] =
        if ended["landed"] == json!([first]) { [&first, &second] } else { [&second, &first] };
    assert_ends(&ended, "done", &[("landed", &[won]), ("needs_person", &[lost])]);
    assert_has(&text(&site.task(lost)["needs_person"]["text"]), &["conflict markers", "README.md"]);
}

#[test]
fn a_kill_while_a_workspace_is_set_up_passes_no_files_for_work() {
    let setup =
        r#"touch from-setup; if [ -f "$NOTES/hang" ]; then echo > "$NOTES/hangs"; sleep 1000; fi"#;
    let site = Site::new(&format!("[gate]\nsetup = '{setup}'"));
    let task = site.add_check(ANSWER);
    std::fs::write(site.notes.join("hang"), "").unwrap();
    let running = Running::start(&mut site.shift(SOLVE));
    site.await_note("hangs");
    drop(running);
    std::fs::remove_file(site.notes.join("hang")).unwrap();
    assert_ends(&site.work(SOLVE, &[]), "done", &[("landed", &[&task])]);
    assert_eq!(site.git(["diff", "--name-only", "main", BRANCH]), "answer.txt");
}

#[test]
fn a_lease_outlasts_a_slow_agent_and_a_cancelled_task_is_let_go() {
    let site = Site::new("[tasks]\nlease_s = 4");
    let [slow, cancelled] = ["slow", "cancelled"].map(|name| site.add_file_task(name, &[]));
    let agent = format!(
        r#"{MAKE_FILE}; echo > "$NOTES/$name"; until [ -f "$NOTES/go-$name" ]; do sleep 0.05; done"#
    );
    let running = Running::start(site.shift(&agent).args(["--jobs", "2"]));
    site.await_note("slow");
    site.await_note("cancelled");
    let lease = || text(&site.json(["tasks", "show", &slow])["executions"][0]["lease_expires_at"]);
    let first = lease();
    wait_until("a renewal", || lease() > first);
    site.run(["tasks", "cancel", &cancelled]);
    std::fs::write(site.notes.join("go-slow"), "").unwrap();
    assert_ends(&running.finish(), "done", &[("landed", &[&slow]), ("unfinished", &[&cancelled])]);
}
