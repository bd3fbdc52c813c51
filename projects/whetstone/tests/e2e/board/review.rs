//! Reviews that are made through the page.

use serde_json::json;

use super::browser::{Browser, Engine};
use super::{Board, Submitted};
use crate::support::{failure, stdout};
use crate::tasks::{Agent, Project, each, text};
use crate::work::{MAKE_FILE, Site};

in_each_browser!(a_person_sends_a_task_back_and_then_accepts_it_by_keyboard);

fn a_person_sends_a_task_back_and_then_accepts_it_by_keyboard(engine: &Engine) {
    let project = Project::new();
    let Submitted { task, execution, mut agent } = Submitted::to(&project);
    let board = Board::start(&project);
    let mut page = Browser::of(engine, &board.url);
    page.press("j Enter");
    page.sees(".heading", "Needs review");
    assert_eq!(page.texts(".criteria .badge"), ["pass, fails on the base", "pending", "pending"]);
    assert_eq!(page.texts(".diff :is(.removed, .added) td"), ["1", "", "41", "", "1", "42"]);

    page.click("#question-c2 [value=fail]");
    page.click("text=Record review");
    page.sees("[role=alert]", "Give a reason for your verdict on c2");
    page.fill("#question-c2 textarea", "There is no explanation.");
    page.click("text=Record review");
    page.sees(".heading", "Claimed");
    page.sees("#criterion-c2", "There is no explanation.");

    project.write("why.txt", "Six times seven.\n");
    agent.submit(&execution);
    page.sees(".heading", "Needs review");
    assert_eq!(page.texts("#refusals .prose"), ["There is no explanation."]);
    assert_eq!(page.texts("#since .file code"), ["why.txt"]);
    let since = project.run(["tasks", "show", &task, "--diff", "--since-refusal"]);
    assert!(since.contains("+Six times seven.") && !since.contains("answer.txt"), "{since}");
    let shown = project.run(["tasks", "show", &task]);
    assert!(shown.contains("c2, in attempt 1, by tester\n    There is no explanation."), "{shown}");
    page.call(json!(["press", "text=Review it", "Enter"]));
    page.press("Tab ArrowLeft ArrowLeft Tab o k Tab ArrowLeft ArrowLeft Tab y e s Control+Enter");
    page.sees(".notice", &format!("whetstone tasks land {task}"));

    let record = project.show(&task);
    let evidence = &record["attempts"][1]["evidence"];
    assert_eq!(record["task"]["state"], "accepted");
    assert_eq!(each(evidence, "evidence"), json!([null, "ok", "yes"]));
    assert_eq!(each(evidence, "reviewer"), json!([null, "tester", "tester"]));
    assert_eq!(each(evidence, "independence"), json!([null, "script", "script"]));

    page.click("#attempt-1 a");
    assert_eq!(page.texts(".criteria .badge"), ["pass, fails on the base", "fail", "pending"]);
    assert_eq!(page.texts(".file code"), ["answer.txt"]);
}

#[test]
fn updates_leave_a_draft_alone_and_never_apply_it_to_another_candidate() {
    let project = Project::new();
    let Submitted { task, execution, mut agent } = Submitted::to(&project);
    let board = Board::start(&project);
    let mut page = Browser::at(&board.page(&format!("task?id={task}")));
    page.click("#criterion-c1 summary");
    page.click("#question-c3 [value=pass]");
    page.fill("#question-c3 textarea", "Half a thought");
    page.press("ArrowLeft ArrowLeft");
    let reader = "((it) => [it.name, it.value, it.selectionStart, scrollY > 0, scrollY,
        document.querySelector('#question-c3 :checked').value,
        document.querySelector('#criterion-c1 details').open])(document.activeElement)";
    let before = page.eval(reader);
    assert_eq!(before, json!(["evidence.c3", "Half a thought", 12, true, before[4], "pass", true]));

    agent.ok("task_note", json!({"execution": execution, "text": "Still here."}));
    page.sees("#events", "Still here.");
    assert_eq!(page.eval(reader), before);

    project.write("other.txt", "Slipped in.\n");
    agent.submit(&execution);
    page.sees("#status", "This task has changed");
    page.press("Control+Enter");
    page.sees("[role=alert]", "the agent has submitted a newer change");
    assert_eq!(page.call(json!(["inputValue", "#question-c3 textarea"])), "Half a thought");
    let evidence = &project.show(&task)["attempts"][1]["evidence"];
    assert_eq!(each(evidence, "verdict"), json!(["pass", "pending", "pending"]));

    page.reload();
    project.write("last.txt", "And this.\n");
    agent.submit(&execution);
    page.sees("#status", "submitted a newer change");
    assert_eq!(page.texts(".file code"), ["answer.txt", "last.txt", "other.txt"]);

    drop(board);
    page.sees("#status", "The board is not responding");
}

#[test]
fn a_person_sees_what_to_doubt_and_overrules_a_refusal() {
    let project = Project::new();
    project.write(".whetstone/config.toml", "[[gate.check]]\nid = 'unit'\nrun = 'true'\n");
    project.commit("Configure");
    stdout(project.whetstone(["freeze", "--yes"]).env("CODEX_THREAD_ID", "worker"));
    project.write("mine.txt", "Uncommitted\n");
    let Submitted { task, execution, .. } = Submitted::to(&project);
    project.agent("reviewer").review(&execution, "c2", "fail");

    let board = Board::start(&project);
    let mut page = Browser::at(&board.page(&format!("task?id={task}")));
    page.sees(".caution", "agent");
    assert_eq!(page.texts("#carried code"), ["mine.txt"]);
    for criterion in ["c2", "c3"] {
        page.click(&format!("#question-{criterion} [value=pass]"));
        page.fill(&format!("#question-{criterion} textarea"), "It holds.");
    }
    page.click("text=Record review");
    page.sees(".heading", "Accepted");
    page.sees("#criterion-c2", "Rejected by reviewer, then overruled");
}

#[test]
fn a_mistaken_fail_is_overruled_although_nobody_holds_the_task() {
    let site = Site::new("");
    let [on_board, on_terminal] =
        ["first", "second"].map(|title| site.add(json!({"title": title})));
    site.work(MAKE_FILE, &[]);
    for task in [&on_board, &on_terminal] {
        site.run(["tasks", "review", task, "--fail", "review", "--evidence", "A slip."]);
        assert_eq!(site.state(task), "open");
    }
    let execution = text(&site.show(&on_board)["executions"][0]["id"]);
    failure(&site.agent("reviewer").review(&execution, "review", "pass"), "lease_lost");

    let board = Board::start(&site);
    let mut page = Browser::at(&board.page(&format!("task?id={on_board}")));
    assert_eq!(page.texts("#review legend code"), ["review"]);
    page.use_a_phone();
    assert_eq!(page.too_small(), json!([]));
    page.click("#question-review [value=pass]");
    page.fill("#question-review textarea", "It is fine.");
    page.click("text=Record review");
    page.sees("#landing", "Landed on whetstone/landed");
    site.run(["tasks", "review", &on_terminal, "--pass", "review", "--evidence", "Fine."]);
    assert_eq!(site.landed_titles(), ["first", "second"]);
}
