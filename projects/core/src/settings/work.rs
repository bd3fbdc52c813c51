//! `[work]`.

use std::fmt;
use std::num::{NonZeroU32, NonZeroU64};
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::values::Command;

/// How `whetstone work` runs. Each key is also a flag. Unset keys are left out of the digest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Work {
    /// The agent that does the tasks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<Host>,
    /// A command to run as the agent, in place of a known one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_command: Option<Command>,
    /// Further arguments for `agent`, such as a model.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub agent_arg: Vec<String>,
    /// The agent that reviews criteria which no command can check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reviewer: Option<Reviewer>,
    /// A command to run as the reviewer, in place of a known one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reviewer_command: Option<Command>,
    /// The agent that writes independent tests for each task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub examiner: Option<Reviewer>,
    /// A command to run as the examiner, in place of a known one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub examiner_command: Option<Command>,
    /// The most faults that are planted in each change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub probe: Option<u32>,
    /// The branch that tasks land on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub onto: Option<String>,
    /// How many agents run at once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jobs: Option<NonZeroU32>,
    /// How many attempts a task gets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempts: Option<NonZeroU32>,
    /// How long one attempt may take.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt_timeout: Option<Span>,
    /// How long the shift may take.
    #[serde(rename = "for", skip_serializing_if = "Option::is_none")]
    pub length: Option<Span>,
    /// No agent starts once this many tokens have been used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<NonZeroU64>,
    /// No agent starts once this much has been spent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_cost: Option<Dollars>,
    /// No task is begun while this many wait for a person.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_waiting: Option<NonZeroU32>,
    /// Only tasks with this label are taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// Gets the report on standard input at the end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notify: Option<Command>,
    /// Whether the agent's sandbox may reach the network.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub network: bool,
}

impl Work {
    /// Whether no key is set.
    pub fn is_unset(&self) -> bool {
        *self == Self::default()
    }
}

/// An agent's program that Whetstone knows how to drive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Host {
    /// Codex.
    Codex,
    /// Claude Code.
    Claude,
}

/// Who reviews in a shift, or who examines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Reviewer {
    /// Codex.
    Codex,
    /// Claude Code.
    Claude,
    /// No agent: every review waits for a person, or no exam is written.
    None,
}

/// A length of time above zero, such as `45m` or `1h 30m`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Span(pub Duration);

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const LONGEST: Duration = Duration::from_hours(24 * 365);
        let span = humantime::parse_duration(text).ok();
        span.filter(|span| !span.is_zero() && *span <= LONGEST).map(Self).ok_or_else(|| {
            format!(
                "{text:?} is not a valid duration. Write one such as 90s, 45m or 8h, up to a year"
            )
        })
    }
}

impl TryFrom<String> for Span {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Span> for String {
    fn from(span: Span) -> Self {
        span.to_string()
    }
}

impl fmt::Display for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(formatter)
    }
}

/// An amount of US dollars above zero.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Dollars(pub f64);

impl TryFrom<f64> for Dollars {
    type Error = String;

    fn try_from(amount: f64) -> Result<Self, String> {
        if amount.is_finite() && amount > 0.0 {
            return Ok(Self(amount));
        }
        Err(format!("{amount} is not an amount of dollars above zero"))
    }
}

impl FromStr for Dollars {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let amount = text.parse::<f64>();
        amount.map_err(|_| format!("{text:?} is not an amount, such as 20 or 7.50"))?.try_into()
    }
}
