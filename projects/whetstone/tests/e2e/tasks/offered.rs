//! An import loses nothing without saying so, and keeps its dependencies across batches.

use serde_json::{Value, json};

use super::{Project, text};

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
