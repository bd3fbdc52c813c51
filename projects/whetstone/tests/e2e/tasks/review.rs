//! Submitting, and the verdicts of reviewers and people.

use serde_json::json;

use super::{ANSWER, Agent, Project, each, standing, text};
use crate::support::failure;

on_each_store!(a_submission_is_judged_once_and_leaves_the_checkout_alone,);

fn a_submission_is_judged_once_and_leaves_the_checkout_alone(project: Project) {
    let criteria = json!([{"text": "t", "run": ANSWER}, {"text": "t", "run": "test ! -e junk"}]);
    let task = project.add(json!({"title": "Answer", "criteria": criteria}));
    let mut agent = project.agent("a");
    let execution = agent.claim(&task);
    project.write("junk", "");
    let checkout = || [project.git(["status", "--porcelain"]), project.git(["rev-parse", "HEAD"])];
    let before = checkout();

    let failed = agent.submit(&execution);
    assert_eq!((&failed["ok"], &*standing(&failed)), (&json!(true), "claimed: c1 fail, c2 fail"));
    assert_eq!(each(&failed["evidence"], "pre_existing"), json!([true, false]));
    assert_eq!(failed["candidate"], project.git(["rev-parse", &format!("whetstone/{task}")]));
    assert_eq!(checkout(), before);
    assert_eq!(agent.submit(&execution), failed);
    let rerun =
        agent.ok("task_submit", json!({"execution": execution, "rerun": true, "wait_s": 100}));
    assert_eq!(rerun["attempt"], 2);

    std::fs::remove_file(project.path("junk")).unwrap();
    project.solve();
    let commit = project.commit("Solve");
    project.write("junk", "");
    let submit = json!({"execution": execution, "commit": "HEAD", "wait_s": 100});
    let accepted = agent.ok("task_submit", submit.clone());
    assert_eq!(
        (&*standing(&accepted), &accepted["candidate"]),
        ("accepted: c1 pass, c2 pass", &json!(commit))
    );
    assert_eq!(agent.ok("task_submit", submit), accepted);
    failure(&agent.submit(&execution), "invalid_state");
    failure(
        &agent.call("task_note", json!({"execution": execution, "release": true})),
        "invalid_state",
    );
    assert_eq!(
        agent.ok("workflow_get", json!({"task": task, "attempt": 1}))["evidence"],
        failed["evidence"]
    );
}

#[test]
fn a_reviewer_decides_prose_and_never_a_command() {
    let project = Project::new();
    let criteria = json!([{"text": "t", "run": ANSWER}, {"text": "Clear"}, {"text": "Short"}]);
    let task = project.add(json!({"title": "Answer", "criteria": criteria}));
    let (mut agent, mut reviewer) = (project.agent("a"), project.serve());
    let execution = agent.claim(&task);
    project.write("answer.txt", "43\n");
    agent.submit(&execution);
    failure(&reviewer.review(&execution, "c1", "pass"), "invalid_state");

    project.solve();
    let first = agent.submit(&execution);
    failure(&reviewer.review(&execution, "c1", "fail"), "invalid_arguments");
    failure(&reviewer.review(&execution, "c9", "pass"), "not_found");
    assert_eq!(
        standing(&reviewer.review(&execution, "c2", "pass")),
        "review: c1 pass, c2 pass, c3 pending"
    );
    assert_eq!(
        standing(&reviewer.review(&execution, "c3", "fail")),
        "claimed: c1 pass, c2 pass, c3 fail"
    );
    assert_eq!(standing(&agent.submit(&execution)), "claimed: c1 pass, c2 pass, c3 fail");

    project.write("README.md", "Short.\n");
    assert_eq!(standing(&agent.submit(&execution)), "review: c1 pass, c2 pending, c3 pending");
    let verdicts = json!([{"criterion": "c2", "verdict": "pass", "evidence": "Seen."}]);
    let stale =
        json!({"execution": execution, "verdicts": verdicts, "candidate": first["candidate"]});
    failure(&reviewer.call("task_review", stale), "candidate_changed");
    reviewer.review(&execution, "c2", "pass");
    assert!(
        project.json(["tasks", "review", &task])["error"]["message"]
            .as_str()
            .unwrap()
            .contains("c3")
    );
    let last = project.json(["tasks", "review", &task, "--pass", "c3", "--evidence", "One word."]);
    assert_eq!(standing(&last), "accepted: c1 pass, c2 pass, c3 pass");
    assert_eq!(each(&last["evidence"], "independence"), json!([null, "process", "script"]));
}

#[test]
fn a_waiver_is_on_record_and_covers_one_criterion() {
    let project = Project::new();
    project.configure("[[gate.check]]\nid = 'lint'\nrun = 'false'\n");
    let task = project.add_check(ANSWER);
    let mut agent = project.agent("a");
    let execution = agent.claim(&task);
    let waive = |criterion| {
        project.json(["tasks", "waive", &task, criterion, "--reason", "Broken on main"])
    };
    assert!(failure(&waive("lint"), "not_found").contains("gate:lint"));
    failure(&waive("protected"), "not_found");

    project.write(".whetstone/config.toml", "# One edit.");
    agent.submit(&execution);
    assert_eq!([&waive("gate:lint")["state"], &waive("protected")["state"]], ["claimed"; 2]);
    project.write(".whetstone/config.toml", "# Another.");
    project.solve();
    assert_eq!(
        standing(&agent.submit(&execution)),
        "claimed: c1 pass, gate:lint fail, protected pending"
    );
    assert_eq!(waive("gate:lint")["state"], "review");
    assert_eq!(waive("protected")["state"], "accepted");

    let waiver = &agent.ok("workflow_get", json!({"task": task}))["evidence"][1]["waiver"];
    assert_eq!([text(&waiver["by"]), text(&waiver["reason"])], ["tester", "Broken on main"]);
}
