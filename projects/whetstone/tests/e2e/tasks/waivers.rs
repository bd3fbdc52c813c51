//! A waiver covers the failure that the person saw, takes effect at once, and can be withdrawn.

use serde_json::{Value, json};

use super::merges::{Isolated, LAND_ON};
use super::{Agent, Project, standing};
use crate::support::failure;

on_each_store!(waiving_the_failure_of_a_task_that_nobody_holds_lands_that_very_change);

const TIDY: &str = "[[gate.check]]\nid = 'tidy'\nrun = 'test ! -e junk'\n";

fn waive(project: &Project, task: &str) -> Value {
    project.json(["tasks", "waive", task, "gate:tidy", "--reason", "It is needed."])
}

fn waiving_the_failure_of_a_task_that_nobody_holds_lands_that_very_change(project: Project) {
    project.configure(&format!("{LAND_ON}{TIDY}"));
    let (task, mut agent) = (project.add_check("true"), project.agent("a"));
    let claim = Isolated::claim(&mut agent, &task);
    claim.sh(&project, "echo seen > junk");
    agent.submit(&claim.execution);
    claim.sh(&project, "echo unseen > junk");
    agent.release(&claim.execution);
    assert_eq!(waive(&project, &task)["state"], "accepted");
    assert_eq!(project.git(["show", "whetstone/landed:junk"]), "seen");
}

#[test]
fn a_waiver_covers_no_other_change_and_can_be_withdrawn() {
    let project = Project::new();
    project.configure(TIDY);
    let task = project.add(json!({"title": "t", "criteria": [{"text": "It reads well"}]}));
    let mut agent = project.agent("a");
    let execution = agent.claim(&task);
    failure(&waive(&project, &task), "invalid_state");
    project.write("junk", "seen");
    agent.submit(&execution);
    assert_eq!(waive(&project, &task)["state"], "review");

    project.write("junk", "unseen");
    assert_eq!(standing(&agent.submit(&execution)), "claimed: c1 pending, gate:tidy fail");
    project.write("junk", "seen");
    assert_eq!(agent.submit(&execution)["state"], "review");

    let withdraw = ["tasks", "waive", &task, "gate:tidy", "--withdraw"];
    assert_eq!(project.json(withdraw)["state"], "claimed");
    failure(&project.json(withdraw), "not_found");
}
