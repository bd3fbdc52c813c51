//! `whetstone report`.

use std::process::ExitCode;

use serde::Serialize;
use whetstone_core::{Code, Error, Result};
use whetstone_forge::overview::Taken;
use whetstone_server::app::App;
use whetstone_tasks::markdown::{fenced, plain};
use whetstone_tasks::records::Setback;
use whetstone_work::queue::Records;
use whetstone_work::queue::remote::Team;
use whetstone_work::report::{Landed, Need, NeedKind, Pending, Run};
use whetstone_work::{Report, Role, StopReason};

use super::issues;
use super::terminal::{Terminal, cell};

/// How many tasks of one kind get a line. `--json` has them all.
const LISTED: usize = 30;
/// The same, for tasks that were not started.
const LISTED_PENDING: usize = 5;

/// Show what a shift of `whetstone work` landed, and what it needs from you
#[derive(clap::Args)]
#[command(after_help = "Examples:
  whetstone report
  whetstone report --markdown")]
pub struct Args {
    /// The shift's id [default: the latest]
    shift: Option<String>,
    /// Print Markdown, for a pull request
    #[arg(long)]
    markdown: bool,
    /// The team's server, for a shift that ran against one; the token is read from WHETSTONE_TOKEN
    #[arg(long, value_name = "URL")]
    server: Vec<String>,
}

pub fn run(app: &App, args: Args, terminal: Terminal) -> Result<ExitCode> {
    let (caller, client) = (terminal.caller(), super::work::team::connect(&args.server)?);
    let team = client.as_ref().map(|client| Team(client));
    let tasks: &dyn Records = match &team {
        Some(team) => team,
        None => app.tasks()?,
    };
    let report = whetstone_work::report(tasks, &app.workspace, &caller, args.shift.as_deref())?;
    let report = report.ok_or_else(|| {
        Error::new(Code::NotFound, "no shift has run here yet. Start one with `whetstone work`.")
    })?;
    let reply = Reply { issues: issues::of_report(&app.workspace, &report)?, report };
    terminal.show(&reply, |Reply { report, issues }| match args.markdown {
        true => markdown(report),
        false => text(report) + &issues::render(issues),
    })
}

#[derive(Serialize)]
struct Reply {
    #[serde(flatten)]
    report: Report,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    issues: Vec<Taken>,
}

/// One part of a report.
struct Section {
    heading: String,
    items: Vec<Item>,
    /// How many more there are.
    left_out: usize,
}

#[derive(Default)]
struct Item {
    id: String,
    title: String,
    /// Goes on the title's line.
    remark: String,
    /// Each gets a line of its own.
    details: Vec<String>,
    command: Option<String>,
}

pub fn text(report: &Report) -> String {
    let mut text = format!("{}\n", headline(report));
    text.extend(report.stop_detail.iter().chain(&report.notices).map(|it| quoted(it) + "\n"));
    for Section { heading, items, left_out } in sections(report) {
        text += &format!("\n{heading}\n");
        for Item { id, title, remark, details, command } in items {
            text += format!("  {id}  {}  {remark}", cell(&title, 72)).trim_end();
            text += "\n";
            text.extend(details.iter().map(|line| format!("      {}\n", cell(line, 300))));
            text.extend(command.map(|command| format!("      $ {command}\n")));
        }
        text.extend((left_out > 0).then(|| format!("  and {left_out} more\n")));
    }
    text += &format!("\n{}\n", effort(report));
    let folder = report.attempts.first().and_then(|attempt| attempt.transcript.parent());
    text.extend(folder.map(|folder| format!("Transcripts: {}\n", folder.display())));
    for work in &report.to_merge {
        text += &format!("To merge this work: git merge {}\n", work.branch);
    }
    text
}

fn markdown(report: &Report) -> String {
    let mut text = format!("{}\n", plain(&headline(report)));
    text.extend(
        report.stop_detail.iter().map(|detail| format!("\n{}\n", fenced("text", &quoted(detail)))),
    );
    text.extend(report.notices.iter().map(|notice| format!("\n{}\n", plain(notice))));
    for Section { heading, items, left_out } in sections(report) {
        text += &format!("\n### {}\n\n", plain(&heading));
        for Item { id, title, remark, details, command } in items {
            text += format!("- `{id}` {} {}", plain(&title), plain(&remark)).trim_end();
            text += "\n";
            text.extend(details.iter().map(|line| format!("  - {}\n", plain(line))));
            text.extend(command.map(|command| format!("  - `{command}`\n")));
        }
        text.extend((left_out > 0).then(|| format!("- and {left_out} more\n")));
    }
    format!("{text}\n{}\n", plain(&effort(report)))
}

/// `text` with a margin before each line but the first, so that a program's output in it cannot
/// pass for a part of the report.
fn quoted(text: &str) -> String {
    let lines: Vec<_> = text.lines().map(|line| cell(line, 2_000)).collect();
    lines.join("\n  | ")
}

fn headline(report: &Report) -> String {
    let time = duration(report.duration_s);
    let why = match report.stop_reason {
        None => return format!("Shift {} has been running for {time}.", report.shift),
        Some(StopReason::Done) => "no ready tasks were left",
        Some(StopReason::Time) => "it reached its time limit",
        Some(StopReason::Budget) => "it reached its token or cost limit",
        Some(StopReason::Waiting) => "it cannot go on without you",
        Some(StopReason::AgentFailed) => "the agent could not run",
        Some(StopReason::GateFailed) => "changes could not be checked or landed",
        Some(StopReason::Interrupted) => "it was interrupted",
    };
    format!("Shift {} ended after {time}: {why}.", report.shift)
}

fn sections(report: &Report) -> impl Iterator<Item = Section> {
    let mut sections = vec![section("Needs you", report.needs_you.iter().map(need), LISTED)];
    for (heading, tasks) in report.landings() {
        sections.push(section(&heading, tasks.into_iter().map(landed), LISTED));
    }
    for (heading, runs) in report.improvements() {
        sections.push(section(&heading, runs.into_iter().map(run_of_loop), LISTED));
    }
    sections.extend([
        section("Not kept", report.not_kept.iter().map(run_of_loop), LISTED),
        section("Unfinished, with the work saved", report.unfinished.iter().map(pending), LISTED),
        section("Not started", report.not_started.iter().map(pending), LISTED_PENDING),
    ]);
    sections.into_iter().filter(|section| !section.items.is_empty())
}

fn section(name: &str, items: impl ExactSizeIterator<Item = Item>, most: usize) -> Section {
    let total = items.len();
    Section {
        heading: format!("{name} ({total})"),
        items: items.take(most).collect(),
        left_out: total.saturating_sub(most),
    }
}

fn need(need: &Need) -> Item {
    let details = match need.setback {
        None if need.kind == NeedKind::Land => vec![need.text.clone()],
        None => need.text.lines().map(|question| format!("To review: {question}")).collect(),
        Some(Setback::Blocked) => vec![format!("The agent is blocked: {}", need.text)],
        Some(Setback::Attempts) => {
            vec![format!("All attempts failed. Last failure: {}", need.text)]
        }
        Some(Setback::NoProgress) => {
            vec![format!("The agent made no progress. Last failure: {}", need.text)]
        }
    };
    let holds_up = (need.blocks > 0).then(|| format!("(blocks {})", count(need.blocks, "task")));
    Item {
        id: need.task.to_string(),
        title: need.title.clone(),
        remark: holds_up.unwrap_or_default(),
        details,
        command: Some(need.command.clone()),
    }
}

fn landed(task: &Landed) -> Item {
    let attempts = (task.attempts > 1).then(|| format!("{} attempts", task.attempts));
    let kept = task.kept_by.as_ref().map(|name| format!("kept by {name}"));
    let facts = [task.known.known.clone()].into_iter().chain(attempts).chain(kept);
    let remark = format!("({})", Vec::from_iter(facts).join("; "));
    let (id, title, details) =
        (task.task.to_string(), task.title.clone(), task.known.doubts.clone());
    Item { id, title, remark, details, ..Item::default() }
}

fn run_of_loop(run: &Run) -> Item {
    let details = vec![run.result.clone()];
    Item { id: run.run.clone(), title: run.summary.clone(), details, ..Item::default() }
}

fn pending(task: &Pending) -> Item {
    let remark = match task.blocked_by.as_slice() {
        [] if task.state == whetstone_tasks::State::Open => String::new(),
        [] => format!("({})", task.state),
        [only] => format!("(blocked by {only})"),
        [first, rest @ ..] => format!("(blocked by {first} and {} more)", rest.len()),
    };
    let details = Vec::from_iter(task.sent_back.clone());
    Item {
        id: task.task.to_string(),
        title: task.title.clone(),
        remark,
        details,
        ..Item::default()
    }
}

fn effort(report: &Report) -> String {
    let turns = |role| report.count_of(role);
    let mut parts = vec![format!("{} by {}", count(turns(Role::Worker), "attempt"), report.agent)];
    parts.extend((turns(Role::Examiner) > 0).then(|| count(turns(Role::Examiner), "exam")));
    parts.extend((turns(Role::Reviewer) > 0).then(|| count(turns(Role::Reviewer), "review")));
    let agent_s = report.attempts.iter().filter_map(|attempt| attempt.duration_s).sum();
    parts.push(format!("{} of agent time", duration(agent_s)));
    parts.extend(match report.usage.tokens() {
        0 => None,
        tokens @ ..10_000 => Some(format!("{tokens} tokens")),
        tokens @ ..1_000_000 => Some(format!("{}k tokens", tokens / 1_000)),
        tokens => Some(format!("{:.1}M tokens", tokens as f64 / 1e6)),
    });
    parts.extend(report.usage.cost_usd.map(|cost| format!("${cost:.2}")));
    parts.join(", ") + "."
}

fn duration(seconds: u64) -> String {
    match seconds {
        ..60 => format!("{seconds} s"),
        60..3_600 => format!("{} min", seconds / 60),
        _ => format!("{} h {} min", seconds / 3_600, seconds % 3_600 / 60),
    }
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
