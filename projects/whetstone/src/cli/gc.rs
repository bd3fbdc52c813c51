use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::Duration;

use serde::Serialize;
use whetstone_core::Result;
use whetstone_server::app::App;

use super::terminal::Terminal;

/// Free disk space: remove idle checkouts, old shifts, and the logs and refs of rejected work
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
    #[serde(skip_serializing_if = "Option::is_none")]
    shifts: Option<NonZeroUsize>,
}

pub fn run(app: &App, args: Args, terminal: Terminal) -> Result<ExitCode> {
    let age = Duration::from_hours(24 * u64::from(args.days));
    let (store, state, caller) = (app.tasks()?, app.workspace.state()?, terminal.caller());
    let tasks = whetstone_tasks::gc(store, &caller, age)?;
    let gate = whetstone_gate::prune(&state, age, |log| tasks.needs(log))?;
    let refs = tasks.refs + whetstone_evolve::prune(&app.evolution, age)?;
    let shifts =
        NonZeroUsize::new(whetstone_work::prune(store, &app.evolution, &state, &caller, age)?);
    let removed = Removed { checkouts: gate.checkouts, logs: gate.logs + tasks.logs, refs, shifts };
    terminal.show(&removed, |Removed { checkouts, logs, refs, shifts }| {
        let shifts = shifts.map(|count| format!(", shifts: {count}")).unwrap_or_default();
        format!("Removed checkouts: {checkouts}, logs: {logs}, refs: {refs}{shifts}.")
    })
}
