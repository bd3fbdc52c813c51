//! Reading what a test runner reports: the name and the result of each test.
//!
//! A report that is cut off or does not add up is [`Unusable`] as a whole. Using the part that can
//! be read would let the tests in the other part fail unseen.

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use whetstone_core::settings::ReportFormat;

use crate::languages::{go, javascript, rust};
use crate::names::OUTSIDE_ANY_TEST;
use crate::report::collector::{Collector, STOPPED_EARLY};
use crate::report::format::{Format, Parsing};
use crate::report::lines::{BesideReport, Lines};
use crate::report::{Report, Status, Unusable, encoding, junit};

/// The most that one run's report files may hold together.
const MAX_FILE_BYTES: u64 = 256 << 20;

/// Extensions that say what a file is. One with any other extension is read as a report.
const KNOWN_EXTENSIONS: [&str; 14] = [
    "bin", "css", "gz", "html", "info", "js", "json", "jsonl", "log", "md", "png", "txt", "xml",
    "zip",
];

/// The options with which a runner stops at a failure and does not say so.
static STOPS_SILENTLY: LazyLock<Regex> = LazyLock::new(|| {
    let option = r#"\s--?(bail|failfast|fail-fast)(=true|=[1-9]|\s*$|\s+[^0\s]|["';])"#;
    Regex::new(&format!("{option}|mocha( .*)? -b( |$)")).expect("it is valid")
});

/// `command`, made to print the failures that its report would leave out. Node's JUnit reporter has
/// no place for the failure of a `describe`'s hook, so its `spec` reporter is added.
pub fn telling_all(command: &str) -> Cow<'_, str> {
    let option = "--test-reporter";
    let has_spec = ["=spec", " spec"].iter().any(|it| command.contains(&format!("{option}{it}")));
    if has_spec || !command.contains("--test-reporter-destination") {
        return command.into();
    }
    let with_spec = format!("{option}=spec {option}-destination=stderr {option}");
    command.replacen(option, &with_spec, 1).into()
}

/// Reads the report of one run of a command.
pub struct Reader {
    format: &'static Format,
    collector: Collector,
    output: Lines,
}

impl Reader {
    /// A reader for `command`, which runs in `checkout`.
    pub fn new(format: ReportFormat, command: &str, checkout: &Path) -> Self {
        let format = match format {
            ReportFormat::Junit => &junit::FORMAT,
            ReportFormat::Libtest => &rust::report::FORMAT,
            ReportFormat::Go => &go::report::FORMAT,
            ReportFormat::Jest => &javascript::report::FORMAT,
        };
        let output = Lines::new(match format.parsing {
            Parsing::ByLine(parser) => parser(),
            Parsing::Whole(_) => Box::new(BesideReport),
        });
        let mut collector = Collector::new(command, checkout);
        if STOPS_SILENTLY.is_match(command) {
            collector.may_hide_failures(STOPPED_EARLY);
        }
        Self { format, collector, output }
    }

    /// Takes the next piece of the command's standard output and error, merged in their true order.
    pub fn push(&mut self, output: &[u8]) {
        self.output.push(output, &mut self.collector);
    }

    /// The report, from the output and from the `files` that the run left.
    pub fn finish(self, files: &[PathBuf]) -> Result<Report, Unusable> {
        let Self { format, mut collector, output } = self;
        let files: Vec<_> = files.iter().filter(|path| may_hold(format, path)).collect();
        let sizes = files.iter().filter_map(|path| path.metadata().ok()).map(|file| file.len());
        if sizes.sum::<u64>() > MAX_FILE_BYTES {
            let limit = MAX_FILE_BYTES >> 20;
            return Err(Unusable::Bad(format!("the report files hold more than {limit} MB")));
        }
        let printed = output.finish(&mut collector).map_err(Unusable::Bad)?;
        if !printed && files.is_empty() {
            return Err(Unusable::Missing(format.missing.to_owned()));
        }
        for path in files {
            read_file(format, path, &mut collector).map_err(|cause| {
                let name = path.file_name().unwrap_or_default().display();
                Unusable::Bad(format!("the report {name} cannot be used: {cause}"))
            })?;
        }
        add_what_was_only_printed(&mut collector).map_err(Unusable::Bad)?;
        collector.finish()
    }
}

fn read_file(format: &Format, path: &Path, collector: &mut Collector) -> Result<(), String> {
    let text = encoding::decode(fs::read(path).map_err(|error| error.to_string())?);
    match format.parsing {
        Parsing::ByLine(parser) => Lines::new(parser()).read(&text, collector),
        Parsing::Whole(read) => read(&text, collector),
    }
}

fn add_what_was_only_printed(collector: &mut Collector) -> Result<(), String> {
    if collector.console.has_stopped {
        collector.may_hide_failures(STOPPED_EARLY);
    }
    for _ in 0..collector.console.unhandled_errors {
        let message = "Vitest caught an unhandled error. The log has it.";
        collector.add(OUTSIDE_ANY_TEST, Status::Failed, message)?;
    }
    Ok(())
}

fn may_hold(format: &Format, path: &Path) -> bool {
    let extension = path.extension().and_then(|extension| extension.to_str()).unwrap_or_default();
    format.extensions.contains(&extension) || !KNOWN_EXTENSIONS.contains(&extension)
}
