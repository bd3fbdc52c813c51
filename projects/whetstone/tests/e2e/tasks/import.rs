//! Storing the tasks of other trackers. How their files are read is tested in `trackers`.

use serde_json::{Value, json};

use super::{Project, each, text};
use crate::support::failure;

on_each_store!(imported_tasks_are_stored_once);

fn imported_tasks_are_stored_once(project: Project) {
    let blocks = |id| json!({"depends_on_id": id, "type": "blocks"});
    let issues = [
        json!({"id": "b-1", "title": "Base", "status": "closed", "priority": 0}),
        json!({"id": "b-2", "title": "Dropped", "status": "cancelled"}),
        json!({
            "id": "b-3", "title": "Top", "status": "in_progress", "description": "進捗", "labels": ["db", "db"],
            "acceptance_criteria": "- One\n- Two", "dependencies": [blocks("b-1"), blocks("b-9")],
        }),
    ];
    let issues = issues.map(|issue| format!("{issue}\n")).concat();
    project.write(".beads/issues.jsonl", &issues);

    let dry = project.json(["tasks", "import", ".", "--dry-run"]);
    let real = project.json(["tasks", "import", "."]);
    assert_eq!(each(&dry["imported"], "id"), json!([null, null, null]));
    assert_eq!(each(&real["imported"], "source"), json!(["b-1", "b-2", "b-3"]));
    assert_eq!(each(&real["skipped"], "what"), json!(["the dependency of b-3 on b-9"]));
    assert_eq!(dry["skipped"], real["skipped"]);

    let ids = each(&real["imported"], "id");
    let stored = |id: &Value| {
        let record = project.show(&text(id));
        let (task, contract) = (&record["task"], &record["versions"][0]["contract"]);
        let criteria = contract["criteria"].as_array().map(|all| each(&json!(all), "text"));
        let fields = ["title", "state", "priority", "labels", "depends_on"].map(|name| &task[name]);
        json!([fields, contract["prompt"], criteria.unwrap_or(json!([]))])
    };
    assert_eq!(
        ids.as_array().unwrap().iter().map(stored).collect::<Value>(),
        json!([
            [["Base", "closed_unverified", 0, [], []], null, []],
            [["Dropped", "cancelled", 2, [], []], null, []],
            [["Top", "open", 2, ["whetstone:hold", "db"], [ids[0]]], "進捗", ["One", "Two"]],
        ])
    );
    assert_eq!(project.json(["tasks", "list", "--ready"])["total"], 0);

    project.write(".beads/issues.jsonl", issues.replace("Base", "Renamed"));
    let again = project.json(["tasks", "import", "."]);
    assert_eq!((&again["imported"], &again["existing"]), (&json!([]), &json!(3)));
}

#[test]
fn a_mistake_in_one_file_imports_nothing() {
    let project = Project::new();
    project.write("all/a/tasks.md", "- [ ] T001 Fine\n");
    project.write("all/issues.jsonl", "{\"id\": \"a\", \"title\": \"t\"}\n\n<<<<<<< HEAD\n");
    let message = failure(&project.json(["tasks", "import", "all"]), "config_invalid");
    assert!(message.starts_with("all/issues.jsonl, line 3: "), "{message}");
    assert_eq!(project.json(["tasks", "list"])["total"], 0);
}
