//! Files that cannot be imported.

use whetstone_core::Code;

use crate::project::{Project, ready_after_import};

const CONFLICT: &str = "<<<<<<< HEAD\nstatus: Done\n=======\nstatus: To Do\n>>>>>>> other\n";

#[test]
fn a_mistake_gives_the_file_and_the_line() {
    let task = "backlog/tasks/task-1.md";
    for (name, text, place) in [
        (".beads/issues.jsonl", "{\"id\": \"a\", \"title\": \"t\"}\n\n<<<<<<< HEAD\n", "line 3: "),
        (
            ".taskmaster/tasks.json",
            "{\"master\": {\"tasks\": [\n{\"id\": []}]}}",
            "line 2: master.tasks[0].id: ",
        ),
        (task, &format!("---\nid: task-1\ntitle: Oven\n{CONFLICT}---\n"), "line 4: "),
        (task, &format!("{CONFLICT}---\nid: task-1\ntitle: Oven\n---\n"), "line 1: "),
        ("specs/f/tasks.md", &format!("- [ ] T001 a\n{CONFLICT}"), "line 2: "),
    ] {
        let mut project = Project::with(&[("specs/a/tasks.md", "- [ ] T001 Fine\n"), (name, text)]);
        let error = project.import(".").unwrap_err();
        assert_eq!(error.code, Code::ConfigInvalid);
        assert!(error.message.starts_with(&format!("{name}, {place}")), "{error}");
    }
}

#[test]
fn conflict_markers_in_a_code_block_are_no_mistake() {
    let quoted = format!("---\nid: task-1\ntitle: Explain\n---\n```\n{CONFLICT}```\n");
    assert_eq!(ready_after_import(&[("backlog/tasks/task-1.md", &quoted)]), "Explain");
}

#[test]
fn a_path_without_tasks_is_an_error() {
    let mut project = Project::with(&[("README.md", "A project.\n")]);
    assert_eq!(project.import("README.md").unwrap_err().code, Code::UnknownFormat);
    assert_eq!(project.import("absent").unwrap_err().code, Code::IoError);
}
