//! Several shifts, and their transcripts.

use std::fs;

use serde_json::json;

use super::browser::Browser;
use super::{Board, action, request};
use crate::evolve;
use crate::support::running::Running;
use crate::support::stdout;
use crate::tasks::{Agent, each, text};
use crate::work::{MAKE_FILE, Site, assert_has, shift};

#[test]
fn the_morning_has_everything_since_the_last_merge_and_each_shift_can_be_reached() {
    let site = Site::new("");
    for name in ["merged", "first", "second"] {
        site.add_file_task(name, &[]);
        let ended = site.work(&format!("{MAKE_FILE}; echo Made {name}."), &[]);
        assert_eq!(ended["landed"].as_array().unwrap().len(), 1);
        if name == "merged" {
            site.git(["merge", "whetstone/landed"]);
        }
    }
    assert_has(&site.run(["report"]), &["Landed on whetstone/landed (2)"]);
    let board = Board::start(&site);
    let mut page = Browser::at(&board.url);
    assert_eq!(page.texts("#shift .title"), ["first", "second"]);
    page.click("#shift >> text=attempt 1");
    assert_eq!(page.texts(".said"), ["Made first."]);

    page.click(".top >> text=Shifts");
    page.use_a_phone();
    assert_eq!(page.cut_off(".rows li > *, .top a"), [""; 0]);
    page.click("#shifts li:nth-child(3) .title");
    assert_eq!(page.texts(".group h2"), ["Landed and merged 1", "Attempts 1"]);
}

#[test]
fn a_loops_report_says_why_a_run_is_not_kept_and_hides_no_other_work() {
    let repo = evolve::project("max_runs = 3\n");
    repo.run(["tasks", "add", "first", "--check", "test -f first"]);
    stdout(shift(&repo).args(["--agent-command", MAKE_FILE]));
    let agent = r#"if grep -q 100 cost; then echo 80 > cost; echo SUMMARY: Spend less
        elif grep -q cost program.sh; then echo 'report 50' > program.sh; echo SUMMARY: Spend far less
        else echo 41 > answer; echo SUMMARY: Guess; fi"#;
    stdout(shift(&repo).args(["--loop", "--agent-command", agent]));
    repo.run(["evolve", "revert", "2", "--reason", "Too clever"]);

    let report = repo.run(["report"]);
    assert_has(
        &report,
        &["Not kept (2)", "git merge whetstone/landed", "whetstone evolve measure"],
    );
    let board = Board::start(&repo);
    let mut page = Browser::at(&board.url);
    assert_eq!(page.texts("#shift .title"), ["first", "Spend less", "Guess", "Spend far less"]);
    let why = page.texts("#not-kept .why");
    assert_has(&why[0], &["rejected: check failed", "answer"]);
    assert_eq!(why[1], "reverted by tester: Too clever");

    repo.git(["merge", &text(&repo.json(["report"])["branch"])]);
    assert_eq!(each(&repo.json(["report"])["to_merge"], "branch"), json!(["whetstone/landed"]));
}

#[test]
fn after_a_retry_attempts_go_on_counting_and_an_old_page_cannot_retry_again() {
    let site = Site::new("");
    let task = site.add_file_task("right", &[]);
    let board = Board::start(&site);
    site.work("touch wrong", &["--attempts", "1"]);
    let retry = board.page(&action(&board.html("tasks"), "retry"));
    assert_eq!(request(&retry, &[], Some("note=")).0, 303);
    site.work("touch worse", &["--attempts", "1"]);
    assert_eq!(request(&retry, &[], Some("note=")).0, 409);
    site.run(["tasks", "retry", &task]);
    site.work("touch right", &[]);

    assert_has(&site.run(["report"]), &["3 attempts)"]);
    let mut page = Browser::at(&board.url);
    assert_eq!(page.texts("#shift .label"), ["attempt 1", "attempt 2", "attempt 3"]);
    page.click("text=attempt 2");
    assert_eq!(page.texts("h1"), ["right"]);
    assert_has(&page.texts("#verdict")[0], &["attempt 2: ", "failed: c1"]);
    page.click("text=Next: attempt 3");
    assert_eq!(page.texts("#verdict"), [format!("attempt 3: {task} landed")]);
    page.click("h1 a");
    assert_eq!(page.texts("#attempts .badge"), ["passed", "failed", "failed"]);
    assert_eq!(page.texts("#transcripts .capital"), ["attempt 3", "attempt 2", "attempt 1"]);
}

#[test]
fn a_blocked_task_stays_on_the_first_page_and_the_rest_is_a_link_away() {
    let site = Site::new("");
    site.add_file_task("blocked", &[]);
    site.work("echo BLOCKED: Why?", &[]);
    let mut agent = site.agent("worker");
    for number in 1..=21 {
        let task = site.add(json!({"title": "Prose"}));
        let execution = agent.claim(&task);
        site.write("prose.txt", number.to_string());
        agent.submit(&execution);
    }
    let board = Board::start(&site);
    let mut page = Browser::at(&board.url);
    assert_eq!(page.texts("#needs-you .title")[..2], ["blocked", "Prose"]);
    page.click("a:text('And 2 more')");
    assert_eq!(page.texts("#needs-you .title").len(), 22);
}

#[test]
fn a_transcript_stays_still_under_its_reader_while_it_grows() {
    let site = Site::new("");
    site.add_file_task("first", &[]);
    let pause = r#"echo > "$NOTES/started"; until test -e "$NOTES/go"; do sleep 0.05; done"#;
    let agent = format!("{MAKE_FILE}; seq 500; {pause}; seq 501 5000");
    let running = Running::start(&mut site.shift(&agent));
    site.await_note("started");
    let board = Board::start(&site);
    let mut page = Browser::at(&board.url);
    page.click("text=attempt 1");
    page.sees("#verdict", "the agent is working");
    page.click(".asked summary");
    page.eval("scrollTo(0, 2000)");
    let reader = "[document.querySelector('.asked').open, document.querySelector('.said').getBoundingClientRect().top,
        document.querySelector('.said').textContent.slice(0, 4)]";
    let before = page.eval(reader);

    fs::write(site.outer.join("notes/go"), "").unwrap();
    running.succeed();
    page.sees("#verdict", "landed");
    page.sees(".pages", "Page 1 of 3");
    assert_eq!((&before[0], &before[2]), (&json!(true), &json!("1\n2\n")));
    assert_eq!(page.eval(reader), before);
}
