//! What ends a shift, and the settings that say so.

use serde_json::json;

use super::{MAKE_FILE, SOLVE, Site, assert_ends, assert_has, reply, shift};
use crate::support::failure;
use crate::tasks::{ANSWER, text};

#[test]
fn when_the_time_is_up_the_agent_is_ended_and_its_task_is_given_back() {
    let site = Site::new("");
    site.add_check(ANSWER);
    let ended = site.work("sleep 1000", &["--for", "2s"]);
    assert_eq!((&ended["stop_reason"], &ended["exit"]), (&json!("time"), &json!(0)), "{ended:#}");
    assert_eq!(site.json(["tasks", "list"])["tasks"][0]["ready"], true);
}

#[test]
fn an_agent_that_hangs_or_prints_without_end_is_stopped_and_what_it_left_is_judged() {
    let site = Site::new("");
    let [hangs, floods] = [(); 2].map(|()| site.add_check(ANSWER));
    let ended = site.work("sleep 1000", &["--attempt-timeout", "100ms", "--attempts", "1", &hangs]);
    assert_ends(&ended, "done", &[("needs_person", &[&hangs])]);
    assert_has(&text(&site.task(&hangs)["needs_person"]["text"]), &["it timed out after 100ms"]);

    let ended = site.work(&format!("{SOLVE}; exec cat /dev/zero >&2"), &[]);
    assert_ends(&ended, "done", &[("landed", &[&floods]), ("needs_person", &[&hangs])]);
    let transcript = std::fs::read(text(&site.json(["report"])["attempts"][0]["transcript"]));
    assert!(transcript.unwrap().ends_with(b"for printing more than 256 MiB\n"));
}

#[test]
fn no_task_begins_while_too_many_wait_for_a_person() {
    let site = Site::new("");
    let [first, second] = ["a", "b"].map(|name| site.add_file_task(name, &[]));
    let lists: &[(&str, &[&String])] = &[("needs_person", &[&first]), ("not_started", &[&second])];
    for _ in 0..2 {
        assert_ends(&site.work("echo 'BLOCKED: no'", &["--max-waiting", "1"]), "waiting", lists);
    }
}

#[test]
fn settings_count_once_frozen_and_flags_go_before_them() {
    let site = Site::new(&format!(
        "[work]\nagent_command = '''{MAKE_FILE}'''\nlabel = \"night\"\nonto = \"frozen\"\nfor = \"1h 30m\""
    ));
    let [_, by_night] = ["day", "night"].map(|name| site.add_file_task(name, &[]));
    site.run(["tasks", "revise", &by_night, "--label", "night"]);
    site.write(".whetstone/config.toml", "[work]\nagent_command = \"exit 127\"\n");

    let ended = reply(shift(&site).args(["--onto", "flag"]));
    assert_ends(&ended, "done", &[("landed", &[&by_night])]);
    assert_eq!(site.git(["diff", "--name-only", "main", "flag"]), "night");
}

#[test]
fn what_cannot_work_is_refused_before_anything_starts() {
    let site = Site::new("");
    site.add_check(ANSWER);
    for (words, cause) in [
        (["--max-tokens", "5"], "does not report its tokens"),
        (["--onto", "main"], "main is checked out"),
        (["--onto", "a..b"], "a..b"),
    ] {
        assert_has(&failure(&site.work("true", &words), "invalid_arguments"), &[cause]);
    }
    failure(&site.work("true", &["t-0000000"]), "not_found");
    failure(&site.json(["report"]), "not_found");
    site.write(".whetstone/config.toml", "[work]\n\nfor = \"tonight\"\n");
    assert_has(
        &failure(&site.json(["freeze", "--yes"]), "config_invalid"),
        &["line 3", "45m or 8h"],
    );
}
