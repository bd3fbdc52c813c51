//! `[evolve]`.

use std::fmt;
use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use super::values::{Command, Globs, default_timeout, positive};

/// What the improvement loop aims for.
///
/// Newer settings are not serialized while unset, so that stored digests stay valid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Evolve {
    /// The aim, in words.
    pub goal: Option<String>,
    /// Prints a line `METRIC name=value`.
    pub measure: Option<Command>,
    /// The name to read from that line, or a [`BuiltInMetric`].
    pub metric: Option<String>,
    /// Which way is better.
    pub direction: Direction,
    /// How long one measurement may take.
    pub timeout_s: NonZeroU32,
    /// If not empty, the only paths that may change.
    pub editable: Globs,
    /// The most files that one run may change.
    pub max_files: NonZeroU32,
    /// The most lines that one run may change.
    pub max_lines: NonZeroU32,
    /// The budget of runs.
    pub max_runs: NonZeroU32,
    /// Stop after this many runs in a row without a gain.
    pub stall: NonZeroU32,
    /// Measures on the sealed data.
    pub holdout: Option<Command>,
    /// Runs once in each checkout, before anything is measured there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build: Option<Command>,
    /// Smaller gains are not kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_gain: Option<Percent>,
    /// `[[evolve.guard]]`.
    #[serde(rename = "guard", skip_serializing_if = "Vec::is_empty")]
    pub guards: Vec<Guard>,
}

impl Default for Evolve {
    fn default() -> Self {
        Self {
            goal: None,
            measure: None,
            metric: None,
            direction: Direction::Min,
            timeout_s: default_timeout(),
            editable: Globs::default(),
            max_files: positive(20),
            max_lines: positive(800),
            max_runs: positive(50),
            stall: positive(10),
            holdout: None,
            build: None,
            min_gain: None,
            guards: Vec::new(),
        }
    }
}

/// A further metric, which may not get worse than it was when the loop started.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Guard {
    /// The name to read, or a [`BuiltInMetric`].
    pub metric: String,
    /// The command that gives it, if that is not the loop's own.
    pub measure: Option<Command>,
    /// Which way is better.
    #[serde(default)]
    pub direction: Direction,
    /// How much worse it may get.
    #[serde(default)]
    pub tolerance: Percent,
}

/// Which way a metric improves.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// Lower is better.
    #[default]
    Min,
    /// Higher is better.
    Max,
}

/// A metric that Whetstone takes from the command itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
pub enum BuiltInMetric {
    /// Seconds from its start to its end.
    #[strum(serialize = "@wall_s")]
    Wall,
    /// Seconds of CPU time, with that of its descendants.
    #[strum(serialize = "@cpu_s")]
    Cpu,
    /// The most memory that any of its processes held, in MiB.
    #[strum(serialize = "@peak_rss_mb")]
    PeakRss,
}

/// A percentage of 0 or more, typed as `"5%"`. A bare number could mean 5% or 500%.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "serde_json::Value", into = "String")]
pub struct Percent(f64);

impl Percent {
    /// This much of the size of `whole`.
    pub fn of(self, whole: f64) -> f64 {
        whole.abs() * self.0 / 100.0
    }
}

/// This takes any value, so that the error for a number can say what to write instead.
impl TryFrom<serde_json::Value> for Percent {
    type Error = String;

    fn try_from(typed: serde_json::Value) -> Result<Self, String> {
        let digits = typed.as_str().and_then(|text| text.trim().strip_suffix('%'));
        let number = digits.and_then(|digits| digits.trim().parse::<f64>().ok());
        let number = number.filter(|number| number.is_finite() && *number >= 0.0);
        number.map(Self).ok_or_else(|| format!("{typed} is not a percentage such as \"5%\""))
    }
}

impl From<Percent> for String {
    fn from(percent: Percent) -> Self {
        percent.to_string()
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}%", self.0)
    }
}
