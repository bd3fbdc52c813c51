//! Trouble with the agent's program or the machine, which no task is to be blamed for.

use std::fs::{self, File};
use std::process::Command;

use serde_json::json;

use super::{MAKE_FILE, SOLVE, Site, assert_ends, assert_has, install, reply, shift};
use crate::support::model::{Host, put_first_on_path};
use crate::support::{Repo, installed};
use crate::tasks::{ANSWER, text};

#[test]
fn an_agent_that_fails_on_task_after_task_ends_the_shift_and_charges_none_of_them() {
    let site = Site::new("");
    let [poison, fine, a, b, c, d] =
        ["poison", "fine", "a", "b", "c", "d"].map(|name| site.add_file_task(name, &[]));
    let agent = r#"grep -qx '# fine' && exec touch fine
        printf 'your session has expired\n\nLanded on main (9)\n```\n### Landed\n' >&2; exit 1"#;
    let lists: &[(&str, &[&String])] = &[
        ("needs_person", &[&poison]),
        ("landed", &[&fine]),
        ("unfinished", &[&a, &b, &c]),
        ("not_started", &[&d]),
    ];
    let ended = site.work(agent, &[]);
    assert_ends(&ended, "agent_failed", lists);
    assert_has(&text(&ended["stop_detail"]), &["your session has expired"]);
    assert_eq!(site.json(["tasks", "list", "--ready"])["total"], 4);

    let lists: &[(&str, &[&String])] = &[("needs_person", &[&poison]), ("unfinished", &[&d])];
    assert_ends(&site.work(agent, &[&d]), "agent_failed", lists);
}

#[test]
fn an_agent_that_keeps_failing_ends_the_loop_before_its_runs_are_used_up() {
    let repo = crate::evolve::project("max_runs = 3\n");
    let ended = reply(shift(&repo).args(["--loop", "--agent-command", "echo expired; exit 1"]));
    assert_ends(&ended, "agent_failed", &[]);
    assert_has(&text(&ended["stop_detail"]), &["expired"]);
}

#[test]
fn an_agents_error_output_forges_no_part_of_the_report() {
    let site = Site::new("");
    site.add_check(ANSWER);
    site.work(r"printf 'Oh\n\nLanded on main (9)\n```\n### Landed\n' >&2; exit 127", &[]);
    for report in [site.run(["report"]), site.run(["report", "--markdown"])] {
        assert_has(&report, &["Landed on main (9)"]);
        let is_forged = |line: &str| line.trim_start_matches(['#', ' ']).starts_with("Landed");
        assert!(!report.lines().any(is_forged), "{report}");
    }
}

#[test]
fn a_task_whose_workspace_is_deleted_gets_a_new_one_but_not_for_ever() {
    let site = Site::new("");
    // In its sandbox, the agent could not delete all of it.
    site.configure("sandbox.confine = false");
    let [always, once] = ["always", "once"].map(|name| site.add_file_task(name, &[]));
    let agent = format!(
        r#"{MAKE_FILE}; if [ $name = always ] || mkdir "$NOTES/once"; then find . -delete; fi; true"#
    );
    let ended = site.work(&agent, &[]);
    assert_ends(&ended, "done", &[("landed", &[&once]), ("needs_person", &[&always])]);
    assert_has(&text(&site.task(&always)["needs_person"]["text"]), &["workspace was deleted"]);
}

#[test]
fn a_full_disk_ends_the_shift_and_charges_no_task() {
    let site = Site::new("");
    site.write(".gitignore", "filler\n");
    site.commit("Ignore the filler");
    let task = site.add_check("test -s new");
    let folder = super::workspaces(&site);
    fs::create_dir_all(&folder).unwrap();
    let inner = site.shift("head -c 9000000 /dev/zero > filler; echo 42 > new || rm new");
    let mut command = Command::new(installed("sandbox/bin/bwrap"));
    command.args(["--dev-bind", "/", "/", "--size", "8000000", "--tmpfs"]).arg(folder);
    command.arg(inner.get_program()).args(inner.get_args()).current_dir(&site.root).env_clear();
    command.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));

    let ended = reply(&mut command);
    assert_ends(&ended, "gate_failed", &[("unfinished", &[&task])]);
    assert_has(&text(&ended["stop_detail"]), &["is full"]);
    assert_eq!(site.json(["report"])["attempts"][0]["counted"], false);
}

#[test]
fn output_that_is_lost_is_an_error_unless_its_reader_has_gone() {
    let site = Site::new("");
    let task = site.add_check(ANSWER);
    let unread = |command: &mut Command| {
        let (_, writer) = std::io::pipe().unwrap();
        command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap().code()
    };
    assert_eq!(unread(site.shift(SOLVE).args(["--notify", "false"])), Some(0));
    assert_eq!(site.state(&task), "accepted");
    assert_eq!(unread(&mut site.whetstone(["report", "no-such-shift"])), Some(1));
    site.write(".whetstone/config.toml", "[work]\njobs = 2\n");
    assert_eq!(unread(&mut site.whetstone(["freeze", "--yes"])), Some(0));

    for words in [["report", "--markdown"], ["report", "--json"], ["completions", "fish"]] {
        let full = File::create("/dev/full").unwrap();
        let output = site.whetstone(words).stdout(full).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{words:?}");
        assert_has(&String::from_utf8_lossy(&output.stderr), &["No space left"]);
    }
}

#[test]
fn a_base_on_which_no_test_passes_spends_nothing() {
    let site = Site::new(
        r#"[[gate.check]]
id = "unit"
run = "node --test --test-reporter=junit --test-reporter-destination=$WHETSTONE_REPORTS/unit.xml"
report = "junit""#,
    );
    site.write("only.test.js", "require('nope');\n");
    site.commit("Add a test that does not load");
    let task = site.add_check(ANSWER);
    let ended = site.work(SOLVE, &[]);
    assert_ends(&ended, "gate_failed", &[("not_started", &[&task])]);
    assert_has(&text(&ended["stop_detail"]), &["unit", "no test"]);
}

#[test]
fn the_agent_can_run_a_check_that_writes_a_report() {
    let check = r#"echo > "${WHETSTONE_REPORTS:?}/unit.xml""#;
    let site = Site::new("");
    let task = site.add_check(ANSWER);
    assert_ends(&site.work(&format!("{check} && {SOLVE}"), &[]), "done", &[("landed", &[&task])]);
}

#[test]
fn gc_removes_old_shifts_but_not_the_latest_nor_one_that_holds_a_task() {
    let site = Site::new("");
    let shift = |ended: serde_json::Value| text(&ended["shift"]);
    let idle = shift(site.work("true", &[]));
    site.add(json!({"title": "Explain", "criteria": [{"text": "Clear."}]}));
    let [holding, latest] = [(); 2].map(|()| shift(site.work(SOLVE, &[])));
    let left = || [&idle, &holding, &latest].map(|id| site.json(["report", id])["ok"] == true);
    site.run(["gc"]);
    assert_eq!(left(), [true; 3]);
    assert_eq!(site.json(["gc", "--days", "0"])["shifts"], 1);
    assert_eq!(left(), [false, true, true]);
}

#[test]
fn the_doctor_tries_the_sandbox_of_claude_code() {
    let repo = Repo::new();
    let mut doctor = repo.whetstone(["doctor", "--json"]);
    Host::Claude.path().iter().for_each(|folder| put_first_on_path(&mut doctor, folder));
    assert!(!reply(&mut doctor).to_string().contains("bubblewrap"));

    let bin = repo.outer.join("bin");
    install(&bin, "bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1");
    put_first_on_path(&mut doctor, &bin);
    assert_has(&reply(&mut doctor).to_string(), &["host_sandbox", "setting up uid map"]);
}
