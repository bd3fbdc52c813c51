//! `whetstone work --loop`.

use serde_json::json;

use super::{Running, assert_ends, assert_has, reply, shift};
use crate::evolve::project;
use crate::support::model::{Host, Model};
use crate::support::{failure, signal, wait_until};
use crate::tasks::text;

#[test]
fn codex_drives_the_loop_with_a_fresh_conversation_for_each_run() {
    let repo = project("max_runs = 2\n");
    let mut edits = ["echo 1 > cost; echo 0 > answer", "echo 50 > cost"].into_iter();
    let model = Model::start(Host::Codex, move |seen| {
        let edit = if seen.outputs.is_empty() { edits.next().unwrap() } else { "" };
        seen.run_then_say(
            edit,
            "It is far better.\nSUMMARY: Change the cost\nLESSON: Mind the answer",
        )
    });
    let mut command = shift(&repo);
    model.connect(&repo, command.args(["--loop", "--agent", "codex"]));
    let ended = reply(&mut command);

    assert_ends(&ended, "done", &[]);
    let seen = model.finish();
    assert!(seen.iter().all(|seen| seen.prompts.len() == 1));
    assert_has(seen.last().unwrap().prompt(), &["Lower the cost", "Lesson: Mind the answer"]);
    assert!(!seen[0].prompt().contains("swarm_"));
    let branch = text(&ended["branch"]);
    assert_eq!(repo.git(["show", &format!("{branch}:cost")]), "50");
    assert_eq!(repo.git(["log", "--format=%s", &format!("main..{branch}")]), "Change the cost");
    assert_eq!(ended["kept"].as_array().unwrap().len(), 1);
    assert_has(
        &repo.run(["report"]),
        &["Total gain: cost", "Change the cost", "2 attempts by codex"],
    );
    assert!(!super::workspaces(&repo).join("evolve").exists());
}

#[test]
fn the_run_of_a_killed_shift_is_judged_by_the_next_and_an_interrupted_one_is_put_away() {
    let repo = project("max_runs = 3\n");
    let cost = super::workspaces(&repo).join("evolve/cost");
    let hang_at = |value: &str| {
        let agent = format!("echo {value} > cost; sleep 1000");
        let running = Running::start(shift(&repo).args(["--loop", "--agent-command", &agent]));
        wait_until("the edit", || {
            std::fs::read_to_string(&cost).is_ok_and(|it| it.trim() == value)
        });
        running
    };
    let first = hang_at("60");
    failure(&reply(shift(&repo).args(["--loop", "--agent-command", "true"])), "run_open");
    drop(first);

    let second = hang_at("40");
    signal(second.pid(), libc::SIGTERM);
    let ended = second.finish();
    assert_ends(&ended, "interrupted", &[]);
    assert_eq!(repo.git(["show", &format!("{}:cost", text(&ended["branch"]))]), "60");
    assert_eq!(repo.json(["call", "swarm_status", "{}"])["runs"][0]["verdict"], json!("discarded"));
    assert!(!cost.exists());
}
