//! Other trackers' files, in the forms that they are found in.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{Project, each, text};
use crate::support::failure;

on_each_store!(backlog, beads, task_master, spec_kit);

/// Imports `files` from `path`. Gives the tasks by their ids in the source, and what was skipped.
/// On the way it checks that a dry run, a second run and Windows' way of saving change nothing.
fn import(project: &Project, files: &[(&str, &str)], path: &str) -> (Value, Vec<String>) {
    let once = |project: &Project, save: fn(&str) -> String| {
        files.iter().for_each(|(name, contents)| project.write(name, save(contents)));
        let dry = project.json(["tasks", "import", path, "--dry-run"]);
        assert_eq!(project.json(["tasks", "list"])["total"], 0);
        let real = project.json(["tasks", "import", path]);
        assert_eq!(
            (each(&dry["imported"], "title"), &dry["skipped"]),
            (each(&real["imported"], "title"), &real["skipped"])
        );
        let imported = real["imported"].as_array().unwrap();
        let again = project.json(["tasks", "import", path]);
        assert_eq!((&again["imported"], &again["existing"]), (&json!([]), &json!(imported.len())));

        let titles: HashMap<_, _> =
            imported.iter().map(|it| (text(&it["id"]), &it["title"])).collect();
        let describe = |entry: &Value| {
            let record = project.show(&text(&entry["id"]));
            let (task, contract) = (&record["task"], &record["versions"][0]["contract"]);
            let needs = task["depends_on"].as_array().unwrap().iter().map(|id| titles[&text(id)]);
            let mut described = json!({
                "from": entry["source"], "title": task["title"], "state": task["state"], "prompt": contract["prompt"],
                "criteria": each(&contract["criteria"], "text"), "needs": needs.collect::<Vec<_>>(),
                "labels": task["labels"], "priority": task["priority"],
            });
            let usual = [json!(null), json!([]), json!(2), json!("open")];
            described.as_object_mut().unwrap().retain(|_, value| !usual.contains(value));
            described
        };
        let skipped = real["skipped"].as_array().unwrap().iter();
        let skipped = skipped.map(|it| format!("{}: {}", text(&it["what"]), text(&it["reason"])));
        (imported.iter().map(describe).collect(), skipped.collect())
    };
    let plain = once(project, str::to_owned);
    let windows =
        once(&Project::new(), |text| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n")));
    assert_eq!(windows, plain);
    plain
}

fn backlog(project: Project) {
    let marked = "---
id: SHOP-02
title: >-
  Cart: keep items
  between visits
status: In-Progress
reporter: @someone
labels:
  - ui
dependencies: [task-1, SHOP-77]
priority: high
---

## Description
<!-- SECTION:DESCRIPTION:BEGIN -->
Use a cookie.
```md
## Acceptance Criteria
- [ ] only an example
```
<!-- SECTION:DESCRIPTION:END -->

## Acceptance Criteria
<!-- AC:BEGIN -->
- [x] #1 It survives a restart
- [ ] #2 It expires
  - after a week
<!-- AC:END -->

## Notes
- [ ] Not a criterion
";
    let files = [
        (
            "backlog/completed/shop-1 - Start.md",
            "---\nid: SHOP-1\ntitle: Fix #12: the till\nstatus: Completed\nlabels: [@x, y]\n---\n## Acceptance Criteria\n* [X] It rings\n",
        ),
        ("backlog/archive/tasks/shop-1.md", "---\nid: SHOP-1\ntitle: 'Fix #12: the till'\n---\n"),
        ("backlog/docs/doc-1.md", "---\nid: doc-1\ntitle: Guide\n---\n"),
        ("backlog/drafts/shop-9.md", "---\nid: DRAFT-9\ntitle: Maybe\n---\n"),
        ("backlog/tasks/readme.md", "# Tasks\n\nOne file each.\n"),
        ("backlog/tasks/shop-2 - Cart.md", marked),
        (
            "backlog/tasks/shop-2 - Twin.md",
            "---\nid: SHOP-02\ntitle: 'It''s a twin'\nstatus: Won't Do\n---\n",
        ),
        ("backlog/tasks/task-10.1-Tidy.md", "# Task 10.1: Tidy up\n\n**Status**: To do\n"),
    ];
    let (tasks, skipped) = import(&project, &files, ".");
    assert_eq!(
        tasks,
        json!([
            {"from": "SHOP-1", "title": "Fix #12: the till", "state": "closed_unverified", "criteria": ["It rings"], "labels": ["@x", "y"]},
            {
                "from": "SHOP-02", "title": "Cart: keep items between visits", "priority": 1, "labels": ["whetstone:hold", "ui"],
                "prompt": "## Description\nUse a cookie.\n```md\n## Acceptance Criteria\n- [ ] only an example\n```\n\n\n## Notes\n- [ ] Not a criterion",
                "criteria": ["It survives a restart", "It expires\n  - after a week"], "needs": ["Fix #12: the till"],
            },
            {"from": "SHOP-02", "title": "It's a twin", "state": "cancelled"},
            {"from": "task-10.1", "title": "Tidy up", "prompt": "# Task 10.1: Tidy up\n\n**Status**: To do"},
        ])
    );
    assert_eq!(
        skipped,
        [
            "backlog/docs/doc-1.md: it holds no tasks",
            "backlog/tasks/readme.md: it holds no tasks",
            "DRAFT-9: it is a draft",
            "SHOP-1 in backlog/archive/tasks/shop-1.md: an earlier task has the same id and title",
            "the dependency of SHOP-02 on SHOP-77: there is no such task",
            "the field reporter, once: it is the tracker's own bookkeeping",
        ]
    );
}

fn beads(project: Project) {
    let edge = |to, kind| json!({"depends_on_id": to, "type": kind});
    let lines = [
        json!({"id": "b-1", "title": "Base", "status": "closed", "priority": 0.0, "description": null, "notes": "進捗"}),
        json!({"id": "b-2", "title": "Gone", "status": "tombstone"}),
        json!({"id": "b-3", "title": "Hello", "issue_type": "message"}),
        json!({
            "id": "b-4", "title": "Top", "status": "in_progress", "description": "Do it.", "labels": ["db"],
            "acceptance_criteria": "- One\n- Two",
            "dependencies": [edge("b-1", "blocks"), edge("b-2", "blocks"), edge("b-5", "blocks"), edge("b-1", "related")],
        }),
        json!({"id": "b-5", "title": "Loop", "status": "Fertig", "acceptance_criteria": "It works.", "dependencies": [edge("b-4", "blocks")]}),
    ];
    let lines = lines.map(|line| format!("{line}\n")).concat();
    let (tasks, skipped) =
        import(&project, &[(".beads/issues.jsonl", &lines)], ".beads/issues.jsonl");
    assert_eq!(
        tasks,
        json!([
            {"from": "b-1", "title": "Base", "state": "closed_unverified", "priority": 0, "prompt": "## Notes\n\n進捗"},
            {"from": "b-4", "title": "Top", "prompt": "Do it.", "criteria": ["One", "Two"], "needs": ["Base", "Loop"], "labels": ["whetstone:hold", "db"]},
            {"from": "b-5", "title": "Loop", "criteria": ["It works."], "labels": ["whetstone:hold"]},
        ])
    );
    assert_eq!(
        skipped,
        [
            "b-2: it is a tombstone: the issue was deleted",
            "b-3: its type, message, is not work",
            "the related link of b-4 to b-1: its type blocks nothing",
            "the dependency of b-4 on b-2: there is no such task",
            "the dependency of b-5 on b-4: it would close a cycle",
        ]
    );
    assert_eq!(each(&project.json(["tasks", "list", "--ready"])["tasks"], "title"), json!([]));

    // A new title is the same issue, and the same id in another project is not.
    project.write(".beads/issues.jsonl", lines.replace("Base", "Renamed"));
    assert_eq!(project.json(["tasks", "import", ".beads"])["imported"], json!([]));
    project.write("other.jsonl", r#"{"id": "b-1", "title": null}"#);
    assert_eq!(
        each(&project.json(["tasks", "import", "other.jsonl"])["imported"], "title"),
        json!(["b-1"])
    );
}

fn task_master(project: Project) {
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
    let (tasks, skipped) = import(&project, &files, ".taskmaster");
    assert_eq!(
        tasks,
        json!([
            {"from": "master/1", "title": "Plan", "state": "closed_unverified", "prompt": "Think.\n\n## Details\n\nHard.", "criteria": ["Read it."]},
            {"from": "master/5.2", "title": "Walls", "state": "closed_unverified", "priority": 3, "needs": ["Plan"]},
            {"from": "master/5.3", "title": "Roof", "priority": 3, "needs": ["Walls", "Plan"]},
            {"from": "master/5.4", "title": "Moat", "state": "cancelled", "priority": 3, "needs": ["Plan"]},
            {"from": "master/5", "title": "Build", "priority": 3, "needs": ["Plan", "Walls", "Roof"]},
            {"from": "next/1", "title": "Later", "labels": ["next"]},
        ])
    );
    assert_eq!(skipped, [""; 0]);
    project.write("flat.json", json!({"meta": {}, "tasks": list}).to_string());
    assert_eq!(project.json(["tasks", "import", "flat.json"])["existing"], 5);
}

fn spec_kit(project: Project) {
    let checklist = "# Tasks
## Phase 1
- [X] T001 Set up
- [ ] T002 [P] [US1] Model
  - with a detail
- [ ] **T003-MIN**: Wire (depends on T001, T002)
```text
- [ ] T009 Only an example
```
- T002 before T003
";
    let headings =
        "### T001: Set up\n- [x] Has a README\n\n#### T021: [P] Ship\n**Dependencies**: T001\n";
    let files = [
        ("specs/001-shop/plan.md", "# Plan\n- [ ] T001 Restated\n"),
        ("specs/001-shop/tasks.md", checklist),
        ("specs/002-till/tasks.md", headings),
    ];
    let (tasks, skipped) = import(&project, &files, "specs");
    let prompt = |text| format!("{text}\n\n## Context\n\nTasks › Phase 1");
    let wire = "Wire (depends on T001, T002)";
    assert_eq!(
        tasks,
        json!([
            {"from": "001-shop/T001", "title": "Set up", "state": "closed_unverified", "prompt": prompt("Set up"), "labels": ["001-shop"]},
            {"from": "001-shop/T002", "title": "Model", "prompt": prompt("Model\n  - with a detail"), "labels": ["001-shop", "parallel", "US1"]},
            {"from": "001-shop/T003-MIN", "title": wire, "prompt": prompt(wire), "needs": ["Set up", "Model"], "labels": ["001-shop"]},
            {
                "from": "002-till/T001", "title": "Set up", "state": "closed_unverified", "prompt": "Set up\n- [x] Has a README",
                "criteria": ["Has a README"], "labels": ["002-till"],
            },
            {"from": "002-till/T021", "title": "Ship", "prompt": "Ship\n**Dependencies**: T001", "needs": ["Set up"], "labels": ["002-till", "parallel"]},
        ])
    );
    assert_eq!(
        skipped,
        [
            "specs/001-shop/plan.md: it holds no tasks",
            "\"- [ ] T009 Only an example\" in specs/001-shop/tasks.md: it is in code, a quote or HTML, and not in a list",
            "the text under \"Phase 1\" in specs/001-shop/tasks.md: it belongs to no task"
        ]
    );
}

#[test]
fn a_mistake_gives_the_file_and_the_line_and_imports_nothing() {
    let project = Project::new();
    project.write("all/a/tasks.md", "- [ ] T001 Fine\n");
    for (name, contents, place) in [
        (
            "all/issues.jsonl",
            "{\"id\": \"a\", \"title\": \"t\"}\n\n<<<<<<< HEAD\n",
            "all/issues.jsonl, line 3: ",
        ),
        (
            "all/b/tasks.json",
            "{\"master\": {\"tasks\": [\n{\"id\": []}]}}",
            "all/b/tasks.json, line 2: master.tasks[0].id: ",
        ),
    ] {
        project.write(name, contents);
        let message = failure(&project.json(["tasks", "import", "all"]), "config_invalid");
        assert!(message.starts_with(place), "{message}");
    }
    failure(&project.json(["tasks", "import", "README.md"]), "unknown_format");
    failure(&project.json(["tasks", "import", "absent"]), "io_error");
    assert_eq!(project.json(["tasks", "list"])["total"], 0);
}
