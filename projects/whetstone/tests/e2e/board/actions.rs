//! What only a person may do from the board.

use serde_json::json;

use super::browser::Browser;
use super::{Board, request};
use crate::tasks::{ANSWER, Agent, Project};
use crate::work::{MAKE_FILE, Site};

/// A task that fails only the gate's `lint`, with its execution.
fn untidy(project: &Project, agent: &mut impl Agent) -> (String, String) {
    project.configure("[[gate.check]]\nid = 'lint'\nrun = 'false'\n");
    let task = project.add_check(ANSWER);
    let execution = agent.claim(&task);
    project.solve();
    agent.submit(&execution);
    (task, execution)
}

#[test]
fn a_person_waives_a_check_and_lands_the_task() {
    let project = Project::new();
    let (task, _) = untidy(&project, &mut project.agent("worker"));
    let board = Board::start(&project);
    let mut page = Browser::at(&board.page(&format!("task?id={task}")));
    page.sees("#failure", "gate:lint: it exited with 1");
    page.click(".action summary");
    page.fill(".action textarea", "It fails on main too.");
    page.click("text=Waive gate:lint");
    page.sees(".heading", "Accepted");
    assert_eq!(project.show(&task)["task"]["waivers"][0]["reason"], "It fails on main too.");

    page.click(".land button");
    page.sees("#events", "landed");
    assert_eq!(project.git(["show", "HEAD:answer.txt"]), "42");
    assert_eq!(page.texts(".land"), [""; 0]);
}

#[test]
fn each_waiver_on_a_task_that_nobody_holds_shows_what_came_of_it() {
    let site = Site::new("");
    let criteria = json!([{"text": "One", "run": "false"}, {"text": "Two", "run": "exit 2"}]);
    let task = site.add(json!({"title": "stubborn", "criteria": criteria}));
    site.work(MAKE_FILE, &["--attempts", "1"]);
    let board = Board::start(&site);
    let mut page = Browser::at(&board.page(&format!("task?id={task}")));
    let waive = |page: &mut Browser, id: &str| {
        page.click(&format!("#criterion-{id} .action summary"));
        page.fill(&format!("#criterion-{id} textarea"), "It cannot be done.");
        page.click(&format!("text=Waive {id}"));
        page.sees(&format!("#criterion-{id} .badge"), "waived");
    };
    waive(&mut page, "c1");
    assert_eq!(page.texts("#status"), ["Waived c1."]);
    assert_eq!(
        page.texts("#waived"),
        ["c1 is waived, but the change still fails. c2 (Two): it exited with 2"]
    );
    waive(&mut page, "c2");
    page.sees("#landing", "Landed on whetstone/landed");
}

#[test]
fn nothing_is_done_for_an_agent_or_on_a_page_that_is_out_of_date() {
    let project = Project::new();
    let mut agent = project.agent("worker");
    let (task, execution) = untidy(&project, &mut agent);
    let persons = Board::start(&project);
    let agents = Board::of(project.whetstone(["board"]).env("CODEX_THREAD_ID", "other"));
    let post =
        |board: &Board, action: &str| request(&board.page(action), &[], Some("reason=Why")).0;
    let waive =
        |attempt| format!("waive?id={task}&criterion=gate:lint&version=1&attempt={attempt}");
    let offers = |board: &Board, action: &str| {
        board.html(&format!("task?id={task}")).contains(&format!("action=\"{action}?"))
    };

    assert_eq!([offers(&agents, "waive"), offers(&persons, "waive")], [false, true]);
    assert_eq!(post(&agents, &waive(1)), 403);
    project.write("more.txt", "More\n");
    agent.submit(&execution);
    assert_eq!(post(&persons, &waive(1)), 409);
    assert_eq!(post(&persons, &waive(2)), 303);

    let (head, branch) =
        (project.git(["rev-parse", "HEAD"]), project.git(["branch", "--show-current"]));
    let land = format!("land?id={task}&branch={branch}");
    assert_eq!([offers(&agents, "land"), offers(&persons, "land")], [false, true]);
    assert_eq!(post(&agents, &land), 403);
    assert_eq!(post(&agents, &format!("reject?id={task}&attempt=2")), 403);
    assert_eq!(post(&agents, &format!("keep?id={task}&attempt=2")), 403);
    assert_eq!(post(&persons, &format!("keep?id={task}&attempt=1")), 409);
    let why_not = |board: &Board, why: &str| board.html(&format!("task?id={task}")).contains(why);
    assert!(why_not(&agents, "this board was not started by one"));
    project.git(["switch", "--detach"]);
    assert!(why_not(&persons, "no branch is checked out"));
    project.git(["switch", "-c", "another"]);
    assert_eq!(post(&persons, &land), 409);
    assert_eq!(project.git(["rev-parse", "HEAD"]), head);
}
