//! Many machines on one store: PostgreSQL, the HTTP server and the Bridge.

mod access;
mod board;
mod chaos;
mod clients;
mod database;
mod repositories;
mod workers;

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::LazyLock;

use serde_json::{Value, json};
use ureq::Agent;

use crate::support::client::OUTPUT_SCHEMAS;
use crate::support::postgres::SHARED;
use crate::support::{PATIENCE, Repo, wait_for};
use crate::tasks::{Project, text};

static HTTP: LazyLock<Agent> = LazyLock::new(|| {
    let config = Agent::config_builder().http_status_as_error(false).proxy(None);
    config.max_idle_connections(0).timeout_global(Some(PATIENCE)).build().into()
});

/// A clone with the team's database, a bare repository that it pushes to, and a machine that has
/// neither git nor that repository for the servers.
struct Team {
    project: Project,
    origin: PathBuf,
    base: String,
    host: Repo,
}

/// A program that the test has started, and what it has logged.
struct Process {
    child: Child,
    log: PathBuf,
}

pub struct Server {
    process: Process,
    pub url: String,
}

/// Someone who calls a server.
#[derive(Clone)]
pub struct Bearer {
    url: String,
    token: String,
}

impl Team {
    fn new(settings: &str) -> Self {
        Self::on(SHARED.database(), settings)
    }

    fn on(database: String, settings: &str) -> Self {
        let (project, mut host) = (Project::on(database), Repo::without_git());
        host.env = project.env.clone();
        project.configure(settings);
        let origin = project.outer.join("origin.git");
        project.git(["clone", "--bare", ".", origin.to_str().unwrap()]);
        Self { base: project.git(["rev-parse", "HEAD"]), project, origin, host }
    }

    fn token(&self, name: &str, role: &str) -> String {
        self.host.run(["token", "create", name, "--role", role])
    }

    fn serve(&self) -> Server {
        Server::start(&self.host, "127.0.0.1:0").unwrap()
    }

    /// The command of a worker on `machine`.
    fn bridge(&self, machine: &Repo, bearer: &Bearer) -> Command {
        let words = ["bridge", "--server", &bearer.url, "--repo", self.origin.to_str().unwrap()];
        let mut command = machine.whetstone(words);
        command.env("WHETSTONE_TOKEN", &bearer.token);
        command
    }

    /// Commits the clone's working tree and pushes it to a branch of its own.
    fn push(&self) -> String {
        let commit = self.project.commit("Work");
        self.project.git([
            "push",
            self.origin.to_str().unwrap(),
            &format!("HEAD:refs/heads/work/{commit}"),
        ]);
        commit
    }
}

impl Process {
    /// Starts `command`, with all that it prints going to a file of `machine`.
    fn start(machine: &Repo, command: &mut Command) -> Self {
        let log = machine.outer.join(format!("{}.log", uuid::Uuid::new_v4()));
        let file = File::create(&log).unwrap();
        command.stdout(file.try_clone().unwrap()).stderr(file);
        Self { child: command.spawn().unwrap(), log }
    }

    fn logged(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap()).into_owned()
    }

    fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    fn succeeded(&mut self) -> bool {
        wait_for("the process to exit", || self.child.try_wait().unwrap()).success()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Server {
    /// A server, unless the address is taken. It has no program on its path to run.
    pub fn start(host: &Repo, address: &str) -> Option<Self> {
        let mut command = host.whetstone(["serve", "--http", address]);
        let mut process = Process::start(host, command.env("PATH", ""));
        let url = wait_for("the server to listen", || {
            let log = process.logged();
            let said = log.split_once("Listening on ").and_then(|(_, rest)| rest.split_once('\n'));
            said.map(|(url, _)| Some(url.to_owned())).or(process
                .child
                .try_wait()
                .unwrap()
                .map(|_| None))
        })?;
        Some(Self { process, url })
    }

    pub fn bearer(&self, token: String) -> Bearer {
        Bearer { url: self.url.clone(), token }
    }
}

impl Bearer {
    /// The status and the text of a POST of `body`, or without one of a GET. `None` if it broke off.
    fn try_send(&self, path: &str, body: Option<&Value>) -> Option<(u16, String)> {
        let request = ureq::http::Request::builder()
            .method(if body.is_some() { "POST" } else { "GET" })
            .uri(format!("{}{path}", self.url))
            .header("User-Agent", "a program of one's own")
            .header("Accept", "application/json, text/event-stream")
            .header("Content-Type", "application/json");
        let request = match self.token.as_str() {
            "" => request,
            token => request.header("Authorization", format!("Bearer {token}")),
        };
        let mut response =
            HTTP.run(request.body(body.map(Value::to_string).unwrap_or_default()).unwrap()).ok()?;
        Some((response.status().as_u16(), response.body_mut().read_to_string().ok()?))
    }

    #[track_caller]
    pub fn send(&self, path: &str, body: Option<&Value>) -> (u16, Value) {
        let (status, text) = self.try_send(path, body).expect("the server has gone");
        (status, serde_json::from_str(&text).unwrap_or(Value::String(text)))
    }

    /// A tool's reply, ok or not. `None` if the server or its store is away.
    #[track_caller]
    fn try_call(&self, tool: &str, arguments: &Value) -> Option<Value> {
        let (status, text) =
            self.try_send("/mcp", Some(&tool_call(tool, arguments))).filter(|it| it.0 != 503)?;
        assert_eq!(status, 200, "{text}");
        let reply =
            serde_json::from_str::<Value>(&text).unwrap()["result"]["structuredContent"].take();
        assert!(OUTPUT_SCHEMAS[tool].is_valid(&reply), "{tool} breaks its schema: {text}");
        Some(reply).filter(|reply| reply["error"]["code"] != "store_unavailable")
    }

    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        self.try_call(tool, &arguments).expect("the server has gone")
    }

    /// Claims `task` and submits `commit` without waiting, and gives the execution's id.
    #[track_caller]
    fn hand_in(&self, task: &str, base: &str, commit: &str) -> String {
        let execution =
            text(&self.call("task_claim", json!({"task": task, "base": base}))["execution"]["id"]);
        let reply = self
            .call("task_submit", json!({"execution": execution, "commit": commit, "wait_s": 0}));
        assert_eq!(reply["ok"], true, "{reply}");
        execution
    }

    pub fn verdict(&self, task: &str) -> Value {
        self.call("workflow_get", json!({"task": task, "wait_s": 100}))
    }
}

fn tool_call(tool: &str, arguments: &Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}})
}
