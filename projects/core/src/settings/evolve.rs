//! `[evolve]`.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use super::{Command, Globs, default_timeout, positive};

/// What the improvement loop aims for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Evolve {
    /// The aim, in words.
    pub goal: Option<String>,
    /// Prints a line `METRIC name=value`.
    pub measure: Option<Command>,
    /// The name to read from that line.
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
        }
    }
}

/// Which way a metric improves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// Lower is better.
    Min,
    /// Higher is better.
    Max,
}
