//! `whetstone work`.

pub(super) mod team;

mod display;

use std::num::{NonZeroU32, NonZeroU64};
use std::process::ExitCode;
use std::time::Duration;

use serde::Serialize;
use whetstone_core::settings::{Command, Dollars, Host, Network, Reviewer, Span, Work};
use whetstone_core::{Error, Result, text};
use whetstone_exec::process::Run;
use whetstone_forge::Ended;
use whetstone_forge::overview::Taken;
use whetstone_gate::Frozen;
use whetstone_server::app::App;
use whetstone_tasks::TaskId;
use whetstone_work::queue::Records;
use whetstone_work::queue::local::Local;
use whetstone_work::queue::remote::{Remote, Team};
use whetstone_work::report::NeedKind;
use whetstone_work::{Options, Plan, Report, Setting, StopReason, Usage, improve, work};

use super::terminal::{Terminal, cell, exit_code};
use super::{issues, signals};
use display::Display;

const NOTIFY_TIMEOUT: Duration = Duration::from_secs(60);

/// Let agents work through the ready tasks, and land what passes on a branch
///
/// Your checkout is never touched. Most flags can also be set under [work] in
/// .whetstone/config.toml, and take effect after `whetstone freeze`.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  whetstone work --agent codex --jobs 2 --for 8h
  whetstone work --agent claude --agent-arg=--model=opus --max-cost 20
  whetstone work --issues --watch
  whetstone work --agent-command 'my-agent --yes' t-4f7k2mq")]
pub struct Args {
    /// Only these tasks [default: all]
    #[arg(value_name = "TASK")]
    tasks: Vec<TaskId>,
    /// The agent to run [default: the one that is installed]
    #[arg(long, value_name = "codex|claude", value_parser = host)]
    agent: Option<Host>,
    /// Run this shell command as the agent; it reads its prompt from standard input
    #[arg(long, value_name = "CMD", value_parser = command, conflicts_with = "agent")]
    agent_command: Option<Command>,
    /// Pass an argument, such as a model, to codex or claude; may be repeated
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    agent_arg: Vec<String>,
    /// The agent that reviews criteria with no command [default: same as --agent; none with --agent-command]
    #[arg(long, value_name = "codex|claude|none", value_parser = reviewer)]
    reviewer: Option<Reviewer>,
    /// Run this shell command as the reviewer; it prints its verdicts as JSON
    #[arg(long, value_name = "CMD", value_parser = command, conflicts_with = "reviewer")]
    reviewer_command: Option<Command>,
    /// The agent that writes independent tests for each task [default: same as --agent; none with --agent-command]
    #[arg(long, value_name = "codex|claude|none", value_parser = examiner)]
    examiner: Option<Reviewer>,
    /// Run this shell command as the examiner; it writes test files in its directory
    #[arg(long, value_name = "CMD", value_parser = command, conflicts_with = "examiner")]
    examiner_command: Option<Command>,
    /// Plant up to N faults in each change, to see whether a test notices; 0 turns this off [default: 12]
    #[arg(long, value_name = "N")]
    probe: Option<u32>,
    /// The branch that tasks land on [default: gate.land_on, else whetstone/landed]
    #[arg(long, value_name = "BRANCH")]
    onto: Option<String>,
    /// Build the landing branch on this branch or commit [default: what is checked out]
    #[arg(long, value_name = "REF", conflicts_with = "server")]
    from: Option<String>,
    /// How many agents run at once [default: 1]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroU32>,
    /// How many attempts each task gets [default: 3]
    #[arg(long, value_name = "N")]
    attempts: Option<NonZeroU32>,
    /// How long one attempt may take [default: 45m]
    #[arg(long, value_name = "TIME")]
    attempt_timeout: Option<Span>,
    /// How long the shift may take [default: 8h]
    #[arg(long = "for", value_name = "TIME")]
    length: Option<Span>,
    /// Start no agent once this many tokens have been used
    #[arg(long, value_name = "N")]
    max_tokens: Option<NonZeroU64>,
    /// Start no agent once this many dollars have been spent
    #[arg(long, value_name = "USD")]
    max_cost: Option<Dollars>,
    /// Start no task while this many are waiting for you [default: 10]
    #[arg(long, value_name = "N")]
    max_waiting: Option<NonZeroU32>,
    /// Only tasks with this label
    #[arg(long, conflicts_with = "tasks")]
    label: Option<String>,
    /// Show the prompts and the order of the tasks, without starting an agent
    #[arg(long)]
    dry_run: bool,
    /// At the end, run this shell command with the report on standard input
    #[arg(long, value_name = "CMD", value_parser = command)]
    notify: Option<Command>,
    /// Let the agent use the network, for example to download a new dependency
    #[arg(long)]
    network: bool,
    /// Take tasks from a team's server, with the token in WHETSTONE_TOKEN; may be repeated
    #[arg(long, value_name = "URL", requires = "repo")]
    server: Vec<String>,
    /// The team's repository, which this machine fetches from and pushes candidates to
    #[arg(long, value_name = "GIT_URL", requires = "server")]
    repo: Option<String>,
    /// Take the labelled issues of GitHub or Gitea, and open a pull request for each
    #[arg(long, conflicts_with_all = ["tasks", "onto", "from", "label", "server", "improve"])]
    issues: bool,
    /// With --issues, go on waiting for issues, answers and reviews until a limit is reached
    #[arg(long, requires = "issues")]
    watch: bool,
    /// Run the improvement loop instead of tasks
    #[arg(long = "loop", conflicts_with_all = [
        "tasks", "reviewer", "reviewer_command", "examiner", "examiner_command", "probe", "onto", "from", "jobs", "attempts", "max_waiting", "label", "dry_run", "server",
    ])]
    improve: bool,
}

/// What `--json` prints.
#[derive(Serialize)]
struct Reply<'a> {
    shift: &'a str,
    stop_reason: Option<StopReason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stop_detail: Option<&'a str>,
    branch: &'a str,
    usage: Usage,
    landed: Vec<&'a TaskId>,
    review: Vec<&'a TaskId>,
    needs_person: Vec<&'a TaskId>,
    unfinished: Vec<&'a TaskId>,
    not_started: Vec<&'a TaskId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    kept: Vec<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    issues: Vec<Taken>,
    /// What could not be done on the forge.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    forge_errors: Vec<String>,
}

pub fn run(app: &App, args: Args, terminal: Terminal) -> Result<ExitCode> {
    if args.issues {
        return run_on_issues(app, &args, terminal);
    }
    let (caller, client) = (terminal.caller(), team::connect(&args.server)?);
    let team = client.as_ref().map(|client| Team(client));
    let tasks: &dyn Records = match &team {
        Some(team) => team,
        None => app.tasks()?,
    };
    let frozen = settings(app, team, &args)?;
    let options = Options::new(args.flags(), frozen.clone(), args.tasks.clone())?;
    if args.dry_run {
        return terminal.show(&whetstone_work::plan(tasks, &caller, &options)?, render_plan);
    }
    if let Some(warning) = options.warning() {
        eprintln!("Warning: {warning}");
    }
    let shift = {
        let (workspace, display) = (&app.workspace, Display::new());
        let setting = Setting { workspace, observer: &display, interrupt: &signals::on_signal()? };
        match team.zip(args.repo.as_deref()) {
            Some((team, url)) => {
                work(&Remote::new(team, url, workspace, &options)?, &options, setting)?
            }
            None if args.improve => improve(&app.evolution, &options, setting)?,
            None => work(
                &Local::new(app.tasks()?, workspace, frozen, args.from.as_deref())?,
                &options,
                setting,
            )?,
        }
    };
    conclude(app, tasks, &options, Ended { shift, failures: Vec::new() }, terminal)
}

fn run_on_issues(app: &App, args: &Args, terminal: Terminal) -> Result<ExitCode> {
    let workspace = &app.workspace;
    // SAFETY: a command starts with one thread.
    let connection = &unsafe { issues::connect(workspace)? };
    if args.dry_run {
        return terminal.show(&issues::Plan::of(connection, workspace)?, issues::Plan::render);
    }
    let (tasks, frozen) = (app.tasks()?, &settings(app, None, args)?);
    let shift = whetstone_forge::Shift { connection, tasks, frozen, watches: args.watch };
    let options = Options::new(shift.flags(workspace, args.flags())?, frozen.clone(), Vec::new())?;
    if let Some(warning) = options.warning() {
        eprintln!("Warning: {warning}");
    }
    let ended = shift.run(&options, workspace, &Display::new())?;
    conclude(app, tasks, &options, ended, terminal)
}

/// Shows the report on a shift that has ended, and passes it to `--notify`.
fn conclude(
    app: &App,
    tasks: &dyn Records,
    options: &Options,
    Ended { shift, failures }: Ended,
    terminal: Terminal,
) -> Result<ExitCode> {
    let report = whetstone_work::report(tasks, &app.workspace, &terminal.caller(), Some(&shift))?;
    let mut report = report.ok_or_else(|| Error::internal("the shift left no record"))?;
    report.notices.extend(failures.clone());
    let is_success = report.stop_reason.is_some_and(StopReason::is_orderly) && failures.is_empty();
    let issues = issues::of_report(&app.workspace, &report)?;
    let text = super::report::text(&report) + &issues::render(&issues);
    let reply = Reply { issues, forge_errors: failures, ..Reply::of(&report) };
    let shown = terminal.show(&reply, |_| text.clone());
    if let Some(command) = &options.notify {
        notify(command, &text::inert(&text));
    }
    shown.map(|_| exit_code(is_success))
}

/// The frozen settings of this clone, but with the team's gate if the tasks are a team's. A team
/// can also close the network, though not open it.
fn settings(app: &App, team: Option<Team<'_>>, args: &Args) -> Result<Frozen> {
    let mut own = Frozen::load(&app.workspace)?.unwrap_or_default();
    let shared = match team {
        Some(team) => team.gate()?,
        None => match app.team_tasks()?.filter(|_| !args.improve) {
            Some(tasks) => whetstone_tasks::team_gate(tasks)?.unwrap_or_default(),
            None => return Ok(own),
        },
    };
    if shared.sandbox.network == Network::Closed {
        if args.network {
            let message =
                "--network cannot be used, because the team's settings say network = false.";
            return Err(Error::invalid_arguments(message));
        }
        (own.sandbox.network, own.work.network) = (Network::Closed, false);
    }
    Ok(Frozen { gate: shared.gate, ..own })
}

impl Args {
    fn flags(&self) -> Work {
        Work {
            agent: self.agent,
            agent_command: self.agent_command.clone(),
            agent_arg: self.agent_arg.clone(),
            // The loop has no reviewer or examiner, so a frozen one must not stand in the way of a cap.
            reviewer: self.reviewer.or(self.improve.then_some(Reviewer::None)),
            reviewer_command: self.reviewer_command.clone(),
            examiner: self.examiner.or(self.improve.then_some(Reviewer::None)),
            examiner_command: self.examiner_command.clone(),
            probe: self.probe,
            onto: self.onto.clone(),
            jobs: self.jobs,
            attempts: self.attempts,
            attempt_timeout: self.attempt_timeout,
            length: self.length,
            max_tokens: self.max_tokens,
            max_cost: self.max_cost,
            max_waiting: self.max_waiting,
            label: self.label.clone(),
            notify: self.notify.clone(),
            network: self.network,
        }
    }
}

impl<'a> Reply<'a> {
    fn of(report: &'a Report) -> Self {
        let needs =
            |kind| report.needs_you.iter().filter(move |it| it.kind == kind).map(|need| &need.task);
        let was_started = |id: &&TaskId| report.attempts.iter().any(|it| it.subject == id.as_str());
        let unfinished = report.unfinished.iter().map(|it| &it.task);
        Self {
            shift: &report.shift,
            stop_reason: report.stop_reason,
            stop_detail: report.stop_detail.as_deref(),
            branch: &report.branch,
            usage: report.usage,
            landed: report.landed.iter().map(|it| &it.task).collect(),
            review: needs(NeedKind::Review).collect(),
            needs_person: needs(NeedKind::Retry).collect(),
            unfinished: unfinished.chain(needs(NeedKind::Land).filter(was_started)).collect(),
            not_started: report.not_started.iter().map(|it| &it.task).collect(),
            kept: report.kept.iter().map(|it| &*it.run).collect(),
            issues: Vec::new(),
            forge_errors: Vec::new(),
        }
    }
}

/// The shift is over and recorded, so a failure here is only a warning.
fn notify(line: &Command, report: &str) {
    let mut command = std::process::Command::new("sh");
    command.arg("-c").arg(line.as_str());
    let input = format!("{report}\n");
    match Run::new(command).input(input.as_bytes()).timeout(NOTIFY_TIMEOUT).capture() {
        Ok(output) if output.exit.success() => {}
        Ok(output) => {
            let said = text::inert(text::tail(text::decode(&output.stderr).trim(), 500));
            eprintln!("whetstone: the --notify command failed. {said}");
        }
        Err(error) => eprintln!("whetstone: the --notify command failed: {error}"),
    }
}

fn render_plan(plan: &Plan) -> String {
    let mut lines = Vec::new();
    for task in &plan.tasks {
        lines.push(format!("=== Prompt for {}\n\n{}", task.task, task.prompt));
        for (role, prompt) in
            [("examiner", &task.examiner_prompt), ("reviewer", &task.reviewer_prompt)]
        {
            lines.extend(
                prompt
                    .iter()
                    .map(|it| format!("=== Prompt for the {role} of {}\n\n{it}", task.task)),
            );
        }
    }
    let reviewer = plan.reviewer.as_deref().unwrap_or("you");
    lines.push("=== Plan\n".to_owned());
    let examiner = plan.examiner.as_deref().unwrap_or("none");
    lines.push(format!(
        "Agent: {}. Examiner: {examiner}. Reviewer: {reviewer}. Branch: {}.",
        plan.agent, plan.branch
    ));
    for (number, task) in (1..).zip(&plan.tasks) {
        lines.push(format!("{number:>3}. {}  {}", task.task, cell(&task.title, 100)));
        lines.extend(
            task.needs_person.iter().map(|why| format!("     You will have to review it: {why}.")),
        );
    }
    if plan.tasks.is_empty() {
        lines.push("No task is ready. Add one with `whetstone tasks add`.".to_owned());
    }
    if !plan.not_started.is_empty() {
        let ids: Vec<_> = plan.not_started.iter().map(TaskId::as_str).collect();
        lines.push(format!("Skipped (on hold, set aside or blocked): {}", ids.join(", ")));
    }
    lines.join("\n")
}

fn host(name: &str) -> Result<Host, &'static str> {
    name.parse().map_err(|_| "expected codex or claude. For another agent, use --agent-command")
}

fn reviewer(name: &str) -> Result<Reviewer, &'static str> {
    name.parse()
        .map_err(|_| "expected codex, claude or none. For another reviewer, use --reviewer-command")
}

pub fn examiner(name: &str) -> Result<Reviewer, &'static str> {
    name.parse()
        .map_err(|_| "expected codex, claude or none. For another examiner, use --examiner-command")
}

pub fn command(line: &str) -> Result<Command, &'static str> {
    line.to_owned().try_into().map_err(|_| "the command is empty")
}
