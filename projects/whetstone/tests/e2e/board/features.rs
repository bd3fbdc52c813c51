//! The pages of the loop and of the plugins.

use serde_json::json;

use super::Board;
use super::browser::Browser;
use crate::evolve;
use crate::support::{Client, Repo};

fn attempt(client: &mut Client, summary: &str, edit: (&str, &str)) {
    let tick = evolve::open(client, &[edit]);
    client
        .ok("swarm_solidify", json!({"run_id": tick["run_id"], "summary": summary, "wait_s": 100}));
}

#[test]
fn the_chart_sets_kept_runs_apart_and_leads_to_each_diff() {
    let repo = evolve::project("");
    let board = Board::start(&repo);
    let mut page = Browser::at(&board.page("loop"));
    page.sees(".empty", "No runs yet");

    // Somewhere between 79 and 80.
    let noisy = "echo METRIC cost=79.$(od -An -N2 -tu2 /dev/urandom | tr -d ' ')\n";
    let mut client = repo.serve();
    attempt(&mut client, "Spend <b>more</b>", ("cost", "120\n"));
    attempt(&mut client, "Guess", ("answer", "41\n"));
    attempt(&mut client, "Spend less", ("program.sh", noisy));
    page.sees("#run-3", "accepted");
    assert_eq!(page.texts(".runs .title"), ["Spend less", "Guess", "Spend <b>more</b>"]);
    assert_eq!(page.texts(".runs .badge")[1..], ["rejected: check failed", "rejected: not better"]);

    let lines = "[...document.querySelectorAll('.runs .badge')].map((it) => it.offsetHeight < 25)";
    assert_eq!(page.eval(lines), json!([true, true, true]));

    let marks = "[...document.querySelectorAll('.wide .mark')]";
    let kinds = page
        .eval(&format!("{marks}.map((it) => `${{it.classList[1]}} ${{it.lastChild.nodeName}}`)"));
    assert_eq!(kinds, json!(["rejected circle", "rejected path", "kept circle"]));
    let height = |page: &mut Browser, element: &str| {
        let middle =
            format!("((box) => box.y + box.height / 2)({element}.getBoundingClientRect())");
        page.eval(&middle).as_f64().unwrap()
    };
    for (mark, value) in [(0, 120), (2, 80)] {
        let label = format!(
            "[...document.querySelectorAll('.wide text')].find((it) => it.textContent == {value})"
        );
        let apart =
            height(&mut page, &format!("{marks}[{mark}].lastChild")) - height(&mut page, &label);
        assert!(apart.abs() < 8.0, "the mark of {value} is {apart} pixels from its label");
    }
    assert_eq!(page.texts(".wide .mark .interval").len(), 2);

    let colours = "[document.body, document.querySelector('.chart polyline')]
        .map(getComputedStyle).map((it, line) => line ? it.stroke : it.backgroundColor)";
    let light = page.eval(colours);
    page.call(json!(["emulateMedia", {"colorScheme": "dark"}]));
    let dark = page.eval(colours);
    assert!(light[0] != dark[0] && light[1] != dark[1], "{light} {dark}");

    page.sees(".notice", "Read run 3 before you merge");
    repo.run(["evolve", "stop"]);
    page.sees(".figures > :first-child#closing", "+20.");

    page.use_a_phone();
    assert_eq!(page.cut_off(".runs .badge, .narrow .mark"), [""; 0]);
    page.click(".narrow .mark:has(.unmeasured)");
    page.sees("h1", "Guess");
    page.sees("#reason", "answer");
    assert_eq!(page.texts(".output"), ["41"]);
    assert_eq!(page.texts(".diff :is(.removed, .added) td:last-child"), ["42", "41"]);
}

#[test]
fn plugins_show_their_state_tools_and_errors() {
    let repo = Repo::new();
    repo.run(["init", "--yes", "--host", "codex"]);
    let board = Board::start(&repo);
    let mut page = Browser::at(&board.url);
    page.click("text=Plugins");
    assert_eq!(page.texts(".plugin .badge"), ["active", "active"]);
    let mut client = repo.serve();
    let tools = crate::tasks::each(&client.ok("cordis_list_tools", json!({}))["tools"], "name");
    assert_eq!(json!(page.texts(".tool summary code")), tools);

    let source = "export function apply() { throw new Error('<b>No</b> licence') }";
    client.call("cordis_define", json!({"name": "broken", "source": source}));
    page.sees("#scratch-broken .output", "<b>No</b> licence");
    assert_eq!(page.texts(".plugin .badge"), ["active", "active", "failed"]);
}
