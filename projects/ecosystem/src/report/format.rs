//! What the reader needs to know about a format.

use super::collector::Collector;
use super::lines::LineParser;

/// One way in which runners report.
pub struct Format {
    /// The extensions of files that hold such a report.
    pub extensions: &'static [&'static str],
    /// What to say of a command that gave no report.
    pub missing: &'static str,
    pub parsing: Parsing,
}

pub enum Parsing {
    /// The runner prints its report, which may also have been saved to a file.
    ByLine(fn() -> Box<dyn LineParser>),
    /// The runner writes a file. An error says why that cannot be used.
    Whole(fn(&str, &mut Collector) -> Result<(), String>),
}
