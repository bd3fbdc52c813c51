//! Backlog.md.

use serde_json::json;
use whetstone_trackers::Standing;

use crate::project::{Import, import};

#[test]
fn a_backlog_is_read_as_people_write_it() {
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
    let (_, Import { tasks, skipped, .. }) = import(&files, ".");
    assert_eq!(
        tasks,
        json!([
            {"from": "SHOP-1", "title": "Fix #12: the till", "standing": "Done", "criteria": ["It rings"], "labels": ["@x", "y"]},
            {
                "from": "SHOP-02", "title": "Cart: keep items between visits", "priority": 1, "labels": ["ui"],
                "hold": "one of its dependencies could not be imported",
                "text": "## Description\nUse a cookie.\n```md\n## Acceptance Criteria\n- [ ] only an example\n```\n\n\n## Notes\n- [ ] Not a criterion",
                "criteria": ["It survives a restart", "It expires\n  - after a week"], "needs": ["Fix #12: the till"],
            },
            {"from": "SHOP-02", "title": "It's a twin", "standing": "Cancelled"},
            {"from": "task-10.1", "title": "Tidy up", "text": "# Task 10.1: Tidy up\n\n**Status**: To do"},
        ])
    );
    assert_eq!(
        skipped,
        [
            "backlog/docs/doc-1.md: no tasks were found in it",
            "backlog/tasks/readme.md: no tasks were found in it",
            "DRAFT-9: it is a draft",
            "SHOP-1 in backlog/archive/tasks/shop-1.md: an earlier task has the same id and title",
            "the dependency of SHOP-02 on SHOP-77: there is no such task",
            "the field reporter, once: it is the tracker's own bookkeeping",
        ]
    );
}

#[test]
fn its_own_settings_are_followed() {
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
        let (project, _) = import(&files, path);
        assert_eq!(project.ready(), "next", "{path}");
        assert_eq!(
            project.titles(|it| it.task.standing() == Standing::Cancelled),
            "archived",
            "{path}"
        );
    }
}

#[test]
fn criteria_come_from_their_own_section_alone() {
    for notes in [
        "## Acceptance criteria evidence\n- ran it",
        "## Implementation Notes\n### Acceptance Criteria\n- ran it",
        "<!-- SECTION:NOTES:BEGIN -->\n## Acceptance Criteria\n- ran it\n<!-- SECTION:NOTES:END -->",
    ] {
        let file = format!(
            "---\nid: task-1\ntitle: t\n---\n## Acceptance Criteria\n- [ ] Hot\n\n{notes}\n"
        );
        let task = import(&[("backlog/tasks/task-1.md", &file)], ".").1.tasks[0].take();
        assert_eq!(task["criteria"], json!(["Hot"]), "{notes}");
        assert!(task["text"].as_str().unwrap().contains("- ran it"), "{task}");
    }
}

#[test]
fn a_status_in_the_text_is_read_through_its_markdown() {
    let done = [
        "__Status__: Done",
        "_Status:_ `Done`",
        "> **Status**: ✅ Done",
        "`Status`: Done",
        "| **Status** | Done |",
        "## 📊 Status: Done",
        "## **Status**\n\nDone",
        "## Status:\n\n- [x] Done",
        "**Status**\nDone",
        "1. Status: ~~To Do~~ Done",
        "<b>Status:</b> <span>Done</span>",
    ];
    let open = [
        "## Status\n- [ ] Done",
        "Status: ~~Done~~ To Do",
        "HTTP status: done",
        "- [x] Status: done is shown",
        "## Status\n- [x] Implemented\n- [ ] Tested",
        "| Status | Fixed in |\n|-|-|",
    ];
    let is_done = |body: &&str| {
        let file = format!("# Task 1: Tidy\n\n{body}\n");
        import(&[("backlog/tasks/task-1.md", &file)], ".").1.tasks[0]["standing"] == "Done"
    };
    assert_eq!(done.into_iter().chain(open).filter(is_done).collect::<Vec<_>>(), done);
}
