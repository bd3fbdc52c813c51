//! The review of the night's work.

use serde_json::json;

use super::browser::{Browser, Engine};
use super::{Board, action, request};
use crate::work::stage::{Stage, TYPESCRIPT};
use crate::work::{BRANCH, MAKE_FILE, Site, assert_has};

in_each_browser!(a_person_keeps_one_change_and_rejects_another);

fn a_person_keeps_one_change_and_rejects_another(engine: &Engine) {
    let site = Site::new("");
    let [a, b, _] = ["a", "b", "c"].map(|name| site.add_file_task(name, &[]));
    site.add_file_task("d", &[&b]);
    site.work(MAKE_FILE, &[]);
    site.git(["switch", BRANCH]);
    site.json(["tasks", "reject", &a, "--note", "No."]);
    site.git(["switch", "main"]);
    let board = Board::start(&site);
    let mut page = Browser::of(engine, &board.url);
    page.click("text=Review the changes");
    assert_eq!(page.texts(".trail span")[0], "Change 1 of 4");
    assert_eq!(page.texts("#refused h2"), ["It was not rejected"]);
    page.click("button:text('Keep')");
    page.sees("#news", "Kept: a");
    assert!(!board.html(&format!("task?id={a}")).contains("It was not rejected"));
    assert_eq!(page.texts("h1"), ["b"]);

    let reject = board.page(&action(&board.html(&format!("landed?id={b}")), "reject"));
    page.click("summary:text('Reject')");
    page.fill(".reject textarea", "Not <b>this.");
    site.git(["switch", BRANCH]);
    page.click("text=Reject and send back");
    page.sees("#refused", "whetstone/landed is checked out");
    site.git(["switch", "main"]);
    page.click("text=Reject and send back");
    page.sees("#news", "b is off the branch");
    assert_eq!(page.texts("#news p")[1..], ["Rejected by tester: Not <b>this.", "d waits for it."]);
    assert_eq!(site.landed_titles(), ["a", "c"]);
    assert_eq!(request(&reject, &[], Some("note=Not+%3Cb%3Ethis.")).0, 303);

    assert_eq!(page.texts("h1"), ["c"]);
    page.click("button:text('Keep')");
    page.sees("h1", "You have kept 2 changes");
    assert_has(&site.run(["report"]), &["kept by tester", "Rejected by tester: Not <b>this."]);
    site.git(["merge", BRANCH]);
    page.click(".top >> text=Review");
    assert_eq!(page.texts("h1"), ["Nothing waits to be merged"]);
}

#[test]
fn the_least_known_change_comes_first_with_its_exam_and_its_survivors_on_their_lines() {
    let stage = Stage::new(&TYPESCRIPT);
    let criteria = json!([{"text": "It is there.", "run": "test -f proven.md"}]);
    stage.add(json!({"title": "Proven", "criteria": criteria, "priority": 0}));
    let exam = TYPESCRIPT.exam(&[("nought", 0, "zero"), ("far", -9, "negative")]);
    stage.cast("worker", &["echo Yes > proven.md", &TYPESCRIPT.whole()]).cast("examiner", &[&exam]);
    stage.play(&[]);
    assert_eq!(stage.landed_titles(), ["Proven", "Name every sign"]);

    let board = Board::start(&stage);
    let mut page = Browser::at(&board.page("landed"));
    assert_eq!(page.texts(".changes .badge"), ["passed an exam", "proven by your test"]);
    assert_has(&page.texts("#task").concat(), &["sign() should say"]);
    assert_eq!(page.texts("#exam li"), ["0 is zero", "less is negative"]);
    assert_eq!(page.texts("#exam details code").len(), 2);
    assert_eq!(page.texts(".file .badge"), ["1 missed fault", "exam"]);
    assert_eq!(
        page.texts("tr:has(+ .survivor) td")[1..],
        ["3", "  if (n <= -1) return 'negative'"]
    );
    assert_has(&page.texts(".survivor").concat(), &["No test fails if", "n <= -1"]);
    assert_eq!(page.texts("tr:has(+ .survivor) span"), ["if", "1", "return", "'negative'"]);

    page.use_a_phone();
    page.click("summary:text('Reject')");
    assert_eq!(page.cut_off(".decision > *, .reject textarea, .survivor p, .badge"), [""; 0]);
    assert_eq!(page.too_small(), json!([]));
}
