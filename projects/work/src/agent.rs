//! Running an agent for one turn: a prompt goes in, and the agent works until it stops.
//!
//! Each kind of agent has one file with an [`Adapter`], which starts its program and translates
//! its output. To add a host, write that file, list it in [`HOSTS`], and add its name to
//! [`settings::Host`]. Nothing that is learnt here is evidence about a task.

pub mod adapter;
pub mod transcript;
pub mod turn;

mod claude;
mod codex;
mod host;
mod listener;
mod shell;

use std::fmt;
use std::fs::{self, File};
use std::io::BufWriter;
use std::process::Command;

use whetstone_core::{Context, Result, settings};
use whetstone_exec::GIT_REDIRECTS;
use whetstone_exec::process::Run;

use crate::run_checks::Desk;
use adapter::{Adapter, Launch, Meters, Start};
use listener::Listener;
use transcript::Transcript;
use turn::{Conversation, Surroundings, Turn, TurnResult};

/// The agents that can be chosen by name.
const HOSTS: &[&dyn Adapter] = &[&codex::Codex, &claude::Claude];
/// An agent that prints more than this in one turn is stopped.
const MAX_OUTPUT_BYTES: usize = 256 << 20;
/// With these, an agent could change tasks, review its own work or push it.
const SECRETS: [&str; 4] = [
    "WHETSTONE_TOKEN",
    "WHETSTONE_REVIEWER_TOKEN",
    "WHETSTONE_FORGE_TOKEN",
    "WHETSTONE_DATABASE_URL",
];

/// A program that works on a prompt, with the user's arguments for it.
#[derive(Clone, Debug)]
pub struct Agent {
    adapter: &'static dyn Adapter,
    pub args: Vec<String>,
}

impl Agent {
    /// The names of the hosts, which are also those of their programs.
    pub fn hosts() -> impl Iterator<Item = &'static str> {
        HOSTS.iter().map(|adapter| adapter.name())
    }

    pub fn host(name: &str, args: Vec<String>) -> Option<Self> {
        let adapter = *HOSTS.iter().find(|adapter| adapter.name() == name)?;
        Some(Self { adapter, args })
    }

    pub fn command(line: &settings::Command) -> Self {
        Self { adapter: &shell::Shell, args: vec![line.as_str().to_owned()] }
    }

    pub fn name(&self) -> &'static str {
        self.adapter.name()
    }

    pub fn meters(&self) -> Meters {
        self.adapter.meters()
    }

    /// Whether it gets the tool `run_checks`. Otherwise the gate's services run beside it.
    pub fn has_run_checks(&self) -> bool {
        HOSTS.iter().any(|host| host.name() == self.name())
    }

    /// Runs one turn, which resumes `conversation` if that has begun.
    pub fn run(
        &self,
        around: &Surroundings<'_>,
        turn: &Turn<'_>,
        conversation: &mut Conversation,
    ) -> Result<TurnResult> {
        let reports = around.reports().join(turn.subject);
        fs::create_dir_all(&reports).cannot("create", &reports)?;
        let runner = turn.run_checks.filter(|_| self.has_run_checks());
        let desk = runner.map(|_| Desk::open()).transpose()?;
        let checks_server = desk.as_ref().map(Desk::server_command).transpose()?;
        let start = Start { around, turn, conversation, args: &self.args, checks_server };
        let Launch { mut command, jail, services: _services } = self.adapter.launch(&start)?;
        set_environment(command.env("WHETSTONE_REPORTS", reports), around, turn);
        let file = File::create(turn.transcript).cannot("write", turn.transcript)?;
        let transcript = Transcript::begin(BufWriter::new(file), turn.prompt);
        let mut listener = Listener::new(self.adapter, conversation, transcript, MAX_OUTPUT_BYTES);

        let stop = turn.cancel.child_token();
        let mut run = Run::new(command).input(turn.prompt.as_bytes()).timeout(turn.timeout);
        if let Some(jail) = &jail {
            run = run.jail(jail);
        }
        let exit = std::thread::scope(|scope| {
            let closing = stop.child_token();
            let _closes = closing.clone().drop_guard();
            if let Some((desk, runner)) = desk.as_ref().zip(runner) {
                scope.spawn(move || desk.serve(runner, &closing));
            }
            run.cancel(&stop).stream(|stream, bytes| {
                if let Some(doing) = listener.hear(stream, bytes) {
                    (turn.activity)(&doing);
                }
                if listener.is_flooded() {
                    stop.cancel();
                }
            })
        });
        Ok(listener.conclude(exit, turn.timeout))
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

fn set_environment(command: &mut Command, around: &Surroundings<'_>, turn: &Turn<'_>) {
    command.current_dir(turn.dir).env("PWD", turn.dir);
    for name in GIT_REDIRECTS.into_iter().chain(SECRETS) {
        command.env_remove(name);
    }
    command.env("WHETSTONE_ACTOR", around.actor).env("WHETSTONE_TASK", turn.subject);
    command.env("WHETSTONE_ATTEMPT", turn.attempt.to_string());
    command.env("WHETSTONE_ROLE", turn.role.to_string());
}
