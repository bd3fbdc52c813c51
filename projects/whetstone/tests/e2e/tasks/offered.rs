//! An imported task is ready only if its own tracker would offer it, and nothing is lost unsaid.

use serde_json::{Value, json};

use super::{Project, each, text};
use crate::support::failure;

fn with(files: &[(&str, &str)]) -> Project {
    let project = Project::new();
    files.iter().for_each(|(name, contents)| project.write(name, contents));
    project
}

/// The titles of the tasks that a list with `filter` gives, sorted.
fn listed(project: &Project, filter: &[&str]) -> String {
    let list = project.json(["tasks", "list"].into_iter().chain(filter.iter().copied()));
    let mut titles: Vec<_> =
        list["tasks"].as_array().unwrap().iter().map(|it| text(&it["title"])).collect();
    titles.sort();
    titles.join(" ")
}

fn ready_after_import(files: &[(&str, &str)]) -> String {
    let project = with(files);
    project.run(["tasks", "import", "."]);
    listed(&project, &["--ready"])
}

fn contract(project: &Project, outcome: &Value) -> Value {
    project.show(&text(&outcome["imported"][0]["id"]))["versions"][0]["contract"].take()
}

/// Each issue is its id, its other fields, and its links as `TYPE:ID`.
fn beads(issues: &[(&str, Value, &str)]) -> String {
    let line = |(id, fields, links): &(&str, Value, &str)| {
        let links = links.split_whitespace().map(|link| link.split_once(':').unwrap());
        let links: Vec<_> =
            links.map(|(kind, to)| json!({"type": kind, "depends_on_id": to})).collect();
        let mut issue = json!({"id": id, "title": id, "status": "open", "dependencies": links});
        issue.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        format!("{issue}\n")
    };
    issues.iter().map(line).collect()
}

#[test]
fn beads_offers_what_is_open_and_neither_set_aside_nor_blocked() {
    let status = |status| json!({"status": status});
    let issues = beads(&[
        ("plain", json!({}), "blocks:absent related:deferred"),
        ("deferred", status("deferred"), ""),
        ("taken", status("in_progress"), ""),
        ("pinned", status("pinned"), ""),
        ("past-pinned", json!({}), "blocks:pinned"),
        ("later", json!({"defer_until": "2999-01-01T00:00:00+09:00"}), ""),
        ("child-of-later", json!({}), "parent-child:later"),
        ("due", json!({"defer_until": "2020-01-01T00:00:00Z"}), ""),
        ("grandchild", json!({}), "parent-child:child"),
        ("child", json!({}), "parent-child:blocked-epic"),
        ("blocked-epic", json!({"issue_type": "epic"}), "blocks:plain"),
        ("stuck-epic", status("blocked"), ""),
        ("child-of-stuck", json!({}), "parent-child:stuck-epic"),
        ("epic", json!({"issue_type": "epic"}), ""),
        ("step", json!({}), "parent-child:epic"),
        ("fan-in", json!({}), "waits-for:epic"),
        ("if-failed", json!({}), "conditional-blocks:plain"),
        ("gate", json!({"issue_type": "gate"}), ""),
        ("gated", json!({}), "blocks:gate"),
        ("hen", json!({}), "blocks:egg"),
        ("egg", json!({}), "blocks:hen"),
        ("twice", json!({"status": "closed", "updated_at": "2026-01-01T09:00:00Z"}), ""),
        ("twice", json!({"updated_at": "2026-01-01T10:00:00+09:00"}), ""),
    ]);
    assert_eq!(
        ready_after_import(&[(".beads/issues.jsonl", &issues)]),
        "due past-pinned plain step"
    );
}

#[test]
fn beads_with_no_export_is_told_how_to_make_one() {
    let project = with(&[(".beads/metadata.json", r#"{"backend": "dolt"}"#)]);
    for path in [".", ".beads", ".beads/issues.jsonl"] {
        let message = text(&project.json(["tasks", "import", path])["error"]["message"]);
        assert!(message.contains("bd export"), "{message}");
    }
    project.write("specs/a/tasks.md", "- [ ] T001 Other\n");
    assert!(project.run(["tasks", "import", "."]).contains("bd export"));
}

#[test]
fn task_master_offers_what_is_pending_under_a_task_that_is() {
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

#[test]
fn spec_kit_keeps_its_order() {
    for (checklist, ready) in [
        ("- [ ] T001 a\n- [ ] T002 b\n- [ ] T003 [P] c", "a"),
        ("- [ ] T001 a\n- [x] T002 b\n- [ ] T003 c", "a"),
        ("- [x] T001 a\n- [ ] T002 [P] b\n- [ ] T003 [P] c\n- [ ] T004 d", "b c"),
        ("-\u{a0}[ ]\u{a0}T001 a\n- [ ] T002 b", "a"),
        ("## Phase 1\n- [ ] T001 [P] a\n## Phase 2\n- [ ] T002 [P] b", "a"),
        (
            "- [ ] T001 Install dependencies needed by T002\n- [ ] T002 b",
            "Install dependencies needed by T002",
        ),
        ("- [ ] T001 a (depends on T002)\n- [ ] T002 b", "b"),
        ("- [ ] T001 [P] a\n- [ ] T002 [P] b\n  - does not depend on T001", "a b"),
    ] {
        assert_eq!(ready_after_import(&[("specs/f/tasks.md", checklist)]), ready, "{checklist}");
    }
    for (statement, ready) in [
        ("T002 depends on T001", "a c d"),
        ("T002 depends on T001, T004 depends on T003", "a c"),
        ("**T001** (the model) blocks T002, T003", "a d"),
        ("Tests (T003-T004) before implementation (T001 and T002)", "c d"),
        ("T001 → T002 → T003", "a d"),
        ("T002 can run in parallel with T001", "a b c d"),
    ] {
        let tasks = "- [ ] T001 [P] a\n- [ ] T002 [P] b\n- [ ] T003 [P] c\n- [ ] T004 [P] d";
        let checklist = format!("{tasks}\n\n## Dependencies\n\n- {statement}\n");
        assert_eq!(ready_after_import(&[("specs/f/tasks.md", &checklist)]), ready, "{statement}");
    }
}

#[test]
fn backlog_follows_its_own_settings() {
    let task = |id, title, more| format!("---\nid: task-{id}\ntitle: {title}\n{more}\n---\n");
    let settings = "project_name: p\nbacklog_directory: 'plan/work'\nstatuses: [Neu, Fertig]\n";
    let files = [
        ("backlog.config.yml", settings),
        ("plan/work/archive/tasks/task-1.md", &task(1, "archived", "status: Neu")),
        ("plan/work/tasks/task-2.md", &task(2, "finished", "status: Fertig")),
        ("plan/work/tasks/task-3.md", &task(3, "next", "status: Neu\ndependencies: [task-2]")),
        ("plan/work/tasks/task-4.md", &task(4, "lost", "status: Neu\ndependencies: [task-9]")),
    ];
    for path in [".", "plan", "plan/work"] {
        let project = with(&files);
        project.run(["tasks", "import", path]);
        assert_eq!(listed(&project, &["--ready"]), "next", "{path}");
        assert_eq!(listed(&project, &["--state", "cancelled"]), "archived", "{path}");
    }
}

#[test]
fn backlog_takes_criteria_from_their_own_section_alone() {
    for notes in [
        "## Acceptance criteria evidence\n- ran it",
        "## Implementation Notes\n### Acceptance Criteria\n- ran it",
        "<!-- SECTION:NOTES:BEGIN -->\n## Acceptance Criteria\n- ran it\n<!-- SECTION:NOTES:END -->",
    ] {
        let file = format!(
            "---\nid: task-1\ntitle: t\n---\n## Acceptance Criteria\n- [ ] Hot\n\n{notes}\n"
        );
        let project = with(&[("backlog/tasks/task-1.md", &file)]);
        let contract = contract(&project, &project.json(["tasks", "import", "."]));
        assert_eq!(each(&contract["criteria"], "text"), json!(["Hot"]), "{notes}");
        assert!(text(&contract["prompt"]).contains("- ran it"), "{contract}");
    }
}

#[test]
fn conflict_markers_are_an_error_with_their_line() {
    let conflict = "<<<<<<< HEAD\nstatus: Done\n=======\nstatus: To Do\n>>>>>>> other\n";
    for (name, contents, line) in [
        ("backlog/tasks/task-1.md", format!("---\nid: task-1\ntitle: Oven\n{conflict}---\n"), 4),
        ("backlog/tasks/task-1.md", format!("{conflict}---\nid: task-1\ntitle: Oven\n---\n"), 1),
        ("specs/f/tasks.md", format!("- [ ] T001 a\n{conflict}"), 2),
    ] {
        let reply = with(&[(name, &contents)]).json(["tasks", "import", "."]);
        assert!(failure(&reply, "config_invalid").starts_with(&format!("{name}, line {line}: ")));
    }
    let quoted = format!("---\nid: task-1\ntitle: Explain\n---\n```\n{conflict}```\n");
    assert_eq!(ready_after_import(&[("backlog/tasks/task-1.md", &quoted)]), "Explain");
}

#[test]
fn what_has_no_place_is_kept_in_the_text_or_listed() {
    let fields = json!({"external_ref": "gh-9", "created_at": "2026-01-01T00:00:00Z"});
    let issues = beads(&[("a", fields.clone(), "related:b"), ("b", fields, "related:a")]);
    let checklist = "# Tasks\n## Setup\n**Goal**: begin\n- [ ] T001 a\n- [ ] TXXX Polish\n";
    let project = with(&[(".beads/issues.jsonl", &issues), ("specs/f/tasks.md", checklist)]);
    let shown = project.run(["tasks", "import", ".", "--dry-run"]);
    assert_eq!(
        shown.lines().skip(4).collect::<Vec<_>>(),
        [
            "Skipped \"TXXX Polish\" in specs/f/tasks.md: it has no id such as T001.",
            "Skipped the text under \"Setup\" in specs/f/tasks.md: it is not part of any task.",
            "Skipped 2 links (this type of link does not block a task):",
            "  the related link of a to b",
            "  the related link of b to a",
            "Skipped the field created_at, 2 times: it is the tracker's own bookkeeping.",
            "Would import 3 tasks. Already here: 0. Skipped: 5.",
        ]
    );
    let outcome = project.json(["tasks", "import", "."]);
    assert_eq!(contract(&project, &outcome)["prompt"], "## Other fields\n\n- external_ref: gh-9");
}

#[test]
fn an_import_of_several_batches_keeps_every_dependency_and_survives_an_export() {
    let ids: Vec<_> = (0..1100).map(|number| format!("b{number}")).collect();
    let links: Vec<_> =
        (1..1100).map(|next| format!("blocks:b{next}")).chain([String::new()]).collect();
    let chain: Vec<_> =
        ids.iter().zip(&links).map(|(id, link)| (&**id, json!({}), &**link)).collect();
    let project = with(&[(".beads/issues.jsonl", &beads(&chain))]);
    project.run(["tasks", "import", "."]);
    assert_eq!(listed(&project, &["--ready"]), "b1099");

    // The oldest task now depends on the newest.
    let oldest = text(&project.json(["tasks", "list", "--ready"])["tasks"][0]["id"]);
    let newest = project.add(json!({"title": "newest"}));
    project.run(["tasks", "revise", &oldest, "--add-depends-on", &newest]);
    let other = with(&[("all.jsonl", &project.run(["tasks", "export"]))]);
    other.run(["tasks", "import", "all.jsonl"]);
    assert_eq!(listed(&other, &["--ready"]), "newest");
}
