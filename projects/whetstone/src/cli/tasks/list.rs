use std::process::ExitCode;
use std::time::SystemTime;

use whetstone_core::{Caller, Error, Result, text};
use whetstone_store::Timestamp;
use whetstone_tasks::overview::{Entry, Filter, Group, Overview};
use whetstone_tasks::{State, Tasks};

use super::words::need_in_words;
use crate::cli::terminal::{Terminal, cell, table};

/// How many tasks of each group `whetstone tasks` shows.
const BRIEF: usize = 10;

/// List tasks: those that need you first, then failed, accepted and other tasks
#[derive(Default, clap::Args)]
pub struct List {
    /// Only tasks in this state: open, claimed, verifying, review, accepted, cancelled or closed_unverified
    #[arg(long, value_parser = state)]
    state: Option<State>,
    /// Only tasks that can be claimed now
    #[arg(long)]
    ready: bool,
    /// Only tasks with this label
    #[arg(long)]
    label: Option<String>,
    /// Only tasks with all these words in their title, prompt, criteria or labels
    #[arg(long, value_name = "TEXT")]
    query: Option<String>,
    /// Show at most N tasks [default: all]
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
    /// Whether to show only the first few of each group.
    #[arg(skip)]
    is_brief: bool,
}

impl List {
    /// What `whetstone tasks` shows.
    pub fn brief() -> Self {
        Self { is_brief: true, ..Self::default() }
    }

    pub fn run(self, tasks: &Tasks, caller: &Caller, terminal: Terminal) -> Result<ExitCode> {
        let Self { state, ready, label, query, limit, is_brief } = self;
        if limit == Some(0) {
            return Err(Error::invalid_arguments("--limit must be 1 or more."));
        }
        let limit = limit.map_or(usize::MAX, |limit| limit as usize);
        let is_narrowed = state.is_some() || ready || label.is_some() || query.is_some();
        let filter =
            Filter { state, ready: ready.then_some(true), label, query, ..Filter::default() };
        let length = if is_brief && !terminal.json { BRIEF } else { usize::MAX };
        let found = whetstone_tasks::overview(tasks, caller, &filter, length)?;
        if terminal.json {
            return terminal.show(&found.into_list(limit), |_| String::new());
        }
        terminal.show(&(), |()| match found.sections.is_empty() {
            true if is_narrowed => "No task matches.".to_owned(),
            true => {
                "No tasks yet. Create some with `whetstone tasks add` or `whetstone tasks import`."
                    .to_owned()
            }
            false => describe(&found, limit),
        })
    }
}

fn state(name: &str) -> Result<State, String> {
    name.parse().map_err(|_| text::nearest(name, State::ALL.iter().map(|state| state.as_str())))
}

/// A table, and below it what does not fit a row: why a task failed, and what it waits for.
fn describe(found: &Overview, limit: usize) -> String {
    let all = found.sections.iter().flat_map(|it| it.entries.iter().map(|entry| (it.group, entry)));
    let shown: Vec<_> = all.take(limit).collect();
    let rows = shown.iter().map(|(group, entry)| row(*group, entry));
    let rows = table(["ID", "STATE", "PRIORITY", "CHANGED", "TITLE", "LABELS"], rows);
    let total: u64 = found.totals.values().sum();
    let is_cut = found.sections.iter().any(|section| section.next_cursor.is_some());
    let rest = if is_cut { " Run `whetstone tasks list` to see them all." } else { "" };
    let remarks: String = shown.iter().flat_map(|(_, entry)| remarks(entry)).collect();
    format!("{rows}\nShowing {} of {total}.{rest}{remarks}", shown.len())
}

fn row(group: Group, entry: &Entry) -> [String; 6] {
    let task = &entry.task;
    let holder = task.holder.as_ref().map(|holder| cell(holder, 20));
    let marks = entry.mark().map(str::to_owned).into_iter().chain(holder);
    let marks = marks.collect::<Vec<_>>().join(", ");
    let state = match group {
        Group::SetAside => format!("{} (needs you)", task.state),
        Group::Failed if marks.is_empty() => format!("{} (failed)", task.state),
        Group::Failed => format!("{} (failed, {marks})", task.state),
        _ if marks.is_empty() => task.state.to_string(),
        _ => format!("{} ({marks})", task.state),
    };
    let (priority, changed) = (task.priority.to_string(), ago(entry.changed_at));
    let (title, labels) = (cell(&task.title, 80), cell(&task.labels.join(", "), 40));
    [task.id.to_string(), state, priority, changed, title, labels]
}

fn remarks(entry: &Entry) -> impl Iterator<Item = String> {
    let id = &entry.task.id;
    let need = entry
        .task
        .needs_person
        .iter()
        .map(move |need| format!("\n{id} needs you. {}", cell(&need_in_words(need), 300)));
    let failure = entry
        .failure
        .iter()
        .filter(|_| entry.task.needs_person.is_none())
        .map(move |why| format!("\n{id} failed: {}", cell(why, 300)));
    let titles: Vec<_> = entry.blockers.iter().map(|blocker| cell(&blocker.title, 60)).collect();
    let blockers = (!titles.is_empty() && entry.task.state == State::Open)
        .then(|| format!("\n{id} waits for: {}", cell(&titles.join("; "), 300)));
    let stalled = entry.task.stalled.iter().map(move |why| format!("\n{id}: {why}"));
    need.chain(failure).chain(blockers).chain(stalled)
}

/// How long ago `then` was, roughly.
fn ago(then: Timestamp) -> String {
    let minutes = Timestamp::from(SystemTime::now()).since(then).as_secs() / 60;
    match minutes {
        0..2 => "just now".to_owned(),
        2..120 => format!("{minutes} min ago"),
        120..2_880 => format!("{} h ago", minutes / 60),
        _ => format!("{} days ago", minutes / 1_440),
    }
}
