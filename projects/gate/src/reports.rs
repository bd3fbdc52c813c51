//! Reading what a test runner reports: the name and the result of each test.
//!
//! A report that is cut off or does not add up is [`Unusable`] as a whole. Using the part that can
//! be read would let the tests in the other part fail unseen.

mod collector;
mod go;
mod jest;
mod junit;
mod libtest;
mod lines;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use whetstone_core::settings::ReportFormat;

use collector::Collector;
use lines::Lines;

/// The most that one run's report files may hold together.
const MAX_FILE_BYTES: u64 = 256 << 20;

/// Extensions that say what a file is. One with any other extension is read as a report.
const KNOWN_EXTENSIONS: [&str; 14] = [
    "bin", "css", "gz", "html", "info", "js", "json", "jsonl", "log", "md", "png", "txt", "xml",
    "zip",
];

/// How one test ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It ran and passed.
    Passed,
    /// It failed, or could not be loaded or finished.
    Failed,
    /// It was not run, or is expected to fail.
    Skipped,
}

/// The results of one run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// Each test by its id, which is the same in every checkout: its file or suite, `::` and its
    /// name. Repeats of an id end in `#2`, `#3` and so on.
    pub tests: BTreeMap<String, Status>,
    /// The first 1,000 failures' own messages, as plain text of at most 1,000 bytes.
    pub messages: BTreeMap<String, String>,
}

/// Why a run has no [`Report`], in words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unusable {
    /// The runner reported nothing.
    Missing(String),
    /// What it reported is cut off, malformed or too large, or holds no test.
    Bad(String),
}

/// Reads the report of one run of a command.
pub struct Reader {
    format: ReportFormat,
    collector: Collector,
    /// For the formats that runners print.
    output: Option<Lines>,
}

impl Reader {
    /// A reader for a command that runs in `checkout`.
    pub fn new(format: ReportFormat, checkout: &Path) -> Self {
        let output = match format {
            ReportFormat::Go => Some(Lines::new(go::Parser::default())),
            ReportFormat::Libtest => Some(Lines::new(libtest::Parser::default())),
            ReportFormat::Junit | ReportFormat::Jest => None,
        };
        Self { format, collector: Collector::new(checkout), output }
    }

    /// Takes the next piece of the command's standard output and error, merged in their true order.
    pub fn push(&mut self, output: &[u8]) {
        if let Some(lines) = &mut self.output {
            lines.push(output, &mut self.collector);
        }
    }

    /// The report, from the output and from the `files` that the run left.
    pub fn finish(mut self, files: &[PathBuf]) -> Result<Report, Unusable> {
        let files: Vec<_> = files.iter().filter(|path| may_hold(self.format, path)).collect();
        let sizes = files.iter().filter_map(|path| path.metadata().ok()).map(|file| file.len());
        if sizes.sum::<u64>() > MAX_FILE_BYTES {
            let limit = MAX_FILE_BYTES >> 20;
            return Err(Unusable::Bad(format!("the report files hold more than {limit} MB")));
        }
        let printed = match self.output.take() {
            Some(lines) => lines.finish(&mut self.collector).map_err(Unusable::Bad)?,
            None => false,
        };
        if !printed && files.is_empty() {
            return Err(Unusable::Missing(what_is_missing(self.format).to_owned()));
        }
        for path in files {
            self.read_file(path).map_err(|cause| {
                let name = path.file_name().unwrap_or_default().display();
                Unusable::Bad(format!("the report {name} cannot be used: {cause}"))
            })?;
        }
        self.collector.finish()
    }

    fn read_file(&mut self, path: &Path) -> Result<(), String> {
        let file = BufReader::new(File::open(path).map_err(cause)?);
        let collector = &mut self.collector;
        match self.format {
            ReportFormat::Junit => junit::read(file, collector),
            ReportFormat::Jest => jest::read(file, collector),
            ReportFormat::Go => Lines::new(go::Parser::default()).read(file, collector),
            ReportFormat::Libtest => Lines::new(libtest::Parser::default()).read(file, collector),
        }
    }
}

fn may_hold(format: ReportFormat, path: &Path) -> bool {
    let own: &[&str] = match format {
        ReportFormat::Junit => &["xml"],
        ReportFormat::Jest => &["json"],
        ReportFormat::Go => &["json", "jsonl", "log", "txt"],
        ReportFormat::Libtest => &["log", "txt"],
    };
    let extension = path.extension().and_then(|extension| extension.to_str()).unwrap_or_default();
    own.contains(&extension) || !KNOWN_EXTENSIONS.contains(&extension)
}

fn what_is_missing(format: ReportFormat) -> &'static str {
    match format {
        ReportFormat::Junit => "it left no JUnit file in $WHETSTONE_REPORTS or at `report_files`",
        ReportFormat::Jest => "it left no JSON file in $WHETSTONE_REPORTS or at `report_files`",
        ReportFormat::Go => "it printed no event of `go test -json`",
        ReportFormat::Libtest => "no test binary ran",
    }
}

fn cause(error: io::Error) -> String {
    error.to_string()
}
