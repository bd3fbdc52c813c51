//! Plugins, through the real server and the real host.

mod confinement;
mod context;
mod harness;
mod lists;
mod model;
mod patches;
mod promotion;
mod staleness;
mod starters;
mod supervision;
mod tools;

use serde_json::{Value, json};

use crate::support::{Client, Repo, installed};

const SCRATCH: &str = "out/mcp_cordis";
const LIST: &str = "out/mcp_cordis/cordis.yaml";

/// A plugin whose tool `get` returns the value of `expression`.
pub fn returning(expression: impl std::fmt::Display) -> String {
    format!(
        "export function apply(ctx, config) {{\n  ctx.tool({{ name: 'get' }}, async (args, call) => ({expression}))\n}}\n"
    )
}

/// The file of a scratch plugin.
fn file(name: &str) -> String {
    format!("{SCRATCH}/plugins/{name}.mjs")
}

/// Lists scratch plugins whose files are written already, so that the host loads them all at once.
fn write_list(repo: &Repo, names: impl IntoIterator<Item = String>) {
    let entries = names.into_iter().map(|name| format!("- name: ./plugins/{name}.mjs\n"));
    repo.write(LIST, entries.collect::<String>());
}

/// A server whose host runs on Node 24, which reloads in place, or on Node 20, which restarts.
fn serve_on(repo: &Repo, node: &str) -> Client {
    Client::start(
        repo.whetstone(["serve"]).env("WHETSTONE_NODE", installed(&format!("{node}/bin/node"))),
    )
}

/// Runs `test` on each version of Node.
fn on_each_node(test: impl Fn(&Repo, &mut Client)) {
    for node in ["node24", "node20"] {
        println!("on {node}");
        let repo = Repo::new();
        test(&repo, &mut serve_on(&repo, node));
    }
}

pub trait PluginCalls {
    fn define(&mut self, name: &str, source: &str) -> Value;
    /// The reply of the plugin's tool `get`.
    fn try_get(&mut self, name: &str) -> Value;
    /// The result of the plugin's tool `get`.
    fn get(&mut self, name: &str) -> Value;
    fn host_pid(&mut self) -> u32;
}

impl PluginCalls for Client {
    #[track_caller]
    fn define(&mut self, name: &str, source: &str) -> Value {
        self.ok("cordis_define", json!({"name": name, "source": source}))
    }

    #[track_caller]
    fn try_get(&mut self, name: &str) -> Value {
        self.call("cordis_invoke", json!({"package": name, "tool": "get"}))
    }

    #[track_caller]
    fn get(&mut self, name: &str) -> Value {
        self.ok("cordis_invoke", json!({"package": name, "tool": "get"}))["result"].take()
    }

    fn host_pid(&mut self) -> u32 {
        self.define("pid", &returning("process.pid"));
        pid(&self.get("pid"))
    }
}

pub fn pid(value: &Value) -> u32 {
    value.as_u64().unwrap().try_into().unwrap()
}
