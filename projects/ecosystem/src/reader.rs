//! Reading what a test runner reports: the name and the result of each test. Or what a checker finds.
//!
//! A report that is cut off or does not add up is [`Unusable`] as a whole. Using the part that can
//! be read would let the tests in the other part fail unseen.

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use whetstone_core::settings::ReportFormat;

use crate::diagnostics::Place;
use crate::languages::{go, javascript, python, rust};
use crate::names::{OUTSIDE_ANY_TEST, OUTSIDE_ITS_TESTS};
use crate::report::collector::{Collector, STOPPED_EARLY};
use crate::report::format::{Format, Parsing};
use crate::report::lines::{BesideReport, Lines};
use crate::report::{Report, Status, Unusable, encoding, junit, stopping, tap};

/// The most that one run's report files may hold together.
const MAX_FILE_BYTES: u64 = 256 << 20;
/// The most that a checker may print.
const MAX_PRINTED_BYTES: usize = 64 << 20;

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
    checkout: PathBuf,
    dir: PathBuf,
    reading: Reading,
}

enum Reading {
    Tests(Box<Tests>),
    /// What a checker has printed. Its JSON may be one long line.
    Findings(Vec<u8>),
}

struct Tests {
    format: &'static Format,
    collector: Collector,
    output: Lines,
}

impl Reader {
    /// A reader for `command`, which runs in the folder `dir` of `checkout`.
    pub fn new(format: ReportFormat, command: &str, checkout: &Path, dir: &Path) -> Self {
        let tests = |format| {
            let collector = Collector::new(command, checkout, dir);
            Reading::Tests(Box::new(Tests::new(format, collector)))
        };
        let reading = match format {
            ReportFormat::Junit => tests(&junit::FORMAT),
            ReportFormat::Libtest => tests(&rust::report::FORMAT),
            ReportFormat::Go => tests(&go::report::FORMAT),
            ReportFormat::Jest => tests(&javascript::report::FORMAT),
            ReportFormat::Tap => tests(&tap::FORMAT),
            ReportFormat::Unittest => tests(&python::report::FORMAT),
            ReportFormat::Findings => Reading::Findings(Vec::new()),
        };
        Self { checkout: checkout.to_owned(), dir: dir.to_owned(), reading }
    }

    /// Takes the next piece of the command's standard output and error, merged in their true order.
    pub fn push(&mut self, output: &[u8]) {
        match &mut self.reading {
            Reading::Tests(tests) => tests.output.push(output, &mut tests.collector),
            Reading::Findings(printed) if printed.len() > MAX_PRINTED_BYTES => {}
            Reading::Findings(printed) => printed.extend_from_slice(output),
        }
    }

    /// The report, from the output and from the `files` that the run left.
    pub fn finish(self, files: &[PathBuf]) -> Result<Report, Unusable> {
        let place = Place { top: &self.checkout, dir: &self.dir };
        match self.reading {
            Reading::Tests(tests) => tests.finish(files, &place),
            Reading::Findings(printed) => findings(printed, files, &place),
        }
    }
}

impl Tests {
    fn new(format: &'static Format, mut collector: Collector) -> Self {
        let output = Lines::new(match format.parsing {
            Parsing::ByLine(parser) => parser(),
            Parsing::Whole(_) => Box::new(BesideReport),
        });
        let command = &collector.command;
        let is_gradle = command.split([' ', '/']).any(|word| ["gradle", "gradlew"].contains(&word));
        if STOPS_SILENTLY.is_match(command) || (is_gradle && !command.contains("--continue")) {
            collector.may_hide_failures(STOPPED_EARLY);
        }
        Self { format, collector, output }
    }

    fn finish(self, files: &[PathBuf], place: &Place<'_>) -> Result<Report, Unusable> {
        let Self { format, mut collector, output } = self;
        let files = reports_among(files, format.extensions)?;
        let printed = output.finish(&mut collector).map_err(Unusable::Bad)?;
        if !printed && files.is_empty() {
            return Err(Unusable::Missing(format.missing.to_owned()));
        }
        for path in files {
            read_file(format, path, &mut collector).map_err(|cause| cannot_use(path, &cause))?;
        }
        add_what_was_only_printed(&mut collector).map_err(Unusable::Bad)?;
        if collector.has_failure() && bails(&collector, place) {
            collector.may_hide_failures(STOPPED_EARLY);
        }
        collector.finish()
    }
}

/// A file that the checker has written counts in place of what it printed.
fn findings(printed: Vec<u8>, files: &[PathBuf], place: &Place<'_>) -> Result<Report, Unusable> {
    let read = |path: &Path| fs::read(path).map_err(|error| cannot_use(path, &error.to_string()));
    let files = reports_among(files, &["sarif", "json", "jsonl", "log", "txt"])?;
    let mut written: Vec<_> = files.into_iter().map(read).collect::<Result<_, _>>()?;
    if written.is_empty() {
        if printed.len() > MAX_PRINTED_BYTES {
            let limit = MAX_PRINTED_BYTES >> 20;
            return Err(Unusable::Bad(format!("it printed more than {limit} MB")));
        }
        written.push(printed);
    }
    let texts: Vec<_> = written.into_iter().map(encoding::decode).collect();
    Ok(Report { findings: Some(place.read(&texts).map_err(Unusable::Bad)?), ..Report::default() })
}

fn bails(collector: &Collector, place: &Place<'_>) -> bool {
    let named = ["mocha", "vitest", "jest"].into_iter().find(|it| collector.command.contains(it));
    let (command, dir) = (&collector.command, place.top.join(place.dir));
    let in_javascript = |runner| javascript::bail::is_set(runner, command, &dir, place.top);
    collector.runner.or(named).is_some_and(in_javascript) || stopping::is_set(command, &dir)
}

/// Those of `files` that may be reports with one of these `extensions`.
fn reports_among<'a>(files: &'a [PathBuf], extensions: &[&str]) -> Result<Vec<&'a Path>, Unusable> {
    let may_be_report = |path: &&Path| {
        let extension = path.extension().and_then(|it| it.to_str()).unwrap_or_default();
        extensions.contains(&extension) || !KNOWN_EXTENSIONS.contains(&extension)
    };
    let reports: Vec<_> = files.iter().map(PathBuf::as_path).filter(may_be_report).collect();
    let sizes = reports.iter().filter_map(|path| path.metadata().ok()).map(|file| file.len());
    if sizes.sum::<u64>() > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        return Err(Unusable::Bad(format!("the report files hold more than {limit} MB")));
    }
    Ok(reports)
}

fn cannot_use(report: &Path, cause: &str) -> Unusable {
    let name = report.file_name().unwrap_or_default().display();
    Unusable::Bad(format!("the report {name} cannot be used: {cause}"))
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
    for step in std::mem::take(&mut collector.console.failed_steps) {
        let message = "This step of the build failed. The log says why.";
        collector.add(&format!("{step}{OUTSIDE_ITS_TESTS}"), Status::Failed, message)?;
        collector.may_hide_failures(
            "a step of the build failed, so later ones did not run. Fix that step",
        );
    }
    for _ in 0..collector.console.unhandled_errors {
        let message = "Vitest caught an unhandled error. The log has it.";
        collector.add(OUTSIDE_ANY_TEST, Status::Failed, message)?;
    }
    Ok(())
}
