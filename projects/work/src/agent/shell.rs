//! Any other agent: a shell command that speaks only through its exit code and plain text.

use std::path::PathBuf;
use std::process::Command;

use whetstone_core::Result;
use whetstone_exec::process::Exit;
use whetstone_exec::sandbox::{Purpose, Reach, toolchain_of};
use whetstone_gate::Services;

use super::adapter::{Adapter, End, Event, Exited, Launch, Meters, Start};
use crate::usage::Usage;

/// `EX_TEMPFAIL`, by which a command says that it has hit a rate limit.
const RATE_LIMITED: i32 = 75;
const NOT_EXECUTABLE: i32 = 126;
const NOT_FOUND: i32 = 127;

#[derive(Debug)]
pub struct Shell;

impl Adapter for Shell {
    fn name(&self) -> &'static str {
        "a custom command"
    }

    fn meters(&self) -> Meters {
        Meters { tokens: false, cost: false }
    }

    fn launch(&self, start: &Start<'_>) -> Result<Launch> {
        let mut command = Command::new("sh");
        let (around, turn) = (start.around, start.turn);
        // An agent needs its provider, so it always has the network.
        let environment = around.environment(turn, true);
        command.arg("-c").args(start.args).envs(environment.variables());
        let mut services = None;
        if !around.judge.frozen().gate.services.is_empty() {
            // The task may be to mend the service, so the agent works without one that fails.
            let started = Services::start(&environment, turn.cancel).ok();
            services = started.and_then(|it| it.inspect_err(|it| (turn.activity)(&it.reason)).ok());
        }
        let jail = environment.jail(Reach {
            writable: &[around.reports()],
            readable: &start.args.iter().flat_map(|line| files_named_in(line)).collect::<Vec<_>>(),
            loopback: services.as_ref().map(Services::loopback),
            ..Reach::of(Purpose::Agent, turn.dir)
        })?;
        Ok(Launch { command, jail: Some(jail), services })
    }

    fn read_line(&self, _: &[u8], _: Usage) -> Option<Vec<Event>> {
        None
    }

    fn read_exit(&self, exited: &Exited<'_>) -> Vec<Event> {
        let end = match exited.exit {
            Exit::Code(0) => End::Finished,
            Exit::Code(RATE_LIMITED) => End::RateLimited,
            Exit::Code(NOT_EXECUTABLE | NOT_FOUND) => End::Unusable(exited.cause.to_owned()),
            _ => End::Failed(exited.cause.to_owned()),
        };
        vec![Event::Answered(exited.stdout.to_owned()), Event::Ended(end)]
    }
}

/// The files that a person's command names, such as its script, and the toolchains of its programs.
fn files_named_in(line: &str) -> Vec<PathBuf> {
    let absolute = |word: String| match word.strip_prefix("~/").or(word.strip_prefix("$HOME/")) {
        Some(rest) => Some(std::env::home_dir()?.join(rest)),
        None => Some(PathBuf::from(word)).filter(|path| path.is_absolute()),
    };
    let paths = shlex::split(line).into_iter().flatten().filter_map(absolute);
    paths.filter(|path| path.is_file()).flat_map(|path| [toolchain_of(&path), path]).collect()
}
