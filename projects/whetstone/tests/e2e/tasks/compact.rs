//! The default view of `workflow_get`, against the whole one.

use serde_json::{Value, json};
use whetstone_core::Digest;

use super::{ANSWER, Agent, Project, text};
use crate::support::failure;

on_each_store!(a_log_is_paged_whole,);

/// Six code points, eight UTF-16 units, and fewer characters to the eye than either.
const UNICODE: &str = "😀e\u{301}𝒳\0\n";
const UNICODE_SHA256: &str = "d81a32578c9d1802cf8daa10eaea525e9a4768f422aaf6da518a3804a3019eb6";
const EMPTY_SHA256: &str = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

#[test]
fn the_views_differ_in_three_texts_alone_on_every_page() {
    let project = Project::new();
    let marker = |text: &Value| match text.as_str().unwrap() {
        UNICODE => json!({"omitted": true, "chars": 6, "sha256": UNICODE_SHA256}),
        "" => json!({"omitted": true, "chars": 0, "sha256": EMPTY_SHA256}),
        long => json!({"omitted": true, "chars": long.len(), "sha256": Digest::of(long).hex()}),
    };
    let role = |text: &str| json!({"name": "r", "instructions": text});
    let cases = [
        (json!({"prompt": UNICODE, "profile": role(UNICODE), "verifier": role(UNICODE)}), 3),
        (json!({"prompt": "", "profile": role(""), "verifier": role("")}), 3),
        (json!({"profile": {"name": "r"}, "verifier": {"name": "r"}}), 0),
        (json!({"prompt": "p".repeat(100_000), "profile": role(UNICODE)}), 2),
        (json!({}), 0),
    ];
    let (mut worker, mut reader) = (project.agent("worker"), project.agent("reader"));
    project.solve();
    for (mut task, markers) in cases {
        task["title"] = json!(UNICODE);
        task["criteria"] =
            json!([{"id": "a", "text": UNICODE, "run": ANSWER}, {"id": "b", "text": "b"}]);
        let stored = reader.ok("task_put", json!({"tasks": [task]}))["tasks"][0].clone();
        let id = text(&stored["id"]);
        let execution = worker.claim(&id);
        worker.ok("task_note", json!({"execution": execution, "text": UNICODE}));
        worker.submit(&execution);
        let before = project.run(["tasks", "export"]);

        let (mut cursor, mut events) = (Value::Null, Vec::new());
        loop {
            let asking =
                |detail| json!({"task": id, "limit": 2, "cursor": cursor, "detail": detail});
            let compact = reader.ok("workflow_get", asking(Value::Null));
            let mut whole = reader.ok("workflow_get", asking(json!(true)));
            for (field, given) in task.as_object().unwrap() {
                assert_eq!(whole["contract"][field], *given);
            }
            assert_eq!(whole["contract"].get("verifier"), task.get("verifier"));
            assert_eq!(json!(Digest::of_json(&whole["contract"]).unwrap()), stored["digest"]);
            assert_eq!(whole["digest"], stored["digest"]);

            let long = ["/prompt", "/profile/instructions", "/verifier/instructions"];
            let replaced = long.iter().filter_map(|path| {
                whole["contract"].pointer_mut(path).map(|text| *text = marker(text))
            });
            assert_eq!(replaced.count(), markers);
            assert_eq!(compact, whole);
            events.extend(compact["events"].as_array().unwrap().iter().map(|it| text(&it["kind"])));
            cursor = compact["next_cursor"].clone();
            if cursor.is_null() {
                break;
            }
        }
        assert_eq!(events, ["created", "claimed", "noted", "submitted", "verified"]);
        assert_eq!(project.run(["tasks", "export"]), before);
        let again = worker.ok("task_claim", json!({"task": id}));
        assert_eq!(json!(Digest::of_json(&again["contract"]).unwrap()), stored["digest"]);
    }
}

#[test]
fn a_reply_that_would_be_too_large_says_what_was_cut() {
    let project = Project::new();
    let noisy = json!({"text": "t".repeat(2_000), "run": "head -c 3000 /dev/zero; false"});
    let mut criteria = vec![noisy; 15];
    criteria.extend(vec![json!({"text": "prose"}); 400]);
    let mut agent = project.agent("a");
    let task = project.add(json!({"title": "Large", "criteria": criteria}));
    let execution = agent.claim(&task);
    project.solve();
    let long = "n".repeat(60_000);
    agent.ok("task_note", json!({"execution": execution, "text": long}));
    let submitted =
        agent.ok("task_submit", json!({"execution": execution, "report": long, "wait_s": 100}));
    assert!(submitted.to_string().len() < 24_000);
    assert_eq!(
        (&submitted["truncated"], &submitted["evidence"][0]["verdict"]),
        (&json!(["evidence"]), &json!("fail"))
    );

    let compact = agent.ok("workflow_get", json!({"task": task, "cursor": "2"}));
    assert!(compact.to_string().len() < 24_000);
    assert_eq!(compact["truncated"], json!(["events", "report", "evidence", "criteria"]));
    let whole = agent.ok("workflow_get", json!({"task": task, "cursor": "2", "detail": true}));
    assert_eq!(
        (whole["evidence"].as_array().unwrap().len(), &whole["events"][0]["text"]),
        (415, &json!(long))
    );
}

fn a_log_is_paged_whole(project: Project) {
    let task = project.add_check("seq 10000; false");
    let mut agent = project.agent("a");
    let execution = agent.claim(&task);
    project.solve();
    let evidence = agent.submit(&execution)["evidence"][0].clone();
    let (mut log, mut cursor) = (String::new(), Value::Null);
    while log.is_empty() || !cursor.is_null() {
        let page = agent.ok("workflow_get", json!({"task": task, "log": "c1", "cursor": cursor}));
        assert!(page.to_string().len() < 24_000);
        log += &text(&page["log"]["text"]);
        cursor = page["next_cursor"].clone();
    }
    assert_eq!(log, (1..=10_000).map(|line| format!("{line}\n")).collect::<String>());
    assert_eq!(evidence["log_sha256"], Digest::of(&log).hex());
    assert!(
        failure(&agent.call("workflow_get", json!({"task": task, "log": "c2"})), "not_found")
            .contains("c1")
    );
}
