//! Beads.

use serde_json::{Value, json};

use crate::project::{Import, Project, import, ready_after_import};

pub const FILE: &str = ".beads/issues.jsonl";

/// Each issue is its id, its other fields, and its links as `TYPE:ID`.
pub fn issues(rows: &[(&str, Value, &str)]) -> String {
    let line = |(id, fields, links): &(&str, Value, &str)| {
        let links = links.split_whitespace().map(|link| link.split_once(':').unwrap());
        let links: Vec<_> =
            links.map(|(kind, to)| json!({"type": kind, "depends_on_id": to})).collect();
        let mut issue = json!({"id": id, "title": id, "status": "open", "dependencies": links});
        issue.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        format!("{issue}\n")
    };
    rows.iter().map(line).collect()
}

#[test]
fn an_export_is_read_with_its_links() {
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
    let (project, Import { tasks, skipped, .. }) = import(&[(FILE, &lines)], FILE);
    assert_eq!(
        tasks,
        json!([
            {"from": "b-1", "title": "Base", "standing": "Done", "priority": 0, "text": "## Notes\n\n進捗"},
            {"from": "b-4", "title": "Top", "text": "Do it.", "criteria": ["One", "Two"], "needs": ["Base", "Loop"], "labels": ["db"], "hold": "its status is in_progress"},
            {"from": "b-5", "title": "Loop", "criteria": ["It works."], "hold": "its status is Fertig"},
        ])
    );
    assert_eq!(
        skipped,
        [
            "b-2: the issue was deleted",
            "b-3: it is of type message, which is not a task",
            "the related link of b-4 to b-1: this type of link does not block a task",
            "the dependency of b-4 on b-2: there is no such task",
            "the dependency of b-5 on b-4: the tasks would wait for each other",
        ]
    );
    assert_eq!(project.ready(), "");
}

#[test]
fn only_what_is_open_and_neither_deferred_nor_blocked_is_ready() {
    let status = |status| json!({"status": status});
    let issues = issues(&[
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
    assert_eq!(ready_after_import(&[(FILE, &issues)]), "due past-pinned plain step");
}

#[test]
fn a_project_with_no_export_is_told_how_to_make_one() {
    let mut project = Project::with(&[(".beads/metadata.json", r#"{"backend": "dolt"}"#)]);
    for path in [".", ".beads", FILE] {
        let error = project.import(path).unwrap_err();
        assert!(error.message.contains("bd export"), "{error}");
    }
    project.write("specs/a/tasks.md", "- [ ] T001 Other\n");
    assert!(project.import(".").unwrap().skipped.concat().contains("bd export"));
}

#[test]
fn a_field_with_no_place_is_kept_in_the_text_unless_it_is_bookkeeping() {
    let fields = json!({"external_ref": "gh-9", "created_at": "2026-01-01T00:00:00Z"});
    let file = issues(&[("a", fields.clone(), ""), ("b", fields, "")]);
    let (_, Import { tasks, skipped, .. }) = import(&[(FILE, &file)], ".");
    assert_eq!(tasks[0]["text"], "## Other fields\n\n- external_ref: gh-9");
    assert_eq!(skipped, ["the field created_at, 2 times: it is the tracker's own bookkeeping"]);
}
