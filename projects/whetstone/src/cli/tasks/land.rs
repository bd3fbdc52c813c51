//! `whetstone tasks land`.

use std::process::ExitCode;

use serde::Serialize;
use whetstone_core::{Caller, Error, Result};
use whetstone_tasks::evidence::Evidence;
use whetstone_tasks::land::{self, Landed, Options};
use whetstone_tasks::landing::NotLanded;
use whetstone_tasks::{TaskId, Tasks};

use crate::cli::terminal::{Terminal, exit_code};
use crate::cli::{evidence, signals};

/// Merge accepted tasks into the current branch, if the result passes the checks
///
/// It is fine if a task's changes are still uncommitted in your working tree. Your other
/// uncommitted work is left alone.
#[derive(clap::Args)]
pub struct Land {
    #[arg(value_name = "TASK", required_unless_present = "all")]
    tasks: Vec<TaskId>,
    /// Land every accepted task that is not on the branch yet, dependencies first
    #[arg(long, conflicts_with = "tasks")]
    all: bool,
    /// Merge into this branch instead; it must not be checked out
    #[arg(long, value_name = "BRANCH")]
    onto: Option<String>,
    /// Do not run the checks on the merge; this is recorded
    #[arg(long)]
    no_verify: bool,
}

#[derive(Serialize)]
struct LandReply<'a> {
    ok: bool,
    /// If one task was asked for, its fields are also at the top level.
    #[serde(flatten)]
    only: Option<&'a Landed>,
    landed: &'a [Landed],
    /// Why the next one did not land. Those after it were not tried.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a Error>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    evidence: &'a [Evidence],
}

impl Land {
    pub fn run(self, tasks: &Tasks, caller: &Caller, terminal: Terminal) -> Result<ExitCode> {
        // Ctrl-C stops the checks. Once files are being written, they are finished first.
        let mut caller = caller.clone();
        caller.cancel = signals::on_signal()?;
        let caller = &caller;
        let options = Options { onto: self.onto, no_verify: self.no_verify };
        let ids = if self.all { land::unlanded(tasks, &options)? } else { self.tasks };
        let (mut landed, mut refusal) = (Vec::new(), None);
        for id in &ids {
            match land::land(tasks, caller, id, &options) {
                Ok(done) => landed.push(done),
                Err(NotLanded { mut error, evidence, blame }) => {
                    if ids.len() > 1 {
                        error.message = format!("{id} did not land: {}", error.message);
                    }
                    refusal = Some(NotLanded { error, evidence, blame });
                    break;
                }
            }
        }
        let reply = LandReply {
            ok: refusal.is_none(),
            only: landed.first().filter(|_| ids.len() == 1),
            landed: &landed,
            error: refusal.as_ref().map(|it| &it.error),
            evidence: refusal.as_ref().map_or(&[], |it| &it.evidence),
        };
        if terminal.json || reply.ok || !landed.is_empty() || !reply.evidence.is_empty() {
            terminal.show(&reply, describe)?;
        }
        match reply.error {
            Some(error) if !terminal.json => Err(error.clone()),
            _ => Ok(exit_code(reply.ok)),
        }
    }
}

fn describe(reply: &LandReply<'_>) -> String {
    let mut lines = Vec::new();
    for Landed { task, branch, head, merged, warnings, .. } in reply.landed {
        let branch = branch.as_deref().unwrap_or("HEAD");
        lines.push(match merged {
            true => format!("Landed {task}. {branch} is now at {}.", head.short()),
            false => format!("{branch} already has the changes of {task}."),
        });
        lines.extend(warnings.iter().map(|warning| format!("Warning: {warning}")));
    }
    lines.extend(reply.evidence.iter().filter(|item| item.is_unmet()).map(evidence::describe));
    if lines.is_empty() { "There is nothing to land.".to_owned() } else { lines.join("\n") }
}
