//! `whetstone hook stop`, by itself and under the real hosts.

use std::fs::{self, File};

use serde_json::{Value, json};

use super::put_on_path;
use crate::support::codex::{Codex, Mode};
use crate::support::{Repo, stdout};
use crate::tasks::{ANSWER, Agent, Project};

/// What the hook prints for `input`, having checked that it succeeds.
fn hook(repo: &Repo, input: &str) -> String {
    let path = repo.outer.join("input");
    fs::write(&path, input).unwrap();
    stdout(repo.whetstone(["hook", "stop"]).stdin(File::open(path).unwrap()))
}

/// Why the agent `session` may not stop, if it may not.
fn reason(repo: &Repo, session: &str, was_blocked: bool) -> Option<String> {
    let said =
        hook(repo, &json!({"session_id": session, "stop_hook_active": was_blocked}).to_string());
    (!said.is_empty()).then(|| {
        let answer: Value = serde_json::from_str(&said).unwrap();
        assert_eq!(answer["decision"], "block");
        answer["reason"].as_str().unwrap().to_owned()
    })
}

#[test]
fn it_blocks_only_the_holder_of_unfinished_work_and_three_times_in_a_row_at_most() {
    let project = Project::new();
    let task = project.add_check(ANSWER);
    assert_eq!(reason(&project, "worker", false), None);
    let mut agent = project.agent("worker");
    let execution = agent.claim(&task);
    assert_eq!(reason(&project, "other", false), None);

    let unsubmitted = reason(&project, "worker", false).unwrap();
    assert!(
        unsubmitted.contains("not submitted") && unsubmitted.contains(&execution),
        "{unsubmitted}"
    );
    let later = [true; 4].map(|was_blocked| reason(&project, "worker", was_blocked).is_some());
    assert_eq!(later, [true, true, false, false]);

    project.write("answer.txt", "43\n");
    agent.submit(&execution);
    let failing = reason(&project, "worker", false).unwrap();
    assert!(failing.contains("fails c1 (it exited with 1)"), "{failing}");
    project.solve();
    agent.submit(&execution);
    assert_eq!(reason(&project, "worker", true), None);
}

#[test]
fn it_lets_the_agent_of_a_shift_stop() {
    let project = Project::new();
    project.agent("worker").claim(&project.add_check(ANSWER));
    assert!(reason(&project, "worker", false).is_some());
    let input = File::open(project.outer.join("input")).unwrap();
    let mut in_shift = project.whetstone(["hook", "stop"]);
    assert_eq!(stdout(in_shift.env("WHETSTONE_ROLE", "worker").stdin(input)), "");
}

#[test]
fn it_never_fails_and_makes_no_state() {
    let mut repo = Repo::without_git();
    let stopping = r#"{"session_id": "worker"}"#;
    for input in ["", "{", "[]", r#"{"session_id": 1}"#, stopping] {
        assert_eq!(hook(&repo, input), "");
    }
    assert!(!repo.outer.join("state").exists());
    repo.env.push(("WHETSTONE_DATABASE_URL", "no address".to_owned()));
    assert_eq!(hook(&repo, stopping), "");
}

#[test]
fn init_adds_it_once_beside_the_users_own_hooks() {
    let mut repo = Repo::new();
    put_on_path(&mut repo);
    let own = json!({"hooks": [{"type": "command", "command": "make tidy"}]});
    repo.write(".claude/settings.json", json!({"hooks": {"Stop": [own]}}).to_string());
    let init = ["init", "--host", "codex,claude", "--hooks", "--approve"];
    repo.run(init);
    assert_eq!(repo.json(init)["changed"], json!([]));

    let read = |path| serde_json::from_str::<Value>(&repo.read(path)).unwrap();
    let ours = json!({"hooks": [{"type": "command", "command": "whetstone hook stop || true"}]});
    assert_eq!(read(".codex/hooks.json"), json!({"hooks": {"Stop": [ours]}}));
    assert_eq!(
        read(".claude/settings.json"),
        json!({"hooks": {"Stop": [own, ours]}, "permissions": {"allow": ["mcp__whetstone"]}})
    );
}

#[test]
fn codex_is_sent_back_three_times_and_then_let_go() {
    let project = Project::new();
    project.run(["init", "--host", "codex", "--hooks", "--approve"]);
    project.add_check(ANSWER);
    let mut codex = Codex::new(&project, Mode::Direct, "");
    // A person would trust the hook in Codex's own interface.
    codex.command.arg("--dangerously-bypass-hook-trust");
    codex.command.args(["-c", "mcp_servers.whetstone.required=true"]);
    let mut stops = 0;
    codex.run(&mut |seen| {
        if seen.is_empty() {
            return Some(("task_claim", json!({})));
        }
        stops += 1;
        assert!(stops < 10, "the hook never lets go");
        None
    });
    assert_eq!(stops, 4);
}
