//! What goes into one turn of an agent, and what comes out.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use whetstone_core::Cancel;
use whetstone_gate::{Environment, Judge};

use crate::closing;
use crate::run_checks::Runner;
use crate::usage::Usage;

/// What an agent is started for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    /// It changes the files of a workspace.
    Worker,
    /// It reads a candidate and gives verdicts.
    Reviewer,
    /// It writes tests for a task, without seeing the candidate.
    Examiner,
}

/// What is the same for every turn of a shift.
pub struct Surroundings<'a> {
    /// The gate, whose sandbox and services the agent gets too.
    pub judge: &'a Judge,
    /// Whether a host's sandbox may reach the network.
    pub network: bool,
    /// A folder of the shift's own, which no check reads.
    pub scratch: &'a Path,
    /// Who the agent is, should it call Whetstone itself.
    pub actor: &'a str,
}

impl<'a> Surroundings<'a> {
    /// What the commands of `turn` are given. An examiner must not find the candidate among git's objects.
    pub fn environment(&self, turn: &Turn<'_>, has_network: bool) -> Environment<'a> {
        let environment = Environment::of_agent(self.judge, turn.dir, self.caches(), has_network);
        if turn.role == Role::Examiner { environment.without_objects() } else { environment }
    }

    /// Holds a `$WHETSTONE_REPORTS` for each task, so that an agent can run the checks as written.
    pub fn reports(&self) -> PathBuf {
        self.scratch.join("reports")
    }

    /// Where agents' tools keep their caches.
    pub fn caches(&self) -> PathBuf {
        self.scratch.join("caches")
    }
}

/// One start of an agent.
pub struct Turn<'a> {
    pub role: Role,
    /// The id of the task, or of the loop's run.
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
    /// Runs the gate on the workspace.
    pub run_checks: Option<Runner<'a>>,
    /// Is told in a few words what the agent is doing now.
    pub activity: &'a dyn Fn(&str),
}

/// What a host remembers between turns. The default is a new conversation.
#[derive(Debug, Default, PartialEq)]
pub struct Conversation {
    pub id: Option<String>,
    /// Hosts give some figures as totals for the conversation, so a turn's own is a difference.
    pub used: Usage,
}

/// How a turn went.
#[derive(Clone, Debug, PartialEq)]
pub struct TurnResult {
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
    /// Its program failed. It may have left work all the same.
    Failed(String),
    /// It timed out or printed too much. It too may have left work.
    CutShort(String),
    /// The shift no longer wanted it.
    Cancelled,
    /// Its provider wants it to wait.
    RateLimited { until: Option<SystemTime> },
    /// Its provider failed after the agent had begun to work.
    Outage(String),
    /// It failed before it had done anything, as it does while its provider is down.
    NoAnswer(String),
    /// It cannot work until a person acts, as after a failed login.
    Unusable(String),
}

impl TurnResult {
    /// The reason, if the agent's last line is `BLOCKED: reason`.
    pub fn blocked(&self) -> Option<&str> {
        let reason = closing::after("BLOCKED", self.last_words.trim_end().lines().next_back()?)?;
        Some(if reason.is_empty() { "it gave no reason" } else { reason })
    }
}

impl Ending {
    /// Whether the agent had its chance, so that the turn counts as an attempt.
    pub fn counts(&self) -> bool {
        matches!(self, Self::Finished | Self::Failed(_) | Self::CutShort(_))
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Finished => "it finished",
            Self::Cancelled => "it was stopped",
            Self::RateLimited { .. } => "it hit a rate limit",
            Self::Failed(cause)
            | Self::CutShort(cause)
            | Self::Outage(cause)
            | Self::NoAnswer(cause)
            | Self::Unusable(cause) => cause,
        })
    }
}

#[cfg(test)]
mod tests;
