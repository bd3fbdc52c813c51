use std::collections::BTreeMap;
use std::io::{self, BufWriter};
use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;
use whetstone_core::{Caller, Result, files};
use whetstone_tasks::Tasks;
use whetstone_tasks::import::{ImportReport, Imported, Skipped};
use whetstone_tasks::records::HOLD_LABEL;

use crate::cli::terminal::cell;
use crate::cli::terminal::{Terminal, table};

const MOST_ROWS: usize = 1_000;
const MOST_IN_GROUP: usize = 30;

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

fn describe(ImportReport { dry_run, imported, existing, skipped }: &ImportReport) -> String {
    let row = |Imported { id, source, title, state, on_hold }: &Imported| {
        let id = id.as_ref().map_or("-".to_owned(), ToString::to_string);
        let state = format!("{state}{}", if on_hold.is_some() { " (on hold)" } else { "" });
        [id, cell(source, 60), state, cell(title, 80)]
    };
    let mut lines = Vec::new();
    if !imported.is_empty() {
        let rows = imported.iter().take(MOST_ROWS).map(row);
        lines.push(table(["ID", "FROM", "STATE", "TITLE"], rows));
        lines.extend(more_than(MOST_ROWS, imported.len()));
    }

    let mut held = BTreeMap::<_, Vec<_>>::new();
    for Imported { source, on_hold, .. } in imported {
        on_hold.iter().for_each(|reason| held.entry(reason).or_default().push(source));
    }
    for (reason, sources) in &held {
        lines.extend(group(format!("On hold because {reason}:"), sources));
    }
    if !held.is_empty() {
        lines.push(format!(
            "To take a task off hold: whetstone tasks revise TASK --remove-label {HOLD_LABEL}"
        ));
    }

    let mut left_out = BTreeMap::<_, Vec<_>>::new();
    for Skipped { kind, what, reason } in skipped {
        left_out.entry((kind, reason.trim_end_matches('.'))).or_default().push(what);
    }
    for ((kind, reason), things) in left_out {
        match things[..] {
            [what] => lines.push(format!("Skipped {what}: {reason}.")),
            _ => lines
                .extend(group(format!("Skipped {} {kind}s ({reason}):", things.len()), &things)),
        }
    }
    let verb = if *dry_run { "Would import" } else { "Imported" };
    let (imported, skipped) = (count_tasks(imported.len()), skipped.len());
    lines.push(format!("{verb} {imported}. Already here: {existing}. Skipped: {skipped}."));
    lines.join("\n")
}

fn count_tasks(count: usize) -> String {
    format!("{count} {}", if count == 1 { "task" } else { "tasks" })
}

fn group(heading: String, members: &[&String]) -> Vec<String> {
    let shown = members.iter().take(MOST_IN_GROUP).map(|member| format!("  {}", cell(member, 200)));
    [heading].into_iter().chain(shown).chain(more_than(MOST_IN_GROUP, members.len())).collect()
}

fn more_than(shown: usize, all: usize) -> Option<String> {
    (all > shown).then(|| format!("  and {} more (--json lists them all)", all - shown))
}
