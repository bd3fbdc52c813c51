//! Tasks, from the first claim to the merge.

mod cheats;
mod claims;
mod codex;
mod compact;
mod contracts;
mod crowds;
mod faults;
mod import;
mod jobs;
mod land;
mod lineage;
mod lists;
mod losses;
pub mod merges;
mod model;
mod offered;
mod people;
mod reports;
mod review;
mod submodules;
mod surroundings;
mod waivers;

use std::ops::{Deref, DerefMut};

use serde_json::{Value, json};

use crate::support::postgres::SHARED;
use crate::support::{Client, Repo, WithStore};
pub use crowds::{records, scale};

/// A command that fails until [`Project::solve`] is called.
pub const ANSWER: &str = "grep -x 42 answer.txt";

/// A repository with a store of tasks, in which `answer.txt` is wrong.
pub struct Project {
    repo: Repo,
}

impl Deref for Project {
    type Target = Repo;

    fn deref(&self) -> &Repo {
        &self.repo
    }
}

impl DerefMut for Project {
    fn deref_mut(&mut self) -> &mut Repo {
        &mut self.repo
    }
}

impl WithStore for Project {
    fn with_store(database: Option<String>) -> Self {
        database.map_or_else(Self::new, Self::on)
    }
}

impl Project {
    pub fn new() -> Self {
        let repo = Repo::new();
        repo.write("answer.txt", "41\n");
        repo.commit("Guess");
        Self { repo }
    }

    /// The project in `repo`, whatever that holds.
    pub fn around(repo: Repo) -> Self {
        Self { repo }
    }

    /// A project whose tasks are in the database at `url`.
    pub fn on(url: String) -> Self {
        let mut project = Self::new();
        project.repo.env.push(("WHETSTONE_DATABASE_URL", url));
        project
    }

    pub fn on_postgres() -> Self {
        Self::on(SHARED.database())
    }

    /// Another repository, with an empty store of the same kind.
    pub fn another(&self) -> Self {
        if self.env.is_empty() { Self::new() } else { Self::on_postgres() }
    }

    /// Adds the submodule `lib`, whose own repository is `lib.git` beside the project.
    pub fn add_submodule(&self) {
        self.sh("git config --global protocol.file.allow always
                 git init -qb main ../lib; cd ../lib; echo 1 > code; git add .; git commit -qm Begin
                 git clone -q --bare . ../lib.git; cd \"$OLDPWD\"
                 git submodule add -q \"$(cd ../lib.git; pwd)\" lib; git commit -qm 'Add a library'");
    }

    pub fn solve(&self) {
        self.write("answer.txt", "42\n");
    }

    /// Freezes `settings` and commits them.
    pub fn configure(&self, settings: &str) {
        self.freeze(settings);
        self.commit("Configure");
    }

    /// A server of its own, called from the thread `name`.
    pub fn agent(&self, name: &str) -> Client {
        let mut client = self.serve();
        client.thread = Some(name.to_owned());
        client
    }

    /// Adds a task as the person at the terminal, and gives its id.
    #[track_caller]
    pub fn add(&self, task: Value) -> String {
        let reply = self.json(["call", "task_put", &json!({"tasks": [task]}).to_string()]);
        text(&reply["tasks"][0]["id"])
    }

    /// Adds a task whose one criterion, `c1`, is `run`.
    pub fn add_check(&self, run: &str) -> String {
        self.add(
            json!({"title": "Find the answer", "criteria": [{"text": "It is 42", "run": run}]}),
        )
    }

    /// All that is on record about a task.
    pub fn show(&self, task: &str) -> Value {
        self.json(["tasks", "show", task])
    }

    pub fn state(&self, task: &str) -> String {
        text(&self.show(task)["task"]["state"])
    }
}

/// The steps of a task, as an agent takes them.
pub trait Agent {
    /// Claims `task`, and gives the execution's id.
    fn claim(&mut self, task: &str) -> String;
    /// Claims `task` with a working tree of its own, and gives the reply.
    fn isolate(&mut self, task: &str) -> Value;
    /// Gives the claim up.
    fn release(&mut self, execution: &str);
    /// Submits the working tree, and gives the reply, ok or not.
    fn submit(&mut self, execution: &str) -> Value;
    /// Gives one verdict, and the reply, ok or not.
    fn review(&mut self, execution: &str, criterion: &str, verdict: &str) -> Value;
}

impl Agent for Client {
    #[track_caller]
    fn claim(&mut self, task: &str) -> String {
        text(&self.ok("task_claim", json!({"task": task}))["execution"]["id"])
    }

    #[track_caller]
    fn isolate(&mut self, task: &str) -> Value {
        self.ok("task_claim", json!({"task": task, "isolate": true}))
    }

    #[track_caller]
    fn release(&mut self, execution: &str) {
        self.ok("task_note", json!({"execution": execution, "release": true}));
    }

    fn submit(&mut self, execution: &str) -> Value {
        self.call("task_submit", json!({"execution": execution, "wait_s": 100}))
    }

    fn review(&mut self, execution: &str, criterion: &str, verdict: &str) -> Value {
        let verdicts =
            json!([{"criterion": criterion, "verdict": verdict, "evidence": "I read it."}]);
        self.call("task_review", json!({"execution": execution, "verdicts": verdicts}))
    }
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text")).to_owned()
}

/// One field of each item of a list.
#[track_caller]
pub fn each(list: &Value, field: &str) -> Value {
    let items = list.as_array().unwrap_or_else(|| panic!("{list} is no list"));
    items.iter().map(|item| item[field].clone()).collect()
}

/// A reply's state and verdicts, as in `claimed: c1 fail, gate:unit pass`.
#[track_caller]
pub fn standing(reply: &Value) -> String {
    let evidence = reply["evidence"].as_array().unwrap_or_else(|| panic!("no evidence: {reply}"));
    let verdict = |item: &Value| format!("{} {}", text(&item["criterion"]), text(&item["verdict"]));
    let state = text(reply.get("state").unwrap_or(&reply["task"]["state"]));
    format!("{state}: {}", evidence.iter().map(verdict).collect::<Vec<_>>().join(", "))
}
