use std::io::IsTerminal;
use std::process::ExitCode;

use serde::Serialize;
use whetstone_core::settings::{Gate, ReportFormat, Settings};
use whetstone_core::{Code, Result, text};
use whetstone_ecosystem::proposal::Proposal;
use whetstone_gate::Frozen;
use whetstone_server::app::App;

use super::freeze;
use super::terminal::{self, Terminal};
use crate::doctor::machine::hidden_credentials;
use crate::init;
use crate::init::hosts::{Host, Wanted, program};

/// Set up Whetstone in this repository
///
/// Writes settings with checks that fit the project, adds the starter plugins, and registers
/// Whetstone with your coding agents. What is already in their files is kept. Running it again
/// changes nothing.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  whetstone init
  whetstone init --host codex --host claude --approve")]
pub struct Args {
    /// The coding agents to register Whetstone with [default: all that are found]
    #[arg(long, value_delimiter = ',')]
    host: Vec<Host>,
    /// Let the agents use Whetstone's tools without asking, including those that run code
    #[arg(long)]
    approve: bool,
    /// Keep Codex and Claude Code working until their task is submitted and passes
    #[arg(long)]
    hooks: bool,
    /// Freeze the proposed checks without asking
    #[arg(long, short)]
    yes: bool,
}

/// What `init` did, and what is left for the user to do.
#[derive(Serialize)]
struct SetupReport {
    hosts: Vec<Host>,
    changed: Vec<String>,
    /// Whether this run froze the settings.
    frozen: bool,
    next_steps: Vec<String>,
    #[serde(flatten)]
    proposal: Option<Proposal>,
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
    let (changed, proposal) = init::set_up(workspace, &hosts, &wanted)?;
    let changed =
        changed.iter().map(|path| workspace.relative(path).display().to_string()).collect();

    let Settings { gate, sandbox, .. } = workspace.settings()?;
    let has_checks = !gate.checks.is_empty();
    let overview = proposal.as_ref().map(|proposal| overview(proposal, &gate));
    if let Some(overview) = overview.as_ref().filter(|_| !terminal.json) {
        terminal::print(&text::inert(overview));
    }
    // Settings that are frozen already change only by `whetstone freeze`.
    let mut frozen = has_checks && Frozen::load(workspace).is_ok_and(|frozen| frozen.is_none());
    if frozen {
        let yes = args.yes || !std::io::stdin().is_terminal();
        let freeze = if overview.is_some() { freeze::as_described } else { freeze::first };
        match freeze(app, yes, terminal) {
            Err(error) if error.code == Code::NotConfirmed => frozen = false,
            result => result?,
        }
    }
    let needs_checks = !has_checks || Frozen::load(workspace).is_ok_and(|frozen| frozen.is_none());
    let mut next_steps = Vec::from_iter(hidden_credentials(&sandbox));
    next_steps.extend(self::next_steps(needs_checks, &hosts, &wanted));
    let report = SetupReport { hosts, changed, frozen, next_steps, proposal };
    terminal.show(&report, |report| render(report, args.approve))
}

/// What was found, what will run, and what is not covered.
fn overview(proposal: &Proposal, gate: &Gate) -> String {
    let ids = |is_wanted: fn(Option<ReportFormat>) -> bool| {
        let checks = gate.checks.iter().filter(|check| is_wanted(check.report));
        checks.map(|check| check.id.as_str()).collect::<Vec<_>>().join(", ")
    };
    let services: Vec<_> = gate.services.iter().map(|service| service.id.as_str()).collect();
    let will_run = [
        ("test by test", ids(|it| it.is_some_and(|it| it != ReportFormat::Findings))),
        ("for new findings", ids(|it| it == Some(ReportFormat::Findings))),
        ("for their exit code", ids(|it| it.is_none())),
        ("as services", services.join(", ")),
    ];
    let will_run =
        will_run.iter().filter(|it| !it.1.is_empty()).map(|(how, ids)| format!("{ids} ({how})"));
    let nothing = ["no tests that Whetstone knows how to run".to_owned()];
    let found = if proposal.found.is_empty() { &nothing[..] } else { &proposal.found };
    let sections = [
        ("Found", found),
        ("Will run", &will_run.collect::<Vec<_>>()),
        ("Not covered", &proposal.not_covered),
    ];
    let section = |(title, lines): &(&str, &[String])| {
        lines.iter().fold(format!("{title}:\n"), |text, line| format!("{text}  {line}\n"))
    };
    let text: String =
        sections.iter().filter(|(_, lines)| !lines.is_empty()).map(section).collect();
    text + "The commands are in .whetstone/config.toml. To try them, run `whetstone doctor --fix`.\n"
}

fn next_steps(needs_checks: bool, hosts: &[Host], wanted: &Wanted) -> Vec<String> {
    let mut steps = Vec::new();
    if needs_checks {
        steps
            .push("Add your checks to .whetstone/config.toml, then run `whetstone freeze`.".into());
    }
    if wanted.program.is_absolute() {
        steps.push(format!(
            "`whetstone` is not on PATH, so agents are told to run {}. Before you commit their \
             settings, install it on PATH and replace that path with `whetstone`.",
            wanted.program.display()
        ));
    }
    if hosts.is_empty() {
        steps.push(
            "Found no coding agent. Run `whetstone init --host codex` (or claude, or cursor)."
                .into(),
        );
    }
    steps.extend(hosts.iter().map(|host| host.next_step().to_owned()));
    if wanted.hooks && hosts.contains(&Host::Codex) {
        steps.push("Trust the Stop hook in Codex. Until you do, it does not run.".into());
    }
    steps.push(
        "Commit the new files. To try a plugin, run `whetstone invoke git_worktree status`.".into(),
    );
    steps
}

fn render(report: &SetupReport, approve: bool) -> String {
    let mut lines: Vec<_> = report.changed.iter().map(|path| format!("Wrote {path}")).collect();
    if report.frozen {
        lines.push("Froze the settings, so the checks now apply. If you edit them, run `whetstone freeze`.".to_owned());
    }
    if lines.is_empty() {
        lines.push("Whetstone is already set up. Nothing changed.".to_owned());
    }
    lines.push(
        if approve {
            "\nAgents can now run code through Whetstone without asking you. That code runs in \
             Whetstone's\nsandbox, not the agent's. It cannot read your home, but a plugin can change this \
             repository,\nand plugins and `setup` can use the network."
        } else {
            "\nTo let agents use Whetstone's tools without asking you, run `whetstone init --approve`."
        }
        .to_owned(),
    );
    lines.push("\nNext:".to_owned());
    lines.extend(
        report.next_steps.iter().zip(1..).map(|(step, number)| format!("  {number}. {step}")),
    );
    lines.join("\n")
}
