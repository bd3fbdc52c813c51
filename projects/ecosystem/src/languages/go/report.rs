//! The events of `go test -json`: one JSON object on each line, with packages interleaved.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::report::Status;
use crate::report::collector::{Collector, MAX_TESTS, extend_message, too_many};
use crate::report::format::{Format, Parsing};
use crate::report::lines::LineParser;

pub static FORMAT: Format = Format {
    extensions: &["json", "jsonl", "log", "txt"],
    missing: "it printed no event of `go test -json`",
    parsing: Parsing::ByLine(|| Box::<Parser>::default()),
};

const CRASHED: &str = "a test ended its whole package, so any later tests there did not run. Fix \
    or skip that test";

#[derive(Default)]
struct Parser {
    /// The packages that have begun and not ended.
    packages: BTreeMap<String, Package>,
    /// What the compiler printed, by the name of the build.
    builds: BTreeMap<String, String>,
    heard: bool,
}

#[derive(Default)]
struct Package {
    /// The tests that have begun and not ended, with what each has printed.
    running: BTreeMap<String, String>,
    /// What was printed outside any test.
    output: String,
    has_failed_test: bool,
    has_panicked: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: Option<String>,
    output: String,
    import_path: String,
    failed_build: String,
}

impl LineParser for Parser {
    fn line(&mut self, line: &str, collector: &mut Collector) -> Result<(), String> {
        if let Some(package) = unbuilt_package(line) {
            self.heard = true;
            return collector.add(package, Status::Failed, line);
        }
        let openings = [r#"{"Time":"#, r#"{"Action":"#, r#"{"ImportPath":"#];
        if !openings.iter().any(|opening| line.starts_with(opening)) {
            return Ok(());
        }
        self.heard = true;
        let event: Event = serde_json::from_str(line)
            .map_err(|error| format!("an event of `go test` is cut off or malformed: {error}"))?;
        if event.package.is_empty() {
            extend_message(self.builds.entry(event.import_path).or_default(), &event.output);
            return Ok(());
        }
        match &event.test {
            Some(test) => self.test_event(test, &event, collector),
            None => self.package_event(&event, collector),
        }
    }

    fn end(&mut self, _: &mut Collector) -> Result<bool, String> {
        match self.packages.keys().next() {
            Some(package) => Err(format!("the tests of {package} began and never ended")),
            None => Ok(self.heard),
        }
    }
}

impl Parser {
    fn test_event(
        &mut self,
        test: &str,
        event: &Event,
        collector: &mut Collector,
    ) -> Result<(), String> {
        let package = self.packages.entry(event.package.clone()).or_default();
        if let Some(status) = status(&event.action) {
            package.has_failed_test |= status == Status::Failed;
            let output = package.running.remove(test).unwrap_or_default();
            return collector.add(&format!("{}::{test}", event.package), status, &output);
        }
        package.has_panicked |= event.output.starts_with("panic: ");
        // A benchmark that succeeds has no event for its end.
        if event.action == "run" && !test.starts_with("Benchmark") {
            package.running.insert(test.to_owned(), String::new());
        }
        let is_framing = ["=== ", "--- "].iter().any(|mark| event.output.trim().starts_with(mark));
        if let Some(output) = package.running.get_mut(test).filter(|_| !is_framing) {
            extend_message(output, &event.output);
        }
        if package.running.len() > MAX_TESTS { Err(too_many()) } else { Ok(()) }
    }

    fn package_event(&mut self, event: &Event, collector: &mut Collector) -> Result<(), String> {
        let Some(status) = status(&event.action) else {
            let package = self.packages.entry(event.package.clone()).or_default();
            extend_message(&mut package.output, &event.output);
            return Ok(());
        };
        let package = self.packages.remove(&event.package).unwrap_or_default();
        for (test, output) in &package.running {
            let message = format!("It began and never ended.\n{output}");
            collector.add(&format!("{}::{test}", event.package), Status::Failed, &message)?;
        }
        if !package.running.is_empty() || (package.has_panicked && status == Status::Failed) {
            collector.may_hide_failures(CRASHED);
        }
        let is_explained = package.has_failed_test || !package.running.is_empty();
        if status == Status::Failed && !is_explained {
            let message = self.builds.get(&event.failed_build).unwrap_or(&package.output);
            collector.add(&event.package, Status::Failed, message)?;
        }
        Ok(())
    }
}

fn status(action: &str) -> Option<Status> {
    match action {
        "pass" => Some(Status::Passed),
        "fail" => Some(Status::Failed),
        "skip" => Some(Status::Skipped),
        _ => None,
    }
}

/// Before version 1.24, Go says in plain text that a package did not build.
fn unbuilt_package(line: &str) -> Option<&str> {
    let rest = line.strip_prefix("FAIL\t")?;
    rest.strip_suffix(" [build failed]").or_else(|| rest.strip_suffix(" [setup failed]"))
}
