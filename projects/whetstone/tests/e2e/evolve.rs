//! The improvement loop, with real git, checkouts and servers. Its rules are tested in `evolve` itself.

mod closing;
mod envelope;
mod gep;
mod measuring;
mod people;
mod repairs;
mod safety;
mod verdicts;
mod walk_through;
mod worktrees;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Client, Repo, stdout};

/// A program whose answer must be 42, and whose cost is exact: it is the text of a file.
const SETTINGS: &str = r#"
[[gate.check]]
id = "answer"
run = "cat answer; grep -qx 42 answer"

[evolve]
goal = "Lower the cost"
measure = "sh bench.sh"
metric = "cost"
"#;

/// The program, committed, with `more` added to its `[evolve]` settings, which are frozen.
pub fn project(more: &str) -> Repo {
    let repo = Repo::new();
    repo.write("answer", "42\n");
    repo.write("cost", "100\n");
    repo.write("program.sh", "report $(cat cost)\n");
    repo.write("bench.sh", "report() { echo METRIC cost=$1; }\n. ./program.sh\n");
    repo.freeze(&format!("{SETTINGS}{more}"));
    repo.commit("Add the program");
    repo
}

/// The same, with `program` committed in the place of its own.
fn project_with(program: &str, more: &str) -> Repo {
    let repo = project(more);
    repo.write("program.sh", program);
    repo.commit("Change the program");
    repo
}

/// The codes of `swarm_doctor`'s warnings.
fn warnings(client: &mut Client) -> Vec<String> {
    let found = client.ok("swarm_doctor", json!({}))["warnings"].take();
    found.as_array().unwrap().iter().map(|warning| text(&warning["code"]).to_owned()).collect()
}

/// Opens a run and makes `edits` in its worktree. Gives the tick's reply.
pub fn open(client: &mut Client, edits: &[(&str, &str)]) -> Value {
    let tick = client.ok("swarm_tick", json!({}));
    edit(&tick, edits);
    tick
}

fn edit(tick: &Value, edits: &[(&str, &str)]) {
    for (path, text) in edits {
        fs::write(worktree(tick).join(path), text).unwrap();
    }
}

fn worktree(tick: &Value) -> PathBuf {
    text(&tick["worktree"]).into()
}

fn solidify(client: &mut Client, tick: &Value) -> Value {
    client.ok("swarm_solidify", json!({"run_id": tick["run_id"], "wait_s": 100}))
}

/// A whole run. Gives the verdict's reply.
pub fn attempt(client: &mut Client, edits: &[(&str, &str)]) -> Value {
    let tick = open(client, edits);
    solidify(client, &tick)
}

/// Makes `edits` part of the Parent as a person would, which takes no measurement.
fn waive(repo: &Repo, client: &mut Client, edits: &[(&str, &str)]) {
    let tick = open(client, edits);
    repo.run(["evolve", "accept", text(&tick["run_id"]), "--skip-validation"]);
}

/// The reason for a rejection, or else the verdict.
#[track_caller]
fn outcome(reply: &Value) -> &str {
    text(reply.get("reason").unwrap_or(&reply["verdict"]))
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text"))
}

/// The name and checksum of every file that `find` selects with `filter`, from the scratch folder.
/// The store's backup is left out, since it follows an earlier change in its own time.
fn fingerprint(repo: &Repo, filter: &str) -> String {
    let script =
        format!("find . -type f ! -name '*store.backup*' {filter} -exec cksum {{}} + | sort");
    stdout(repo.command("sh").args(["-c", &script]).current_dir(&repo.outer))
}
