//! Changing a task's dependencies and labels without undoing anyone else's change.

use serde_json::{Value, json};

use super::Project;
use crate::support::failure;

on_each_store!(edits_made_at_once_are_all_kept, a_task_on_hold_cannot_be_claimed);

fn edits_made_at_once_are_all_kept(project: Project) {
    let [old, a, b] = ["old", "a", "b"].map(|title| project.add(json!({"title": title})));
    let task = project.add(json!({"title": "t", "depends_on": [old], "labels": ["old", "kept"]}));
    let edits = [
        json!({"id": task, "expected_version": 1, "add_depends_on": [a], "add_labels": ["a"]}),
        json!({"id": task, "expected_version": 1, "add_depends_on": [b], "add_labels": ["b"]}),
        json!({"id": task, "remove_depends_on": [old], "remove_labels": ["old", "absent"]}),
    ];
    let mut agents = ["x", "y", "z"].map(|name| project.agent(name));
    let sent = agents
        .iter_mut()
        .zip(edits)
        .map(|(it, edit)| it.send("task_put", json!({"tasks": [edit]})));
    for (pending, agent) in sent.collect::<Vec<_>>().into_iter().zip(&mut agents) {
        assert_eq!(agent.receive(pending).unwrap()["ok"], true);
    }
    let sorted = |list: &Value| {
        let mut list = list.as_array().unwrap().clone();
        list.sort_by_key(Value::to_string);
        list
    };
    let stored = &project.show(&task)["task"];
    assert_eq!(sorted(&stored["blocked_by"]), sorted(&json!([a, b])));
    assert_eq!(sorted(&stored["labels"]), ["a", "b", "kept"]);

    let mut put = |edit| agents[0].call("task_put", json!({"tasks": [edit]}));
    failure(&put(json!({"id": a, "add_depends_on": [task]})), "dependency_cycle");
    failure(
        &put(json!({"id": a, "add_labels": ["x"], "remove_labels": ["x"]})),
        "invalid_arguments",
    );
    failure(
        &put(json!({"id": a, "add_labels": ["x"], "title": "Needs a version"})),
        "invalid_arguments",
    );
    let many: Vec<_> = (0..18).map(|it| it.to_string()).collect();
    assert!(
        failure(&put(json!({"id": task, "add_labels": many})), "invalid_arguments").contains("21")
    );
}

fn a_task_on_hold_cannot_be_claimed(project: Project) {
    let task = project.add(json!({"title": "Later"}));
    project.run(["tasks", "revise", &task, "--add-label", "whetstone:hold"]);
    let mut agent = project.agent("a");
    assert_eq!(agent.ok("task_list", json!({"ready": true}))["total"], 0);
    assert_eq!(agent.ok("task_claim", json!({}))["task"], json!(null));
    assert!(
        failure(&agent.call("task_claim", json!({"task": task})), "not_ready").contains("on hold")
    );

    project.run(["tasks", "revise", &task, "--remove-label", "whetstone:hold"]);
    assert_eq!(agent.ok("task_claim", json!({}))["task"]["id"], task);
}
