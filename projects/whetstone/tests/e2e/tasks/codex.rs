//! A task's whole life under the real Codex.

use serde_json::json;

use super::{ANSWER, Project, standing};
use crate::support::codex::{Codex, Mode};
use crate::support::failure;

#[test]
fn a_task_fails_is_mended_and_is_accepted_after_a_second_thread_reviews_it() {
    let project = Project::new();
    let task = project.add(json!({"title": "Answer", "criteria": [
        {"id": "right", "text": "It is 42", "run": ANSWER},
        {"id": "plain", "text": "The file holds nothing else"},
    ]}));
    let verdicts =
        json!([{"criterion": "plain", "verdict": "pass", "evidence": "It has one line."}]);

    let worker = Codex::with_server(&project, Mode::Direct).run(&mut |seen| {
        let Some(claim) = seen.first() else { return Some(("task_claim", json!({}))) };
        let execution = &claim["execution"]["id"];
        match seen.len() {
            1 => project.write("answer.txt", "43\n"),
            2 => project.solve(),
            3 => {
                return Some((
                    "task_review",
                    json!({"execution": execution, "verdicts": verdicts}),
                ));
            }
            _ => return None,
        }
        Some(("task_submit", json!({"execution": execution, "wait_s": 100})))
    });
    assert_eq!(standing(&worker[1]), "claimed: right fail, plain pending");
    assert_eq!(standing(&worker[2]), "review: right pass, plain pending");
    failure(&worker[3], "not_independent");

    let reviewer = Codex::with_server(&project, Mode::Code).run(&mut |seen| match seen {
        [] => Some(("task_list", json!({"state": "review"}))),
        [list] => Some(("workflow_get", json!({"task": list["tasks"][0]["id"], "detail": true}))),
        [_, read] => Some((
            "task_review",
            json!({"execution": read["execution"]["id"], "verdicts": verdicts}),
        )),
        _ => None,
    });
    assert_eq!(standing(&reviewer[2]), "accepted: right pass, plain pass");
    assert_eq!(reviewer[2]["evidence"][1]["independence"], "thread");
    assert_eq!(project.git(["show", &format!("whetstone/{task}:answer.txt")]), "42");
}
