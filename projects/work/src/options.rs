//! What a shift is asked to do: its flags, over the frozen `[work]`, over the defaults.

use std::num::{NonZeroU32, NonZeroU64};
use std::time::Duration;

use whetstone_core::settings::{Command, Host, Reviewer, Work};
use whetstone_core::{Error, Result};
use whetstone_gate::Frozen;
use whetstone_gate::probe::DEFAULT_MUTANTS;
use whetstone_tasks::TaskId;
use whetstone_tasks::landing::DEFAULT_BRANCH;

use crate::agent::Agent;
use crate::agent::turn::Role;
use crate::filter::TaskFilter;
use crate::pace::Budget;

const MAX_JOBS: u32 = 64;

/// The beginnings of flags that would take an agent out of its sandbox, or that outlast the shift.
/// Claude Code keeps only the last `--settings`, and the sandbox is in the first.
const REFUSED_FLAGS: [&str; 8] = [
    "--dangerously",
    "--allow-dangerously",
    "--yolo",
    "--not-so-yolo",
    "--approve-for-me",
    "--trust",
    "--settings",
    "--permission-",
];
/// Settings and values that do the same, wherever in an argument they are.
const REFUSED_WORDS: [&str; 4] =
    ["danger-full-access", "bypassPermissions", "approvals_reviewer", "network_access"];

/// The settings of one shift, checked.
#[derive(Clone, Debug)]
pub struct Options {
    pub(crate) frozen: Frozen,
    pub(crate) agent: Agent,
    pub(crate) reviewer: Option<Agent>,
    pub(crate) examiner: Option<Agent>,
    /// The most mutants for each task.
    pub(crate) probe: u32,
    pub(crate) branch: String,
    pub(crate) jobs: usize,
    pub(crate) attempts: u32,
    pub(crate) attempt_timeout: Duration,
    pub(crate) length: Duration,
    pub(crate) budget: Budget,
    pub(crate) max_waiting: usize,
    pub(crate) filter: TaskFilter,
    pub(crate) network: bool,
    /// Gets the report at the end. Running it is left to whoever renders the report.
    pub notify: Option<Command>,
}

impl Options {
    /// What a person should know before a shift starts with these.
    pub fn warning(&self) -> Option<&'static str> {
        (self.network && self.agent.name() == Host::Codex.to_string()).then_some(
            "Codex's sandbox can read all of your files, keys included. With --network, its \
             commands can also send them anywhere.",
        )
    }

    /// Combines `flags` with the frozen settings. Refuses what would only fail later.
    pub fn new(flags: Work, frozen: Frozen, named: Vec<TaskId>) -> Result<Self> {
        Self::resolve(flags, frozen, named, &|program| which::which(program).is_ok())
    }

    fn resolve(
        flags: Work,
        frozen: Frozen,
        named: Vec<TaskId>,
        is_installed: &dyn Fn(&str) -> bool,
    ) -> Result<Self> {
        let work = overlay(flags, frozen.work.clone());
        let agent = worker(&work, is_installed)?;
        let reviewer = second_agent(Role::Reviewer, &work, Some(&agent))?;
        let examiner = second_agent(Role::Examiner, &work, Some(&agent))?;
        let budget = Budget {
            tokens: work.max_tokens.map(NonZeroU64::get),
            dollars: work.max_cost.map(|dollars| dollars.0),
        };
        [&agent]
            .into_iter()
            .chain(&reviewer)
            .chain(&examiner)
            .try_for_each(|it| check_measurable(budget, it))?;
        let count = |set: Option<NonZeroU32>, default| set.map_or(default, NonZeroU32::get);
        let jobs = count(work.jobs, 1);
        if jobs > MAX_JOBS {
            return refuse(format!("--jobs: {jobs} is too many. The limit is {MAX_JOBS}."));
        }
        let land_on = frozen.gate.land_on.clone();
        Ok(Self {
            agent,
            reviewer,
            examiner,
            probe: work.probe.unwrap_or(DEFAULT_MUTANTS),
            branch: work.onto.or(land_on).unwrap_or_else(|| DEFAULT_BRANCH.to_owned()),
            jobs: jobs as usize,
            attempts: count(work.attempts, 3),
            attempt_timeout: work.attempt_timeout.map_or(Duration::from_mins(45), |span| span.0),
            length: work.length.map_or(Duration::from_hours(8), |span| span.0),
            budget,
            max_waiting: count(work.max_waiting, 10) as usize,
            filter: TaskFilter { label: work.label.filter(|_| named.is_empty()), named },
            network: work.network,
            notify: work.notify,
            frozen,
        })
    }
}

/// A flag that names another agent also drops the frozen agent's arguments.
fn overlay(flags: Work, mut frozen: Work) -> Work {
    if flags.agent_command.is_some() || flags.agent.is_some_and(|it| Some(it) != frozen.agent) {
        if flags.agent_command.is_some() || frozen.agent.is_some() {
            frozen.agent_arg.clear();
        }
        (frozen.agent, frozen.agent_command) = (None, None);
    }
    if flags.reviewer.is_some() || flags.reviewer_command.is_some() {
        (frozen.reviewer, frozen.reviewer_command) = (None, None);
    }
    if flags.examiner.is_some() || flags.examiner_command.is_some() {
        (frozen.examiner, frozen.examiner_command) = (None, None);
    }
    Work {
        agent: flags.agent.or(frozen.agent),
        agent_command: flags.agent_command.or(frozen.agent_command),
        agent_arg: if flags.agent_arg.is_empty() { frozen.agent_arg } else { flags.agent_arg },
        reviewer: flags.reviewer.or(frozen.reviewer),
        reviewer_command: flags.reviewer_command.or(frozen.reviewer_command),
        examiner: flags.examiner.or(frozen.examiner),
        examiner_command: flags.examiner_command.or(frozen.examiner_command),
        probe: flags.probe.or(frozen.probe),
        onto: flags.onto.or(frozen.onto),
        jobs: flags.jobs.or(frozen.jobs),
        attempts: flags.attempts.or(frozen.attempts),
        attempt_timeout: flags.attempt_timeout.or(frozen.attempt_timeout),
        length: flags.length.or(frozen.length),
        max_tokens: flags.max_tokens.or(frozen.max_tokens),
        max_cost: flags.max_cost.or(frozen.max_cost),
        max_waiting: flags.max_waiting.or(frozen.max_waiting),
        label: flags.label.or(frozen.label),
        notify: flags.notify.or(frozen.notify),
        network: flags.network || frozen.network,
    }
}

fn worker(work: &Work, is_installed: &dyn Fn(&str) -> bool) -> Result<Agent> {
    if let Some(arg) = work.agent_arg.iter().find(|arg| lifts_the_sandbox(arg)) {
        return refuse(format!(
            "--agent-arg: {arg:?} could let the agent out of its sandbox. If it needs to download \
             a dependency, pass --network instead."
        ));
    }
    match (work.agent, &work.agent_command) {
        (Some(_), Some(_)) => refuse("[work]: set agent or agent_command, not both."),
        (None, Some(_)) if !work.agent_arg.is_empty() => refuse(
            "--agent-arg cannot be used with --agent-command. Put the arguments in the command.",
        ),
        (None, Some(command)) => Ok(Agent::command(command)),
        (Some(name), None) => host(&name.to_string(), work.agent_arg.clone()),
        (None, None) => host(only_installed_host(is_installed)?, work.agent_arg.clone()),
    }
}

fn lifts_the_sandbox(arg: &str) -> bool {
    REFUSED_FLAGS.iter().any(|flag| arg.starts_with(flag))
        || REFUSED_WORDS.iter().any(|word| arg.contains(word))
}

fn only_installed_host(is_installed: &dyn Fn(&str) -> bool) -> Result<&'static str> {
    let installed: Vec<_> = Agent::hosts().filter(|name| is_installed(name)).collect();
    match installed[..] {
        [only] => Ok(only),
        [] => refuse(format!(
            "no agent was found on PATH. Install {}, or pass --agent-command.",
            Agent::hosts().collect::<Vec<_>>().join(" or ")
        )),
        _ => refuse(format!(
            "more than one agent is installed. Choose one with --agent {}.",
            installed.join(" or --agent ")
        )),
    }
}

/// The examiner of a change that no shift has made. By default it is the agent that a shift would have.
pub(crate) fn lone_examiner(flags: Work, frozen: &Frozen) -> Result<Agent> {
    let work = overlay(flags, frozen.work.clone());
    let worker = worker(&work, &|program| which::which(program).is_ok()).ok();
    second_agent(Role::Examiner, &work, worker.as_ref())?.map_or_else(
        || refuse("--task needs an examiner. Pass --examiner codex, --examiner claude or --examiner-command."),
        Ok,
    )
}

/// The reviewer or the examiner. It gets the worker's arguments only if it is the same program.
fn second_agent(role: Role, work: &Work, worker: Option<&Agent>) -> Result<Option<Agent>> {
    let chosen = match role {
        Role::Examiner => (work.examiner, &work.examiner_command),
        Role::Reviewer | Role::Worker => (work.reviewer, &work.reviewer_command),
    };
    let name = match chosen {
        (Some(_), Some(_)) => {
            return refuse(format!("[work]: set {role} or {role}_command, not both."));
        }
        (None, Some(command)) => return Ok(Some(Agent::command(command))),
        (None, None) => return Ok(worker.filter(|_| work.agent_command.is_none()).cloned()),
        (Some(Reviewer::None), None) => return Ok(None),
        (Some(Reviewer::Codex), None) => Host::Codex.to_string(),
        (Some(Reviewer::Claude), None) => Host::Claude.to_string(),
    };
    let args = worker.filter(|it| it.name() == name).map(|it| it.args.clone());
    host(&name, args.unwrap_or_default()).map(Some)
}

fn host(name: &str, args: Vec<String>) -> Result<Agent> {
    Agent::host(name, args).ok_or_else(|| Error::internal(format!("{name} has no adapter")))
}

/// Refuses a cap on something that `agent` does not report.
fn check_measurable(budget: Budget, agent: &Agent) -> Result<()> {
    let meters = agent.meters();
    let (flag, figure) = match budget {
        Budget { tokens: Some(_), .. } if !meters.tokens => ("--max-tokens", "tokens"),
        Budget { dollars: Some(_), .. } if !meters.cost => ("--max-cost", "cost"),
        _ => return Ok(()),
    };
    let instead = if meters.tokens { "--max-tokens" } else { "--for" };
    refuse(format!(
        "{flag} cannot be enforced, because {agent} does not report its {figure}. Use {instead} instead."
    ))
}

fn refuse<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::invalid_arguments(message))
}

#[cfg(test)]
mod tests;
