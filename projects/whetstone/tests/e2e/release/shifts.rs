//! The working trees and the shifts that release 0.2 left go on, and none of their work is lost.

use serde_json::{Value, json};

use super::fixtures::on_fixtures;
use super::installation::Installation;
use crate::tasks::{Agent, each, standing, text};
use crate::work::shift;

const BRANCH: &str = "whetstone/landed";

on_fixtures! {
    isolated_work_goes_on: v0_2_sqlite;
    the_next_shift_finishes_what_the_killed_one_began: v0_2_sqlite, v0_2_postgres;
}

fn isolated_work_goes_on(old: Installation) {
    let mut worker = old.agent("worker");
    let accepted = "accepted: c1 pass, gate:answer pass";
    assert_eq!(standing(&worker.submit(&old.execution("isolated"))), accepted);

    let resume = json!({"task": old.task("released"), "isolate": true, "resume": true});
    let claim = worker.ok("task_claim", resume);
    assert!(claim["previous"].to_string().contains("Nearly."), "{claim}");
    assert_eq!(standing(&worker.submit(&text(&claim["execution"]["id"]))), accepted);
    for name in ["isolated", "released"] {
        let file = format!("whetstone/{}:{name}.txt", old.task(name));
        assert_eq!(old.git(["show", &file]), "Not committed.");
    }
}

/// The agent changes nothing, so whatever lands is work that the release had kept.
fn the_next_shift_finishes_what_the_killed_one_began(old: Installation) {
    let [merging, midway, aside] = ["merging", "midway", "aside"].map(|name| old.task(name));
    old.run(["tasks", "retry", &aside]);
    let ended = shift(&old).args(["--agent-command", "true", &midway, &aside]).output().unwrap();
    let reply: Value = serde_json::from_slice(&ended.stdout).unwrap();
    assert_eq!(reply["landed"], json!([merging, midway, aside]), "{ended:?}");

    let format = "--format=%s %(trailers:key=Whetstone-Task,valueonly,separator=%x2C)";
    let log = old.git(["log", "--reverse", format, &format!("main..{BRANCH}")]);
    let landed = ["shifted", "overtaking", "merging", "midway", "aside"];
    assert_eq!(
        Vec::from_iter(log.lines()),
        landed.map(|name| format!("{name} {}", old.task(name)))
    );
    for name in landed {
        assert_eq!(old.git(["show", &format!("{BRANCH}:{name}.txt")]), "Done by a shift.");
    }
    assert_eq!(each(&old.show(&merging)["attempts"], "number"), json!([1]));

    let killed = old.json(["report", &old.shift("killed")]);
    assert_eq!(killed["landed"].as_array().map(Vec::len), Some(3), "{killed}");
    let transcript = std::fs::read_to_string(text(&killed["attempts"][0]["transcript"])).unwrap();
    assert!(transcript.contains("Wrote overtaking.txt."), "{transcript}");
}
