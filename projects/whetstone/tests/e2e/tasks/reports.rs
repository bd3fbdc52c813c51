//! A verdict for each test, from the reports of a real runner.

use std::fs;

use serde_json::{Value, json};

use super::merges::Isolated;
use super::{Agent, Project, each, standing, text};
use crate::support::{Client, failure};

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
pub struct Calculator {
    pub project: Project,
    agent: Client,
}

impl Calculator {
    pub fn new() -> Self {
        let project = Project::new();
        project.write("calc.test.js", TESTS);
        let calculator = Self { agent: project.agent("a"), project };
        calculator.code("+", "+");
        calculator.project.configure(GATE);
        calculator
    }

    pub fn code(&self, add: &str, sub: &str) {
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
fn weakened_tests_wait_for_someone_unless_the_task_is_meant_to_change_them() {
    let gutted = TESTS.replace("calc.add(1, 2), 3", "calc.add(1, 2), 2");
    let removed = TESTS.replace("test('adds'", "test.skip('adds'");
    for (tests, list) in [(&gutted, "changed"), (&removed, "removed")] {
        for (more, added) in [(&[][..], ", tests pending"), (&["--changes-tests", "adds"], "")] {
            let mut it = Calculator::new();
            let (_, execution) = it.claim(more);
            it.code("*", "-");
            it.project.write("calc.test.js", tests);
            let reply = it.agent.submit(&execution);
            assert_eq!(
                standing(&reply),
                format!("review: c1 pass, gate:unit pass, review pending{added}")
            );
            assert_eq!(listed(&reply, list), ["adds"]);
        }
    }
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
fn a_named_test_must_exist_and_an_own_command_has_no_old_failures() {
    let mut it = Calculator::new();
    let run = "node --test --test-reporter=junit > $WHETSTONE_REPORTS/own.xml";
    let criteria = json!([
        {"text": "Missing", "tests": ["subtracts", "multiplies"]},
        {"text": "Failing", "tests": ["*s"]},
        {"text": "All", "run": run, "report": "junit"},
    ]);
    let execution = it.agent.claim(&it.project.add(json!({"title": "All", "criteria": criteria})));
    it.code("+", "-");
    let reply = it.agent.submit(&execution);
    assert_eq!(standing(&reply), "claimed: c1 fail, c2 fail, c3 fail, gate:unit pass");
    assert_eq!(
        evidence(&reply, "c1")["reason"],
        "no test in the gate's reports matches `multiplies`"
    );
}

#[test]
fn a_waiver_covers_the_tests_that_failed_and_no_others() {
    let mut it = Calculator::new();
    it.project.write("more.test.js", "require('node:test').test('big', () => { if (require('./calc.js').add(9, 9) != 18) throw 1 })\n");
    it.project.commit("Add a test");
    let (task, execution) = it.claim(&["--criterion", "It reads well"]);
    let waive = |it: &Calculator| {
        it.project.json(["tasks", "waive", &task, "gate:unit", "--reason", "Known"])
    };
    failure(&waive(&it), "invalid_state");
    it.code("+ (a == 1) +", "-");
    assert_eq!(
        standing(&it.agent.submit(&execution)),
        "claimed: c1 pass, c2 pending, gate:unit fail"
    );
    assert_eq!(waive(&it)["state"], "review");
    it.code("+ 1 +", "-");
    assert_eq!(
        standing(&it.agent.submit(&execution)),
        "claimed: c1 pass, c2 pending, gate:unit fail"
    );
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
    for (run, expected) in cases {
        let project = Project::new();
        project.write("out/committed.xml", passing);
        project.configure(&format!("[[gate.check]]\nid = 'unit'\nrun = {run:?}\nreport = 'junit'\nreport_files = ['out/*.xml']"));
        let check = &project.json(["check"])["evidence"][0];
        assert_eq!(
            (&check["verdict"], &check["failure"]),
            (&json!("error"), &json!(expected)),
            "{run}"
        );
    }
}

#[test]
fn many_tests_fit_a_reply_and_are_paged() {
    let project = Project::new();
    let cases = r#"(echo '<testsuite>'; seq -f '<testcase name="test %g">' 3000 | sed "s#\$#$(cat mark)</testcase>#"; echo '</testsuite>') > $WHETSTONE_REPORTS/a.xml"#;
    project.write("mark", "");
    project.configure(&format!("[[gate.check]]\nid = 'unit'\nrun = {cases:?}\nreport = 'junit'"));
    let (task, mut agent) = (project.add_check("true"), project.agent("a"));
    let execution = agent.claim(&task);
    project.write("mark", format!("<failure message='{}'/>", "x".repeat(900)));
    let reply = agent.submit(&execution);
    assert!(reply.to_string().len() < 24_000);
    assert_eq!(evidence(&reply, "gate:unit")["tests"]["totals"]["broken"], 3000);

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
    let alone = format!("mkdir {shared:?}/busy && sleep 0.3 && rmdir {shared:?}/busy");
    project.configure(&format!(
        "[sandbox]\nwritable = [{shared:?}]\n[[gate.check]]\nid = 'alone'\nrun = {alone:?}"
    ));
    let mut agents = ["a", "b", "c", "d"].map(|name| project.agent(name));
    let executions = agents.each_mut().map(|agent| {
        let claim = Isolated::claim(agent, &project.add_check(super::ANSWER));
        claim.sh(&project, "echo 42 > answer.txt");
        claim.execution
    });
    let submit = |(agent, execution): (&mut Client, &String)| {
        agent.send("task_submit", json!({"execution": execution, "wait_s": 100}))
    };
    let calls: Vec<_> = agents.iter_mut().zip(&executions).map(submit).collect();
    let replies: Vec<_> =
        agents.iter_mut().zip(calls).map(|(agent, call)| agent.receive(call).unwrap()).collect();
    assert!(replies.iter().all(|reply| reply["state"] == "accepted"), "{replies:?}");
    assert!(replies.iter().any(|reply| reply["evidence"][0]["waited_ms"].as_u64() > Some(0)));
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
    it.project.configure(&GATE.replace("[gate]", "[gate]\nsetup = 'false'"));
    let output = it.project.whetstone(["doctor", "--fix"]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stdout).contains("`setup` fails on HEAD"));
}
