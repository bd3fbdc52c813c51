//! Landing a task from its page, and what that page says afterwards.

use std::fs;

use serde_json::json;

use super::Board;
use super::browser::Browser;
use crate::support::wait_until;
use crate::tasks::{ANSWER, Agent, Project};
use crate::work::{BRANCH, MAKE_FILE, Site, assert_has};

/// A task that is accepted, with its change no longer in the working tree.
fn accepted(project: &Project) -> String {
    let (task, mut agent) = (project.add_check(ANSWER), project.agent("worker"));
    let execution = agent.claim(&task);
    project.solve();
    assert_eq!(agent.submit(&execution)["state"], "accepted");
    project.git(["checkout", "."]);
    task
}

#[test]
fn a_landing_that_git_has_undone_can_be_made_again_and_one_that_it_has_rewritten_stands() {
    let project = Project::new();
    let task = accepted(&project);
    project.run(["tasks", "land", &task]);
    project.git(["reset", "--hard", "HEAD~"]);
    assert_has(&project.run(["tasks"]), &["accepted (not landed)"]);

    let board = Board::start(&project);
    let mut page = Browser::at(&board.page(&format!("task?id={task}")));
    assert_has(&page.texts(".caution").concat(), &["main no longer has it"]);
    page.click(".land button");
    page.sees("#landing", "Landed on main");
    assert_eq!(project.read("answer.txt"), "42\n");

    project.git(["commit", "--amend", "-m", "In my own words"]);
    assert_eq!(project.show(&task)["task"]["landed"]["branch"], "main");
}

#[test]
fn a_reload_shows_a_landing_that_runs_and_why_one_was_refused() {
    let site = Site::new(
        r#"[[gate.check]]
id = "unit"
run = 'test -f broken || exit 0; until test -e "$NOTES/go"; do sleep 0.05; done; echo It is broken; false'"#,
    );
    let task = accepted(&site);
    site.write("broken", "");
    site.commit("Break the branch");
    let (board, address) = (Board::start(&site), format!("task?id={task}"));
    let mut page = Browser::at(&board.page(&address));
    page.click(".land button");
    wait_until("the landing to run", || board.html(&address).contains("It is being landed"));
    page.reload();
    assert_eq!((page.texts("#running").len(), page.texts(".land").len()), (1, 0));

    fs::write(site.outer.join("notes/go"), "").unwrap();
    page.sees("#refused", "It did not land");
    drop(board);
    let board = Board::start(&site);
    page.open(&board.page(&address));
    assert_eq!(page.texts("#refused .output"), ["It is broken"]);
    let command = format!("whetstone tasks land {task} --no-verify");
    assert_has(&page.texts("#refused").concat(), &["The branch already fails", &command]);

    site.git(["reset", "--hard", "HEAD~"]);
    page.click(".land button");
    page.sees("#landing", "Landed on main");
    assert_eq!(page.texts("#refused"), [""; 0]);
}

#[test]
fn the_report_follows_each_task_to_where_it_is() {
    let site = Site::new("");
    let by_hand = accepted(&site);
    let [first, _] = ["first", "second"].map(|name| site.add_file_task(name, &[]));
    site.work(MAKE_FILE, &[]);
    let board = Board::start(&site);
    let mut page = Browser::at(&board.url);
    assert_eq!(page.texts("#shift h2"), ["Needs you 1", "Landed on whetstone/landed 2"]);
    assert_has(&site.run(["report"]), &[&format!("$ whetstone tasks land {by_hand}")]);

    page.click("#needs-you >> text='Land'");
    page.click(".land button");
    page.sees("#landing", "Landed on main");
    site.run(["tasks", "land", &first]);
    page.open(&board.url);
    assert_eq!(page.texts("#shift h2"), ["Landed on whetstone/landed 1", "Landed on main 1"]);
    assert_eq!(page.texts(".to-merge code"), [format!("git merge {BRANCH}")]);

    let unmerged = site.git(["rev-parse", "HEAD"]);
    for merge in ["--no-ff", "--squash"] {
        site.git(["merge", merge, "--no-commit", BRANCH]);
        site.commit("Take the night's work");
        page.reload();
        assert_eq!(page.texts("#shift h2"), ["Landed and merged 1", "Landed on main 1"], "{merge}");
        assert_eq!(page.texts(".to-merge"), [""; 0]);
        assert!(!site.run(["report"]).contains("git merge"));
        site.git(["reset", "--hard", &unmerged]);
    }
    site.git(["switch", BRANCH]);
    assert_eq!(site.json(["report"])["to_merge"][0]["tasks"][0]["title"], json!("second"));
}
