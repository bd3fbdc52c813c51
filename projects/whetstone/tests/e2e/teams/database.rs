//! Reaching PostgreSQL, and moving a store to it.

use serde_json::json;
use whetstone_core::Digest;

use super::Team;
use crate::support::postgres::{Postgres, SHARED, sql};
use crate::support::{Repo, failure, wait_until};
use crate::tasks::{ANSWER, Agent, Project, each, standing, text};

#[test]
fn the_bridge_sees_whole_what_agents_see_compact_and_neither_changes_the_store() {
    let team = Team::new("[[gate.check]]\nid = 'unit'\nrun = 'true'\n");
    let server = team.serve();
    let [agent, bridge] = ["agent", "bridge"].map(|role| server.bearer(team.token(role, role)));
    let role = json!({"name": "r", "instructions": "😀e\u{301}"});
    let task = json!({"title": "t", "prompt": "😀e\u{301}", "profile": role, "verifier": role});
    let stored = agent.call("task_put", json!({"tasks": [task]}))["tasks"][0].clone();
    let contracts = || sql(&team.host.env[0].1, "SELECT digest, body FROM whetstone.contracts");
    let (id, before) = (text(&stored["id"]), contracts());
    let execution = agent.hand_in(&id, &team.base, &"1".repeat(40));
    (0..22).for_each(|_| {
        drop(agent.call("task_note", json!({"execution": execution, "text": "Busy."})))
    });

    let compact = agent.call("workflow_get", json!({"task": id}));
    let mut whole = agent.call("workflow_get", json!({"task": id, "detail": true}));
    let marker = json!({"omitted": true, "chars": 3, "sha256": Digest::of("😀e\u{301}").hex()});
    let mut marked = whole.clone();
    for path in ["/prompt", "/profile/instructions", "/verifier/instructions"] {
        assert_eq!(whole["contract"].pointer(path), task.pointer(path));
        *marked["contract"].pointer_mut(path).unwrap() = marker.clone();
    }
    assert_eq!(compact, marked);

    let rest = agent.call("workflow_get", json!({"task": id, "cursor": compact["next_cursor"]}));
    assert_eq!(
        (each(&rest["events"], "number"), &rest["next_cursor"]),
        (json!([21, 22, 23, 24, 25]), &json!(null))
    );
    whole["events"].as_array_mut().unwrap().extend(rest["events"].as_array().unwrap().clone());
    whole["next_cursor"] = json!(null);
    let mut seen = bridge.send(&format!("/bridge/v1/workflows/{id}"), None).1;
    let gate = seen.as_object_mut().unwrap().remove("gate").unwrap();
    assert_eq!(seen, whole);
    assert_eq!(
        json!(Digest::of(text(&gate["canonical"]))),
        team.project.json(["freeze"])["digest"]
    );

    let canonical = whetstone_core::canonical_json(&seen["contract"]).unwrap();
    assert_eq!(json!(Digest::of(&canonical)), stored["digest"]);
    let expected = format!("{}|{canonical}", text(&stored["digest"]));
    assert_eq!([&before, &contracts()], [&expected; 2]);
}

#[test]
fn a_store_moves_to_postgres_and_back_whole() {
    let local = Project::new();
    let task = local.add_check(ANSWER);
    local.add(json!({"title": "Next", "depends_on": [task]}));
    let mut agent = local.agent("a");
    let execution = agent.claim(&task);
    local.solve();
    assert_eq!(standing(&agent.submit(&execution)), "accepted: c1 pass");

    let export = local.run(["tasks", "export"]);
    let mut moving = export.clone();
    for next in [Project::on(SHARED.database()), Project::new()] {
        next.write("tasks.jsonl", moving);
        next.run(["tasks", "import", "tasks.jsonl"]);
        moving = next.run(["tasks", "export"]);
        assert_eq!(moving.replace(r#","imported":true"#, ""), export);
        assert_eq!(
            each(&next.json(["tasks", "list", "--ready"])["tasks"], "title"),
            json!(["Next"])
        );
    }
}

#[test]
fn tls_is_verified_as_the_url_asks_and_no_error_shows_the_password() {
    let (repo, url) = (Repo::new(), SHARED.database());
    let password = url.split([':', '@']).nth(2).unwrap();
    let attempt = |url: String| {
        let output =
            repo.whetstone(["tasks", "list"]).env("WHETSTONE_DATABASE_URL", url).output().unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(
            !complaint.contains(password) && output.status.success() == complaint.is_empty(),
            "{complaint}"
        );
        complaint
    };
    let (by_name, trusting) =
        (url.replace("127.0.0.1", "localhost"), format!("sslrootcert={}", SHARED.certificate));
    for good in
        [format!("{url}?sslmode=disable"), format!("{by_name}?sslmode=verify-full&{trusting}")]
    {
        assert_eq!(attempt(good), "");
    }
    for (bad, cause) in [
        (format!("{url}?sslmode=verify-full&{trusting}"), "not valid for name"),
        (format!("{by_name}?sslmode=verify-full"), "invalid peer certificate"),
        (url.replace(password, &format!("{password}x")), "password authentication failed"),
    ] {
        let complaint = attempt(bad);
        assert!(complaint.contains(cause), "{complaint}");
    }

    let project = Project::on(format!("{url}?sslmode=require&application_name=secure"));
    let mut agent = project.serve();
    agent.ok("task_list", json!({}));
    let is_encrypted = "SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'secure'";
    assert_eq!(sql(&url, is_encrypted), "t");
}

#[test]
fn a_server_reconnects_and_says_when_it_cannot() {
    let mut postgres = Postgres::start();
    let team = Team::on(postgres.database(), "");
    let server = team.serve();
    let agent = server.bearer(team.token("a", "agent"));
    agent.call("task_put", json!({"tasks": [{"title": "Before"}]}));
    postgres.restart();
    assert_eq!(agent.call("task_list", json!({}))["total"], 1);

    let diagnosis = || {
        let report = team.host.json(["doctor"]);
        let mut findings = report["findings"].as_array().unwrap().iter();
        findings.find(|finding| finding["check"] == "team").unwrap()["status"].clone()
    };
    assert_eq!(diagnosis(), "ok");

    drop(postgres);
    assert_eq!(diagnosis(), "error");
    wait_until("bad health", || agent.send("/health", None).0 == 503);
    failure(&team.host.json(["tasks", "list"]), "store_unavailable");
}
