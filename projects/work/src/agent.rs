//! Running an agent for one turn: a prompt goes in, and the agent works until it stops.
//!
//! `codex` and `claude` know each host's flags, and turn its output into [`Event`]s. `listener`
//! follows those to an [`Ending`]. Nothing that is learnt here is evidence about a task.

mod caches;
mod claude;
mod codex;
mod listener;
mod transcript;

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use whetstone_core::settings::{self, Host, Sandbox};
use whetstone_core::{Cancel, Result, Workspace};
use whetstone_exec::GIT_REDIRECTS;
use whetstone_exec::process::Run;
use whetstone_exec::sandbox::{Jail, Reach};

use crate::Usage;
use listener::Listener;
use transcript::Transcript;

/// A program that works on a prompt.
#[derive(Clone, Debug, PartialEq)]
pub enum Agent {
    /// Codex or Claude Code, in its own sandbox.
    Host { host: Host, args: Vec<String> },
    /// Any other, run by `sh -c` and confined as checks are.
    Command(settings::Command),
}

/// What an agent is started for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    /// It changes the files of a workspace.
    Worker,
    /// It reads a candidate and gives verdicts.
    Reviewer,
}

/// What is the same for every turn of a shift.
pub struct Surroundings<'a> {
    pub workspace: &'a Workspace,
    /// The frozen `[sandbox]`, which confines a command.
    pub sandbox: &'a Sandbox,
    /// Whether a host's sandbox may reach the network.
    pub network: bool,
    /// A folder of the shift's own, which no check reads.
    pub scratch: &'a Path,
    /// Who an agent is, should it call Whetstone itself.
    pub actor: &'a str,
}

/// One start of an agent.
pub struct Turn<'a> {
    pub role: Role,
    /// The task, or the run of the loop.
    pub subject: &'a str,
    /// From 1.
    pub attempt: u32,
    pub dir: &'a Path,
    pub prompt: &'a str,
    pub timeout: Duration,
    /// What is left of `--max-cost`.
    pub dollars_left: Option<f64>,
    pub transcript: &'a Path,
    pub cancel: &'a Cancel,
    /// Takes a few words on what the agent is doing now.
    pub activity: &'a dyn Fn(&str),
}

/// What a host remembers between turns. The default is a fresh one.
#[derive(Debug, Default)]
pub struct Conversation {
    id: Option<String>,
    /// Hosts give some figures for the whole conversation, so a turn's own is a difference.
    used: Usage,
}

/// How a turn went.
#[derive(Debug)]
pub struct Outcome {
    pub ending: Ending,
    /// A host's last message, or the end of a command's standard output.
    pub last_words: String,
    pub usage: Usage,
}

/// Why a turn is over.
#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    /// The agent stopped by itself.
    Finished,
    /// It failed, hung or printed without end, and may have left work all the same.
    CutShort(String),
    /// The shift no longer wanted it.
    Cancelled,
    /// Its provider wants it to wait.
    RateLimited { until: Option<SystemTime> },
    /// It failed before it had done anything, as it does while its provider is out of reach.
    NoAnswer(String),
    /// It cannot work until a person acts, as after a failed login.
    Unusable(String),
}

/// What a line of a host's output means.
#[derive(Debug, PartialEq)]
enum Event {
    /// The conversation has this id.
    Began(String),
    /// The model wrote a message.
    Said(String),
    /// It used a tool.
    Did(String),
    /// A tool answered, or the host remarked on something.
    Saw(String),
    /// The turn has used this much.
    Used(Usage),
    /// A rate limit ends then.
    LimitEnds(SystemTime),
    /// The turn is complete, with this answer if that is not the last message.
    Finished(Option<String>),
    /// The turn has failed, with the provider's HTTP status if that is known.
    Failed { status: Option<u16>, message: String },
}

impl Agent {
    /// Runs one turn, which goes on with `conversation` if that has begun.
    pub fn run(
        &self,
        around: &Surroundings<'_>,
        turn: &Turn<'_>,
        conversation: &mut Conversation,
    ) -> Result<Outcome> {
        let (mut command, jail) = match self {
            Self::Host { host, args } => {
                let mut command = Command::new(host.to_string());
                let writable = caches::provide(&mut command, around)?;
                let start = Start { around, turn, conversation, writable: &writable, args };
                match host {
                    Host::Codex => codex::add_arguments(&mut command, &start)?,
                    Host::Claude => claude::add_arguments(&mut command, &start),
                }
                (command, None)
            }
            Self::Command(line) => {
                let mut command = Command::new("sh");
                command.arg("-c").arg(line.as_str());
                (command, Some(jail(around, turn.dir)?))
            }
        };
        set_environment(&mut command, around, turn);

        let stop = turn.cancel.child_token();
        let transcript = Transcript::begin(turn.transcript, turn.prompt)?;
        let mut listener = Listener::new(self.host(), turn, conversation, transcript, &stop);
        let run = Run::new(command).input(turn.prompt.as_bytes()).timeout(turn.timeout);
        let run = match &jail {
            Some(jail) => run.jail(jail),
            None => run,
        };
        let exit = run.cancel(&stop).stream(|stream, bytes| listener.hear(stream, bytes));
        Ok(listener.conclude(exit))
    }

    pub fn host(&self) -> Option<Host> {
        match self {
            Self::Host { host, .. } => Some(*host),
            Self::Command(_) => None,
        }
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host { host, .. } => host.fmt(formatter),
            Self::Command(_) => formatter.write_str("a command"),
        }
    }
}

impl Conversation {
    /// Whether the agent remembers earlier prompts.
    pub fn has_begun(&self) -> bool {
        self.id.is_some()
    }
}

impl Outcome {
    /// The reason, if the agent's last line is `BLOCKED: reason`. Models like to add emphasis.
    pub fn blocked(&self) -> Option<&str> {
        let is_decoration = |letter: char| letter.is_whitespace() || "*_`".contains(letter);
        let line = self.last_words.trim_end().lines().next_back()?;
        let reason = line.trim_start_matches(is_decoration).strip_prefix("BLOCKED")?;
        let reason = reason.trim_start_matches(is_decoration).strip_prefix(':')?;
        Some(reason.trim_matches(|letter: char| letter.is_whitespace() || letter == '*'))
    }
}

/// All that a host's arguments depend on.
struct Start<'a> {
    around: &'a Surroundings<'a>,
    turn: &'a Turn<'a>,
    conversation: &'a Conversation,
    /// What its sandbox must let it write besides its directory.
    writable: &'a [PathBuf],
    /// The user's own.
    args: &'a [String],
}

/// The form of a reviewer's answer, as a JSON Schema.
fn verdicts_schema() -> String {
    let verdict = serde_json::json!({
        "type": "object",
        "properties": {
            "criterion": {"type": "string"},
            "verdict": {"type": "string", "enum": ["pass", "fail"]},
            "evidence": {"type": "string"},
        },
        "required": ["criterion", "verdict", "evidence"],
        "additionalProperties": false,
    });
    let answer = serde_json::json!({
        "type": "object",
        "properties": {"verdicts": {"type": "array", "items": verdict}},
        "required": ["verdicts"],
        "additionalProperties": false,
    });
    answer.to_string()
}

/// A command needs its provider, so unlike a check it keeps the network and its keys.
fn jail(around: &Surroundings<'_>, dir: &Path) -> Result<Jail> {
    let pass_env = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()).collect();
    let sandbox = Sandbox { network: true, pass_env, ..around.sandbox.clone() };
    Jail::new(around.workspace, &sandbox, Reach::of(dir))
}

fn set_environment(command: &mut Command, around: &Surroundings<'_>, turn: &Turn<'_>) {
    command.current_dir(turn.dir).env("PWD", turn.dir);
    for name in GIT_REDIRECTS.into_iter().chain([
        "WHETSTONE_TOKEN",
        "WHETSTONE_REVIEWER_TOKEN",
        "WHETSTONE_DATABASE_URL",
    ]) {
        command.env_remove(name);
    }
    command.env("WHETSTONE_ACTOR", around.actor).env("WHETSTONE_TASK", turn.subject);
    command.env("WHETSTONE_ATTEMPT", turn.attempt.to_string());
    command.env("WHETSTONE_ROLE", turn.role.to_string());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_last_line_blocks() {
        for (words, reason) in [
            ("I looked.\nBLOCKED: no key\n\n", Some("no key")),
            ("**BLOCKED:** which `date`?", Some("which `date`?")),
            ("**BLOCKED**: no key\r\n", Some("no key")),
            ("BLOCKED: at first\nThen I found it.", None),
            ("I am not BLOCKED: it works", None),
            ("", None),
        ] {
            let (ending, usage) = (Ending::Finished, Usage::default());
            assert_eq!(Outcome { ending, last_words: words.into(), usage }.blocked(), reason);
        }
    }
}
