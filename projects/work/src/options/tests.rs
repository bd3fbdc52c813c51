use serde_json::{Value, json};
use whetstone_core::Code;

use super::*;
use crate::samples::{assert_has, parse};

/// The options on a machine that has the programs `installed`.
fn resolve(flags: Value, frozen: Value, installed: &str) -> Result<Options> {
    let frozen = Frozen { work: parse(frozen), ..Frozen::default() };
    Options::resolve(parse(flags), frozen, Vec::new(), &|name| installed.contains(name))
}

fn describe(agent: &Agent) -> String {
    format!("{agent}{:?}", agent.args)
}

#[test]
fn flags_go_before_frozen_settings_and_those_before_the_defaults() {
    let limits = |it: Options| {
        let minutes = [it.length, it.attempt_timeout].map(|time| time.as_secs() / 60);
        (it.branch, it.jobs, it.attempts, it.max_waiting, minutes, it.filter.label, it.network)
    };
    assert_eq!(
        limits(resolve(json!({}), json!({}), "codex").unwrap()),
        ("whetstone/landed".into(), 1, 3, 10, [480, 45], None, false)
    );
    let frozen =
        json!({"onto": "frozen", "jobs": 2, "for": "1h 30m", "label": "night", "network": true});
    assert_eq!(
        limits(resolve(json!({"onto": "flag", "attempts": 1}), frozen, "codex").unwrap()),
        ("flag".into(), 2, 1, 10, [90, 45], Some("night".into()), true)
    );
}

#[test]
fn named_tasks_go_before_a_frozen_label() {
    let frozen = Frozen { work: parse(json!({"label": "night"})), ..Frozen::default() };
    let named: Vec<TaskId> = parse(json!(["t-1"]));
    let options = Options::resolve(Work::default(), frozen, named.clone(), &|it| it == "codex");
    assert_eq!(options.unwrap().filter, TaskFilter { named, label: None });
}

#[test]
fn an_agents_arguments_go_to_no_other_agent() {
    let codex = json!({"agent": "codex", "agent_arg": ["-m"]});
    for (flags, frozen, worker, reviewer) in [
        (json!({}), json!({}), "claude[]", Some("claude[]")),
        (json!({}), codex.clone(), r#"codex["-m"]"#, Some(r#"codex["-m"]"#)),
        (
            json!({"agent": "codex", "reviewer": "codex"}),
            codex.clone(),
            r#"codex["-m"]"#,
            Some(r#"codex["-m"]"#),
        ),
        (json!({"agent": "claude"}), codex.clone(), "claude[]", Some("claude[]")),
        (
            json!({"agent": "codex"}),
            json!({"agent_arg": ["-m"]}),
            r#"codex["-m"]"#,
            Some(r#"codex["-m"]"#),
        ),
        (json!({"reviewer": "claude"}), codex.clone(), r#"codex["-m"]"#, Some("claude[]")),
        (json!({"agent_command": "go"}), codex, r#"a custom command["go"]"#, None),
        (json!({"reviewer": "none"}), json!({"reviewer_command": "look"}), "claude[]", None),
        (
            json!({"reviewer_command": "look"}),
            json!({"reviewer": "none"}),
            "claude[]",
            Some(r#"a custom command["look"]"#),
        ),
    ] {
        let options = resolve(flags.clone(), frozen, "claude").unwrap();
        let found = (describe(&options.agent), options.reviewer.as_ref().map(describe));
        assert_eq!(found, (worker.to_owned(), reviewer.map(str::to_owned)), "{flags}");
    }
}

#[test]
fn what_cannot_work_is_refused() {
    let sandbox = "out of its sandbox";
    for (settings, installed, cause) in [
        (
            json!({"agent_command": "go", "max_tokens": 5}),
            "",
            "command does not report its tokens. Use --for",
        ),
        (
            json!({"agent_command": "go", "max_cost": 5}),
            "",
            "command does not report its cost. Use --for",
        ),
        (json!({"max_cost": 5}), "codex", "codex does not report its cost. Use --max-tokens"),
        (json!({"reviewer": "codex", "max_cost": 5}), "claude", "codex does not report its cost"),
        (json!({"agent_arg": ["--permission-mode=bypassPermissions"]}), "claude", sandbox),
        (json!({"agent_arg": ["--dangerously-skip-permissions"]}), "claude", sandbox),
        (json!({"agent_arg": ["--yolo"]}), "codex", sandbox),
        (json!({"agent_arg": ["--approve-for-me"]}), "codex", sandbox),
        (json!({"agent_arg": ["--not-so-yolo"]}), "codex", sandbox),
        (json!({"agent_arg": ["-capprovals_reviewer=auto_review"]}), "codex", sandbox),
        (json!({"agent_arg": ["-sdanger-full-access"]}), "codex", sandbox),
        (json!({"agent_arg": ["sandbox_workspace_write.network_access=true"]}), "codex", sandbox),
        (json!({"agent_arg": ["--settings", "mine.json"]}), "claude", sandbox),
        (json!({"agent_arg": ["--settings={}"]}), "claude", sandbox),
        (json!({"agent_arg": ["--permission-mode", "auto"]}), "claude", sandbox),
        (json!({"agent_arg": ["-c", "sandbox_mode='danger-full-access'"]}), "codex", sandbox),
        (
            json!({"agent_command": "go", "agent_arg": ["-v"]}),
            "",
            "Put the arguments in the command",
        ),
        (json!({"agent": "codex", "agent_command": "go"}), "", "agent or agent_command, not both"),
        (
            json!({"reviewer": "none", "reviewer_command": "go"}),
            "codex",
            "reviewer_command, not both",
        ),
        (json!({"jobs": 65}), "codex", "The limit is 64"),
        (json!({}), "", "Install codex or claude"),
        (json!({}), "codex claude", "--agent codex or --agent claude"),
    ] {
        let error = resolve(json!({}), settings, installed).unwrap_err();
        assert_eq!(error.code, Code::InvalidArguments);
        assert_has(&error.message, &[cause]);
    }
}
