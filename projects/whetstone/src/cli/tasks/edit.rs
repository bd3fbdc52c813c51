use std::path::PathBuf;
use std::process::ExitCode;

use whetstone_core::settings::ReportFormat;
use whetstone_core::{Caller, Code, Error, Result, files};
use whetstone_tasks::contract::Criterion;
use whetstone_tasks::put::{self, Draft};
use whetstone_tasks::{TaskId, Tasks};

use super::words::standing;
use crate::cli::terminal::Terminal;

/// Add a task
#[derive(clap::Args)]
#[command(after_help = "Example:
  whetstone tasks add 'Parse ISO dates' --prompt 'In src/dates.js.' \\
    --check 'npm test -- dates' --criterion 'The README shows an example'

For timeouts, or separate instructions for the agent and the reviewer, use `whetstone call task_put`.")]
pub struct Add {
    title: String,
    #[command(flatten)]
    fields: Fields,
}

/// Change a task
///
/// Changing the title, the prompt or the criteria creates a new version of the task, and an agent that
/// has claimed it loses the claim.
///
/// Any --check, --test or --criterion replaces all the criteria. --label and --depends-on replace
/// their lists too. To empty a list, give an empty value, as in --label ''.
#[derive(clap::Args)]
pub struct Revise {
    task: TaskId,
    /// A new title
    #[arg(long)]
    title: Option<String>,
    /// Fail unless the task is at this version
    #[arg(long, value_name = "N")]
    expected_version: Option<u32>,
    /// Add dependencies
    #[arg(long, value_name = "TASK", value_delimiter = ',')]
    add_depends_on: Option<Vec<String>>,
    /// Remove dependencies
    #[arg(long, value_name = "TASK", value_delimiter = ',')]
    remove_depends_on: Option<Vec<String>>,
    /// Add a label; agents skip a task labelled whetstone:hold
    #[arg(long, value_name = "LABEL")]
    add_label: Option<Vec<String>>,
    /// Remove a label
    #[arg(long, value_name = "LABEL")]
    remove_label: Option<Vec<String>>,
    #[command(flatten)]
    fields: Fields,
}

#[derive(clap::Args)]
struct Fields {
    /// What the agent should do
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// Read the prompt from a file
    #[arg(long, value_name = "FILE", conflicts_with = "prompt")]
    prompt_file: Option<PathBuf>,
    /// Require this command to exit with 0; may be repeated
    #[arg(long, value_name = "COMMAND")]
    check: Option<Vec<String>>,
    /// Require the output of each --check to match this
    #[arg(long, value_name = "REGEX", requires = "check")]
    must_match: Option<String>,
    /// Read each --check's test report, in this format: junit, libtest, go or jest
    #[arg(long, value_name = "FORMAT", requires = "check")]
    report: Option<ReportFormat>,
    /// Require the repository's tests that match GLOB to pass; may be repeated
    #[arg(long, value_name = "GLOB")]
    test: Option<Vec<String>>,
    /// Existing tests that the task is expected to change or remove; may be repeated
    #[arg(long, value_name = "GLOB")]
    changes_tests: Option<Vec<String>>,
    /// Require a reviewer to confirm this; may be repeated
    #[arg(long, value_name = "TEXT")]
    criterion: Option<Vec<String>>,
    /// Tasks that must be done first
    #[arg(long, value_name = "TASK", value_delimiter = ',')]
    depends_on: Option<Vec<String>>,
    /// Tasks with lower numbers are taken first [default: 2]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    priority: Option<i32>,
    /// A label to filter by; may be repeated
    #[arg(long)]
    label: Option<Vec<String>>,
}

impl Add {
    pub fn run(self, tasks: &Tasks, caller: &Caller, terminal: Terminal) -> Result<ExitCode> {
        store(tasks, caller, Draft { title: Some(self.title), ..self.fields.draft()? }, terminal)
    }
}

impl Revise {
    pub fn run(self, tasks: &Tasks, caller: &Caller, terminal: Terminal) -> Result<ExitCode> {
        let Self { task, expected_version, .. } = self;
        let change = Draft {
            title: self.title,
            add_depends_on: self.add_depends_on,
            remove_depends_on: self.remove_depends_on,
            add_labels: self.add_label,
            remove_labels: self.remove_label,
            ..self.fields.draft()?
        };
        if change == Draft::default() {
            return Err(Error::invalid_arguments(
                "no change was given. See `whetstone tasks revise --help`.",
            ));
        }
        store(tasks, caller, Draft { id: Some(task), expected_version, ..change }, terminal)
    }
}

pub fn set_cancelled(
    tasks: &Tasks,
    caller: &Caller,
    task: TaskId,
    cancel: bool,
    terminal: Terminal,
) -> Result<ExitCode> {
    store(
        tasks,
        caller,
        Draft { id: Some(task), cancel: Some(cancel), ..Draft::default() },
        terminal,
    )
}

fn store(tasks: &Tasks, caller: &Caller, mut draft: Draft, terminal: Terminal) -> Result<ExitCode> {
    if let (Some(id), None) = (&draft.id, draft.expected_version) {
        draft.expected_version = Some(whetstone_tasks::history(tasks, caller, id)?.task.version);
    }
    let stored = whetstone_tasks::put(tasks, caller, put::Request { tasks: vec![draft] }).map_err(
        |error| {
            let message =
                error.message.trim_start_matches("tasks[0]").trim_start_matches(['.', ':', ' ']);
            Error { message: message.to_owned(), ..error }
        },
    )?;
    terminal.show(&stored, |stored| {
        let line = |task: &put::Stored| {
            format!("{} {} (version {}).", task.id, standing(task.state), task.version)
        };
        stored.tasks.iter().map(line).collect()
    })
}

impl Fields {
    fn draft(self) -> Result<Draft> {
        let from_file = self.prompt_file.map(|file| {
            files::read_text(&file)?.ok_or_else(|| {
                Error::new(Code::NotFound, format!("there is no file {}.", file.display()))
            })
        });
        let gives_criteria =
            self.check.is_some() || self.test.is_some() || self.criterion.is_some();
        let commands = self.check.into_iter().flatten().map(|run| Criterion {
            text: format!("This passes: {run}"),
            run: Some(run),
            must_match: self.must_match.clone(),
            report: self.report,
            ..Criterion::default()
        });
        let tests = filled(self.test).into_iter().flatten().map(|glob| Criterion {
            text: format!("These tests pass: {glob}"),
            tests: vec![glob],
            ..Criterion::default()
        });
        let prose = filled(self.criterion)
            .into_iter()
            .flatten()
            .map(|text| Criterion { text, ..Criterion::default() });
        Ok(Draft {
            prompt: self.prompt.or(from_file.transpose()?),
            criteria: gives_criteria.then(|| commands.chain(tests).chain(prose).collect()),
            changes_tests: filled(self.changes_tests),
            depends_on: filled(self.depends_on),
            priority: self.priority,
            labels: filled(self.label),
            ..Draft::default()
        })
    }
}

fn filled(values: Option<Vec<String>>) -> Option<Vec<String>> {
    values.map(|values| values.into_iter().filter(|value| !value.is_empty()).collect())
}
