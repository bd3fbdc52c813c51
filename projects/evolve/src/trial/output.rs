//! Finding `METRIC` and `INVARIANT` lines in a command's output as it arrives, in bounded memory.

#[cfg(test)]
mod tests;

use whetstone_core::settings::BuiltInMetric;
use whetstone_core::text;
use whetstone_exec::process::Usage;
use whetstone_gate::CommandResult;

use super::lab::{Cause, NoScore, Reading};

/// No `METRIC` or `INVARIANT` line is this long.
const LONGEST_LINE: usize = 4096;
const MOST_INVARIANTS: usize = 1000;

pub(super) struct Reader<'a> {
    metric: &'a str,
    line: Vec<u8>,
    /// The first two values of the metric.
    values: Vec<String>,
    invariants: Vec<String>,
    has_too_many_invariants: bool,
}

impl<'a> Reader<'a> {
    pub fn new(metric: &'a str) -> Self {
        let (line, values, invariants) = Default::default();
        Self { metric, line, values, invariants, has_too_many_invariants: false }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            match byte {
                b'\n' | b'\r' => self.end_line(),
                _ if self.line.len() < LONGEST_LINE => self.line.push(byte),
                _ => {}
            }
        }
    }

    /// Anything but exactly one finite number from a clean exit is no score.
    pub fn finish(mut self, result: CommandResult, usage: Usage) -> Result<Reading, NoScore> {
        self.end_line();
        if result.failure.is_some() {
            return Err(NoScore::new(Cause::Other, result.reason.clone(), result));
        }
        let value = match self.metric.parse() {
            Ok(BuiltInMetric::Wall) => Ok(usage.wall.as_secs_f64()),
            Ok(BuiltInMetric::Cpu) => Ok(usage.cpu.as_secs_f64()),
            Ok(BuiltInMetric::PeakRss) => Ok(usage.peak_bytes as f64 / f64::from(1 << 20)),
            Err(_) => self.value(),
        };
        let cause =
            if value.is_err() && self.values.is_empty() { Cause::NoMetric } else { Cause::Other };
        let reading = value.and_then(|value| Ok(Reading { value, invariants: self.invariants()? }));
        reading.map_err(|reason| NoScore::new(cause, Some(reason), result))
    }

    fn end_line(&mut self) {
        let (line, is_whole) = (text::decode(&self.line), self.line.len() < LONGEST_LINE);
        match line.trim().split_once(char::is_whitespace) {
            Some(("METRIC", rest)) if is_whole => {
                let words = rest.split_whitespace();
                let values = words.filter_map(|it| it.strip_prefix(self.metric)?.strip_prefix('='));
                self.values.extend(values.map(str::to_owned));
                self.values.truncate(2);
            }
            Some(("INVARIANT", rest)) if is_whole && self.invariants.len() < MOST_INVARIANTS => {
                self.invariants.push(rest.trim().to_owned());
            }
            Some(("INVARIANT", _)) => self.has_too_many_invariants = true,
            _ => {}
        }
        self.line.clear();
    }

    /// A second value is refused, since the code being measured could have printed either.
    fn value(&self) -> Result<f64, String> {
        let metric = text::clip(self.metric, 100);
        match &self.values[..] {
            [] if metric.starts_with('@') => Err(format!(
                "{metric} is not a built-in metric. Use @wall_s, @cpu_s or @peak_rss_mb"
            )),
            [] => Err(format!("its standard output has no line `METRIC {metric}=NUMBER`")),
            [value] => {
                value.parse().ok().filter(|value: &f64| value.is_finite()).ok_or_else(|| {
                    format!("{metric} is {:?}, which is not a finite number", text::clip(value, 40))
                })
            }
            _ => Err(format!("it printed `METRIC {metric}=` more than once")),
        }
    }

    /// Sorted, since threads may print them in any order.
    fn invariants(mut self) -> Result<Vec<String>, String> {
        if self.has_too_many_invariants {
            return Err(format!(
                "it printed an `INVARIANT` line of over {LONGEST_LINE} bytes, or over \
                 {MOST_INVARIANTS} such lines. Print a checksum instead"
            ));
        }
        self.invariants.sort_unstable();
        Ok(self.invariants)
    }
}
