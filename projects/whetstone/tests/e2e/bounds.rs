//! Every request gets an answer, and nobody can hold the server's resources for good.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::postgres::{Postgres, sql};
use crate::support::{PATIENCE, Repo, failure, signal, stdout, wait_until};
use crate::tasks::{Project, each};
use crate::teams::Server;

/// A call as JavaScript hosts write it, with its id last.
fn call(id: usize, tool: &str, arguments: &str) -> String {
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    let params = format!(r#"{{"name": "{tool}", "arguments": {arguments}, "_meta": {meta}}}"#);
    format!(r#"{{"method": "tools/call", "params": {params}, "jsonrpc": "2.0", "id": {id}}}"#)
}

/// The server's own tests have every kind of bad request. These go through each transport.
#[test]
fn a_bad_request_is_answered_under_its_id_and_the_next_is_served() {
    let repo = Repo::new();
    let lines = [
        call(0, "task_list", &format!(r#"{{"x": "{}"}}"#, "x".repeat(18 << 20))),
        "not JSON".to_owned(),
        call(1, "task_list", r#"{"x": NaN}"#),
        call(2, r"half\ud83d", "{}"),
    ];
    repo.write("../input", lines.join("\n") + "\n");
    let input = std::fs::File::open(repo.path("../input")).unwrap();
    let output = stdout(repo.whetstone(["serve"]).stdin(input));

    let replies: Vec<Value> = output.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    assert_eq!(each(&json!(replies), "id"), json!([0, 1, 2]));
    for (reply, cause) in replies.iter().zip(["limit of 16 MiB", "cannot be read", "half\u{fffd}"])
    {
        assert!(reply.to_string().contains(cause), "{reply}");
    }

    let server = Server::start(&repo, "127.0.0.1:0").unwrap();
    let agent = server.bearer(repo.run(["token", "create", "a", "--role", "agent"]));
    let request = call(7, "task_put", &format!(r#"{{"tasks": [{}0]}}"#, "0,".repeat(250_000)));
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
