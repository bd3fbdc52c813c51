//! The list after a night's work, on the board and on the terminal.

use serde_json::json;

use super::Board;
use super::browser::Browser;
use crate::tasks::merges::Isolated;
use crate::tasks::{ANSWER, Agent, Project};

on_each_store!(
    what_needs_a_person_comes_first_then_what_failed_then_what_is_done,
    a_number_finds_titles_and_the_start_of_an_id_finds_its_task,
);

fn what_needs_a_person_comes_first_then_what_failed_then_what_is_done(project: Project) {
    let chores: Vec<_> = (1..=30).map(|it| json!({"title": format!("Chore {it}")})).collect();
    let mut agent = project.agent("worker");
    agent.ok("task_put", json!({"tasks": chores}));
    let mut submit = |title: &str, criteria| {
        let task = project.add(json!({"title": title, "criteria": criteria}));
        let execution = agent.claim(&task);
        project.write(title, "Work\n");
        agent.submit(&execution);
        project.git(["clean", "-fq"]);
        (task, execution)
    };
    let (first, _) = submit("First", json!([{"text": "Made", "run": "test -f First"}]));
    project.run(["tasks", "land", &first]);
    submit("Second", json!([{"text": "Made", "run": "test -f Second"}]));
    let (broken, execution) = submit("Broken", json!([{"text": "It is 42", "run": ANSWER}]));
    submit("Prose", json!([{"text": "It reads well"}]));
    agent.ok("task_note", json!({"execution": execution, "text": "I give up.", "release": true}));
    let last = json!({"title": "Publish the \u{1b} answer", "depends_on": [broken], "labels": ["Docs"], "priority": 0});
    let last = project.add(last);
    let why = "c1 (It is 42): it exited with 1";

    let board = Board::start(&project);
    let mut page = Browser::at(&board.page("tasks"));
    assert_eq!(page.texts(".group h2"), ["Needs review 1", "Failed 1", "Accepted 2", "Open 31"]);
    assert_eq!(page.texts(".title")[..4], ["Prose", "Broken", "Second", "First"]);
    assert_eq!(page.texts(".why"), [why, "Waits for Broken"]);
    assert_eq!(page.texts("#accepted .badge"), ["not landed", "landed"]);
    assert_eq!(page.texts("#accepted time").len(), 2);
    page.use_a_phone();
    assert_eq!(page.cut_off(".rows li > *, .badge, .tabs a, #query"), [""; 0]);
    for (query, found) in
        [("answer+publish", 1), ("docs", 1), ("DOCS+publish", 1), ("docs+chore", 0), ("%25", 0)]
    {
        let html = board.html(&format!("tasks?query={query}"));
        assert_eq!(html.matches("data-row").count(), found, "{query}");
    }
    page.open(&board.page("tasks?state=open"));
    assert_eq!(page.texts(".group h2"), ["Failed 1", "Open 31"]);

    let listed = project.run(["tasks"]);
    let lines: Vec<_> = listed.lines().collect();
    let states = lines[1..6].iter().map(|line| line.split("  ").nth(1).unwrap());
    let expected = [
        "review (worker)",
        "open (failed)",
        "accepted (not landed)",
        "accepted (landed)",
        "open (blocked)",
    ];
    assert_eq!(states.collect::<Vec<_>>(), expected);
    assert_eq!(lines[5].find("Docs"), lines[0].find("LABELS"), "{listed}");
    let end = [
        "Showing 14 of 35. Run `whetstone tasks list` to see them all.".to_owned(),
        format!("{broken} failed: {why}"),
        format!("{last} waits for: Broken"),
    ];
    assert_eq!(lines[15..], end);
    assert!(project.run(["tasks", "list"]).contains("\nShowing 35 of 35.\n"));
    assert_eq!(project.json(["tasks", "list"])["tasks"][1]["title"], "Chore 1");
    assert_eq!(project.json(["tasks", "list", "--query", "docs answer"])["total"], 1);
}

fn a_number_finds_titles_and_the_start_of_an_id_finds_its_task(project: Project) {
    let chores = vec![json!({"title": "Chore"}); 50];
    project.agent("worker").ok("task_put", json!({"tasks": chores}));
    let task = project.add(json!({"title": "Mend 2 3 4 5 6 7 8 9"}));
    let board = Board::start(&project);
    for query in ["2", "3", "4", "5", "6", "7", "8", "9", &task, &task[..8]] {
        let html = board.html(&format!("tasks?query={query}"));
        assert!(html.matches("data-row").count() == 1 && html.contains(">Mend 2"), "{query}");
    }
}

#[test]
fn a_task_whose_merge_failed_shows_what_failed_there() {
    let project = Project::new();
    let check = "[[gate.check]]\nid = 'unit'\nrun = 'echo both; ! test -e a -a -e b'";
    project.configure(&format!("[gate]\nland_on = 'whetstone/landed'\n{check}"));
    let mut agent = project.agent("worker");
    let claims = ["a", "b"].map(|file| {
        let task = project.add_check(&format!("test -e {file}"));
        let claim = Isolated::claim(&mut agent, &task);
        claim.sh(&project, &format!("touch {file}"));
        (task, claim)
    });
    let states = claims.each_ref().map(|(_, it)| agent.submit(&it.execution)["state"].clone());
    assert_eq!(states, ["accepted", "claimed"]);

    let task = &claims[1].0;
    let shown = project.run(["tasks", "show", task]);
    let (_, on_merge) = shown.split_once("After merging").unwrap();
    assert!(on_merge.contains("gate:unit") && on_merge.contains("both"), "{shown}");
    let html = Board::start(&project).html(&format!("task?id={task}"));
    let headings = html.split("<b>").skip(1).map(|rest| rest.split_once("</b>").unwrap().0);
    assert_eq!(headings.take(3).collect::<Vec<_>>(), ["not landed", "checks passed", "submitted"]);
    let (_, on_merge) = html.split_once(r#"<section id="merge">"#).unwrap();
    assert!(on_merge.split_once("</section>").unwrap().0.contains("gate:unit"), "{html}");
}
