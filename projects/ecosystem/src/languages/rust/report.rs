//! The text of `cargo test`.
//!
//! Tests and their children can print into the middle of any line. So the lines of progress give
//! only names, the closing list gives the failures, and both must agree with the closing totals.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::report::Status;
use crate::report::collector::{Collector, MAX_MESSAGES, MAX_TESTS, extend_message, too_many};
use crate::report::encoding::without_colours;
use crate::report::format::{Format, Parsing};
use crate::report::lines::LineParser;

pub static FORMAT: Format = Format {
    extensions: &["log", "txt"],
    missing: "no test binary ran",
    parsing: Parsing::ByLine(|| Box::<Parser>::default()),
};

static BINARY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^ +Running (unittests )?(.+) \((?:.*/)?([^/]+)-[0-9a-f]{16}(?:\.\w+)?\)$")
});
static START: LazyLock<Regex> = LazyLock::new(|| pattern(r"^running ([0-9]+) tests?$"));
static PROGRESS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"test (\S.*?)( - should panic| - compile fail| - compile)? +\.\.\. (ignored)?")
});
static TOTALS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^test result: \w+\. ([0-9]+) passed; ([0-9]+) failed; ([0-9]+) ignored; ([0-9]+) m")
});
static FAILED_TARGETS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^error: [0-9]+ targets? failed"));
static DOCTEST_LINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?: -)? \(line ([0-9]+)\)$"));

#[derive(Default)]
struct Parser {
    /// What Cargo last said that it runs. Empty for doctests, whose names hold their file.
    binary: String,
    /// Whether a test of that binary has failed.
    has_failure: bool,
    /// Whether Cargo has named a failed binary, and not yet the list of all of them.
    has_stopped: bool,
    run: Option<Run>,
    heard: bool,
}

/// What lies between `running N tests` and `test result:`.
#[derive(Default)]
struct Run {
    expected: usize,
    tests: Vec<Test>,
    /// Whether the lines of progress are over.
    is_closing: bool,
    /// The names under the latest `failures:`.
    failed: HashSet<String>,
    messages: HashMap<String, String>,
    /// The test whose output is being shown.
    showing: Option<String>,
}

struct Test {
    name: String,
    /// Such as ` - should panic`. It stays in the id, since it changes what passing means.
    mode: String,
    is_ignored: bool,
}

impl LineParser for Parser {
    fn line(&mut self, line: &str, collector: &mut Collector) -> Result<(), String> {
        let line = &without_colours(line);
        let Some(run) = &mut self.run else { return self.between_runs(line, collector) };
        if let Some(totals) = Totals::parse(line).filter(|totals| run.is_ended_by(totals)) {
            self.has_failure |= totals.failed > 0;
            let run = self.run.take().expect("a run is under way");
            return run.add_to(collector, &self.binary, &totals);
        }
        // Or else the next binary's results could be taken for this one's.
        if run.showing.is_none() && START.is_match(line) {
            return Err(run.ended_early(&self.binary));
        }
        run.line(line)
    }

    fn end(&mut self, collector: &mut Collector) -> Result<bool, String> {
        if self.has_stopped && !runs_one_binary(&collector.command) {
            collector.may_hide_failures(
                "Cargo stopped at a failure, so any later test binaries did not run. Fix the \
                 failing test, or add `--no-fail-fast` to the command",
            );
        }
        self.run.as_ref().map_or(Ok(self.heard), |run| Err(run.ended_early(&self.binary)))
    }
}

impl Parser {
    fn between_runs(&mut self, line: &str, collector: &mut Collector) -> Result<(), String> {
        self.has_stopped =
            is_cargos_failure(line) || (self.has_stopped && !FAILED_TARGETS.is_match(line));
        if let Some(found) = START.captures(line) {
            let expected = found[1].parse().ok().filter(|count| *count <= MAX_TESTS);
            self.run = Some(Run { expected: expected.ok_or_else(too_many)?, ..Run::default() });
            self.heard = true;
        } else if let Some(found) = BINARY.captures(line) {
            // Every crate of a workspace has a `src/lib.rs`, so that gets the crate's name.
            let (path, name) = (&found[2], &found[3]);
            let is_unit = found.get(1).is_some();
            self.binary = if is_unit { format!("{name}/{path}") } else { path.to_owned() };
            self.has_failure = false;
        } else if line.trim_start().starts_with("Doc-tests ") {
            self.binary.clear();
            self.has_failure = false;
        } else if !self.has_failure && is_cargos_failure(line) {
            // It has a harness of its own, or it failed before or after its tests.
            self.heard = true;
            collector.add(shown(&self.binary), Status::Failed, line)?;
        }
        Ok(())
    }
}

impl Run {
    fn line(&mut self, line: &str) -> Result<(), String> {
        if matches!(line, "failures:" | "successes:") && self.may_close() {
            self.is_closing = true;
            self.showing = None;
            self.failed.clear();
        } else if self.is_closing {
            self.closing_line(line);
        } else if let Some(found) = PROGRESS.captures(line) {
            let mode = found.get(2).map_or("", |mode| mode.as_str()).to_owned();
            let is_ignored = found.get(3).is_some();
            self.tests.push(Test { name: found[1].to_owned(), mode, is_ignored });
        }
        if self.tests.len().max(self.failed.len()) > MAX_TESTS { Err(too_many()) } else { Ok(()) }
    }

    fn ended_early(&self, binary: &str) -> String {
        format!("{} ended before it had reported its {} tests", shown(binary), self.expected)
    }

    fn may_close(&self) -> bool {
        self.tests.len() >= self.expected
    }

    fn closing_line(&mut self, line: &str) {
        let heading = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" ----"));
        if let Some(heading) = heading {
            let name = heading.trim_end_matches(" stdout");
            self.showing = Some(name.to_owned());
            if self.messages.len() < MAX_MESSAGES {
                self.messages.insert(name.to_owned(), String::new());
            }
        } else if let Some(name) = &self.showing {
            if let Some(message) = self.messages.get_mut(name) {
                gather(message, line);
            }
        } else if let Some(name) = line.strip_prefix("    ") {
            self.failed.insert(name.to_owned());
        }
    }

    /// Totals in a test's own output, or that do not add up, are those of some other run.
    fn is_ended_by(&self, totals: &Totals) -> bool {
        self.showing.is_none() && totals.all == self.expected
    }

    fn add_to(
        mut self,
        collector: &mut Collector,
        binary: &str,
        totals: &Totals,
    ) -> Result<(), String> {
        if self.tests.len() > self.expected {
            // Helpers such as trybuild print lines of the same shape, which name files.
            self.tests.retain(|test| !test.name.contains(['/', '.']));
        }
        let status = |test: &Test| match test {
            _ if totals.failed > 0 && self.failed.contains(&test.name) => Status::Failed,
            Test { is_ignored: true, .. } => Status::Skipped,
            _ => Status::Passed,
        };
        let count = |wanted| self.tests.iter().filter(|test| status(test) == wanted).count();
        let seen = Totals {
            all: self.tests.len(),
            failed: count(Status::Failed),
            ignored: count(Status::Skipped),
        };
        if seen != *totals {
            return Err(format!(
                "the results that {} printed do not add up to its totals. Run it without `--quiet`",
                shown(binary)
            ));
        }
        // Tests end in any order, and the doctests of one item differ only by their line. The
        // ignored ones come last, so that a new example hands none of them the number of one that ran.
        self.tests.sort_by_cached_key(|it| (status(it) == Status::Skipped, doctest_line(&it.name)));
        for test in &self.tests {
            let name = DOCTEST_LINE.replace(&test.name, "");
            let separator = if binary.is_empty() { "" } else { "::" };
            let message = self.messages.get(&test.name).map_or("", String::as_str);
            let message = message.split("stack backtrace:").next().unwrap_or_default();
            let id = format!("{binary}{separator}{name}{}", test.mode);
            collector.add(&id, status(test), message)?;
        }
        Ok(())
    }
}

#[derive(PartialEq)]
struct Totals {
    all: usize,
    failed: usize,
    ignored: usize,
}

impl Totals {
    fn parse(line: &str) -> Option<Self> {
        let (_, counts) = TOTALS.captures(line)?.extract();
        let [passed, failed, ignored, measured] =
            counts.map(|count| count.parse::<u32>().ok().map(|count| count as usize));
        let all = passed? + failed? + ignored? + measured?;
        Some(Self { all, failed: failed?, ignored: ignored? })
    }
}

/// Adds a line of a failed test's output to its message, which begins at the first panic.
fn gather(message: &mut String, line: &str) {
    let is_panic = |text: &str| text.starts_with("thread '") && text.contains(" panicked at ");
    if is_panic(line) && !is_panic(message) {
        message.clear();
    }
    if !line.starts_with("note: run with `RUST_BACKTRACE") {
        extend_message(message, &format!("{line}\n"));
    }
}

fn is_cargos_failure(line: &str) -> bool {
    ["error: test failed", "error: doctest failed"].iter().any(|start| line.starts_with(start))
}

fn runs_one_binary(command: &str) -> bool {
    let count = |options: &[&str]| command.split(' ').filter(|it| options.contains(it)).count();
    let several = ["--workspace", "--all", "--tests", "--bins", "--examples", "--all-targets"];
    count(&["--lib", "--doc", "--test", "--bin"]) == 1
        && count(&["-p", "--package"]) <= 1
        && count(&several) == 0
}

fn doctest_line(name: &str) -> Option<u32> {
    DOCTEST_LINE.captures(name)?[1].parse().ok()
}

fn shown(binary: &str) -> &str {
    if binary.is_empty() { "a test binary" } else { binary }
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}
