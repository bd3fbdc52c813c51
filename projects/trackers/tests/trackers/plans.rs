//! What holds for every tracker: limits, and importing again.

use serde_json::json;

use crate::beads::{FILE, issues};
use crate::project::{Project, import};

#[test]
fn a_renamed_task_is_the_same_task_but_the_same_id_in_another_file_is_not() {
    let (mut project, _) = import(&[(FILE, r#"{"id": "b-1", "title": "Base"}"#)], ".");
    project.write(FILE, r#"{"id": "b-1", "title": "Renamed"}"#);
    assert_eq!(project.import(".beads").unwrap().tasks, json!([]));
    project.write("other.jsonl", r#"{"id": "b-1", "title": null}"#);
    assert_eq!(
        project.import("other.jsonl").unwrap().tasks,
        json!([{"from": "b-1", "title": "b-1"}])
    );
}

#[test]
fn a_task_can_depend_on_one_from_an_earlier_import() {
    let (mut project, _) = import(&[("a/task-1.md", "---\nid: task-1\ntitle: First\n---\n")], "a");
    project.write("b/task-2.md", "---\nid: task-2\ntitle: Second\ndependencies: [TASK-01]\n---\n");
    assert_eq!(project.import("b").unwrap().tasks[0]["needs"], json!(["First"]));
}

#[test]
fn a_long_title_is_cut_and_kept_whole_in_the_text() {
    let title = "word ".repeat(20) + "end";
    let fields = json!({"title": title, "description": "More.", "labels": ["x".repeat(30), " "]});
    let task = import(&[(FILE, &issues(&[("a", fields, "")]))], ".").1.tasks[0].take();
    assert_eq!(task["title"], "word ".repeat(10) + "…");
    assert_eq!(task["text"], format!("{title}\n\nMore."));
    assert_eq!(task["labels"], json!(["xxxxxxxxxx…"]));
}

#[test]
fn a_task_that_loses_an_unfinished_dependency_is_put_on_hold() {
    let (done, long) = (json!({"status": "closed"}), json!({"description": "x".repeat(2_000)}));
    let mut rows: Vec<_> = ["a", "b", "c", "d", "e"].map(|id| (id, json!({}), "")).into();
    rows.extend([
        ("done", done, ""),
        ("huge", long, ""),
        ("loses-done", json!({}), "blocks:done blocks:a blocks:b blocks:c blocks:d"),
        ("loses-open", json!({}), "blocks:a blocks:b blocks:c blocks:d blocks:e"),
        ("loses-refused", json!({}), "blocks:huge"),
    ]);
    let mut project = Project::with(&[(FILE, &issues(&rows))]);
    assert_eq!(
        project.import(".").unwrap().skipped,
        [
            "huge in .beads/issues.jsonl: too long",
            "the dependency of loses-done on done: the task has too many dependencies",
            "the dependency of loses-open on e: the task has too many dependencies",
            "the dependency of loses-refused on huge: there is no such task",
        ]
    );
    assert_eq!(project.titles(|stored| stored.task.hold.is_some()), "loses-open loses-refused");
}
