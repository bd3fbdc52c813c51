//! Shifts of `whetstone work`, with real git, hosts and signals. What a shift decides is tested in
//! the crate `work`.

mod branch;
mod caps;
mod exams;
mod hosts;
mod improve;
mod probes;
mod queue;
mod reject;
mod reviews;
mod rules;
mod soak;
pub mod stage;
mod teams;
mod trouble;

use std::fs;
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::model::put_first_on_path;
use crate::support::running::Running;
use crate::support::{Repo, wait_until};
use crate::tasks::{Project, text};

pub const BRANCH: &str = "whetstone/landed";
/// An agent that mends the answer.
pub const SOLVE: &str = "echo 42 > answer.txt";

/// A project with a folder, `$NOTES`, through which agents and the test tell each other things.
pub struct Site {
    project: Project,
    notes: PathBuf,
}

impl Deref for Site {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl Site {
    pub fn new(settings: &str) -> Self {
        Self::around(Project::new(), settings)
    }

    fn around(mut project: Project, settings: &str) -> Self {
        let notes = project.outer.join("notes");
        fs::create_dir(&notes).unwrap();
        project.env.push(("NOTES", notes.display().to_string()));
        project.configure(&format!(
            "{settings}\n[sandbox]\nwritable = [{notes:?}]\npass_env = ['NOTES']\n"
        ));
        Self { project, notes }
    }

    /// Runs a shift of the shell script `agent`, and gives its reply.
    #[track_caller]
    pub fn work(&self, agent: &str, more: &[&str]) -> Value {
        reply(self.shift(agent).args(more))
    }

    pub fn shift(&self, agent: &str) -> Command {
        let mut command = shift(self);
        command.args(["--agent-command", agent]);
        command
    }

    /// A task that is done when a file `name` exists.
    pub fn add_file_task(&self, name: &str, depends_on: &[&str]) -> String {
        let criteria = [json!({"text": "It is there.", "run": format!("test -f {name}")})];
        self.add(json!({"title": name, "criteria": criteria, "depends_on": depends_on}))
    }

    fn noted(&self, name: &str) -> String {
        fs::read_to_string(self.notes.join(name)).unwrap_or_default()
    }

    /// Waits until an agent has written a whole line to the note `name`.
    pub fn await_note(&self, name: &str) -> String {
        wait_until(name, || self.noted(name).ends_with('\n'));
        self.noted(name).trim().to_owned()
    }

    fn on_branch(&self, path: &str) -> String {
        self.git(["show", &format!("{BRANCH}:{path}")])
    }

    /// The titles of the commits that the landing branch has and `main` lacks, oldest first.
    pub fn landed_titles(&self) -> Vec<String> {
        let log = self.git(["log", "--reverse", "--format=%s", &format!("main..{BRANCH}")]);
        log.lines().map(str::to_owned).collect()
    }

    fn task(&self, id: &str) -> Value {
        self.json(["tasks", "show", id])["task"].take()
    }
}

/// A shell line that makes the file that a task of [`Site::add_file_task`] asks for.
pub const MAKE_FILE: &str = r#"name=$(sed -n 's/^# //p'); echo "$name" > "$name""#;

/// `whetstone work --json`. A stand-in keeps the machine awake, so that no test talks to its systemd.
pub fn shift(repo: &Repo) -> Command {
    let bin = repo.outer.join("bin");
    if !bin.join("systemd-inhibit").exists() {
        install(&bin, "systemd-inhibit", r#"echo $$ > "$HOME/awake"; exec sleep 1000"#);
    }
    let mut command = repo.whetstone(["work", "--json"]);
    put_first_on_path(&mut command, &bin);
    command
}

/// The folder that holds the workspaces of shifts.
fn workspaces(repo: &Repo) -> PathBuf {
    repo.outer.join("state").join(repo.read(".git/whetstone-id").trim()).join("checkouts.work")
}

fn install(bin: &Path, name: &str, script: &str) {
    fs::create_dir_all(bin).unwrap();
    fs::write(bin.join(name), format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(bin.join(name), fs::Permissions::from_mode(0o755)).unwrap();
}

/// Runs a shift to its end, and gives its reply with its `exit` code and its `log`.
#[track_caller]
fn reply(command: &mut Command) -> Value {
    Running::start(command).finish()
}

/// Asserts why a shift stopped and how it exited, and that each list that is not named is empty.
#[track_caller]
fn assert_ends(reply: &Value, reason: &str, lists: &[(&str, &[&String])]) {
    let fails = ["agent_failed", "gate_failed", "interrupted"].contains(&reason);
    assert_eq!(
        (&reply["stop_reason"], &reply["exit"]),
        (&json!(reason), &json!(u8::from(fails))),
        "{reply:#}"
    );
    for name in ["landed", "review", "needs_person", "unfinished", "not_started"] {
        let mut expected =
            lists.iter().find(|(it, _)| *it == name).map_or(Vec::new(), |(_, ids)| ids.to_vec());
        let mut found: Vec<_> = reply[name].as_array().unwrap().iter().map(text).collect();
        expected.sort();
        found.sort();
        assert_eq!(Vec::from_iter(&found), expected, "{name}: {reply:#}");
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
