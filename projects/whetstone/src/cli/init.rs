use std::io::IsTerminal;
use std::process::ExitCode;

use serde::Serialize;
use whetstone_core::{Code, Result};
use whetstone_gate::Frozen;
use whetstone_server::app::App;

use super::freeze;
use super::terminal::Terminal;
use crate::init::hosts::program;
use crate::init::{self, Host, Wanted};

/// Set up this repository: settings, checks, starter plugins and the agent's registration
///
/// It merges into the files that are there, and changes nothing when it is run again.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  whetstone init
  whetstone init --host codex --host claude --approve")]
pub struct Args {
    /// Register the server with this host [default: those that are found]
    #[arg(long, value_delimiter = ',')]
    host: Vec<Host>,
    /// Let the hosts run Whetstone's tools, those that run code included, without asking
    #[arg(long)]
    approve: bool,
    /// Keep Codex and Claude Code from stopping while a task of theirs is unsubmitted or failing
    #[arg(long)]
    hooks: bool,
    /// Freeze the proposed checks without asking
    #[arg(long, short)]
    yes: bool,
}

#[derive(Serialize)]
struct Outcome {
    hosts: Vec<Host>,
    changed: Vec<String>,
    /// Whether this run froze the settings.
    frozen: bool,
    next_steps: Vec<String>,
}

pub fn run(app: &App, args: Args, terminal: Terminal) -> Result<ExitCode> {
    let workspace = &app.workspace;
    let chosen = |host: &Host| {
        if args.host.is_empty() {
            host.is_in_use(workspace.root())
        } else {
            args.host.contains(host)
        }
    };
    let hosts: Vec<_> = Host::ALL.into_iter().filter(chosen).collect();
    let wanted = Wanted { program: program::lasting()?, approve: args.approve, hooks: args.hooks };
    let changed = init::set_up(workspace, &hosts, &wanted)?;
    let changed =
        changed.iter().map(|path| workspace.relative(path).display().to_string()).collect();

    let mut next_steps = Vec::new();
    let has_checks = !workspace.settings()?.gate.checks.is_empty();
    // Settings that are frozen already change only by `whetstone freeze`.
    let mut frozen = has_checks && Frozen::load(workspace).is_ok_and(|frozen| frozen.is_none());
    if frozen {
        match freeze::first(app, args.yes || !std::io::stdin().is_terminal(), terminal) {
            Err(error) if error.code == Code::NotConfirmed => frozen = false,
            outcome => outcome?,
        }
    }
    if !has_checks || Frozen::load(workspace).is_ok_and(|frozen| frozen.is_none()) {
        next_steps.push(
            "Put your checks in .whetstone/config.toml, and run `whetstone freeze`.".to_owned(),
        );
    }
    if wanted.program.is_absolute() {
        next_steps.push(format!(
            "`whetstone` is not installed on PATH, so a new registration names {}. Before you share \
             the hosts' files, install it and put `whetstone` there instead.",
            wanted.program.display()
        ));
    }
    if hosts.is_empty() {
        next_steps.push(
            "No host was found. Run `whetstone init --host codex` (or claude, cursor).".to_owned(),
        );
    }
    next_steps.extend(hosts.iter().map(|host| host.next_step().to_owned()));
    if args.hooks && hosts.contains(&Host::Codex) {
        next_steps.push("Trust the Stop hook in Codex, which runs it only then.".to_owned());
    }
    next_steps
        .push("Commit the new files, and try `whetstone invoke git_worktree status`.".to_owned());
    terminal.show(&Outcome { hosts, changed, frozen, next_steps }, |outcome| {
        render(outcome, args.approve)
    })
}

fn render(outcome: &Outcome, approve: bool) -> String {
    let mut lines: Vec<_> = outcome.changed.iter().map(|path| format!("Wrote {path}")).collect();
    if outcome.frozen {
        lines.push("Froze the checks. After editing them, run `whetstone freeze`.".to_owned());
    }
    if lines.is_empty() {
        lines.push("Already set up; nothing changed.".to_owned());
    }
    lines.push(
        if approve {
            "\nThe tools are approved: an agent can run code through Whetstone without asking. That code \
             runs outside\nthe host's sandbox, and can write the whole workspace, read your files and use the network."
        } else {
            "\nThis approved no tool. To let them run code unasked, run `whetstone init --approve`."
        }
        .to_owned(),
    );
    lines.push("\nNext:".to_owned());
    lines.extend(
        outcome.next_steps.iter().zip(1..).map(|(step, number)| format!("  {number}. {step}")),
    );
    lines.join("\n")
}
