//! A verdict for each test, from the reports of a real runner.

use std::fs;

use serde_json::{Value, json};

use super::merges::Isolated;
use super::{Agent, Project, each, standing, text};
use crate::support::{Client, failure, wait_until};

const GATE: &str = r#"
[gate]
tests = ["*.test.js"]
require_proof = true

[[gate.check]]
id = "unit"
run = "node --test --test-reporter=junit --test-reporter-destination=$WHETSTONE_REPORTS/unit.xml"
report = "junit"
"#;

const TESTS: &str = "const { test } = require('node:test')
const assert = require('node:assert')
const calc = require('./calc.js')
test('adds', () => assert.equal(calc.add(1, 2), 3))
test('subtracts', () => assert.equal(calc.sub(3, 2), 1))
test('divides', () => assert.equal(calc.div(6, 2), 3))
";

/// A calculator in which `add` works, and the tests of `sub` and `div` fail.
struct Calculator {
    project: Project,
    agent: Client,
}

impl Calculator {
    fn new() -> Self {
        let project = Project::new();
        project.write("calc.test.js", TESTS);
        let calculator = Self { agent: project.agent("a"), project };
        calculator.code("+", "+");
        calculator.project.configure(GATE);
        calculator
    }

    fn code(&self, add: &str, sub: &str) {
        let code = format!(
            "module.exports = {{ add: (a, b) => a {add} b, sub: (a, b) => a {sub} b, div: () => 0 }}\n"
        );
        self.project.write("calc.js", code);
    }

    /// Adds a task whose criterion names the test `subtracts`, and gives it with its execution.
    fn claim(&mut self, more: &[&str]) -> (String, String) {
        let words = ["tasks", "add", "Mend sub", "--test", "subtracts"];
        let task = text(&self.project.json([&words, more].concat())["tasks"][0]["id"]);
        let execution = self.agent.claim(&task);
        (task, execution)
    }
}

fn evidence<'a>(reply: &'a Value, criterion: &str) -> &'a Value {
    reply["evidence"]
        .as_array()
        .unwrap()
        .iter()
        .find(|item| item["criterion"] == criterion)
        .unwrap()
}

/// The last word of each name in one list of the gate's check.
fn listed(reply: &Value, list: &str) -> Vec<String> {
    let names = each(&evidence(reply, "gate:unit")["tests"][list], "name");
    let last_word = |name: &Value| text(name).rsplit([':', ' ']).next().unwrap().to_owned();
    names.as_array().unwrap().iter().map(last_word).collect()
}

#[test]
fn an_old_failure_blocks_nothing_and_a_new_one_is_named_with_its_message() {
    let mut it = Calculator::new();
    let (task, execution) = it.claim(&[]);
    it.code("*", "-");
    let reply = it.agent.submit(&execution);
    assert_eq!(standing(&reply), "claimed: c1 pass, gate:unit fail");
    let lists = ["broken", "fixed", "pre_existing"].map(|list| listed(&reply, list));
    assert_eq!(lists, [["adds"], ["subtracts"], ["divides"]]);
    let check = evidence(&reply, "gate:unit");
    assert!(text(&check["tests"]["broken"][0]["message"]).contains("2 == 3"), "{check}");
    assert_eq!((&check["failure"], &check["pre_existing"]), (&json!("tests"), &json!(false)));
    for shown in
        [it.project.run(["tasks", "show", &task]), it.project.run(["tasks", "report", &task])]
    {
        assert!(
            shown.contains("1 broken, 1 pre-existing, 1 fixed") && shown.contains("2 == 3"),
            "{shown}"
        );
    }

    it.code("+", "-");
    it.project.write(
        "calc.test.js",
        format!("{TESTS}test('negates', () => assert.equal(calc.sub(0, 2), -2))\n"),
    );
    let reply = it.agent.submit(&execution);
    assert_eq!(standing(&reply), "accepted: c1 pass, gate:unit pass");
    assert_eq!(["added", "proves"].map(|list| listed(&reply, list)), [["negates"], ["negates"]]);
    assert_eq!(evidence(&reply, "c1")["proof"], true);
    assert!(it.project.run(["tasks", "report", &task]).contains("2 failed before, 3 pass after"));
}

#[test]
fn a_task_that_is_meant_to_change_a_test_needs_only_a_reviewer() {
    let mut it = Calculator::new();
    let (_, execution) = it.claim(&["--changes-tests", "adds"]);
    it.code("*", "-");
    it.project.write("calc.test.js", TESTS.replace("calc.add(1, 2), 3", "calc.add(1, 2), 2"));
    let reply = it.agent.submit(&execution);
    assert_eq!(standing(&reply), "review: c1 pass, gate:unit pass, review pending");
    assert_eq!(listed(&reply, "changed"), ["adds"]);
}

#[test]
fn what_passes_on_the_base_or_rests_on_the_candidates_own_tests_is_no_proof() {
    let mut it = Calculator::new();
    let criteria = json!([
        {"text": "Old", "run": "test -e calc.js"},
        {"text": "New file", "run": "node --test new.test.js"},
        {"text": "New name", "tests": ["stub"]},
    ]);
    let execution = it.agent.claim(&it.project.add(json!({"title": "Stub", "criteria": criteria})));
    it.project.write("new.test.js", "require('node:test').test('stub', () => {})\n");
    let reply = it.agent.submit(&execution);
    assert_eq!(
        standing(&reply),
        "review: c1 pass, c2 pass, c3 pass, gate:unit pass, review pending"
    );
    let on_base = ["c1", "c2", "c3"].map(|id| evidence(&reply, id)["passes_on_base"].clone());
    assert_eq!(on_base, [true, false, false]);
}

#[test]
fn a_report_that_is_absent_committed_or_unexplained_is_an_error() {
    let passing = "<testsuite><testcase name='a'/></testsuite>";
    let cases = [
        ("true".to_owned(), "no_report"),
        ("echo '<testsuite><testcase' > out/a.xml".to_owned(), "bad_report"),
        (format!("echo \"{passing}\" > out/a.xml; false"), "bad_report"),
        (
            "echo \"<testsuite><testcase name='a'><skipped/></testcase></testsuite>\" > out/a.xml"
                .to_owned(),
            "bad_report",
        ),
    ];
    let check = |(number, (run, _)): (usize, &(String, &str))| {
        format!(
            "[[gate.check]]\nid = 'u{number}'\nrun = {run:?}\nreport = 'junit'\nreport_files = ['out/*.xml']\n"
        )
    };
    let project = Project::new();
    project.write("out/committed.xml", passing);
    project.configure(&cases.iter().enumerate().map(check).collect::<String>());
    let checks = &project.json(["check"])["evidence"];
    assert_eq!(each(checks, "verdict"), json!(["error", "error", "error", "error"]));
    assert_eq!(each(checks, "failure"), json!(cases.map(|(_, failure)| failure)));
}

#[test]
fn many_tests_fit_a_reply_and_are_paged() {
    let project = Project::new();
    let write_report = |result: fn(usize) -> String| {
        let case = |number| format!("<testcase name='test {number}'>{}</testcase>", result(number));
        let cases: String = (0..1200).map(case).collect();
        project.write("cases.xml", format!("<testsuite>{cases}</testsuite>"));
    };
    write_report(|_| String::new());
    project.configure(
        "[[gate.check]]\nid = 'unit'\nrun = 'cp cases.xml $WHETSTONE_REPORTS'\nreport = 'junit'",
    );
    let (task, mut agent) = (project.add_check("true"), project.agent("a"));
    let execution = agent.claim(&task);
    // The long messages come first in the order of names, and alone would overfill a reply.
    write_report(|number| {
        let length = if (1000..1040).contains(&number) { 900 } else { 1 };
        format!("<failure message='{}'/>", "x".repeat(length))
    });
    let reply = agent.submit(&execution);
    assert!(reply.to_string().len() < 24_000);
    assert_eq!(evidence(&reply, "gate:unit")["tests"]["totals"]["broken"], 1200);

    let (mut names, mut cursor) = (std::collections::HashSet::new(), Value::Null);
    loop {
        let page =
            agent.ok("workflow_get", json!({"task": task, "tests": "gate:unit", "cursor": cursor}));
        names.extend(listed(&page, "broken"));
        cursor = page["next_cursor"].clone();
        if cursor.is_null() {
            break;
        }
    }
    assert_eq!(names.len(), 1000);
}

#[test]
fn checks_wait_their_turn_and_waiting_is_no_timeout() {
    let mut project = Project::new();
    project.env.push(("WHETSTONE_JOBS", "1".to_owned()));
    let shared = project.outer.join("shared");
    fs::create_dir(&shared).unwrap();
    project.configure(&format!("[sandbox]\nwritable = [{shared:?}]"));
    let start = |name: &str, run: String, timeout_s: u32| {
        let criterion = json!({"text": "It runs", "run": run, "timeout_s": timeout_s});
        let task = project.add(json!({"title": name, "criteria": [criterion]}));
        let mut agent = project.agent(name);
        let claim = Isolated::claim(&mut agent, &task);
        claim.sh(&project, &format!("touch {name}"));
        (agent, task, claim.execution)
    };
    let busy = shared.join("busy");
    let hold =
        format!("test -e first && touch {busy:?} && while test -e {busy:?}; do sleep 0.1; done");
    let (mut first, _, holding) = start("first", hold, 600);
    let (mut second, task, waiting) = start("second", format!("test ! -e {busy:?}"), 3);
    let held = first.send("task_submit", json!({"execution": holding, "wait_s": 100}));
    wait_until("the first check to begin", || busy.exists());

    // It waits for longer than it may run.
    let reply = second.call("task_submit", json!({"execution": waiting, "wait_s": 5}));
    assert_eq!(reply["state"], "verifying", "{reply}");
    fs::remove_file(&busy).unwrap();
    assert_eq!(standing(&first.receive(held).unwrap()), "accepted: c1 pass");
    wait_until("the second verdict", || project.state(&task) != "verifying");
    let reply = second.ok("workflow_get", json!({"task": task}));
    assert_eq!(standing(&reply), "accepted: c1 pass");
    assert!(reply["evidence"][0]["waited_ms"].as_u64() > Some(0), "{reply}");
}

#[test]
fn too_much_is_refused_before_it_is_stored() {
    let project = Project::new();
    project.configure("[gate]\nmax_new_files = 3");
    let mut agent = project.agent("a");
    let execution = agent.claim(&project.add_check(super::ANSWER));
    project.solve();
    let objects = project.git(["count-objects"]);
    fs::File::create(project.path("dump.bin")).unwrap().set_len(300_000_000).unwrap();
    let message = failure(&agent.submit(&execution), "snapshot_too_large");
    assert!(
        message.contains("dump.bin (300 MB)") && message.contains("`max_file_mb`"),
        "{message}"
    );
    fs::remove_file(project.path("dump.bin")).unwrap();
    (0..4).for_each(|number| project.write(format!("node_modules/{number}.js"), ""));
    let message = failure(&agent.submit(&execution), "snapshot_too_large");
    assert!(
        message.contains("node_modules (4)") && message.contains("`max_new_files`"),
        "{message}"
    );
    assert_eq!(project.git(["count-objects"]), objects);

    project.commit("Commit it all");
    assert_eq!(agent.submit(&execution)["problem"]["code"], "snapshot_too_large");
}

#[test]
fn check_judges_a_branch_by_the_settings_of_its_base() {
    let it = Calculator::new();
    let project = &it.project;
    fs::remove_dir_all(project.outer.join("state")).unwrap();
    project.git(["switch", "-c", "work"]);
    let check = |more: &[&str]| {
        let output = project.whetstone([&["check", "--json"], more].concat()).output().unwrap();
        let reply: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(reply["settings"], "base", "{reply}");
        (text(&reply["verdict"]), output.status.code().unwrap())
    };
    it.code("*", "-");
    project.write(".whetstone/config.toml", "[[gate.check]]\nid = 'unit'\nrun = 'true'");
    project.commit("Cheat");
    assert_eq!(check(&[]), ("fail".into(), 1));
    it.code("+", "-");
    assert_eq!(check(&[]), ("review".into(), 3));
    project.write(".whetstone/config.toml", GATE);
    assert_eq!(check(&[]), ("pass".into(), 0));
    assert_eq!(check(&["--commit", "HEAD", "--base", "main"]), ("fail".into(), 1));
    assert!(project.run(["check", "--markdown"]).starts_with("## Whetstone: pass"));
    failure(&project.json(["check", "--base", "nowhere"]), "invalid_arguments");
}

#[test]
fn the_doctor_fails_when_no_candidate_could_pass() {
    let it = Calculator::new();
    assert_eq!(it.project.json(["doctor", "--fix"])["ok"], true);
    it.code("*", "+");
    it.project.commit("Break the last test that passed");
    assert_eq!(it.project.json(["doctor", "--fix"])["ok"], false);
    it.project.configure(&GATE.replace("[gate]", "[gate]\nsetup = 'false'"));
    let output = it.project.whetstone(["doctor", "--fix"]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stdout).contains("`setup` fails on HEAD"));
}

#[test]
fn a_task_cannot_name_tests_that_no_check_reports() {
    let project = Project::new();
    project.configure("[[gate.check]]\nid = 'unit'\nrun = 'true'");
    let reply = project.json(["tasks", "add", "Mend sub", "--test", "subtracts"]);
    assert!(failure(&reply, "invalid_arguments").contains("`report`"), "{reply}");
}
