//! Finding and reading tasks.

use serde_json::json;

use super::Board;
use super::browser::Browser;
use crate::tasks::{Agent, Project};

#[test]
fn tasks_are_paged_and_searched_as_they_change() {
    let project = Project::new();
    let board = Board::start(&project);
    let mut page = Browser::at(&board.url);
    page.sees(".empty", "No tasks yet");

    let issue = |number: u32| {
        let status = if number.is_multiple_of(10) { "closed" } else { "open" };
        let labels = if number % 50 == 1 { json!(["r&d"]) } else { json!([]) };
        let (id, title) = (format!("bd-{number}"), format!("Chore {number}."));
        format!("{}\n", json!({"id": id, "title": title, "status": status, "labels": labels}))
    };
    project.write(".beads/issues.jsonl", (1..=200).map(issue).collect::<String>());
    project.run(["tasks", "import", ".beads/issues.jsonl"]);
    page.sees(".tabs", "All 200");
    assert_eq!(page.texts(".group h2"), ["Open 180", "Closed unverified 20"]);
    assert_eq!(page.texts(".title").len(), 16);

    page.click("text=Show all 180");
    let mut titles = page.texts(".title");
    page.click("text=Next page");
    titles.extend(page.texts(".title"));
    let open = (1..).filter(|number| number % 10 != 0).map(|number| format!("Chore {number}."));
    assert_eq!(titles, open.take(100).collect::<Vec<_>>());

    page.press("/ 1 9 9 . Space c h o Enter");
    page.sees(".group", "Chore 199.");
    assert_eq!(page.texts(".title"), ["Chore 199."]);

    page.open(&board.url);
    page.click("text=r&d");
    assert_eq!(page.texts(".title"), ["Chore 1.", "Chore 51.", "Chore 101.", "Chore 151."]);
    page.press("j j j k");
    project.agent("worker").claim(&page.texts(".rows code")[1]);
    page.sees("#claimed", "Chore 51.");
    assert_eq!(page.texts("#claimed :focus"), ["Chore 51."]);
}

#[test]
fn an_agents_markup_stays_text() {
    const MARKUP: &str = r#"</title></textarea>"'><img id=made src=made.png><b id=made>&amp;"#;
    let project = Project::new();
    let criteria = json!([{"text": MARKUP, "run": "cat ./*.html"}, {"text": MARKUP}]);
    let role = json!({"name": MARKUP, "instructions": MARKUP});
    let task = project.add(json!({
        "title": MARKUP, "prompt": MARKUP, "labels": ["<b id=made>"], "criteria": criteria, "verifier": role,
    }));
    let mut agent = project.agent("<b id=made>");
    let execution = agent.claim(&task);
    project.write("<b id=made>.html", format!("{MARKUP}\u{202e}\n"));
    agent.ok("task_submit", json!({"execution": execution, "report": MARKUP, "wait_s": 100}));
    let shown = format!("{MARKUP}\\u{{202e}}");

    let board = Board::start(&project);
    let mut page = Browser::at(&board.page("tasks?query=%22%27%3E%3Cimg+id%3Dmade"));
    let check = |page: &mut Browser, places: &[(&str, &str)]| {
        for (selector, text) in places {
            assert_eq!(page.texts(selector), [*text], "{selector}");
        }
        assert_eq!(page.texts("#made"), [""; 0]);
    };
    check(&mut page, &[(".title", MARKUP), (".label", "<b id=made>"), (".holder", "<b id=made>")]);

    page.click(".title");
    agent.ok("task_note", json!({"execution": execution, "text": format!("Late {MARKUP}")}));
    page.sees("#events", "Late");
    assert_eq!(page.eval("document.title"), format!("{MARKUP} · Whetstone"));
    let places = [
        ("h1", MARKUP),
        ("#prompt .prose", MARKUP),
        ("#verifier .prose", MARKUP),
        ("#report .prose", MARKUP),
        ("#criterion-c1 .text", MARKUP),
        ("legend .prose", MARKUP),
        ("#events li:first-child p", &format!("Late {MARKUP}")),
        (".output", &shown),
        (".file code", "<b id=made>.html"),
        (".added td:last-child", &shown),
    ];
    check(&mut page, &places);

    page.click("#criterion-c1 summary");
    page.click("text=Full log");
    check(&mut page, &[("h1", "Log of c1"), (".output", &shown)]);

    project.run(["tasks", "revise", &task, "--title", "Plain"]);
    page.open(&board.page(&format!("task?id={task}")));
    check(&mut page, &[("h1", "Plain")]);
    page.click("text=Version 1");
    check(&mut page, &[("h1", MARKUP), (".output", &shown)]);
}
