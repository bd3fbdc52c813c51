use std::process::ExitCode;

use serde::Serialize;
use similar::TextDiff;
use whetstone_workspace::{Digest, Frozen, Result};

use super::terminal::{self, Terminal};
use crate::app::App;

/// Put [gate], [sandbox] and [evolve] of .whetstone/config.toml into force
///
/// Those sections do nothing until they are frozen, and editing them afterwards changes no verdict.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  whetstone freeze --yes")]
pub struct Args {
    /// Do not ask for confirmation
    #[arg(long, short)]
    yes: bool,
}

#[derive(Serialize)]
struct Outcome {
    digest: Digest,
    changed: bool,
}

pub fn run(app: &App, args: Args, terminal: Terminal) -> Result<ExitCode> {
    terminal.show(&freeze(app, &args, terminal)?, |outcome| {
        let verb = if outcome.changed { "Frozen" } else { "Already frozen" };
        format!("{verb} as {}.", outcome.digest)
    })
}

/// The freeze with which `whetstone init` ends.
pub fn first(app: &App, yes: bool, terminal: Terminal) -> Result<()> {
    freeze(app, &Args { yes }, terminal).map(drop)
}

fn freeze(app: &App, args: &Args, terminal: Terminal) -> Result<Outcome> {
    let next = Frozen::of(&app.workspace.settings()?);
    let state = app.workspace.state()?;
    // A damaged copy is what freezing mends, so it counts as none.
    let current = state.frozen().ok().flatten();
    let changed = current.as_ref() != Some(&next);
    if changed {
        let before = current.map(|frozen| frozen.to_toml()).transpose()?.unwrap_or_default();
        let after = next.to_toml()?;
        let diff = TextDiff::from_lines(&before, &after);
        eprintln!(
            "{}",
            terminal::inert(&diff.unified_diff().header("frozen", "typed").to_string())
        );
        terminal.confirm("Freeze these settings?", args.yes)?;
        state.freeze(&next)?;
    }
    Ok(Outcome { digest: next.digest()?, changed })
}
