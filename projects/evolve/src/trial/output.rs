//! Finding `METRIC` and `INVARIANT` lines in a command's output as it arrives, in bounded memory.

use whetstone_core::text;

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

    /// Call this once more at the end of the output.
    pub fn end_line(&mut self) {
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

    pub fn has_seen_metric(&self) -> bool {
        !self.values.is_empty()
    }

    /// A second value is refused, since the code being measured could have printed either.
    pub fn value(&self) -> Result<f64, String> {
        let metric = text::clip(self.metric, 100);
        match &self.values[..] {
            [] if metric.starts_with('@') => {
                Err(format!("{metric} is none of @wall_s, @cpu_s and @peak_rss_mb"))
            }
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
    pub fn invariants(mut self) -> Result<Vec<String>, String> {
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

#[cfg(test)]
mod tests {
    use super::Reader;

    fn reader(output: &str) -> Reader<'static> {
        let mut reader = Reader::new("s");
        output.as_bytes().chunks(3).for_each(|chunk| reader.push(chunk));
        reader.end_line();
        reader
    }

    fn read(output: &str) -> Option<f64> {
        reader(output).value().ok()
    }

    #[test]
    fn invariants_count_in_any_order_and_none_is_dropped_unseen() {
        let found = reader("INVARIANT sum=a b \r\nMETRIC s=1\n INVARIANT\tn=3").invariants();
        assert_eq!(found.unwrap(), ["n=3", "sum=a b"]);
        for output in [format!("INVARIANT n={}", "1".repeat(4096)), "INVARIANT n=1\n".repeat(1001)]
        {
            assert!(reader(&output).invariants().is_err());
        }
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
