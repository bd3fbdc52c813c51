//! What a person has typed is never lost, and they are told in their own terms what went wrong.

use serde_json::json;

use super::browser::Browser;
use super::{APPROVAL, Board, Submitted, request, review_action};
use crate::support::signal;
use crate::tasks::{Agent, Project, each};

const DRAFT: &str = "[document.querySelector('#question-c2 :checked').value,
    document.querySelector('#question-c2 textarea').value]";

#[test]
fn a_draft_outlasts_a_reload_a_link_a_restart_and_its_candidate() {
    let project = Project::new();
    let Submitted { task, execution, mut agent } = Submitted::to(&project);
    let (board, address) = (Board::start(&project), format!("task?id={task}"));
    let mut page = Browser::at(&board.page(&address));
    page.click("#question-c2 [value=fail]");
    page.fill("#question-c2 textarea", "Half a <b>thought");
    let typed = json!(["fail", "Half a <b>thought"]);

    page.call(json!(["reload"]));
    assert_eq!(page.eval(DRAFT), typed);
    page.click(".trail a");
    page.click(".title");
    assert_eq!(page.eval(DRAFT), typed);

    drop(board);
    let board = Board::start(&project);
    page.sees("#status", "what you have typed is kept");
    page.open(&board.page(&address));
    assert_eq!(page.eval(DRAFT), typed);
    assert_eq!(page.texts("#left-over:not([hidden])"), [""; 0]);

    project.write("other.txt", "Slipped in.\n");
    agent.submit(&execution);
    page.call(json!(["reload"]));
    assert_eq!(page.eval(DRAFT), json!(["later", ""]));
    page.sees("#left-over", "Half a <b>thought");
    page.click("text=Discard it");
    assert_eq!(page.eval("localStorage.length"), 0);

    // Text under a criterion that is left for later is not thrown away either.
    page.click("#question-c2 [value=pass]");
    page.fill("#question-c2 textarea", "Seen");
    page.fill("#question-c3 textarea", "A doubt");
    page.click("text=Record review");
    page.sees("[role=alert]", "You wrote about c3 and left it on Later");
    page.click("#question-c3 [value=fail]");
    page.click("text=Record review");
    page.sees("#criterion-c3", "A doubt");
    let evidence = &project.show(&task)["attempts"][1]["evidence"];
    assert_eq!(each(evidence, "evidence"), json!([null, "Seen", "A doubt"]));
    assert_eq!(page.eval("localStorage.length"), 0);
}

#[test]
fn a_refused_review_is_explained_to_a_person() {
    let project = Project::new();
    let Submitted { task, execution, .. } = Submitted::to(&project);
    let board = Board::start(&project);
    let page = board.html(&format!("task?id={task}"));
    let review = board.page(&review_action(&page));
    let refusal = |form: &str| {
        let page = request(&review, &[], Some(form)).1;
        let (_, rest) = page.split_once(r#"id="error">"#).unwrap_or_else(|| panic!("{page}"));
        let message = rest.split_once("</p>").unwrap().0;
        message.trim_start_matches("Your review was not recorded: ").to_owned()
    };

    assert_eq!(
        refusal(&format!("verdict.c2=pass&evidence.c2={}", "x".repeat(64_001))),
        "what you wrote about <code>c2</code>: 64001 bytes is too long. The limit is 64000."
    );
    project.agent("reviewer").review(&execution, "c2", "fail");
    assert_eq!(
        refusal(APPROVAL),
        "another reviewer has just rejected this change. Reload to read why."
    );
    project.run(["tasks", "cancel", &task]);
    assert_eq!(refusal(APPROVAL), "the task has been cancelled. Reload to see it as it is now.");
}

#[test]
fn a_board_that_hangs_is_noticed() {
    let project = Project::new();
    let board = Board::start(&project);
    let mut page = Browser::at(&board.url);
    signal(board.process.id(), libc::SIGSTOP);
    page.sees("#status", "slow to respond");
    signal(board.process.id(), libc::SIGCONT);
    page.call(json!(["waitForSelector", "#status:empty", {"state": "attached"}]));
}
