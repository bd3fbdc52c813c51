//! `whetstone tasks reject`.

use std::process::ExitCode;

use whetstone_core::{Caller, Result};
use whetstone_tasks::{Rejected, TaskId, Tasks};

use crate::cli::terminal::Terminal;
use crate::cli::{evidence, signals};

/// Take an accepted task off the landing branch, and send it back with a note
///
/// The branch is rebuilt without it, and must pass the checks. Tasks that need it come off too, and
/// wait for it. Your own commits on the branch stay.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  whetstone tasks reject t-4f7k2mq --note 'It must not change the public API'"
)]
pub struct Reject {
    task: TaskId,
    /// What is wrong, for the next agent
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: String,
}

impl Reject {
    pub fn run(self, tasks: &Tasks, caller: &Caller, terminal: Terminal) -> Result<ExitCode> {
        let caller = &Caller { cancel: signals::on_signal()?, ..caller.clone() };
        let refusal = match whetstone_tasks::reject(tasks, caller, &self.task, &self.note, None) {
            Ok(rejected) => return terminal.show(&rejected, describe),
            Err(refusal) => refusal,
        };
        for item in refusal.evidence.iter().filter(|item| item.is_unmet() && !terminal.json) {
            terminal.show(item, evidence::describe)?;
        }
        Err(refusal.error)
    }
}

fn describe(rejected: &Rejected) -> String {
    let Rejected { task, branch, head, saved_as, taken_off, waiting, warnings } = rejected;
    let mut lines = vec![format!("Rejected {task}. The next agent gets its work, and your note.")];
    if let (Some(branch), Some(head), Some(saved_as)) = (branch, head, saved_as) {
        lines.push(format!(
            "{branch} is now at {}. What it was is saved as {saved_as}.",
            head.short()
        ));
    }
    lines.extend(waiting.iter().map(|other| match taken_off.contains(other) {
        true => format!("{other} needs it, so it came off too, and waits."),
        false => format!("{other} waits for it."),
    }));
    lines.extend(warnings.iter().map(|warning| format!("Warning: {warning}")));
    lines.join("\n")
}
