//! What the reader needs to know about a format.

use std::fs::File;
use std::io::BufReader;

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
    Whole(fn(&mut BufReader<File>, &mut Collector) -> Result<(), String>),
}
