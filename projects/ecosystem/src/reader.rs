//! Reading what a test runner reports: the name and the result of each test.
//!
//! A report that is cut off or does not add up is [`Unusable`] as a whole. Using the part that can
//! be read would let the tests in the other part fail unseen.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use whetstone_core::settings::ReportFormat;

use crate::languages::{go, javascript, rust};
use crate::report::collector::Collector;
use crate::report::format::{Format, Parsing};
use crate::report::lines::Lines;
use crate::report::{Report, Unusable, junit};

/// The most that one run's report files may hold together.
const MAX_FILE_BYTES: u64 = 256 << 20;

/// Extensions that say what a file is. One with any other extension is read as a report.
const KNOWN_EXTENSIONS: [&str; 14] = [
    "bin", "css", "gz", "html", "info", "js", "json", "jsonl", "log", "md", "png", "txt", "xml",
    "zip",
];

/// Reads the report of one run of a command.
pub struct Reader {
    format: &'static Format,
    collector: Collector,
    /// For the formats that runners print.
    output: Option<Lines>,
}

impl Reader {
    /// A reader for a command that runs in `checkout`.
    pub fn new(format: ReportFormat, checkout: &Path) -> Self {
        let format = match format {
            ReportFormat::Junit => &junit::FORMAT,
            ReportFormat::Libtest => &rust::report::FORMAT,
            ReportFormat::Go => &go::report::FORMAT,
            ReportFormat::Jest => &javascript::report::FORMAT,
        };
        let output = match format.parsing {
            Parsing::ByLine(parser) => Some(Lines::new(parser())),
            Parsing::Whole(_) => None,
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
            return Err(Unusable::Missing(self.format.missing.to_owned()));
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
        let mut file = BufReader::new(File::open(path).map_err(|error| error.to_string())?);
        match self.format.parsing {
            Parsing::ByLine(parser) => Lines::new(parser()).read(file, &mut self.collector),
            Parsing::Whole(read) => read(&mut file, &mut self.collector),
        }
    }
}

fn may_hold(format: &Format, path: &Path) -> bool {
    let extension = path.extension().and_then(|extension| extension.to_str()).unwrap_or_default();
    format.extensions.contains(&extension) || !KNOWN_EXTENSIONS.contains(&extension)
}
