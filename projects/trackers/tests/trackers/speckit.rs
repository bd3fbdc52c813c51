//! spec-kit.

use serde_json::json;

use crate::project::{Import, import, ready_after_import};

#[test]
fn checklists_and_headings_are_read() {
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
    let (_, Import { tasks, skipped, .. }) = import(&files, "specs");
    let prompt = |text| format!("{text}\n\n## Context\n\nTasks › Phase 1");
    let wire = "Wire (depends on T001, T002)";
    assert_eq!(
        tasks,
        json!([
            {"from": "001-shop/T001", "title": "Set up", "standing": "Done", "text": prompt("Set up"), "labels": ["001-shop"]},
            {"from": "001-shop/T002", "title": "Model", "text": prompt("Model\n  - with a detail"), "labels": ["001-shop", "parallel", "US1"]},
            {"from": "001-shop/T003-MIN", "title": wire, "text": prompt(wire), "needs": ["Set up", "Model"], "labels": ["001-shop"]},
            {
                "from": "002-till/T001", "title": "Set up", "standing": "Done", "text": "Set up\n- [x] Has a README",
                "criteria": ["Has a README"], "labels": ["002-till"],
            },
            {"from": "002-till/T021", "title": "Ship", "text": "Ship\n**Dependencies**: T001", "needs": ["Set up"], "labels": ["002-till", "parallel"]},
        ])
    );
    assert_eq!(
        skipped,
        [
            "specs/001-shop/plan.md: no tasks were found in it",
            "\"- [ ] T009 Only an example\" in specs/001-shop/tasks.md: it is inside a code block, a quote or HTML",
            "the text under \"Phase 1\" in specs/001-shop/tasks.md: it is not part of any task"
        ]
    );
}

#[test]
fn the_order_of_the_list_and_what_it_states_are_kept() {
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
fn text_that_is_no_task_is_listed() {
    let checklist = "# Tasks\n## Setup\n**Goal**: begin\n- [ ] T001 a\n- [ ] TXXX Polish\n";
    assert_eq!(
        import(&[("specs/f/tasks.md", checklist)], ".").1.skipped,
        [
            "\"TXXX Polish\" in specs/f/tasks.md: it has no id such as T001",
            "the text under \"Setup\" in specs/f/tasks.md: it is not part of any task",
        ]
    );
}
