//! Any other agent: a shell command that speaks only through its exit code and plain text.

use std::process::Command;

use whetstone_core::Result;
use whetstone_core::settings::Sandbox;
use whetstone_exec::process::Exit;
use whetstone_exec::sandbox::{Jail, Reach};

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
        command.arg("-c").args(start.args);
        // An agent needs its provider, so unlike a check it keeps the network and its API keys.
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let sandbox =
            Sandbox { network: true, pass_env: names.collect(), ..start.around.sandbox.clone() };
        let reach = Reach { writable: &[start.around.reports()], ..Reach::of(start.turn.dir) };
        let jail = Jail::new(start.around.workspace, &sandbox, reach)?;
        Ok(Launch { command, jail: Some(jail) })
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
