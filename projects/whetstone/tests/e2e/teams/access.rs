//! Who gets an answer, and what stays secret.

use serde_json::json;

use super::{Process, Team, tool_call};
use crate::support::postgres::sql;
use crate::support::{Repo, failure, signal, wait_until};
use crate::tasks::{each, standing, text};

#[test]
fn no_route_but_health_answers_without_the_right_token_and_role() {
    let team = Team::new("");
    let (task, server) = (team.project.add_check("true"), team.serve());
    let tokens = ["agent", "bridge", "viewer"].map(|role| (role, team.token(role, role)));
    let lease = json!({"key": "none", "token": "none"});
    let workflow = format!("/bridge/v1/workflows/{task}");
    let routes = [
        ("/mcp", Some(tool_call("task_list", &json!({}))), "agent", 200),
        ("/mcp", None, "agent", 405),
        ("/bridge/v1/jobs/lease", Some(json!({"lease_s": 5})), "bridge", 200),
        ("/bridge/v1/jobs/lease", Some(json!({"lease_s": 0})), "bridge", 400),
        ("/bridge/v1/jobs/lease", None, "bridge", 405),
        ("/bridge/v1/jobs/renew", Some(json!({"lease": lease, "lease_s": 5})), "bridge", 409),
        (
            "/bridge/v1/jobs/finish",
            Some(json!({"lease": lease, "outcome": {"problem": {"code": "", "message": ""}}})),
            "bridge",
            409,
        ),
        ("/bridge/v1/records", Some(json!(task)), "bridge", 200),
        ("/bridge/v1/shifts/call", Some(json!({"shift": "", "operation": "gate"})), "agent", 200),
        // None of these tokens is a reviewer's.
        ("/bridge/v1/shifts/review", Some(json!(null)), "reviewer", 200),
        (&workflow, None, "bridge", 200),
        ("/bridge/v1/workflows/t-0", None, "bridge", 404),
    ];
    let status = |token: &str, path, body: &Option<_>| {
        server.bearer(token.into()).send(path, body.as_ref()).0
    };
    for (path, body, needed, expected) in &routes {
        assert_eq!([status("", path, body), status("wst_guess", path, body)], [401; 2], "{path}");
        for (role, token) in &tokens {
            assert_eq!(
                status(token, path, body),
                if role == needed { *expected } else { 403 },
                "{role} at {path}"
            );
        }
    }
    assert_eq!(["", "wst_guess"].map(|token| status(token, "/board/tasks", &None)), [401; 2]);
    assert_eq!(tokens.each_ref().map(|(_, token)| status(token, "/board/tasks", &None)), [200; 3]);
    assert_eq!(
        [status("", "/nowhere", &None), status(&tokens[0].1, "/nowhere", &None)],
        [401, 404]
    );
    assert_eq!(server.bearer(String::new()).send("/health", None), (200, json!({"ok": true})));

    failure(&team.host.json(["token", "create", "agent", "--role", "bridge"]), "already_exists");
    team.host.run(["token", "revoke", "agent"]);
    assert_eq!(status(&tokens[0].1, "/mcp", &routes[0].1), 401);
    let renewed = team.token("agent", "agent");
    assert_eq!(
        [&renewed, &tokens[0].1].map(|token| status(token, "/mcp", &routes[0].1)),
        [200, 401]
    );
    assert_eq!(
        each(&team.host.json(["token", "list"])["tokens"], "name"),
        json!(["agent", "bridge", "viewer"])
    );
}

#[test]
fn only_the_task_tools_are_offered_and_large_requests_are_refused() {
    let team = Team::new("");
    let server = team.serve();
    let agent = server.bearer(team.token("a", "agent"));
    let listed =
        agent.send("/mcp", Some(&json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}))).1;
    assert_eq!(
        each(&listed["result"]["tools"], "name"),
        json!([
            "task_put",
            "task_list",
            "workflow_get",
            "task_claim",
            "task_note",
            "task_submit",
            "task_review"
        ])
    );
    failure(
        &agent.send("/mcp", Some(&tool_call("cordis_list", &json!({})))).1["result"]["structuredContent"],
        "not_found",
    );

    // Just past each limit, so that the server has read all of it when it refuses.
    assert_eq!(agent.send("/mcp", Some(&json!("x".repeat(4 << 20)))).0, 413);
    let worker = server.bearer(team.token("w", "bridge"));
    assert_eq!(worker.send("/bridge/v1/jobs/finish", Some(&json!("x".repeat(8 << 20)))).0, 413);
    assert_eq!(
        agent.call("task_put", json!({"tasks": [{"title": "t", "prompt": "x".repeat(1_000_000)}]}))
            ["ok"],
        true
    );
}

#[test]
fn no_token_or_password_reaches_a_log_a_reply_a_check_or_the_store() {
    let mut team = Team::new("");
    team.host.env.push(("WHETSTONE_LOG", "trace".into()));
    let database = team.host.env[0].1.clone();
    let password = database.split([':', '@']).nth(2).unwrap();
    let (server, task) = (team.serve(), team.project.add_check("env"));
    let [agent, bridge] = ["agent", "bridge"].map(|role| server.bearer(team.token(role, role)));
    team.project.solve();
    agent.hand_in(&task, &team.base, &team.push());

    let mut machine = Repo::without_git();
    machine.env = team.host.env.clone();
    let mut worker = Process::start(&machine, &mut team.bridge(&machine, &bridge));
    let verdict = agent.verdict(&task);
    assert_eq!(standing(&verdict), "accepted: c1 pass");
    let environment =
        text(&agent.call("workflow_get", json!({"task": task, "log": "c1"}))["log"]["text"]);
    assert!(environment.contains("WHETSTONE_LOG=trace"), "{environment}");

    team.host.run(["token", "revoke", "bridge"]);
    assert!(!worker.succeeded() && worker.logged().contains("revoked"));
    let stored = sql(&database, "SELECT * FROM whetstone.tokens");
    let refused = bridge.send("/mcp", None).1.to_string();
    for (place, seen) in [
        environment,
        verdict.to_string(),
        refused,
        stored,
        worker.logged(),
        server.process.logged(),
    ]
    .iter()
    .enumerate()
    {
        for secret in [&agent.token[4..], &bridge.token[4..], password] {
            assert!(!seen.contains(secret), "a secret is in place {place}");
        }
        assert!(
            !seen.contains("Authorization: Bearer") && !seen.contains("wst_"),
            "a part of one is in place {place}"
        );
    }
}

#[test]
fn a_signal_ends_the_server_cleanly_and_a_waiting_call_is_answered() {
    let team = Team::new("");
    let (mut server, task) = (team.serve(), team.project.add_check("true"));
    let agent = server.bearer(team.token("a", "agent"));
    let execution = agent.call("task_claim", json!({"base": team.base}))["execution"]["id"].clone();
    let reply = std::thread::scope(|scope| {
        let submit = json!({"execution": execution, "commit": "1".repeat(40), "wait_s": 100});
        let waiting = scope.spawn(|| agent.call("task_submit", submit));
        wait_until("the submission", || team.project.state(&task) == "verifying");
        signal(server.process.child.id(), libc::SIGTERM);
        waiting.join().unwrap()
    });
    assert_eq!(reply["state"], "verifying");
    assert!(server.process.succeeded());
}
