use std::process::ExitCode;

use serde_json::json;
use whetstone_core::{Caller, Code, Error, Result};
use whetstone_tasks::contract::{Criterion, Role};
use whetstone_tasks::history::{History, Refusal, Version};
use whetstone_tasks::overview::{self, Blocker};
use whetstone_tasks::records::{Attempt, Event, Execution, Landed, Task};
use whetstone_tasks::{State, TaskId, Tasks, outcome};

use super::words::need_in_words;
use crate::cli::evidence::{self, indent};
use crate::cli::terminal::{Terminal, cell, table};

const DIFF_BYTES: usize = 16 << 20;
/// How many events are shown, from the end.
const EVENTS: usize = 20;

/// Show a task with its criteria, evidence and history
#[derive(clap::Args)]
pub struct Show {
    task: TaskId,
    /// Show an earlier version of the task
    #[arg(long, value_name = "N", conflicts_with_all = ["diff", "log"])]
    version: Option<u32>,
    /// Show an earlier attempt
    #[arg(long, value_name = "N", conflicts_with = "version")]
    attempt: Option<u32>,
    /// Print the diff of the submitted change instead
    #[arg(long)]
    diff: bool,
    /// With --diff, only what changed since a reviewer last rejected it
    #[arg(long, requires = "diff", conflicts_with = "attempt")]
    since_refusal: bool,
    /// Print the full output of a criterion's command instead
    #[arg(long, value_name = "CRITERION", conflicts_with = "diff")]
    log: Option<String>,
    /// Show every event, not only the last 20
    #[arg(long, conflicts_with_all = ["diff", "log"])]
    events: bool,
}

impl Show {
    pub fn run(self, tasks: &Tasks, caller: &Caller, terminal: Terminal) -> Result<ExitCode> {
        let (id, history) = (&self.task, whetstone_tasks::history(tasks, caller, &self.task)?);
        let (contract, shown) = history.select(self.version, self.attempt)?;
        let no_candidate =
            || Error::new(Code::NotFound, format!("nothing has been submitted for task {id} yet."));
        let number = || shown.map(|(_, attempt)| attempt.number).ok_or_else(no_candidate);
        if self.diff {
            let no_refusal = || {
                Error::new(
                    Code::NotFound,
                    format!("this clone has no rejected attempt of task {id} to compare with."),
                )
            };
            let diff = match self.since_refusal {
                true => whetstone_tasks::diff_since_refusal(tasks, &history, DIFF_BYTES)
                    .ok_or_else(no_refusal)?,
                false => whetstone_tasks::diff(tasks, id, number()?, DIFF_BYTES)?,
            };
            let rest = if diff.truncated { "\n[the rest is left out]" } else { "" };
            return terminal.show(&diff, |diff| format!("{}{rest}", diff.text));
        }
        if let Some(criterion) = &self.log {
            let log = whetstone_tasks::log(tasks, id, number()?, criterion)?;
            return terminal.show(&json!({"log": log}), |_| log);
        }
        let blockers = overview::blockers(tasks, &history.task.blocked_by)?;
        let events = events(&history, if self.events { usize::MAX } else { EVENTS });
        terminal.show(&history, |history| {
            format!(
                "{}\nEvents\n{}",
                describe(history, contract, shown, &blockers),
                indent(&events, "  ")
            )
        })
    }
}

/// A task at one version with one of its attempts, without its events.
pub fn describe(
    history: &History,
    version: &Version,
    shown: Option<(&Execution, &Attempt)>,
    blockers: &[Blocker],
) -> String {
    let (task, Version { contract, digest }) = (&history.task, version);
    let ids = |ids: &[TaskId]| ids.iter().map(TaskId::as_str).collect::<Vec<_>>().join(", ");
    let live = history.executions.last().filter(|execution| execution.ended.is_none());
    let held = live.map(|live| match live.lease_expires_at {
        Some(end) => format!("{} until {end}", live.holder),
        None => live.holder.clone(),
    });
    let candidate =
        shown.map(|(execution, attempt @ Attempt { candidate, number, changed_files, .. })| {
            let (candidate, base) = (candidate.short(), attempt.base(execution).short());
            format!("{candidate} on {base}, attempt {number}, files changed: {changed_files}")
        });
    let carried = shown.map(|(execution, _)| &execution.carried).filter(|paths| !paths.is_empty());
    let problem = shown.and_then(|(_, attempt)| attempt.problem.clone());
    let blockers: Vec<_> =
        blockers.iter().map(|it| format!("{} ({})", cell(&it.title, 60), it.id)).collect();
    let failure = outcome::failure(history).filter(|_| problem.is_none());
    let facts = [
        ("state", state(task)),
        ("note", history.notices.join(" ")),
        ("needs you", task.needs_person.iter().map(need_in_words).collect()),
        ("failed", failure.unwrap_or_default()),
        ("stalled", history.stalled.clone().unwrap_or_default()),
        ("version", format!("{} of {}, {digest}", contract.version, task.version)),
        ("priority", task.priority.to_string()),
        ("labels", task.labels.join(", ")),
        ("depends on", ids(&task.depends_on)),
        ("blocked by", blockers.join(", ")),
        ("claimed by", held.unwrap_or_default()),
        ("candidate", candidate.unwrap_or_default()),
        ("uncommitted", carried.map(|it| it.join(", ") + " (when claimed)").unwrap_or_default()),
        ("problem", problem.map(|problem| problem.message).unwrap_or_default()),
    ];
    let facts = facts.iter().filter(|(_, value)| !value.is_empty());
    let facts: String =
        facts.map(|(name, value)| format!("\n{name:<13}{}", cell(value, 1_000))).collect();

    let role = |role: &Role| {
        format!("{}\n{}", role.name, role.instructions.as_deref().unwrap_or_default())
    };
    let evidence = shown.map_or(&[][..], |(_, attempt)| &attempt.evidence);
    let on_merge = shown.map_or(&[][..], |(_, attempt)| &attempt.merge_evidence);
    let sections = [
        ("Prompt", contract.prompt.clone()),
        ("Instructions for the agent", contract.profile.as_ref().map(role)),
        ("Instructions for the reviewer", contract.verifier.as_ref().map(role)),
        ("Criteria", Some(contract.criteria.iter().map(criterion).collect())),
        ("Tests that it is expected to change", Some(contract.changes_tests.join("\n"))),
        ("What the agent says it did", shown.and_then(|(_, attempt)| attempt.report.clone())),
        ("Evidence", Some(evidence.iter().map(evidence::describe).collect())),
        ("After merging", Some(on_merge.iter().map(evidence::describe).collect())),
        ("Rejected in reviews", Some(history.refusals().iter().map(refusal).collect())),
    ];
    let sections = sections.into_iter().filter_map(|(heading, body)| {
        Some(format!(
            "\n{heading}\n{}",
            indent(&body.filter(|body| !body.trim().is_empty())?, "  ")
        ))
    });
    format!(
        "{}  {}{facts}\n{}",
        task.id,
        cell(&contract.title, 1_000),
        sections.collect::<String>()
    )
}

fn state(task: &Task) -> String {
    match (&task.landed, task.state) {
        (Some(Landed { branch, commit, verified }), _) => {
            let unjudged = if *verified { "" } else { ", without running the checks on the merge" };
            let branch = branch.as_deref().unwrap_or("HEAD");
            format!("accepted, landed on {branch} as {}{unjudged}", commit.short())
        }
        (None, State::Accepted) => "accepted, not landed".to_owned(),
        (None, state) => state.to_string(),
    }
}

fn refusal(Refusal { attempt, criterion, reviewer, evidence, .. }: &Refusal) -> String {
    format!("{criterion}, in attempt {attempt}, by {reviewer}\n{}", indent(evidence, "  "))
}

fn criterion(criterion: &Criterion) -> String {
    let run = criterion.asked().into_iter().map(|run| indent(&run, "  $ "));
    let pattern = criterion.must_match.iter().map(|pattern| format!("  must match {pattern}\n"));
    format!("{}: {}\n{}", criterion.id, criterion.text, run.chain(pattern).collect::<String>())
}

/// The `last` few events.
fn events(history: &History, last: usize) -> String {
    let earlier = history.events.len().saturating_sub(last);
    let rows = history.events[earlier..].iter().map(|it| event(history, it));
    let rows = table(["AT", "WHAT", "BY", ""], rows);
    if earlier == 0 {
        rows
    } else {
        format!("{earlier} earlier events are hidden. Use --events to see them.\n{rows}")
    }
}

fn event(history: &History, event: &Event) -> [String; 4] {
    let [actor, text] = [&event.actor, &event.text].map(|it| it.as_deref().unwrap_or_default());
    [event.at.to_string(), outcome::heading(history, event), cell(actor, 40), cell(text, 200)]
}
