//! What ends a shift, and the settings that say so.

use serde_json::json;

use super::{MAKE_FILE, SOLVE, Site, assert_ends, assert_has, reply, shift};
use crate::support::failure;
use crate::tasks::{ANSWER, text};

#[test]
fn when_the_time_is_up_the_agent_is_ended_and_its_task_is_given_back() {
    let site = Site::new("");
    let task = site.add_check(ANSWER);
    let ended = site.work("sleep 1000", &["--for", "2s"]);
    assert_eq!((&ended["stop_reason"], &ended["exit"]), (&json!("time"), &json!(0)), "{ended:#}");
    assert_eq!(site.json(["tasks", "list"])["tasks"][0]["ready"], true);
    assert_ends(&site.work(SOLVE, &[]), "done", &[("landed", &[&task])]);
}

#[test]
fn an_agent_that_hangs_loses_its_attempts() {
    let site = Site::new("");
    let task = site.add_check(ANSWER);
    let ended = site.work("sleep 1000", &["--attempt-timeout", "100ms", "--attempts", "1"]);
    assert_ends(&ended, "done", &[("needs_person", &[&task])]);
    assert_has(&text(&site.task(&task)["needs_person"]["text"]), &["it was ended after 100ms"]);
}

#[test]
fn a_rate_limit_holds_back_every_agent_and_costs_no_attempt() {
    let site = Site::new("");
    let tasks = ["one", "two"].map(|name| site.add_file_task(name, &[]));
    let agent = format!(
        r#"mkdir "$NOTES/limited" && exit 75; {MAKE_FILE}; echo $WHETSTONE_ATTEMPT >> "$NOTES/attempts""#
    );
    let ended = site.work(&agent, &["--attempts", "1", "--jobs", "2"]);
    assert_ends(&ended, "done", &[("landed", &[&tasks[0], &tasks[1]])]);
    assert_has(&text(&ended["log"]), &["No agent starts for 2s"]);
    assert_eq!(site.noted("attempts"), "1\n1\n");
}

#[test]
fn no_task_begins_while_too_many_wait_for_a_person() {
    let site = Site::new("");
    let [first, second, third] = ["a", "b", "c"].map(|name| site.add_file_task(name, &[]));
    let lists: &[(&str, &[&String])] =
        &[("needs_person", &[&first, &second]), ("not_started", &[&third])];
    for _ in 0..2 {
        assert_ends(&site.work("echo 'BLOCKED: no'", &["--max-waiting", "2"]), "waiting", lists);
    }
}

#[test]
fn settings_count_once_frozen_and_flags_go_before_them() {
    let site = Site::new(&format!(
        "[work]\nagent_command = '''{MAKE_FILE}'''\nlabel = \"night\"\nonto = \"frozen\"\nfor = \"1h 30m\""
    ));
    let [by_day, by_night] = ["day", "night"].map(|name| site.add_file_task(name, &[]));
    site.run(["tasks", "revise", &by_night, "--label", "night"]);
    site.write(".whetstone/config.toml", "[work]\nagent_command = \"exit 127\"\n");

    let ended = reply(&mut shift(&site));
    assert_ends(&ended, "done", &[("landed", &[&by_night])]);
    assert_eq!(ended["branch"], "frozen");
    let ended = reply(shift(&site).args(["--onto", "flag", &by_day]));
    assert_ends(&ended, "done", &[("landed", &[&by_day])]);
    assert_eq!(site.git(["diff", "--name-only", "main", "flag"]), "day");
}

#[test]
fn what_cannot_work_is_refused_before_anything_starts() {
    let site = Site::new("");
    site.add_check(ANSWER);
    for (words, cause) in [
        (
            &["--agent-command", "true", "--max-tokens", "5"][..],
            "a command does not report its tokens",
        ),
        (&["--agent", "codex", "--max-cost", "5"], "codex does not report its cost"),
        (
            &["--agent", "claude", "--reviewer", "codex", "--max-cost", "5"],
            "codex does not report its cost",
        ),
        (
            &["--agent", "claude", "--agent-arg", "--permission-mode=bypassPermissions"],
            "out of its sandbox",
        ),
        (&["--agent", "codex", "--agent-arg", "--yolo"], "out of its sandbox"),
        (&["--agent-command", "true", "--agent-arg", "-v"], "is for codex and claude"),
        (&["--agent-command", "true", "--onto", "main"], "main is checked out"),
        (&["--agent-command", "true", "--onto", "a..b"], "a..b"),
        (&["--agent-command", "true", "--jobs", "65"], "64 is the most"),
        (&[], "neither codex nor claude"),
    ] {
        // With nothing but git on the path, a refusal that went missing would start no real agent.
        let mut command = shift(&site);
        let bin = site.outer.join("bin");
        let _ = std::os::unix::fs::symlink(which::which("git").unwrap(), bin.join("git"));
        let refused = reply(command.env("PATH", bin).args(words));
        assert_has(&failure(&refused, "invalid_arguments"), &[cause]);
    }
    failure(&site.work("true", &["t-0000000"]), "not_found");
    failure(&site.json(["report"]), "not_found");
    site.write(".whetstone/config.toml", "[work]\n\nfor = \"tonight\"\n");
    assert_has(
        &failure(&site.json(["freeze", "--yes"]), "config_invalid"),
        &["line 3", "45m or 8h"],
    );
}
