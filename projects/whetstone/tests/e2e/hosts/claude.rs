//! The server under the real Claude Code, from the files that `init` writes.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::evolve::project;
use crate::plugins::returning;
use crate::support::model::{Host, Model, Move, Seen};
use crate::support::{Repo, stdout};
use crate::tasks::{ANSWER, Project, standing};

/// Runs one turn, and gives the server's replies with every request that the model had.
fn turn(
    repo: &Repo,
    mut script: impl FnMut(&[Value]) -> Option<(&'static str, Value)> + Send + 'static,
) -> (Vec<Value>, Vec<Seen>) {
    let replies = Arc::new(Mutex::new(Vec::new()));
    let noted = replies.clone();
    let model = Model::start(Host::Claude, move |seen| {
        let mut replies = noted.lock().unwrap();
        *replies = seen.outputs.iter().map(|output| reply_in(output)).collect();
        script(&replies).map_or(Move::Say("done".into()), |(tool, input)| Move::Call(tool, input))
    });
    let mut claude = repo.command("claude");
    model.connect(repo, &mut claude);
    claude.args(["--allowedTools", "mcp__whetstone", "-p", "Nobody is there to ask."]);
    stdout(&mut claude);
    let requests = model.finish();
    (replies.lock().unwrap().clone(), requests)
}

/// Claude Code may add words of its own after a reply.
fn reply_in(output: &str) -> Value {
    let first = serde_json::Deserializer::from_str(output).into_iter().next();
    first.and_then(Result::ok).unwrap_or_else(|| output.into())
}

#[test]
fn it_writes_a_plugin_and_makes_a_run_of_the_loop() {
    let repo = project("");
    repo.run(["init", "--host", "claude", "--approve"]);
    let (replies, _) = turn(&repo, |replies| match replies {
        [] => Some(("cordis_define", json!({"name": "mine", "source": returning("args.n * 2")}))),
        [_] => Some((
            "cordis_invoke",
            json!({"package": "mine", "tool": "get", "arguments": {"n": 21}}),
        )),
        [_, _] => Some(("swarm_tick", json!({}))),
        [_, _, tick] => {
            std::fs::write(format!("{}/cost", tick["worktree"].as_str()?), "50\n").unwrap();
            Some(("swarm_solidify", json!({"run_id": tick["run_id"], "wait_s": 100})))
        }
        _ => None,
    });
    assert_eq!(replies[1]["result"], 42, "{replies:?}");
    assert_eq!(repo.git(["show", "whetstone/evolve:cost"]), "50", "{replies:?}");
}

#[test]
fn the_stop_hook_sends_it_back_until_its_task_is_accepted() {
    let project = Project::new();
    project.run(["init", "--host", "claude", "--approve", "--hooks"]);
    project.commit("Set up");
    project.add_check(ANSWER);
    let (answer, mut step) = (project.path("answer.txt"), 0);
    let (replies, requests) = turn(&project, move |replies| {
        let submit = |text| {
            std::fs::write(&answer, text).unwrap();
            Some((
                "task_submit",
                json!({"execution": replies[0]["execution"]["id"], "wait_s": 100}),
            ))
        };
        step += 1;
        match step {
            1 => Some(("task_claim", json!({}))),
            3 => submit("43\n"),
            5 => submit("42\n"),
            _ => None,
        }
    });
    assert_eq!(requests.len(), 6, "{replies:?}");
    assert!(requests[2].body.contains("its work is not submitted"));
    assert!(requests[4].body.contains("your last submission fails c1"));
    assert_eq!(standing(&replies[2]), "accepted: c1 pass");
}

#[test]
fn the_stop_hook_still_works_after_clear() {
    let project = Project::new();
    project.run(["init", "--host", "claude", "--approve", "--hooks"]);
    project.commit("Set up");
    project.add_check(ANSWER);
    // Claude Code writes its transcript a little later, which a real model leaves it time for.
    let mut search = std::process::Command::new("grep");
    search.args(["-rqs", "--include=*.jsonl", "lease_expires_at"]).arg(&project.outer);
    let model = Model::start(Host::Claude, move |seen| {
        if seen.outputs.is_empty() {
            return Move::Call("task_claim", json!({}));
        }
        crate::support::wait_until("the transcript", || search.status().unwrap().success());
        Move::Say("done".into())
    });
    let line = |words| json!({"type": "user", "message": {"role": "user", "content": words}});
    let input = project.outer.join("input");
    std::fs::write(&input, format!("{}\n{}\n", line("/clear"), line("Nobody is there to ask.")))
        .unwrap();
    let mut claude = project.command("claude");
    model.connect(&project, &mut claude);
    claude.args(["--allowedTools", "mcp__whetstone", "-p", "--verbose"]);
    claude.args(["--input-format", "stream-json", "--output-format", "stream-json"]);
    stdout(claude.stdin(std::fs::File::open(input).unwrap()));
    let last = model.finish().pop().unwrap();
    assert!(last.body.contains("its work is not submitted"), "{:?}", last.outputs);
}
