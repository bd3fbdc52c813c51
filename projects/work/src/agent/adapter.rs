//! What Whetstone needs to know about one kind of agent.

use std::fmt::Debug;
use std::process::Command;
use std::time::SystemTime;

use serde::de::DeserializeOwned;
use whetstone_core::{Result, text};
use whetstone_exec::process::Exit;
use whetstone_exec::sandbox::Jail;
use whetstone_gate::Services;

use super::turn::{Conversation, Surroundings, Turn};
use crate::usage::Usage;

/// Starts one kind of agent, and translates what it prints.
pub trait Adapter: Debug + Sync {
    /// Its name in messages. For a host, also the name of its program and its value for `--agent`.
    fn name(&self) -> &'static str;

    /// What it reports about its own use. A cap on anything else is refused.
    fn meters(&self) -> Meters;

    /// The command for one turn. It gets the prompt on standard input.
    fn launch(&self, start: &Start<'_>) -> Result<Launch>;

    /// What a line of its standard output means, or `None` if the line is only text. `before` is
    /// what the conversation had used before this turn.
    fn read_line(&self, line: &[u8], before: Usage) -> Option<Vec<Event>>;

    /// What its exit means. A host's exit code says little, so by default this adds nothing.
    fn read_exit(&self, _exited: &Exited<'_>) -> Vec<Event> {
        Vec::new()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Meters {
    pub tokens: bool,
    pub cost: bool,
}

/// All that an agent's command depends on.
pub struct Start<'a> {
    pub around: &'a Surroundings<'a>,
    pub turn: &'a Turn<'a>,
    pub conversation: &'a Conversation,
    /// The user's own arguments.
    pub args: &'a [String],
    /// The words of the command that starts the MCP server for `run_checks`, if the turn has that.
    pub checks_server: Option<Vec<String>>,
}

pub struct Launch {
    pub command: Command,
    /// The sandbox to run it in, unless it has one of its own.
    pub jail: Option<Jail>,
    /// What runs beside it.
    pub services: Option<Services>,
}

/// A program that has ended.
pub struct Exited<'a> {
    pub exit: Exit,
    /// The exit in words, followed by the last thing that the program printed.
    pub cause: &'a str,
    /// The end of the plain text on its standard output.
    pub stdout: &'a str,
}

/// Something that an agent has reported.
#[derive(Debug, PartialEq)]
pub enum Event {
    /// The conversation has this id, by which a later turn can resume it.
    Began(String),
    /// The model wrote a message.
    Said(String),
    /// It used a tool.
    Did(String),
    /// A tool answered, or the host remarked on something.
    Saw(String),
    /// This is its answer. Without one, its last message is.
    Answered(String),
    /// The turn has used this much.
    Used(Usage),
    /// A rate limit ends at this time.
    LimitEnds(SystemTime),
    /// The turn is over.
    Ended(End),
}

/// How a turn ended, by the agent's own account.
#[derive(Clone, Debug, PartialEq)]
pub enum End {
    Finished,
    RateLimited,
    /// Its provider failed, or could not be reached.
    Outage(String),
    /// It will fail the same way until a person acts.
    Unusable(String),
    Failed(String),
}

impl End {
    /// The end of a turn that failed, with the provider's HTTP `status` if that is known.
    pub fn of_failure(status: Option<u16>, message: &str) -> Self {
        let message = text::clip(message, 500);
        match status {
            Some(429 | 529) => Self::RateLimited,
            Some(408 | 500..) => Self::Outage(message),
            Some(402) => Self::Unusable(format!("its account cannot pay for more: {message}")),
            Some(401..=403) => Self::Unusable(format!("its login failed: {message}")),
            _ => Self::Failed(message),
        }
    }
}

/// The HTTP status that `message` stands for: that of the first row which has one of its phrases.
pub fn status_by_wording(message: &str, wordings: &[(u16, &[&str])]) -> Option<u16> {
    let message = message.to_lowercase();
    let is_said = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    wordings.iter().find(|(_, phrases)| is_said(phrases)).map(|(status, _)| *status)
}

/// Parses a line that is a JSON object. Serde alone would also take an array for one.
pub fn json_object<T: DeserializeOwned>(line: &[u8]) -> Option<T> {
    line.starts_with(b"{").then(|| serde_json::from_slice(line).ok())?
}
