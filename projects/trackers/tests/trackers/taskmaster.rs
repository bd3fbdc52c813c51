//! Task Master.

use serde_json::json;

use crate::project::{Import, import, ready_after_import};

#[test]
fn tags_and_subtasks_are_read() {
    let list = json!([
        {"id": 1, "title": "Plan", "status": "done", "description": "Think.", "details": "Hard.", "testStrategy": "Read it."},
        {"id": "5", "title": "Build", "status": "pending", "priority": "low", "dependencies": ["1"], "subtasks": [
            {"id": 2, "title": "Walls", "status": "done", "dependencies": null},
            {"id": 3, "title": "Roof", "dependencies": [2, "2", "5.2"]},
            {"id": 4, "title": "Moat", "status": "cancelled"},
        ]},
    ]);
    let tagged = json!({"master": {"tasks": list, "metadata": {}}, "next": {"tasks": [{"id": 1, "title": "Later"}]}});
    let files = [(".taskmaster/tasks/tasks.json", &*format!("{tagged:#}"))];
    let (mut project, Import { tasks, skipped, .. }) = import(&files, ".taskmaster");
    assert_eq!(
        tasks,
        json!([
            {"from": "master/1", "title": "Plan", "standing": "Done", "text": "Think.\n\n## Details\n\nHard.", "criteria": ["Read it."]},
            {"from": "master/5.2", "title": "Walls", "standing": "Done", "priority": 3, "needs": ["Plan"]},
            {"from": "master/5.3", "title": "Roof", "priority": 3, "needs": ["Walls", "Plan"]},
            {"from": "master/5.4", "title": "Moat", "standing": "Cancelled", "priority": 3, "needs": ["Plan"]},
            {"from": "master/5", "title": "Build", "priority": 3, "needs": ["Plan", "Walls", "Roof"]},
            {"from": "next/1", "title": "Later", "labels": ["next"]},
        ])
    );
    assert_eq!(skipped, [""; 0]);
    project.write("flat.json", &json!({"meta": {}, "tasks": list}).to_string());
    assert_eq!(project.import("flat.json").unwrap().existing, 5);
}

#[test]
fn a_subtask_is_ready_only_if_it_and_its_task_are_pending() {
    let task = |id: u8, title: &str, status: &str, needs: &[u8]| {
        let subtasks = json!([{"id": 1, "title": format!("{title}.1"), "status": "pending"}]);
        json!({"id": id, "title": title, "status": status, "dependencies": needs, "subtasks": subtasks})
    };
    let tasks = json!({"version": 2, "master": {"tasks": [
        task(1, "done", "done", &[]),
        task(2, "deferred", "deferred", &[]),
        task(3, "review", "review", &[]),
        task(4, "lost", "pending", &[99]),
        task(5, "begun", "in-progress", &[1]),
        {"id": 6.0, "title": "whole", "subtasks": [{"id": 1.0, "title": "whole.1", "status": "blocked"}]},
    ]}});
    assert_eq!(
        ready_after_import(&[(".taskmaster/tasks/tasks.json", &tasks.to_string())]),
        "begun.1"
    );
}
