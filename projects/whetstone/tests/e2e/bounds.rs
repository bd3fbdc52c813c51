//! Every request gets an answer, and nobody can hold the server's resources for good.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::postgres::{Postgres, sql};
use crate::support::{PATIENCE, Repo, failure, signal, stdout, wait_until};
use crate::tasks::{Project, each, text};
use crate::teams::Server;

/// A call as JavaScript hosts write it, with its id last.
fn call(id: usize, tool: &str, arguments: &str) -> String {
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    let params = format!(r#"{{"name": "{tool}", "arguments": {arguments}, "_meta": {meta}}}"#);
    format!(r#"{{"method": "tools/call", "params": {params}, "jsonrpc": "2.0", "id": {id}}}"#)
}

fn zeros() -> String {
    format!("[{}0]", "0,".repeat(300_000))
}

#[test]
fn a_request_that_cannot_be_taken_is_told_why_under_its_own_id() {
    let nested = format!("{}{}", "[".repeat(200), "]".repeat(200));
    let cases = [
        (format!(r#"{{"id": 99, "x": {nested}}}"#), "nested 203 deep, over the limit of 127"),
        (format!(r#"{{"x": {}}}"#, zeros()), "over 250000 values"),
        (format!(r#"{{"x": "\"}},{}"}}"#, "x".repeat(16 << 20)), "over the limit of 16 MiB"),
        (r#"{"x": NaN}"#.to_owned(), "cannot be read"),
        (r#"{"x": 1e999}"#.to_owned(), "out of range"),
    ];
    let repo = Repo::new();
    let mut lines: Vec<_> =
        cases.iter().enumerate().map(|(id, case)| call(id, "task_list", &case.0)).collect();
    lines.push("not JSON".to_owned());
    lines.push(format!(r#"{{"jsonrpc": "2.0", "method": "notifications/x", "params": {nested}}}"#));
    repo.write("../input", lines.join("\n") + "\n");
    let input = std::fs::File::open(repo.path("../input")).unwrap();
    let output = stdout(repo.whetstone(["serve"]).stdin(input));

    let replies: Vec<Value> = output.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    assert_eq!(each(&json!(replies), "id"), json!([0, 1, 2, 3, 4]));
    for (reply, (_, cause)) in replies.iter().zip(cases) {
        assert!(text(&reply["error"]["message"]).contains(cause), "{reply}");
    }
}

#[test]
fn half_a_character_becomes_the_replacement_character() {
    let repo = Repo::new();
    let title = r#"{"tasks": [{"title": "a\ud83d \ud83d\ude00 \ude00 \\ud83d"}]}"#;
    let mut command = repo.whetstone(["serve"]);
    let piped = std::process::Stdio::piped;
    let mut server = command.stdin(piped()).stdout(piped()).spawn().unwrap();
    writeln!(server.stdin.as_ref().unwrap(), "{}", call(1, "task_put", title)).unwrap();
    let titles = || each(&repo.json(["tasks", "list"])["tasks"], "title");
    wait_until("the task", || titles() != json!([]));
    assert!(server.wait().unwrap().success());
    assert_eq!(titles(), json!(["a\u{fffd} 😀 \u{fffd} \\ud83d"]));
}

#[test]
fn too_many_values_are_refused_inside_a_string_and_over_http() {
    let repo = Repo::new();
    let as_text = repo.serve().call("task_put", json!({"tasks": zeros()}));
    assert!(failure(&as_text, "too_large").contains("over 250000 values"));

    let server = Server::start(&repo, "127.0.0.1:0").unwrap();
    let agent = server.bearer(repo.run(["token", "create", "a", "--role", "agent"]));
    let request = call(7, "task_put", &format!(r#"{{"tasks": {}}}"#, zeros()));
    let (status, reply) = agent.send("/mcp", Some(&serde_json::from_str(&request).unwrap()));
    assert_eq!((status, &reply["id"]), (400, &json!(7)));
}

#[test]
fn a_client_that_never_finishes_its_request_is_let_go() {
    let repo = Repo::new();
    let server = Server::start(&repo, "127.0.0.1:0").unwrap();
    let form = "POST /board/sign-in?to=tasks HTTP/1.1\r\nHost: localhost\r\nOrigin: http://localhost\r\n\
        Content-Type: application/x-www-form-urlencoded\r\nContent-Length: 99\r\n\r\ntoken=";
    let stalled = ["", "GET /health HTTP/1.1\r\nHost: loc", form].map(|beginning| {
        let mut socket = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.write_all(beginning.as_bytes()).unwrap();
        socket
    });
    let answers = stalled.map(|mut socket| {
        let mut answer = String::new();
        socket.read_to_string(&mut answer).expect("the server kept the connection");
        answer
    });
    assert!(answers[2].starts_with("HTTP/1.1 408"), "{answers:?}");
}

#[test]
fn a_database_that_hangs_gets_an_error_and_not_a_hang() {
    let postgres = Postgres::start();
    let url = postgres.database();
    let project = Project::on(format!("{url}?connect_timeout=1"));
    let server = Server::start(&project, "127.0.0.1:0").unwrap();
    let health = || server.bearer(String::new()).send("/health", None).0;
    let mut agent = project.serve();
    agent.ok("task_list", json!({}));
    assert_eq!(health(), 200);

    let pids = "SELECT pid::TEXT FROM pg_stat_activity WHERE application_name = 'whetstone'
                UNION ALL SELECT split_part(pg_read_file('postmaster.pid'), E'\\n', 1)";
    let pids: Vec<u32> = sql(&url, pids).lines().map(|pid| pid.parse().unwrap()).collect();
    pids.iter().for_each(|pid| signal(*pid, libc::SIGSTOP));
    let pending = agent.send("task_list", json!({}));
    let meanwhile = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        (health(), agent.receive(pending).unwrap())
    }));
    pids.iter().for_each(|pid| signal(*pid, libc::SIGCONT));

    let (status, reply) = meanwhile.unwrap();
    assert_eq!(status, 503);
    assert!(failure(&reply, "store_unavailable").contains("did not answer"));
    wait_until("good health", || health() == 200);
    agent.ok("task_list", json!({}));
}
