//! A real Gitea with a few users, and the stand-in for GitHub. Each ends with the tests.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::{checkout, installed, wait_for};
use crate::tasks::text;

pub static GITEA: LazyLock<Gitea> = LazyLock::new(Gitea::start);

/// Owns the repositories, and administers the server.
pub const OWNER: &str = "owner";
pub const WRITER: &str = "writer";
pub const STRANGER: &str = "stranger";
/// Whetstone's own user: a writer, with no more scopes than the manual asks for.
pub const BOT: &str = "bot";
/// A writer whose token can push, but only read issues.
pub const WEAK: &str = "weak";

pub struct Gitea {
    pub url: String,
    tokens: HashMap<&'static str, String>,
    _script: Child,
}

impl Gitea {
    fn start() -> Self {
        installed("gitea/bin/gitea");
        let mut command = Command::new(checkout().join("tools/gitea"));
        let (script, line) = start(command.env("GITEA_PAGE_SIZE", "3"));
        let (url, token) = line.split_once(' ').expect("Gitea did not start");
        let tokens = HashMap::from([(OWNER, token.to_owned())]);
        let mut gitea = Self { url: url.to_owned(), tokens, _script: script };
        gitea.add_user(WRITER, &["all"]);
        gitea.add_user(STRANGER, &["all"]);
        gitea.add_user(BOT, &["write:issue", "write:repository"]);
        gitea.add_user(WEAK, &["read:issue", "write:repository"]);
        gitea
    }

    pub fn token(&self, user: &str) -> &str {
        &self.tokens[user]
    }

    /// The status and the reply of a route below `/api/v1`.
    pub fn try_call(&self, user: &str, method: &str, route: &str, body: Value) -> (u16, Value) {
        let login = [("Authorization", format!("Bearer {}", self.token(user)))];
        send(method, &format!("{}/api/v1{route}", self.url), &login, &body)
    }

    #[track_caller]
    pub fn call(&self, user: &str, method: &str, route: &str, body: Value) -> Value {
        let (status, reply) = self.try_call(user, method, route, body);
        assert!(status < 300, "{method} {route}: {status} {reply}");
        reply
    }

    /// Plays a runner of Actions: takes the next job of `repo`, and fails it with `log`.
    pub fn fail_a_job(&self, repo: &str, log: &str) {
        let route = format!("/repos/{repo}/actions/runners/registration-token");
        let token = self.call(OWNER, "POST", &route, Value::Null)["token"].take();
        let url = |name: &str| format!("{}/api/actions/runner.v1.RunnerService/{name}", self.url);
        let wish = json!({"name": "runner", "token": token, "labels": ["any"]});
        let runner = send("POST", &url("Register"), &[], &wish).1["runner"].take();
        let login =
            [("x-runner-uuid", text(&runner["uuid"])), ("x-runner-token", text(&runner["token"]))];
        let call = |name: &str, body: Value| send("POST", &url(name), &login, &body).1;
        let id = wait_for("a job", || call("FetchTask", json!({}))["task"].get("id").cloned());
        let time = "2026-01-01T00:00:00Z";
        call(
            "UpdateLog",
            json!({"taskId": id, "rows": [{"time": time, "content": log}], "noMore": true}),
        );
        call(
            "UpdateTask",
            json!({"state": {"id": id, "result": "RESULT_FAILURE", "stoppedAt": time}}),
        );
    }

    fn add_user(&mut self, name: &'static str, scopes: &[&str]) {
        let (email, password) = (format!("{name}@example.com"), "only-for-tests");
        let user = json!({"username": name, "email": email, "password": password, "must_change_password": false});
        self.call(OWNER, "POST", "/admin/users", user);
        let login = self.url.replace("://", &format!("://{name}:{password}@"));
        let wanted = json!({"name": "tests", "scopes": scopes});
        let (_, made) = send("POST", &format!("{login}/api/v1/users/{name}/tokens"), &[], &wanted);
        self.tokens.insert(name, made["sha1"].as_str().unwrap().to_owned());
    }
}

/// `tools/github/stand-in.ts`, in front of the tests' Gitea.
pub struct StandIn {
    pub url: String,
    process: Child,
}

impl StandIn {
    pub fn start() -> Self {
        installed("github-api/api.github.com.json");
        let mut command = Command::new(installed("node24/bin/node"));
        command.arg(checkout().join("tools/github/stand-in.ts")).env_clear();
        let (process, url) =
            start(command.env("GITEA_URL", &GITEA.url).env("GITEA_TOKEN", GITEA.token(OWNER)));
        Self { url, process }
    }

    /// Changes some of its state, and gives all of it.
    pub fn set(&self, changes: Value) -> Value {
        send("POST", &format!("{}/control", self.url), &[], &changes).1
    }

    pub fn get(&self, field: &str) -> Value {
        self.set(json!({}))[field].take()
    }

    /// `METHOD PATH STATUS` for each request so far.
    pub fn requests(&self) -> Vec<String> {
        serde_json::from_value(self.get("requests")).unwrap()
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        let faults = self.get("faults");
        // Waiting closes its input first, which is what ends it.
        let _ = self.process.wait();
        if faults != json!([]) {
            eprintln!("{faults:#}");
            assert!(std::thread::panicking(), "the stand-in has found faults");
        }
    }
}

/// Starts a server, and gives the line with which it says that it is up.
fn start(command: &mut Command) -> (Child, String) {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    (child, line.trim().to_owned())
}

fn send(method: &str, url: &str, headers: &[(&str, String)], body: &Value) -> (u16, Value) {
    let agent: ureq::Agent =
        ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
    let mut request = ureq::http::Request::builder().method(method).uri(url);
    for (name, value) in headers {
        request = request.header(*name, value);
    }
    let body = if body.is_null() { String::new() } else { body.to_string() };
    let mut reply =
        agent.run(request.header("Content-Type", "application/json").body(body).unwrap()).unwrap();
    let text = reply.body_mut().read_to_string().unwrap();
    (reply.status().as_u16(), serde_json::from_str(&text).unwrap_or(Value::String(text)))
}
