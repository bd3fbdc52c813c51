//! The programs and the kernel that Whetstone relies on, and the hosts that start it.

use std::ffi::OsStr;
use std::process::Command;
use std::time::Duration;

use whetstone_core::{Code, Error, Result, Workspace, files, settings, text};
use whetstone_exec::process::Run;
use whetstone_exec::sandbox::{Jail, Reach, Support};
use whetstone_gate::Frozen;
use whetstone_repo::{Git, Repository};

use super::{Finding, quoted};
use crate::init::Host;
use crate::init::hosts::is_on_path;

/// The first git that can be told to ignore `.gitattributes` when it counts lines.
const OLDEST_GIT: (u32, u32) = (2, 41);
const GET_GIT: &str = "micromamba install --channel conda-forge git";
const GET_NODE: &str = "micromamba install --channel conda-forge nodejs=24";

pub fn git(workspace: &Workspace) -> Finding {
    let failed = |code, message| Finding::error("git", Error::new(code, message));
    let Some((version, numbers)) = version_of("git".as_ref()) else {
        return failed(Code::GitMissing, "git does not run.".to_owned()).fixed_by(GET_GIT);
    };
    if numbers < OLDEST_GIT {
        let (major, minor) = OLDEST_GIT;
        let message = format!("git {version} is older than {major}.{minor}, which the gate needs.");
        return Finding::warning("git", "git_too_old", message).fixed_by(GET_GIT);
    }
    match Repository::open(workspace.root()).and_then(|_| Git::at(workspace.root()).resolve("HEAD"))
    {
        Ok(Some(head)) => Finding::ok("git", format!("git {version}; HEAD is {}.", head.short())),
        Ok(None) => failed(Code::NoCommit, "Tasks and the loop need a first commit.".to_owned())
            .fixed_by("git add --all && git commit"),
        Err(error) if error.code == Code::NotAGitRepo => {
            failed(error.code, "Tasks and the loop need a git repository.".to_owned())
                .fixed_by("git init")
        }
        Err(error) => Finding::error("git", error).fixed_by("git status"),
    }
}

pub fn node() -> Finding {
    let program = whetstone_plugins::node_program();
    let failed =
        |code, message| Finding::error("node", Error::new(code, message)).fixed_by(GET_NODE);
    match version_of(&program) {
        None => failed(
            Code::NodeMissing,
            format!(
                "Plugins need Node, and {} does not run. WHETSTONE_NODE can name it.",
                program.display()
            ),
        ),
        Some((version, (..20, _))) => failed(
            Code::NodeTooOld,
            format!("Plugins need Node 20 or later, and this is {version}."),
        ),
        Some((version, (20..22, _))) => {
            let message = format!("On Node {version}, each edit of a plugin starts a new host.");
            Finding::warning("node", "node_old", message).fixed_by(GET_NODE)
        }
        Some((version, _)) => Finding::ok("node", format!("Node {version}.")),
    }
}

pub fn confinement(workspace: &Workspace) -> Finding {
    let sandbox = Frozen::load(workspace).ok().flatten().unwrap_or_default().sandbox;
    let jail = match Jail::new(workspace, &sandbox, Reach::of(workspace.root())) {
        Ok(jail) => jail,
        Err(error) => return Finding::error("confinement", error),
    };
    let Some(gap) = jail.gap() else {
        let network = if sandbox.network { "can" } else { "cannot" };
        return Finding::ok(
            "confinement",
            format!("Plugins and checks are confined, and {network} use TCP."),
        );
    };
    let finding = Finding::warning("confinement", "unconfined", format!("Not confined: {gap}."));
    if Support::detect().files {
        finding.fixed_by(format!("$EDITOR {} && whetstone freeze", settings::PATH))
    } else {
        finding
    }
}

pub fn hosts(workspace: &Workspace) -> Vec<Finding> {
    let in_use = Host::ALL.into_iter().filter(|host| host.is_in_use(workspace.root()));
    let found: Vec<_> = in_use
        .map(|host| {
            registration(workspace, host).unwrap_or_else(|error| {
                Finding::error("hosts", error).fixed_by(format!("$EDITOR {}", host.file()))
            })
        })
        .collect();
    if !found.is_empty() {
        return found;
    }
    let message = "No sign of Codex, Claude Code or Cursor was found.";
    vec![Finding::warning("hosts", "no_host", message).fixed_by("whetstone init --host codex")]
}

fn registration(workspace: &Workspace, host: Host) -> Result<Finding> {
    let (name, file) = (host.name(), host.file());
    if !host.registration(workspace.root(), false)?.is_empty() {
        let message = format!("{name} is here, but {file} does not register Whetstone.");
        let finding = Finding::warning("hosts", "not_registered", message);
        return Ok(finding.fixed_by(format!("whetstone init --host {name}")));
    }
    let text = files::read_text(&workspace.root().join(file))?.unwrap_or_default();
    let bare = text.replace(|letter: char| letter.is_whitespace() || ":=".contains(letter), "");
    let by_name =
        ["command\"whetstone\"", "command\"\"whetstone\""].iter().any(|it| bare.contains(it));
    if by_name && !is_on_path("whetstone") {
        let message = format!("{file} starts `whetstone`, which is not on PATH.");
        let program = std::env::current_exe().unwrap_or_default();
        let fix = format!("export PATH={}:\"$PATH\"", quoted(program.parent().unwrap_or(&program)));
        return Ok(Finding::warning("hosts", "not_on_path", message).fixed_by(fix));
    }
    Ok(Finding::ok("hosts", format!("{name} starts Whetstone, by {file}.")))
}

/// The version that `program --version` prints, with its first two numbers.
fn version_of(program: &OsStr) -> Option<(String, (u32, u32))> {
    let mut command = Command::new(program);
    command.arg("--version");
    let output = Run::new(command).timeout(Duration::from_secs(30)).capture().ok()?;
    text::decode(&output.stdout).split_whitespace().find_map(|word| {
        let version = word.trim_start_matches('v');
        let mut numbers = version.split('.').map(|number| number.parse().ok());
        Some((version.to_owned(), (numbers.next()??, numbers.next()??)))
    })
}
