//! Writing, revising and listing tasks.

use serde_json::{Value, json};
use whetstone_core::Digest;

use super::{Agent, Project, each, text};
use crate::support::failure;

on_each_store!(
    a_revision_is_a_new_version_and_ends_the_execution,
    a_batch_with_a_mistake_names_it_and_stores_nothing,
    cycles_are_refused,
    lists_are_filtered_ordered_paged_and_counted,
);

#[test]
fn a_digest_covers_the_canonical_form() {
    let project = Project::new();
    let task =
        json!({"title": "É \"1\"\n", "criteria": [{"text": "b", "timeout_s": 5, "run": "a"}]});
    let stored = &project.agent("a").ok("task_put", json!({"tasks": [task]}))["tasks"][0];
    let canonical = format!(
        r#"{{"criteria":[{{"id":"c1","run":"a","text":"b","timeout_s":5}}],"schema":"whetstone.contract/1","task":{},"title":"É \"1\"\n","version":1}}"#,
        stored["id"]
    );
    let digest = Digest::of(canonical);
    assert_eq!(
        *stored,
        json!({"id": stored["id"], "version": 1, "digest": digest, "state": "open"})
    );
}

fn a_revision_is_a_new_version_and_ends_the_execution(project: Project) {
    let task = project.add(json!({"title": "Old", "prompt": "Kept", "verifier": {"name": "v"}}));
    let (mut worker, mut planner) = (project.agent("worker"), project.agent("planner"));
    let execution = worker.claim(&task);
    let first = worker.ok("workflow_get", json!({"task": task, "detail": true}));
    let mut put = |mut change: Value| {
        change["id"] = json!(task);
        planner.call("task_put", json!({"tasks": [change]}))
    };

    let same = put(json!({"expected_version": 1, "title": "Old", "priority": 0, "labels": ["x"]}));
    assert_eq!(
        same["tasks"],
        json!([{"id": task, "version": 1, "digest": first["digest"], "state": "claimed"}])
    );
    let revised = put(json!({"expected_version": 1, "title": "New", "verifier": {"name": ""}}));
    assert_eq!(
        (&revised["tasks"][0]["version"], &revised["tasks"][0]["state"]),
        (&json!(2), &json!("open"))
    );
    assert!(
        failure(&put(json!({"expected_version": 1, "title": "Late"})), "version_conflict")
            .contains("version 2")
    );
    failure(&put(json!({"title": "Blind"})), "invalid_arguments");
    assert!(
        failure(&worker.call("task_note", json!({"execution": execution})), "lease_lost")
            .contains("revised")
    );

    let old = worker.ok("workflow_get", json!({"task": task, "version": 1, "detail": true}));
    assert_eq!((&old["contract"], &old["digest"]), (&first["contract"], &first["digest"]));
    assert_eq!(
        worker.ok("workflow_get", json!({"task": task, "detail": true}))["contract"],
        json!({"schema": "whetstone.contract/1", "task": task, "version": 2, "title": "New", "prompt": "Kept", "criteria": []})
    );
    failure(&worker.call("workflow_get", json!({"task": task, "version": 3})), "not_found");

    assert_eq!(
        put(json!({"expected_version": 2, "cancel": true}))["tasks"][0]["state"],
        "cancelled"
    );
    failure(&worker.call("task_claim", json!({"task": task})), "not_ready");
    failure(&put(json!({"expected_version": 2, "title": "Again"})), "invalid_state");
    assert_eq!(put(json!({"expected_version": 2, "cancel": false}))["tasks"][0]["state"], "open");
}

fn a_batch_with_a_mistake_names_it_and_stores_nothing(project: Project) {
    let mut agent = project.agent("a");
    let criteria = |criteria: Value| json!({"title": "t", "criteria": criteria});
    let mistakes = [
        (json!({}), "title"),
        (json!({"title": "t", "prompt": "x".repeat(1 << 20)}), "prompt"),
        (json!({"title": "t", "depends_on": ["#2"]}), "depends_on"),
        (json!({"title": "t", "labels": [" "]}), "labels"),
        (json!({"title": "t", "state": "accepted"}), "state"),
        (criteria(json!([{"text": "t", "run": " "}])), "criteria[0].run"),
        (criteria(json!([{"text": "t", "must_match": "x"}])), "criteria[0].run"),
        (criteria(json!([{"text": "t", "run": "x", "must_match": "("}])), "criteria[0].must_match"),
        (criteria(json!([{"text": "t", "run": "x", "timeout_s": 1.5}])), "criteria[0].timeout_s"),
        (
            criteria(json!([{"text": "t", "run": "x", "timeout_s": 1u64 << 54}])),
            "criteria[0].timeout_s",
        ),
        (criteria(json!([{"text": "t", "id": "protected"}])), "criteria[0].id"),
        (criteria(json!([{"text": "t", "id": "gate:unit"}])), "criteria[0].id"),
        (criteria(json!([{"text": "t", "id": "a"}, {"text": "t", "id": "a"}])), "criteria[1].id"),
    ];
    for (mistake, field) in mistakes {
        let reply = agent.call("task_put", json!({"tasks": [{"title": "Fine"}, mistake]}));
        let message = failure(&reply, "invalid_arguments");
        assert!(message.starts_with(&format!("tasks[1].{field}:")), "{message}");
    }
    let batch = |size| json!({"tasks": vec![json!({"title": "t"}); size]});
    failure(&agent.call("task_put", batch(151)), "invalid_arguments");
    failure(
        &agent.call("task_put", json!({"tasks": [{"title": "t", "depends_on": ["t-0"]}]})),
        "not_found",
    );
    assert_eq!(
        agent.ok("task_list", json!({})),
        json!({"ok": true, "tasks": [], "total": 0, "next_cursor": null})
    );
    assert!(agent.ok("task_put", batch(150)).to_string().len() < 24_000);
}

fn cycles_are_refused(project: Project) {
    let mut agent = project.agent("a");
    let needing = |need: &str| json!({"title": "t", "depends_on": [need]});
    let reply = agent.call("task_put", json!({"tasks": [needing("#1"), needing("#0")]}));
    assert!(failure(&reply, "dependency_cycle").contains("#0 → #1 → #0"));

    let chain =
        agent.ok("task_put", json!({"tasks": [needing("#1"), needing("#2"), {"title": "t"}]}));
    let ids = each(&chain["tasks"], "id");
    for need in [&ids[0], &ids[2]] {
        let closing = json!({"id": ids[2], "expected_version": 1, "depends_on": [need]});
        failure(&agent.call("task_put", json!({"tasks": [closing]})), "dependency_cycle");
    }
    assert_eq!(
        each(&agent.ok("task_list", json!({"ready": true}))["tasks"], "id"),
        json!([ids[2]])
    );
}

fn lists_are_filtered_ordered_paged_and_counted(project: Project) {
    let mut agent = project.agent("a");
    let stored = agent.ok(
        "task_put",
        json!({"tasks": [
            {"title": "late", "priority": 9, "prompt": "Über 100%"},
            {"title": "blocked", "depends_on": ["#0"], "labels": ["ui"]},
            {"title": "held", "labels": ["ui", "api"], "prompt": "1000"},
            {"title": "urgent", "priority": -1},
        ]}),
    );
    agent.claim(&text(&stored["tasks"][2]["id"]));
    for (filter, expected) in [
        (json!({}), vec!["urgent", "blocked", "held", "late"]),
        (json!({"state": "open"}), vec!["urgent", "blocked", "late"]),
        (json!({"state": "open", "ready": true}), vec!["urgent", "late"]),
        (json!({"ready": false}), vec!["blocked", "held"]),
        (json!({"state": "accepted"}), vec![]),
        (json!({"label": "ui", "state": "claimed"}), vec!["held"]),
        (json!({"query": "üBER"}), vec!["late"]),
        (json!({"query": "100%"}), vec!["late"]),
        (json!({"query": "' OR 1=1 --"}), vec![]),
    ] {
        let (mut request, mut titles) = (filter.clone(), Vec::new());
        request["limit"] = json!(1);
        loop {
            let page = agent.ok("task_list", request.clone());
            assert_eq!(page["total"], expected.len(), "{filter}");
            titles
                .extend(page["tasks"].as_array().unwrap().iter().map(|task| text(&task["title"])));
            request["cursor"] = page["next_cursor"].clone();
            if request["cursor"].is_null() {
                break;
            }
        }
        assert_eq!(titles, expected, "{filter}");
    }
    failure(&agent.call("task_list", json!({"cursor": "x"})), "invalid_arguments");

    agent.ok("task_put", json!({"tasks": vec![json!({"title": "é".repeat(500)}); 40]}));
    assert!(agent.ok("task_list", json!({})).to_string().len() < 8_000);
    assert!(agent.ok("task_list", json!({"limit": 100})).to_string().len() < 24_000);
    assert_eq!(project.json(["tasks", "list"])["tasks"].as_array().unwrap().len(), 44);
}
