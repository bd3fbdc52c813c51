use std::process::ExitCode;
use std::time::Duration;

use serde::Serialize;
use whetstone_core::Result;
use whetstone_server::app::App;

use super::terminal::Terminal;

/// Free disk space: remove idle checkouts, and the logs and refs of rejected work
///
/// Evidence, accepted commits with their logs, and work in progress are always kept.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  whetstone gc --days 0")]
pub struct Args {
    /// Keep anything used in the last N days
    #[arg(long, value_name = "N", default_value_t = 7)]
    days: u16,
}

#[derive(Serialize)]
struct Removed {
    checkouts: usize,
    logs: usize,
    refs: usize,
}

pub fn run(app: &App, args: Args, terminal: Terminal) -> Result<ExitCode> {
    let age = Duration::from_hours(24 * u64::from(args.days));
    let tasks = whetstone_tasks::gc(app.tasks()?, &terminal.caller(), age)?;
    let gate = whetstone_gate::prune(&app.workspace.state()?, age, |log| tasks.needs(log))?;
    let refs = tasks.refs + whetstone_evolve::prune(&app.evolution, age)?;
    let removed = Removed { checkouts: gate.checkouts, logs: gate.logs + tasks.logs, refs };
    terminal.show(&removed, |Removed { checkouts, logs, refs }| {
        format!("Removed checkouts: {checkouts}, logs: {logs}, refs: {refs}.")
    })
}
