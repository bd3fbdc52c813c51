mod render;
mod report;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Subcommand;
use serde_json::json;
use whetstone_core::{Error, Result};
use whetstone_evolve::{self as evolve, LoopState};
use whetstone_server::app::App;

use super::terminal::Terminal;
pub use render::forecast;

/// Read and steer the improvement loop
#[derive(clap::Args)]
#[command(after_help = "Examples:
  whetstone evolve log
  whetstone evolve show 3
  whetstone evolve report > pull-request.md
  git merge whetstone/evolve")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// List the runs, with their verdicts and gains
    Log {
        /// Include the runs from before the last restart
        #[arg(long)]
        all: bool,
    },
    /// Show one run, with its evidence and its diff
    Show {
        /// Its id or its number
        run: String,
    },
    /// Measure the total gain, from the loop's first commit to the Parent
    Measure,
    /// Print the result as Markdown, for a pull request
    Report,
    /// Undo a kept run, if the checks pass without it
    Revert {
        /// Its id or its number
        run: String,
        /// Why, for the record and for the agent
        #[arg(long)]
        reason: Option<String>,
        /// Revert it even if a check fails without it
        #[arg(long)]
        skip_validation: bool,
    },
    /// Stop opening runs, and measure the total gain
    Stop {
        /// Also close the open run; its edits are saved under a git ref
        #[arg(long)]
        discard: bool,
    },
    /// Continue after a stop, or after too many runs without a gain
    Resume,
    /// Start again from HEAD, with a new budget; earlier gains are saved under git refs
    Restart,
    /// Keep a run's edits without checking or measuring them; this is recorded as a waiver
    Accept {
        /// Its id or its number
        run: String,
        /// Required, to confirm that nothing will be checked
        #[arg(long)]
        skip_validation: bool,
        /// Why, for the record
        #[arg(long)]
        reason: Option<String>,
    },
    /// Add genes, capsules and events from GEP files; nothing in them is ever run
    Import {
        /// A JSON or JSON Lines file, or a folder such as assets/gep
        path: PathBuf,
    },
    /// Write the genes, capsules and events as GEP files
    Export {
        /// The folder for genes.json, capsules.json and events.jsonl
        dir: PathBuf,
    },
}

pub fn run(app: &App, args: Args, terminal: Terminal) -> Result<ExitCode> {
    let evolution = &app.evolution;
    // The news, and then where the loop stands.
    let announce = |news: Option<String>| {
        evolve::close_if_done(evolution, &terminal.caller(), 0)?;
        let log = evolve::log(evolution, false)?;
        let outcome = json!({"state": log.state, "parent": log.parent, "budget": log.budget, "closing": log.closing, "note": news});
        terminal.show(&outcome, |_| {
            let closing = render::closing(&log).filter(|_| log.state == LoopState::Done);
            let lines = [news, closing, Some(render::state(&log))];
            lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
        })
    };
    match args.command {
        Command::Log { all } => terminal.show(&evolve::log(evolution, all)?, render::log),
        Command::Show { run } => terminal.show(&evolve::run_detail(evolution, &run)?, render::run),
        Command::Measure => {
            let closing = evolve::measure_closing(evolution, &terminal.caller())?;
            terminal.show(&json!({"closing": closing}), |_| format!("Total gain: {closing}."))
        }
        Command::Report => {
            let mut log = evolve::log(evolution, false)?;
            let lacks_figure =
                log.closing.is_none() && log.metric.is_some() && log.kept().count() > 0;
            if lacks_figure && log.state != LoopState::Pending {
                // The report says why there is no figure, if that is how this ends.
                let _ = evolve::measure_closing(evolution, &terminal.caller());
                log = evolve::log(evolution, false)?;
            }
            let markdown = report::markdown(&log);
            terminal.show(&json!({"closing": log.closing, "markdown": markdown}), |_| markdown)
        }
        Command::Revert { run, reason, skip_validation } => {
            let run = evolve::revert(evolution, &terminal.caller(), &run, reason, skip_validation)?;
            announce(Some(format!("The run {} is no longer part of the Parent.", run.id)))
        }
        Command::Stop { discard } => {
            let kept = evolve::stop(evolution, discard)?;
            announce(Some(kept.map_or("No more runs will open.".to_owned(), |reference| {
                format!("The open run was closed. Its edits are at {reference}.")
            })))
        }
        Command::Resume => evolve::resume(evolution).and_then(|()| announce(None)),
        Command::Restart => announce(evolve::restart(evolution)?.map(|old| {
            format!(
                "The earlier gains are not in HEAD. To get them, run `git merge {}`.",
                old.short()
            )
        })),
        Command::Accept { skip_validation: false, .. } => Err(Error::invalid_arguments(
            "accepting a run by hand checks nothing. Pass --skip-validation to confirm.",
        )),
        Command::Accept { run, reason, .. } => {
            let run = evolve::accept(evolution, &terminal.caller(), &run, reason)?;
            announce(Some(format!("The run {} is part of the Parent ({}).", run.id, run.outcome())))
        }
        Command::Import { path } => {
            terminal.show(&evolve::import(evolution, &path)?, render::imported)
        }
        Command::Export { dir } => terminal.show(&evolve::export(evolution, &dir)?, |written| {
            let counts = render::assets(written.genes, written.capsules, written.events);
            format!("Wrote {counts} to {}.", dir.display())
        }),
    }
}
