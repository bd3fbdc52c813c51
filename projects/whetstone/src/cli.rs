//! The command line. Each command parses its arguments, calls a feature and prints.

mod board;
mod bridge;
mod call;
mod check;
mod contract;
mod doctor;
mod evidence;
mod evolve;
mod freeze;
mod gc;
mod hook;
mod init;
mod invoke;
mod issues;
mod plugins;
mod publish;
mod report;
mod runtime;
mod serve;
mod signals;
mod tasks;
mod terminal;
mod token;
mod work;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use whetstone_core::{Result, Workspace, text};
use whetstone_server::app::App;

use terminal::Terminal;

/// Run coding agents on your tasks, and keep only the work that passes your checks
#[derive(Parser)]
#[command(name = "whetstone", version)]
#[command(after_help = "Examples:
  whetstone check
  whetstone init
  whetstone doctor
  whetstone board")]
struct Cli {
    /// The directory to work on [default: the top of the current git worktree]
    #[arg(long, global = true, value_name = "DIR", help_heading = "Global options")]
    workspace: Option<PathBuf>,
    /// Print one JSON object instead of text
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Check(check::Args),
    Init(init::Args),
    Doctor(doctor::Args),
    Freeze(freeze::Args),
    Tasks(tasks::Args),
    Work(Box<work::Args>),
    Report(report::Args),
    Publish(publish::Args),
    Evolve(evolve::Args),
    Board(board::Args),
    Gc(gc::Args),
    Plugins(plugins::Args),
    Invoke(invoke::Args),
    Serve(serve::Args),
    Token(token::Args),
    Bridge(bridge::Args),
    Hook(hook::Args),
    Call(call::Args),
    Contract(contract::Args),
    /// Print the completion script for a shell
    #[command(
        after_help = "Example:\n  whetstone completions fish > ~/.config/fish/completions/whetstone.fish"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
}

pub fn main() -> ExitCode {
    let Cli { workspace, json, command } = Cli::parse();
    let terminal = Terminal { json };
    let workspace = Workspace::discover(workspace.as_deref());
    let result = workspace.and_then(|workspace| run(command, workspace, terminal));
    result.unwrap_or_else(|error| terminal.fail(error))
}

fn run(command: Command, workspace: Workspace, terminal: Terminal) -> Result<ExitCode> {
    // These never name the workspace, and a hook must not fail.
    if !matches!(command, Command::Check(_) | Command::Hook(_) | Command::Completions { .. }) {
        workspace.require_utf8_path()?;
    }
    let app = App::new(workspace);
    match command {
        Command::Check(args) => check::run(&app, args, terminal),
        Command::Doctor(args) => doctor::run(&app, args, terminal),
        Command::Freeze(args) => freeze::run(&app, args, terminal),
        Command::Tasks(args) => tasks::run(&app, args, terminal),
        Command::Work(args) => work::run(&app, *args, terminal),
        Command::Report(args) => report::run(&app, args, terminal),
        Command::Publish(args) => publish::run(&app, args, terminal),
        Command::Evolve(args) => evolve::run(&app, args, terminal),
        Command::Board(args) => board::run(&app, args, terminal),
        Command::Gc(args) => gc::run(&app, args, terminal),
        Command::Init(args) => init::run(&app, args, terminal),
        Command::Plugins(args) => plugins::run(&app, args, terminal),
        Command::Invoke(args) => invoke::run(&app, args, terminal),
        Command::Serve(args) => serve::run(&app, args),
        Command::Token(args) => token::run(&app, args, terminal),
        Command::Bridge(args) => bridge::run(&app, args),
        Command::Hook(args) => Ok(hook::run(&app, args)),
        Command::Call(args) => call::run(&app, args, terminal),
        Command::Contract(args) => contract::run(&app, args, terminal),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "whetstone", &mut script);
            terminal::print(&text::decode(&script));
            Ok(ExitCode::SUCCESS)
        }
    }
}
