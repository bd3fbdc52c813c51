//! What a person has typed is never lost, and they are told in their own terms what went wrong.

use serde_json::json;

use super::browser::{Browser, Engine};
use super::{APPROVAL, Board, Submitted, request, review_action};
use crate::support::{signal, wait_until};
use crate::tasks::{Agent, Project, each};

const DRAFT: &str = "[document.querySelector('#question-c2 :checked').value,
    document.querySelector('#question-c2 textarea').value]";

in_each_browser!(
    a_draft_outlasts_a_reload_a_link_a_restart_and_its_candidate,
    a_draft_outlasts_a_second_tab_and_another_port_and_enter_does_not_send_it,
);

fn a_draft_outlasts_a_reload_a_link_a_restart_and_its_candidate(engine: &Engine) {
    let project = Project::new();
    let Submitted { task, execution, mut agent } = Submitted::to(&project);
    let (board, address) = (Board::start(&project), format!("task?id={task}"));
    let mut page = Browser::of(engine, &board.page(&address));
    page.click("#question-c2 [value=fail]");
    page.fill("#question-c2 textarea", "Half a <b>thought");
    let typed = json!(["fail", "Half a <b>thought"]);

    page.reload();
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
    page.reload();
    assert_eq!(page.eval(DRAFT), json!(["later", ""]));
    page.sees("#left-over", "Half a <b>thought");
    page.click("text=Discard it");
    page.reload();
    assert_eq!(page.texts("#left-over:not([hidden])"), [""; 0]);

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
    page.reload();
    assert_eq!(page.texts("#left-over:not([hidden])"), [""; 0]);
}

fn a_draft_outlasts_a_second_tab_and_another_port_and_enter_does_not_send_it(engine: &Engine) {
    let project = Project::new();
    let Submitted { task, .. } = Submitted::to(&project);
    let (board, address) = (Board::start(&project), format!("task?id={task}"));
    let mut page = Browser::of(engine, &board.page(&address));
    page.tab(1);
    page.open(&board.page(&address));
    page.tab(0);
    page.fill("#question-c2 textarea", "Half a thought");
    page.tab(1);
    page.click("#question-c2 [value=pass]");
    page.tab(0);
    page.reload();
    let typed = json!(["pass", "Half a thought"]);
    assert_eq!(page.eval(DRAFT), typed);

    page.eval("addEventListener('submit', () => { window.wasSent = true })");
    page.call(json!(["press", "#question-c2 [value=pass]", "Enter"]));
    assert_eq!(page.eval("window.wasSent ?? false"), false);

    let elsewhere = Board::of(&mut project.whetstone(["board", "--port", "0"]));
    let has_copy = |board: &Board| {
        let copy = board.html("kept-drafts.mjs");
        copy.contains("Half a thought") && copy.contains("pass")
    };
    wait_until("the board to have a copy", || has_copy(&elsewhere));
    assert!(!has_copy(&Board::of(project.whetstone(["board"]).env("CODEX_THREAD_ID", "other"))));
    page.open(&elsewhere.page(&address));
    assert_eq!(page.eval(DRAFT), typed);

    // Once it has been sent from there, the first port's older copy does not come back.
    page.click("text=Record review");
    page.sees("#criterion-c2", "Half a thought");
    wait_until("the board to drop its copy", || !has_copy(&board));
    page.open(&board.page(&address));
    assert_eq!(page.texts("#left-over:not([hidden])"), [""; 0]);
}

#[test]
fn a_draft_that_an_earlier_release_stored_is_shown() {
    let project = Project::new();
    let Submitted { task, .. } = Submitted::to(&project);
    let board = Board::start(&project);
    let mut page = Browser::at(&board.page(&format!("task?id={task}")));
    let old = json!({"verdict.c2": "fail", "evidence.c2": "From before"}).to_string();
    page.eval(&format!("localStorage[document.querySelector('.review').dataset.draft] = '{old}'"));
    page.reload();
    assert_eq!(page.eval(DRAFT), json!(["fail", "From before"]));
}

#[test]
fn a_review_that_is_sent_again_counts_once() {
    for verdict in ["fail", "pass"] {
        let project = Project::new();
        let Submitted { task, .. } = Submitted::to(&project);
        let board = Board::start(&project);
        let review = board.page(&review_action(&board.html(&format!("task?id={task}"))));
        let send = |form: &str| request(&review, &[], Some(form));
        let form = APPROVAL.replacen("pass", verdict, 1);
        assert_eq!(send(&form).0, 303);
        let events = project.show(&task)["task"]["events"].take();
        assert_eq!(send(&form).0, 303, "{verdict}");
        assert_eq!(project.show(&task)["task"]["events"], events);
        if verdict == "fail" {
            assert!(send(APPROVAL).1.contains("you have already rejected this change"));
        }
    }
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
