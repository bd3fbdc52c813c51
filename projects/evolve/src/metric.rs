//! The result of measuring two commits against each other, and how it is written for people.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::stats::Estimate;

/// A candidate against its Parent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Metric {
    /// The metric's name.
    pub name: String,
    /// The Parent's median.
    pub parent: f64,
    /// The candidate's, as the pairs show it.
    pub candidate: f64,
    /// In the metric's unit. Above 0 is better.
    pub gain: f64,
    /// The gain's 95% interval.
    pub interval: [f64; 2],
    /// How many times each side was measured.
    pub pairs: usize,
}

impl Metric {
    pub(crate) fn new(name: &str, estimate: &Estimate) -> Self {
        let Estimate { parent, candidate, gain, interval, pairs } = *estimate;
        Self { name: name.to_owned(), parent, candidate, gain, interval, pairs }
    }

    /// The gain and its interval, as percentages of the Parent's value unless that is 0.
    pub fn gain_in_words(&self) -> String {
        let shown = |gain: f64| match 100.0 * gain / self.parent.abs() {
            // Rounding would give -0.0.
            percent if percent.abs() < 0.05 => "+0.0%".to_owned(),
            percent if percent.is_finite() => format!("{percent:+.1}%"),
            _ => Self::figure(gain),
        };
        match self.interval.map(shown) {
            [low, high] if low == high => shown(self.gain),
            [low, high] => format!("{} ({low} to {high})", shown(self.gain)),
        }
    }

    /// As it is displayed, and how many measurements it rests on.
    pub(crate) fn with_pairs(&self) -> String {
        format!("{self}, from {} pairs of measurements", self.pairs)
    }

    /// `value` to four significant digits, or to a whole number if it has more.
    pub fn figure(value: f64) -> String {
        if value != 0.0 && !(1e-6..1e15).contains(&value.abs()) {
            return format!("{value:.3e}");
        }
        let rounded = format!("{value:.3e}").parse().unwrap_or(value);
        if value.abs() >= 1000.0 { value.round() } else { rounded }.to_string()
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [parent, candidate] = [self.parent, self.candidate].map(Self::figure);
        write!(formatter, "{} {parent} -> {candidate}, gain {}", self.name, self.gain_in_words())
    }
}

/// What the loop has gained in all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Closing {
    /// The metric's name.
    pub name: String,
    /// Its value for the commit that the loop started from.
    pub start: f64,
    /// Its value for the last Parent.
    pub parent: f64,
    /// In the metric's unit. Above 0 is better.
    pub gain: f64,
    /// The gain's 95% interval.
    pub interval: [f64; 2],
    /// How many times each was measured.
    pub pairs: usize,
}

impl Closing {
    pub(crate) fn new(name: &str, estimate: &Estimate) -> Self {
        let Estimate { parent: start, candidate: parent, gain, interval, pairs } = *estimate;
        Self { name: name.to_owned(), start, parent, gain, interval, pairs }
    }

    /// The same figures, with the start in the Parent's place.
    pub fn as_metric(&self) -> Metric {
        let Self { name, start, parent, gain, interval, pairs } = self.clone();
        Metric { name, parent: start, candidate: parent, gain, interval, pairs }
    }
}

impl fmt::Display for Closing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.as_metric().with_pairs())
    }
}
