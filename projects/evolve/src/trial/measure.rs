//! Taking one measurement. Anything but exactly one finite number from a clean exit is no score.

use std::path::Path;
use std::time::Duration;

use whetstone_core::settings::Command;
use whetstone_core::{Cancel, Result, text};
use whetstone_gate::{Checkout, Outcome, Side, Step};

use super::{MEASURE, Tester, checks};
use crate::{FailedCheck, Reason, Ruling};

/// No line this long is a `METRIC` line, so memory does not grow with a command's output.
const LONGEST_LINE: usize = 4096;

/// A command that prints a metric.
pub(super) struct MetricCommand<'a> {
    pub metric: &'a str,
    step: Step<'a>,
    env: &'a [(&'a str, &'a Path)],
    cancel: &'a Cancel,
}

/// Why a measurement does not count.
pub(super) struct NoScore {
    why: String,
    /// Whether the command passed, and said nothing of the metric.
    pub is_silent: bool,
    outcome: Box<Outcome>,
}

impl<'a> MetricCommand<'a> {
    /// The frozen `measure`, if there is one and a `metric`.
    pub fn of_metric(tester: &Tester<'a>) -> Option<Self> {
        let settings = &tester.frozen.evolve;
        settings.metric.as_ref()?;
        Some(Self::new(tester, settings.measure.as_ref()?, &[]))
    }

    pub fn new(tester: &Tester<'a>, command: &'a Command, env: &'a [(&'a str, &'a Path)]) -> Self {
        let settings = &tester.frozen.evolve;
        let timeout = Duration::from_secs(settings.timeout_s.get().into());
        let step = Step { run: command.as_str(), timeout, must_match: None };
        Self { metric: settings.metric.as_deref().unwrap_or(""), step, env, cancel: tester.cancel }
    }

    pub fn read(&self, checkout: &Checkout<'_>) -> Result<Result<f64, NoScore>> {
        let mut reader = Reader::new(self.metric);
        let outcome =
            checkout.probe(&self.step, self.env, self.cancel, &mut |bytes| reader.push(bytes))?;
        let value = reader.finish();
        let is_silent = outcome.failure.is_none() && reader.found.is_empty();
        let value = outcome.reason.clone().map_or(value, Err);
        Ok(value.map_err(|why| NoScore { why, is_silent, outcome: Box::new(outcome) }))
    }
}

impl NoScore {
    pub fn rejection(&self, side: Side) -> Ruling {
        let failure = self.outcome.failure;
        let reason =
            failure.map_or(Reason::BadMetric, |it| checks::reason_for(it, Reason::BadMetric));
        let detail =
            format!("`measure` gave no score for {}: {}.", checks::name_of(side), self.why);
        checks::rejection(reason, detail, &self.outcome)
    }

    pub fn as_failed_check(&self) -> FailedCheck {
        checks::failed_check(MEASURE, &self.why, &self.outcome)
    }
}

/// Finds `METRIC name=value` in output as it arrives.
struct Reader<'a> {
    metric: &'a str,
    line: Vec<u8>,
    /// The first two values.
    found: Vec<String>,
}

impl<'a> Reader<'a> {
    fn new(metric: &'a str) -> Self {
        Self { metric, line: Vec::new(), found: Vec::new() }
    }

    fn push(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            match byte {
                b'\n' | b'\r' => self.end_line(),
                _ if self.line.len() < LONGEST_LINE => self.line.push(byte),
                _ => {}
            }
        }
    }

    fn end_line(&mut self) {
        let line = text::decode(&self.line);
        let mut words = line.split_whitespace();
        if words.next() == Some("METRIC") && self.line.len() < LONGEST_LINE {
            let values = words.filter_map(|word| word.strip_prefix(self.metric)?.strip_prefix('='));
            self.found.extend(values.map(str::to_owned));
            self.found.truncate(2);
        }
        self.line.clear();
    }

    /// A second value is refused, since the code being measured could have printed either.
    fn finish(&mut self) -> Result<f64, String> {
        self.end_line();
        let metric = text::clip(self.metric, 100);
        match &self.found[..] {
            [] => Err(format!("its standard output has no line `METRIC {metric}=NUMBER`")),
            [value] => {
                value.parse().ok().filter(|value: &f64| value.is_finite()).ok_or_else(|| {
                    format!("{metric} is {:?}, which is not a finite number", text::clip(value, 40))
                })
            }
            _ => Err(format!("it printed `METRIC {metric}=` more than once")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Reader;

    fn read(output: &str) -> Option<f64> {
        let mut reader = Reader::new("s");
        output.as_bytes().chunks(3).for_each(|chunk| reader.push(chunk));
        reader.finish().ok()
    }

    #[test]
    fn one_finite_number_is_a_score() {
        assert_eq!(read("warming up\r\n  METRIC ms=9 s=1.5e-3\r\ndone"), Some(0.0015));
        assert_eq!(read("50%\rMETRIC s=-2"), Some(-2.0));
    }

    #[test]
    fn nothing_else_is() {
        let cut_short = format!("METRIC {}s=12", " ".repeat(4086));
        let lines = ["", "METRIC s=", "METRIC s=NaN", "METRIC s=-inf", "METRIC s=1e999"];
        let more = ["METRIC s=1,5", "METRIC sx=1", "no METRIC s=1", "METRIC s=1\nMETRIC s=1"];
        for output in lines.into_iter().chain(more).chain([cut_short.as_str()]) {
            assert_eq!(read(output), None, "{output}");
        }
    }
}
