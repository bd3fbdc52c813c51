//! What a shift is asked to do: its flags, over the frozen `[work]`, over the defaults.

use std::num::{NonZeroU32, NonZeroU64};
use std::time::Duration;

use whetstone_core::settings::{Command, Host, Reviewer, Work};
use whetstone_core::{Error, Result};
use whetstone_gate::Frozen;
use whetstone_tasks::TaskId;
use whetstone_tasks::landing::DEFAULT_BRANCH;
use whetstone_tasks::records::Task;

use crate::agent::Agent;

const MAX_JOBS: u32 = 64;

/// Arguments that would take an agent out of its sandbox, or that outlast the shift.
const REFUSED_ARGUMENTS: [&str; 6] = [
    "--dangerously",
    "--allow-dangerously",
    "--yolo",
    "--trust",
    "danger-full-access",
    "bypassPermissions",
];

/// The settings of one shift, checked.
#[derive(Clone, Debug)]
pub struct Options {
    pub(crate) frozen: Frozen,
    pub(crate) agent: Agent,
    pub(crate) reviewer: Option<Agent>,
    pub(crate) branch: String,
    pub(crate) jobs: usize,
    pub(crate) attempts: u32,
    pub(crate) attempt_timeout: Duration,
    pub(crate) length: Duration,
    pub(crate) max_tokens: Option<u64>,
    pub(crate) max_cost: Option<f64>,
    pub(crate) max_waiting: usize,
    pub(crate) label: Option<String>,
    /// If not empty, the only tasks to take.
    pub(crate) named: Vec<TaskId>,
    pub(crate) network: bool,
    /// Gets the report at the end. Running it is left to whoever renders the report.
    pub notify: Option<Command>,
}

impl Options {
    /// Refuses at once what would fail or go unmeasured later.
    pub fn new(flags: Work, frozen: Frozen, named: Vec<TaskId>) -> Result<Self> {
        let work = overlay(flags, frozen.work.clone());
        let agent = worker(&work)?;
        let reviewer = reviewer(&work, &agent)?;
        check_caps(&work, [&agent].into_iter().chain(&reviewer))?;
        let count = |set: Option<NonZeroU32>, default| set.map_or(default, NonZeroU32::get);
        let jobs = count(work.jobs, 1);
        if jobs > MAX_JOBS {
            return Err(Error::invalid_arguments(format!(
                "--jobs: {jobs} is too many; {MAX_JOBS} is the most."
            )));
        }
        let land_on = frozen.gate.land_on.clone();
        Ok(Self {
            agent,
            reviewer,
            branch: work.onto.or(land_on).unwrap_or_else(|| DEFAULT_BRANCH.to_owned()),
            jobs: jobs as usize,
            attempts: count(work.attempts, 3),
            attempt_timeout: work.attempt_timeout.map_or(Duration::from_mins(45), |span| span.0),
            length: work.length.map_or(Duration::from_hours(8), |span| span.0),
            max_tokens: work.max_tokens.map(NonZeroU64::get),
            max_cost: work.max_cost.map(|dollars| dollars.0),
            max_waiting: count(work.max_waiting, 10) as usize,
            label: work.label.filter(|_| named.is_empty()),
            named,
            network: work.network,
            notify: work.notify,
            frozen,
        })
    }

    /// Whether `task` is among those that the shift is for.
    pub(crate) fn covers(&self, task: &Task) -> bool {
        (self.named.is_empty() || self.named.contains(&task.id))
            && self.label.as_ref().is_none_or(|label| task.labels.contains(label))
    }
}

/// A flag that names another agent also sets aside the frozen agent's arguments.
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
    Work {
        agent: flags.agent.or(frozen.agent),
        agent_command: flags.agent_command.or(frozen.agent_command),
        agent_arg: if flags.agent_arg.is_empty() { frozen.agent_arg } else { flags.agent_arg },
        reviewer: flags.reviewer.or(frozen.reviewer),
        reviewer_command: flags.reviewer_command.or(frozen.reviewer_command),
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

fn worker(work: &Work) -> Result<Agent> {
    let is_refused = |arg: &&String| {
        let value = arg.rsplit('=').next().unwrap_or_default().trim_matches(['"', '\'']);
        REFUSED_ARGUMENTS.iter().any(|word| arg.starts_with(word) || value == *word)
    };
    if let Some(arg) = work.agent_arg.iter().find(is_refused) {
        return Err(Error::invalid_arguments(format!(
            "--agent-arg: {arg:?} would let the agent out of its sandbox. For a new dependency, pass --network."
        )));
    }
    match (work.agent, &work.agent_command) {
        (Some(_), Some(_)) => {
            Err(Error::invalid_arguments("[work]: set agent or agent_command, not both."))
        }
        (None, Some(_)) if !work.agent_arg.is_empty() => Err(Error::invalid_arguments(
            "--agent-arg is for codex and claude. Put the arguments into --agent-command.",
        )),
        (None, Some(command)) => Ok(Agent::Command(command.clone())),
        (Some(host), None) => Ok(Agent::Host { host, args: work.agent_arg.clone() }),
        (None, None) => Ok(Agent::Host { host: installed_host()?, args: work.agent_arg.clone() }),
    }
}

fn installed_host() -> Result<Host> {
    let is_installed = |host: Host| which::which(host.to_string()).is_ok();
    match (is_installed(Host::Codex), is_installed(Host::Claude)) {
        (true, false) => Ok(Host::Codex),
        (false, true) => Ok(Host::Claude),
        (true, true) => Err(Error::invalid_arguments(
            "both codex and claude are installed. Choose with --agent codex or --agent claude.",
        )),
        (false, false) => Err(Error::invalid_arguments(
            "neither codex nor claude is on PATH. Install one, or give --agent-command.",
        )),
    }
}

fn reviewer(work: &Work, worker: &Agent) -> Result<Option<Agent>> {
    let host = match (work.reviewer, &work.reviewer_command) {
        (Some(_), Some(_)) => {
            return Err(Error::invalid_arguments(
                "[work]: set reviewer or reviewer_command, not both.",
            ));
        }
        (None, Some(command)) => return Ok(Some(Agent::Command(command.clone()))),
        (Some(Reviewer::Codex), None) => Some(Host::Codex),
        (Some(Reviewer::Claude), None) => Some(Host::Claude),
        (Some(Reviewer::None), None) => None,
        (None, None) => worker.host(),
    };
    // One host's arguments mean nothing to the other.
    let args = if host == worker.host() { work.agent_arg.clone() } else { Vec::new() };
    Ok(host.map(|host| Agent::Host { host, args }))
}

fn check_caps<'a>(work: &Work, agents: impl Iterator<Item = &'a Agent>) -> Result<()> {
    for agent in agents {
        let (flag, figure, instead) = match agent.host() {
            None if work.max_tokens.is_some() => ("--max-tokens", "tokens", "--for"),
            None if work.max_cost.is_some() => ("--max-cost", "cost", "--for"),
            Some(Host::Codex) if work.max_cost.is_some() => ("--max-cost", "cost", "--max-tokens"),
            _ => continue,
        };
        return Err(Error::invalid_arguments(format!(
            "{flag} cannot be kept, because {agent} does not report its {figure}. Use {instead}."
        )));
    }
    Ok(())
}
