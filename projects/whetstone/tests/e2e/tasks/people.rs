//! What people do at the terminal: move tasks, and tidy up.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::merges::{Isolated, LAND_ON, accept};
use super::{ANSWER, Agent, Project, each, text};
use crate::support::failure;

on_each_store!(an_export_imports_whole, gc_keeps_evidence_and_accepted_commits);

/// Gives a task that failed once and was then accepted, and one that failed and was cancelled.
fn worked_on(project: &Project) -> (String, String) {
    project.configure("[[gate.check]]\nid = 'say'\nrun = 'cat answer.txt'\n");
    let (accepted, cancelled) = (project.add_check(ANSWER), project.add_check("false"));
    let mut agent = project.agent("a");
    let executions = [agent.claim(&accepted), agent.claim(&cancelled)];
    project.write("answer.txt", "43\n");
    executions.iter().for_each(|execution| drop(agent.submit(execution)));
    project.solve();
    assert_eq!(agent.submit(&executions[0])["state"], "accepted");
    project.run(["tasks", "cancel", &cancelled]);
    (accepted, cancelled)
}

fn an_export_imports_whole(project: Project) {
    let (accepted, cancelled) = worked_on(&project);
    let waiting =
        project.add(json!({"title": "\0😀", "labels": ["x"], "depends_on": [accepted, cancelled]}));
    project.run(["tasks", "revise", &waiting, "--prompt", "More"]);
    let export = project.run(["tasks", "export"]);

    let copy = project.another();
    for (damaged, cause) in [
        (
            export.replacen("It is 42", "It is 43", 1),
            "line 2: a contract does not match its digest",
        ),
        (export.replacen(r#""state":"cancelled""#, r#""state":"accepted""#, 1), "line 3"),
        (export.lines().take(2).collect::<Vec<_>>().join("\n"), "it has 3 tasks, but it has 1"),
        (export.replacen("export/1", "export/2", 1), "newer"),
    ] {
        copy.write("tasks.jsonl", damaged);
        let message = failure(&copy.json(["tasks", "import", "tasks.jsonl"]), "config_invalid");
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(copy.json(["tasks", "list"])["total"], 0);

    project.run(["tasks", "export", copy.path("tasks.jsonl").to_str().unwrap()]);
    assert_eq!(
        each(&copy.json(["tasks", "import", "tasks.jsonl"])["imported"], "id"),
        json!([accepted, cancelled, waiting])
    );
    assert_eq!(copy.json(["tasks", "import", "tasks.jsonl"])["existing"], 3);
    assert_eq!(copy.run(["tasks", "export"]).replace(r#","imported":true"#, ""), export);
    assert_eq!(
        copy.json(["tasks", "list", "--label", "x"]),
        project.json(["tasks", "list", "--label", "x"])
    );
    assert_eq!(copy.run(["tasks", "show", &accepted, "--log", "gate:say"]), "42");
}

#[test]
fn gc_removes_each_kind_of_pin_once_nothing_needs_it() {
    let project = Project::new();
    let first = accept(&project, "true", "touch first");
    project.configure(LAND_ON);
    let criteria = json!([{"text": "t", "run": "test -e second"}]);
    let task = project.add(json!({"title": "t", "criteria": criteria, "depends_on": [first]}));
    let mut agent = project.agent("a");
    let claim = Isolated::claim(&mut agent, &task);
    for file in ["wrong", "second"] {
        claim.sh(&project, &format!("touch {file}"));
        agent.submit(&claim.execution);
    }
    // Release 0.2 pinned its merges. Only the one that is still to be merged has a use.
    project.sh("git update-ref refs/whetstone/merges/taken main
                git update-ref refs/whetstone/merges/waiting whetstone/landed
                git update-ref refs/whetstone/merges/dropped $(git commit-tree -m x main^{tree})
                git update-ref refs/whetstone/sources/of-a-deleted-branch main");
    let pins = || {
        let names = project.git(["for-each-ref", "--format=%(refname:lstrip=2)", "refs/whetstone"]);
        names.replace(&first, "first").replace(&task, "second")
    };
    project.run(["gc"]);
    for young in ["bases/second/1", "landings/second/2", "merges/dropped", "work/second/"] {
        assert!(pins().contains(young), "{young} is not in:\n{}", pins());
    }
    project.run(["gc", "--days", "0"]);
    let mut kept: Vec<_> = pins().lines().map(str::to_owned).collect();
    kept.sort();
    assert_eq!(kept, ["bases/second/2", "merges/waiting", "tasks/first/1", "tasks/second/2"]);
}

fn gc_keeps_evidence_and_accepted_commits(project: Project) {
    let (accepted, cancelled) = worked_on(&project);
    let before = [project.show(&accepted), project.show(&cancelled)];
    assert_eq!(project.json(["gc"]), json!({"ok": true, "checkouts": 0, "logs": 0, "refs": 0}));
    let removed = project.json(["gc", "--days", "0"]);
    assert_eq!((&removed["refs"], &removed["checkouts"]), (&json!(3), &json!(2)));
    assert_eq!([project.show(&accepted), project.show(&cancelled)], before);

    let refs = project.git([
        "for-each-ref",
        "--format=%(refname)",
        "refs/whetstone",
        "refs/heads/whetstone",
    ]);
    assert_eq!(refs, format!("refs/heads/whetstone/{accepted}\nrefs/whetstone/tasks/{accepted}/2"));
    let log = |attempt: usize| text(&before[0]["attempts"][attempt]["evidence"][1]["log_path"]);
    assert_eq!(fs::read_to_string(log(1)).unwrap(), "42\n");
    assert!(!Path::new(&log(0)).exists());
    failure(
        &project.json(["tasks", "show", &accepted, "--attempt", "1", "--log", "gate:say"]),
        "not_found",
    );
}
