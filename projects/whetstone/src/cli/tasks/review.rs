use std::io::{self, IsTerminal};
use std::process::ExitCode;

use serde_json::json;
use whetstone_core::{Caller, Code, Context, Error, Result, text};
use whetstone_tasks::evidence::{Evidence, Finding, Judgement, Verdict};
use whetstone_tasks::history::History;
use whetstone_tasks::records::Landed;
use whetstone_tasks::{State, TaskId, Tasks, review};

use super::show;
use super::words::standing;
use crate::cli::terminal::Terminal;

/// How much of the diff since a refusal is printed before the questions.
const SINCE_BYTES: usize = 16_000;

/// Review a task; without --pass or --fail, this asks you about each criterion
#[derive(clap::Args)]
#[command(after_help = "Examples:
  whetstone tasks review t-4f7k2mq
  whetstone tasks review t-4f7k2mq --pass c2 --evidence 'README.md has the example'")]
pub struct Review {
    task: TaskId,
    /// Criteria that are met
    #[arg(long, value_name = "CRITERION", value_delimiter = ',', requires = "evidence")]
    pass: Vec<String>,
    /// Criteria that are not met
    #[arg(long, value_name = "CRITERION", value_delimiter = ',', requires = "evidence")]
    fail: Vec<String>,
    /// The reason for your verdict
    #[arg(long, value_name = "TEXT")]
    evidence: Option<String>,
}

/// Accept that a task's latest change fails one criterion; the waiver is recorded
///
/// It covers the tests that failed, or for any other criterion, only that very change.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  whetstone tasks waive t-4f7k2mq gate:lint --reason 'It fails on main too'"
)]
pub struct Waive {
    task: TaskId,
    criterion: String,
    /// Why the failure is acceptable
    #[arg(long, value_name = "TEXT", required_unless_present = "withdraw")]
    reason: Option<String>,
    /// Take the waiver back, unless the task has been accepted
    #[arg(long, conflicts_with = "reason")]
    withdraw: bool,
}

impl Review {
    pub fn run(self, tasks: &Tasks, caller: &Caller, terminal: Terminal) -> Result<ExitCode> {
        let history = whetstone_tasks::history(tasks, caller, &self.task)?;
        let (id, state) = (&self.task, history.task.state);
        let to_review = history.to_review(caller.actor.is_person());
        let (execution, attempt) = to_review.ok_or_else(|| {
            let message = format!("task {id} {}, so there is nothing to review.", standing(state));
            Error::new(Code::InvalidState, message)
        })?;
        let evidence = self.evidence.unwrap_or_default();
        let passed = self.pass.into_iter().map(|criterion| (criterion, Judgement::Pass));
        let given =
            passed.chain(self.fail.into_iter().map(|criterion| (criterion, Judgement::Fail)));
        let mut verdicts: Vec<_> = given
            .map(|(criterion, verdict)| Finding {
                criterion: criterion.into(),
                verdict,
                evidence: evidence.clone(),
            })
            .collect();
        if verdicts.is_empty() {
            verdicts = ask(tasks, &history, &attempt.evidence)?;
        }
        let (execution, candidate) = (execution.id.clone(), Some(attempt.candidate.to_string()));
        let reply = whetstone_tasks::review(
            tasks,
            caller,
            review::Request { execution, verdicts, candidate, unchecked: Vec::new() },
        )?;
        terminal.show(&reply, |reply| match reply.state {
            State::Review => format!("{id} still needs a review of {}.", names(&reply.evidence)),
            state => what_next(id, state, reply.landed.as_ref()),
        })
    }
}

impl Waive {
    pub fn run(self, tasks: &Tasks, caller: &Caller, terminal: Terminal) -> Result<ExitCode> {
        let (id, criterion) = (&self.task, &self.criterion);
        let (task, done) = match &self.reason {
            Some(reason) => {
                (whetstone_tasks::waive(tasks, caller, id, criterion, reason)?, "Waived")
            }
            None => (
                whetstone_tasks::withdraw_waiver(tasks, caller, id, criterion)?,
                "Withdrew the waiver of",
            ),
        };
        terminal.show(&json!({"state": task.state, "task": task}), |_| {
            format!("{done} {criterion}. {}", what_next(&task.id, task.state, task.landed.as_ref()))
        })
    }
}

fn what_next(id: &TaskId, state: State, landed: Option<&Landed>) -> String {
    if let Some(Landed { branch, .. }) = landed {
        return format!("{id} is accepted, and landed on {}.", branch.as_deref().unwrap_or("HEAD"));
    }
    match state {
        State::Accepted => format!("{id} is accepted. Merge it with `whetstone tasks land {id}`."),
        State::Verifying => {
            format!(
                "{id} is being landed. To wait for the result, run `whetstone tasks wait {id}`."
            )
        }
        State::Claimed => format!("{id} is back with the agent that claimed it."),
        state => format!("{id} {}.", standing(state)),
    }
}

fn pending(evidence: &[Evidence]) -> impl Iterator<Item = &Evidence> {
    let is_open = |item: &Evidence| item.verdict == Verdict::Pending || item.is_refused();
    evidence.iter().filter(move |item| is_open(item) && item.waiver.is_none())
}

fn names(evidence: &[Evidence]) -> String {
    pending(evidence).map(|item| item.criterion.to_string()).collect::<Vec<_>>().join(", ")
}

fn ask(tasks: &Tasks, history: &History, evidence: &[Evidence]) -> Result<Vec<Finding>> {
    if !io::stdin().is_terminal() {
        return Err(Error::invalid_arguments(format!(
            "there is no terminal to ask on. Use --pass or --fail, with --evidence, to decide {}.",
            names(evidence)
        )));
    }
    let (id, version) = (&history.task.id, history.current());
    let task = show::describe(history, version, history.latest(), &[]);
    eprintln!("{}\nTo see the change, run `whetstone tasks show {id} --diff`.", text::inert(&task));
    if let Some(diff) = whetstone_tasks::diff_since_refusal(tasks, history, SINCE_BYTES) {
        let changes = if diff.text.is_empty() { "Nothing." } else { diff.text.trim_end() };
        eprintln!("\nChanged since a reviewer last rejected it:\n{}", text::inert(changes));
        if diff.truncated {
            eprintln!("For the rest, run `whetstone tasks show {id} --diff --since-refusal`.");
        }
    }
    let mut verdicts = Vec::new();
    for item in pending(evidence) {
        let own = version.contract.criteria.iter().find(|own| own.name() == item.criterion);
        let asked = own.map(|own| &*own.text).or(item.text.as_deref()).unwrap_or_default();
        eprintln!("\n{}: {}", item.criterion, text::inert(asked));
        let verdict = match answer("Pass? [y/n/skip]")?.to_lowercase().as_str() {
            "y" | "yes" => Judgement::Pass,
            "n" | "no" => Judgement::Fail,
            _ => continue,
        };
        let evidence = answer("Reason:")?;
        verdicts.push(Finding { criterion: item.criterion.clone(), verdict, evidence });
    }
    if verdicts.is_empty() { Err(nothing_recorded()) } else { Ok(verdicts) }
}

/// Asks until there is an answer.
fn answer(question: &str) -> Result<String> {
    let mut answer = String::new();
    while answer.trim().is_empty() {
        eprint!("{question} ");
        if io::stdin().read_line(&mut answer).cannot("read", "the answer")? == 0 {
            return Err(nothing_recorded());
        }
    }
    Ok(answer.trim().to_owned())
}

fn nothing_recorded() -> Error {
    Error::new(Code::NotConfirmed, "no verdict was recorded.")
}
