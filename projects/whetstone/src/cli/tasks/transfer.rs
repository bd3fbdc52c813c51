use std::io::{self, BufWriter};
use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;
use whetstone_core::{Caller, Result, files};
use whetstone_tasks::Tasks;
use whetstone_tasks::import::{Imported, Outcome};

use super::cell;
use crate::cli::terminal::{Terminal, table};

/// Bring in tasks from Backlog.md, Beads, Task Master, spec-kit or an export
///
/// Running it again adds only what is new. What was done elsewhere becomes closed_unverified.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  whetstone tasks import . --dry-run
  whetstone tasks import .beads/issues.jsonl")]
pub struct Import {
    /// A file, a folder, or the top of a repository
    path: PathBuf,
    /// Show what would be imported, and store nothing
    #[arg(long)]
    dry_run: bool,
}

/// Write every task, with its contracts, evidence and logs, as JSON Lines
#[derive(clap::Args)]
#[command(after_help = "Example:\n  whetstone tasks export > tasks.jsonl")]
pub struct Export {
    /// Where to write [default: standard output]
    file: Option<PathBuf>,
}

impl Import {
    pub fn run(self, tasks: &Tasks, caller: &Caller, terminal: Terminal) -> Result<ExitCode> {
        terminal.show(&whetstone_tasks::import(tasks, caller, &self.path, self.dry_run)?, describe)
    }
}

impl Export {
    pub fn run(self, tasks: &Tasks, caller: &Caller, terminal: Terminal) -> Result<ExitCode> {
        let Some(file) = self.file else {
            whetstone_tasks::export(tasks, caller, &mut BufWriter::new(io::stdout()))?;
            return Ok(ExitCode::SUCCESS);
        };
        let mut lines = Vec::new();
        let count = whetstone_tasks::export(tasks, caller, &mut lines)?;
        files::write_durably(&file, lines)?;
        terminal.show(&json!({"tasks": count}), |_| {
            format!("Tasks written to {}: {count}.", file.display())
        })
    }
}

fn describe(Outcome { dry_run, imported, existing, skipped }: &Outcome) -> String {
    let row = |Imported { id, source, title, state }: &Imported| {
        let id = id.as_ref().map_or("-".to_owned(), ToString::to_string);
        [id, cell(source, 60), state.to_string(), cell(title, 80)]
    };
    let mut lines = Vec::new();
    if !imported.is_empty() {
        lines.push(table(["ID", "FROM", "STATE", "TITLE"], imported.iter().map(row)));
    }
    lines.extend(
        skipped
            .iter()
            .map(|it| format!("Skipped {}: {}.", it.what, it.reason.trim_end_matches('.'))),
    );
    let verb = if *dry_run { "Would import" } else { "Imported" };
    lines.push(format!(
        "{verb} {}; {existing} imported before; {} skipped.",
        imported.len(),
        skipped.len()
    ));
    lines.join("\n")
}
