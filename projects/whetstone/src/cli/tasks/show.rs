use std::process::ExitCode;

use serde_json::json;
use whetstone_core::{Caller, Code, Error, Result, text};
use whetstone_tasks::contract::{Criterion, Role};
use whetstone_tasks::history::{History, Version};
use whetstone_tasks::list::{self, Summary};
use whetstone_tasks::records::{Attempt, Event, Execution, HOLD_LABEL};
use whetstone_tasks::{State, TaskId, Tasks};

use super::cell;
use crate::cli::evidence::{self, indent};
use crate::cli::terminal::{Terminal, table};

const DIFF_BYTES: usize = 16 << 20;

/// List tasks, most urgent first
#[derive(Default, clap::Args)]
pub struct List {
    /// Only those that are open, claimed, verifying, review, accepted, cancelled or closed_unverified
    #[arg(long, value_parser = state)]
    state: Option<State>,
    /// Only those that can be claimed now
    #[arg(long)]
    ready: bool,
    /// Only those with this label
    #[arg(long)]
    label: Option<String>,
    /// Only those with this text in their title, prompt or criteria
    #[arg(long, value_name = "TEXT")]
    query: Option<String>,
    /// At most this many [default: all]
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
}

/// Show a task with its contract, evidence and events
#[derive(clap::Args)]
pub struct Show {
    task: TaskId,
    /// An earlier version of its contract
    #[arg(long, value_name = "N", conflicts_with_all = ["diff", "log"])]
    version: Option<u32>,
    /// An earlier attempt
    #[arg(long, value_name = "N", conflicts_with = "version")]
    attempt: Option<u32>,
    /// Instead, print what its candidate changes
    #[arg(long)]
    diff: bool,
    /// Instead, print the whole log of a criterion's command
    #[arg(long, value_name = "CRITERION", conflicts_with = "diff")]
    log: Option<String>,
}

impl List {
    pub fn run(self, tasks: &Tasks, caller: &Caller, terminal: Terminal) -> Result<ExitCode> {
        let Self { state, ready, label, query, limit } = self;
        let (ready, limit) = (ready.then_some(true), limit.or(Some(u32::MAX)));
        let mut request = list::Request { state, ready, label, query, limit, cursor: None };
        let mut all = whetstone_tasks::list(tasks, caller, request.clone())?;
        while let Some(left) =
            limit.map(|limit| limit - all.tasks.len() as u32).filter(|it| *it > 0)
            && all.next_cursor.is_some()
        {
            (request.limit, request.cursor) = (Some(left), all.next_cursor);
            let page = whetstone_tasks::list(tasks, caller, request.clone())?;
            all.tasks.extend(page.tasks);
            all.next_cursor = page.next_cursor;
        }
        terminal.show(&all, |all| {
            if all.tasks.is_empty() {
                return "No tasks. `whetstone tasks add` and `whetstone tasks import` make some."
                    .into();
            }
            let rows =
                table(["ID", "STATE", "PRIORITY", "TITLE", "LABELS"], all.tasks.iter().map(row));
            let stalled = all
                .tasks
                .iter()
                .filter_map(|it| Some(format!("\n{}: {}", it.id, it.stalled.as_ref()?)));
            format!("{rows}\n{} of {}{}", all.tasks.len(), all.total, stalled.collect::<String>())
        })
    }
}

impl Show {
    pub fn run(self, tasks: &Tasks, caller: &Caller, terminal: Terminal) -> Result<ExitCode> {
        let (id, history) = (&self.task, whetstone_tasks::history(tasks, caller, &self.task)?);
        let (contract, shown) = history.select(self.version, self.attempt)?;
        let no_candidate = || Error::new(Code::NotFound, format!("task {id} has no candidate."));
        let number = || shown.map(|(_, attempt)| attempt.number).ok_or_else(no_candidate);
        if self.diff {
            let diff = whetstone_tasks::diff(tasks, id, number()?, DIFF_BYTES)?;
            let rest = if diff.truncated { "\n[the rest is left out]" } else { "" };
            return terminal.show(&diff, |diff| format!("{}{rest}", diff.text));
        }
        if let Some(criterion) = &self.log {
            let log = whetstone_tasks::log(tasks, id, number()?, criterion)?;
            return terminal.show(&json!({"log": log}), |_| log);
        }
        terminal.show(&history, |history| describe(history, contract, shown))
    }
}

fn state(name: &str) -> Result<State, String> {
    name.parse().map_err(|_| text::nearest(name, State::ALL.iter().map(|state| state.as_str())))
}

fn row(task: &Summary) -> [String; 5] {
    let state = match &task.holder {
        _ if task.stalled.is_some() => "stalled".to_owned(),
        Some(holder) => format!("{} ({})", task.state, cell(holder, 20)),
        None if task.state == State::Open && task.labels.iter().any(|it| it == HOLD_LABEL) => {
            "open (on hold)".to_owned()
        }
        None if task.state == State::Open && !task.ready => "open (blocked)".to_owned(),
        None => task.state.to_string(),
    };
    let labels = cell(&task.labels.join(", "), 40);
    [task.id.to_string(), state, task.priority.to_string(), cell(&task.title, 80), labels]
}

pub fn describe(
    history: &History,
    version: &Version,
    shown: Option<(&Execution, &Attempt)>,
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
    let problem = shown.and_then(|(_, attempt)| attempt.problem.clone());
    let facts = [
        ("state", task.state.to_string()),
        ("stalled", history.stalled.clone().unwrap_or_default()),
        ("version", format!("{} of {}, {digest}", contract.version, task.version)),
        ("priority", task.priority.to_string()),
        ("labels", task.labels.join(", ")),
        ("depends on", ids(&task.depends_on)),
        ("blocked by", ids(&task.blocked_by)),
        ("held by", held.unwrap_or_default()),
        ("candidate", candidate.unwrap_or_default()),
        ("problem", problem.map(|problem| problem.message).unwrap_or_default()),
    ];
    let facts = facts.iter().filter(|(_, value)| !value.is_empty());
    let facts: String =
        facts.map(|(name, value)| format!("\n{name:<12}{}", cell(value, 1_000))).collect();

    let role = |role: &Role| {
        format!("{}\n{}", role.name, role.instructions.as_deref().unwrap_or_default())
    };
    let evidence = shown.map_or(&[][..], |(_, attempt)| &attempt.evidence);
    let sections = [
        ("Prompt", contract.prompt.clone()),
        ("Profile", contract.profile.as_ref().map(role)),
        ("Verifier", contract.verifier.as_ref().map(role)),
        ("Criteria", Some(contract.criteria.iter().map(criterion).collect())),
        ("Meant to change the tests", Some(contract.changes_tests.join("\n"))),
        ("Report", shown.and_then(|(_, attempt)| attempt.report.clone())),
        ("Evidence", Some(evidence.iter().map(evidence::describe).collect())),
        ("Events", Some(table(["AT", "WHAT", "BY", ""], history.events.iter().map(event)))),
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

fn criterion(criterion: &Criterion) -> String {
    let run = criterion.asked().into_iter().map(|run| indent(&run, "  $ "));
    let pattern = criterion.must_match.iter().map(|pattern| format!("  must match {pattern}\n"));
    format!("{}: {}\n{}", criterion.id, criterion.text, run.chain(pattern).collect::<String>())
}

fn event(event: &Event) -> [String; 4] {
    let [actor, text] = [&event.actor, &event.text].map(|it| it.as_deref().unwrap_or_default());
    [event.at.to_string(), event.kind.to_string(), cell(actor, 40), cell(text, 200)]
}
