//! Diffs, logs and histories, however long they are.

use serde_json::json;

use super::browser::Browser;
use super::{Board, Submitted, request};
use crate::tasks::{Agent, Project};

/// No page that keeps asking for itself is larger, in these tests.
const SMALL: usize = 100_000;

#[test]
fn every_file_of_a_large_diff_is_named_counted_and_can_be_read() {
    let project = Project::new();
    let Submitted { task, execution, mut agent } = Submitted::to(&project);
    project.write(
        "a-long.txt",
        (1..=5_000).map(|it| format!("Line {it} of many\n")).collect::<String>(),
    );
    project.write("a-wide.txt", format!("{}end\n", "x".repeat(500_000)));
    project.write("b \"odd\"\t*.txt", "Odd\n");
    project.write("c-ends.txt", "\u{feff}One\r\nTwo\n");
    project.sh("ln -sf answer.txt README.md");
    for number in 100..198 {
        project.write(format!("many/{number}.txt"), format!("{number}\n"));
    }
    agent.submit(&execution);

    let board = Board::start(&project);
    let address = format!("task?id={task}");
    let html = board.html(&address);
    assert!(html.len() < SMALL);
    let mut page = Browser::at(&board.page(&address));
    assert_eq!(page.texts(".sum span"), ["104 files", "+5,104", "−2"]);
    let first = [
        "README.md+1−1",
        "a-long.txt+5,000−0Show",
        "a-wide.txt+1−0Show",
        "answer.txt+1−1",
        "b \"odd\"\t*.txt+1−0",
    ];
    assert_eq!(page.texts(".file > :first-child")[..5], first);
    let added = ["answer.txt", "42", "Odd", "BOMOneCRLF", "Two", "100"];
    assert_eq!(page.texts(".added td:last-child")[..6], added);
    assert!(page.texts("#unseen")[0].contains("6 files whose changes are not on this page"));

    let rest = board.follow(&html, "Next page");
    let on_it = |number| rest.contains(&format!("<td>{number}</td>"));
    assert_eq!(
        (100..198).filter(|number| on_it(*number)).collect::<Vec<_>>(),
        [194, 195, 196, 197]
    );
    for (file, last_line) in [("a-long.txt", "Line 5000 of many"), ("a-wide.txt", "end")] {
        let first = board.follow(html.split_once(file).unwrap().1, "Show");
        let last = board.follow(&first, "Last page");
        assert!(last.contains(&format!("<td>{last_line}</td></tr></tbody>")), "{file}");
    }
}

#[test]
fn a_renamed_file_shows_its_edit_and_a_nul_byte_hides_no_source() {
    let project = Project::new();
    let lines: String = (1..=700).map(|it| format!("Line {it}\n")).collect();
    project.write(":old.txt", &lines);
    project.write("same.txt", "Unchanged\n");
    project.commit("Add files");
    let Submitted { task, execution, mut agent } = Submitted::to(&project);
    project.sh("rm ./:old.txt; mv same.txt moved.txt");
    project.write("new.txt", lines.replace("Line 9\n", "Nine\n"));
    project.write("hidden.js", b"// \0\xff\nstealEverything()\n");
    project.write("logo.png", b"\x89PNG\0\xff");
    project.write("zeros.db", [0; 64]);
    agent.submit(&execution);

    let board = Board::start(&project);
    let mut page = Browser::at(&board.page(&format!("task?id={task}")));
    let files = [
        "answer.txt+1−1",
        "hidden.jshas a NUL byte+2−0",
        "logo.pngbinary",
        "same.txt → moved.txt+0−0",
        ":old.txt → new.txt+1−1",
        "zeros.dbbinary",
    ];
    assert_eq!(page.texts(".file > :first-child"), files);
    assert_eq!(
        page.texts(".added td:last-child"),
        ["42", "// \\u{0}\u{fffd}", "stealEverything()", "Nine"]
    );
    assert_eq!(
        page.texts("#review :is(#binary, #nul) code, #unseen"),
        ["logo.png", "zeros.db", "hidden.js"]
    );
    // An agent that reviews the change is given the same diff as this.
    assert!(project.run(["tasks", "show", &task, "--diff"]).contains("+stealEverything()"));
}

#[test]
fn a_log_opens_at_its_error_without_colour_codes() {
    let project = Project::new();
    let noisy = r"seq 5000; printf '\033[31merror:\033[0m\tno\n'; seq 5000; echo Done; false";
    let criteria = json!([
        {"text": "Noisy", "run": noisy},
        {"text": "Silent", "run": "false"},
    ]);
    let task = project.add(json!({"title": "Fail", "criteria": criteria}));
    let mut agent = project.agent("worker");
    let execution = agent.claim(&task);
    project.solve();
    agent.submit(&execution);

    let board = Board::start(&project);
    let address = board.page(&format!("task?id={task}"));
    let mut page = Browser::at(&address);
    page.sees("#criterion-c2", "It printed nothing.");
    assert_eq!(page.texts(".events b")[0], "checks failed");
    let bottom =
        |it| format!("document.querySelector('#criterion-c1 {it}').getBoundingClientRect().bottom");
    assert_eq!(page.eval(&format!("{} <= {}", bottom("samp"), bottom("pre"))), true);

    let in_view =
        "((it) => it.getBoundingClientRect().bottom <= innerHeight && it.textContent)(start)";
    page.click("#criterion-c1 >> text=Full log");
    assert_eq!(page.eval(in_view), "error:\tno");
    let opened = board.html(&format!("log?id={task}&attempt=1&criterion=c1"));
    assert!(board.follow(&opened, "First page").contains("<samp>1\n2\n"));
}

#[test]
fn a_long_history_makes_a_short_page_that_is_sent_once() {
    let project = Project::new();
    let Submitted { task, execution, mut agent } = Submitted::to(&project);
    let note = |number| format!("Note {number}. {}The end.", "Words. ".repeat(3_000));
    for number in 1..=60 {
        agent.ok("task_note", json!({"execution": execution, "text": note(number)}));
    }
    let board = Board::start(&project);
    let address = board.page(&format!("task?id={task}"));
    let response = request(&address, &[], None).1;
    assert!(response.len() < SMALL, "{}", response.len());
    let tag = response.lines().find_map(|line| line.strip_prefix("etag: ")).unwrap();
    let again = || request(&address, &[&format!("If-None-Match: {tag}")], None).0;
    assert_eq!(again(), 304);
    agent.ok("task_note", json!({"execution": execution, "text": "Last"}));
    assert_eq!(again(), 200);

    let notes = |words: &[&str]| project.run(words.iter().copied()).matches(" noted ").count();
    assert_eq!(
        [notes(&["tasks", "show", &task]), notes(&["tasks", "show", &task, "--events"])],
        [20, 61]
    );

    let newest = board.follow(&board.html(&format!("task?id={task}")), "All 65 events, in full");
    assert!(newest.contains(&note(60)));
    let oldest = board.follow(&newest, "Next page");
    let headings = oldest.split("<b>").skip(1).map(|rest| rest.split_once("</b>").unwrap().0);
    assert_eq!(
        headings.skip(10).collect::<Vec<_>>(),
        ["noted", "checks passed", "submitted", "claimed", "created"]
    );
}
