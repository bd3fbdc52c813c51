//! Verdicts that need fewer runs than one after another of all the tests, with real pytest.

use serde_json::{Value, json};

use super::{Fixture, evidence};
use crate::support::{Client, wait_until};
use crate::tasks::{Agent, Project, text};

const CODE: &str =
    "STATE = []\n\n\ndef double(n):\n    return n * 2\n\n\ndef half(n):\n    return n / 3\n";
const TESTS: &str = "\
import calc


def test_double():
    assert calc.double(3) == 6


def test_half():
    assert calc.half(6) == 3
";
/// The second passes only after the first.
const OTHERS: &str = "\
import pytest

import calc


def test_fill():
    calc.STATE.append(1)


def test_filled():
    assert calc.STATE == [1]


@pytest.mark.parametrize('n', range(6))
def test_even(n):
    assert n * 2 % 2 == 0
";
const FIXTURE: Fixture = Fixture {
    files: &[("calc.py", CODE), ("tests/test_calc.py", TESTS), ("tests/test_others.py", OTHERS)],
    functions: "",
};
const MEND: &str = "sed -i 's|n / 3|n / 2|' calc.py";

struct Claim {
    project: Project,
    agent: Client,
    task: String,
    execution: String,
}

impl Claim {
    fn new() -> Self {
        let project = FIXTURE.project();
        let criteria = json!([{"text": "Its test passes", "tests": ["test_half"]}]);
        let task = project.add(json!({"title": "Mend half", "criteria": criteria}));
        let mut agent = project.agent("worker");
        let execution = text(&agent.ok("task_claim", json!({"task": task}))["execution"]["id"]);
        Self { project, agent, task, execution }
    }

    /// Gives the task's state, and the tests of the gate's check.
    fn submit(&mut self, script: &str) -> (String, Value) {
        self.project.sh(script);
        let reply = self.agent.submit(&self.execution);
        let check = evidence(&reply).iter().find(|it| text(&it["criterion"]).starts_with("gate:"));
        (text(&reply["state"]), check.unwrap()["tests"].clone())
    }
}

fn broken(tests: &Value) -> Vec<String> {
    tests["broken"].as_array().unwrap().iter().map(|it| text(&it["name"])).collect()
}

#[test]
fn what_failed_last_time_and_what_is_new_reject_early_but_only_a_whole_run_accepts() {
    let mut claim = Claim::new();
    let (_, tests) = claim.submit(&format!("{MEND}; sed -i 's|n \\* 2|n * 5|' calc.py"));
    assert_eq!(
        (broken(&tests), &tests["partial"]),
        (vec!["tests.test_calc::test_double".into()], &Value::Null)
    );

    let (state, tests) = claim.submit("sed -i 's|n \\* 5|n * 4|' calc.py");
    assert_eq!(
        (state.as_str(), broken(&tests).len(), &tests["partial"]),
        ("claimed", 1, &json!(true))
    );

    let new_test = "printf 'import calc\\n\\ndef test_new():\\n    assert calc.half(4) == 1\\n' > tests/test_new.py";
    let (_, tests) = claim.submit(&format!("sed -i 's|n \\* 4|n * 2|' calc.py; {new_test}"));
    assert_eq!(
        (broken(&tests), &tests["partial"]),
        (vec!["tests.test_new::test_new".into()], &json!(true))
    );

    // The tests that run first now pass, and another does not.
    let (_, tests) =
        claim.submit("sed -i 's/== 1/== 2/' tests/test_new.py; sed -i 's/= \\[\\]/= [0]/' calc.py");
    assert_eq!(
        (broken(&tests), &tests["partial"]),
        (vec!["tests.test_others::test_filled".into()], &Value::Null)
    );

    // That one still fails alone, as it does on the base.
    let (state, tests) = claim.submit("sed -i 's/= \\[0\\]/= []/' calc.py");
    assert_eq!((state.as_str(), &tests["passed"]), ("accepted", &json!(11)));
    assert_eq!(tests["proves"], json!([{"name": "tests.test_new::test_new"}]));
}

#[test]
fn a_waiver_of_the_tests_that_ran_first_has_the_rest_run() {
    let mut claim = Claim::new();
    claim.submit(&format!("{MEND}; sed -i 's|n \\* 2|n * 5|' calc.py"));
    let (_, tests) = claim.submit("sed -i 's/= \\[\\]/= [0]/' calc.py");
    assert_eq!(tests["partial"], true);

    let Claim { project, task, .. } = &claim;
    let check = text(&evidence(&project.show(task)["attempts"][1])[1]["criterion"]);
    project.run(["tasks", "waive", task, &check, "--reason", "Double is to change."]);
    let shown = project.show(task);
    assert_eq!(shown["task"]["state"], "claimed");
    assert_eq!(broken(&evidence(&shown["attempts"][1])[1]["tests"]).len(), 2, "{shown:#}");
}

#[test]
fn with_room_for_two_runs_the_base_is_run_beside_the_candidate() {
    let project = Project::new();
    let report = r#"echo '<testsuite><testcase name="a"/></testsuite>' > $WHETSTONE_REPORTS/a.xml"#;
    let run = format!("touch begun; until [ -e go ]; do sleep 0.05; done; {report}");
    project.configure(&format!("[[gate.check]]\nid = 'unit'\nreport = 'junit'\nrun = {run:?}"));
    project.solve();
    let mut check = project.whetstone(["check", "--json"]);
    let check = crate::support::running::Running::start(check.env("WHETSTONE_JOBS", "2"));

    let state = project.outer.join("state").join(project.read(".git/whetstone-id").trim());
    let trees = ["base-0", "cand-0"].map(|slot| state.join("checkouts").join(slot).join("tree"));
    wait_until("both runs", || trees.iter().all(|tree| tree.join("begun").exists()));
    trees.iter().for_each(|tree| std::fs::write(tree.join("go"), "").unwrap());
    assert_eq!(check.succeed()["verdict"], "pass");
}
