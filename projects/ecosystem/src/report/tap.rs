//! The Test Anything Protocol. One run may print several streams, each with its own plan.

use std::sync::LazyLock;

use regex::Regex;

use super::Status;
use super::collector::{Collector, MAX_TESTS, STOPPED_EARLY, extend_message, too_many};
use super::encoding::without_colours;
use super::format::{Format, Parsing};
use super::lines::LineParser;
use crate::names::OUTSIDE_ANY_TEST;

pub static FORMAT: Format = Format {
    extensions: &["tap", "log", "txt"],
    missing: "it printed no TAP",
    parsing: Parsing::ByLine(|| Box::<Parser>::default()),
};

static RESULT: LazyLock<Regex> = LazyLock::new(|| {
    let directive = r"(?:(?:^|\s)#\s*(?i:(skip|todo)|time=).*)?";
    Regex::new(&format!(r"^((?:    )*)(not )?ok(?: +([0-9]+))?((?: .*?)??){directive}$"))
        .expect("it is valid")
});
static PLAN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^1\.\.([0-9]{1,9})(?:\s*#.*)?$").expect("it is valid"));

/// Deeper subtests than this are passed over. Their parents still fail with them.
const MAX_DEPTH: usize = 20;

#[derive(Default)]
struct Parser {
    /// A subtest's result comes before its parent's, which gives it the start of its id.
    results: Vec<Outcome>,
    /// The plan of the stream that is being read, if it came first.
    planned: Option<usize>,
    /// How many results that stream has had.
    seen: usize,
    /// The indentation of the block of YAML that is being read.
    yaml: Option<usize>,
    heard: bool,
}

struct Outcome {
    depth: usize,
    id: String,
    status: Status,
    message: String,
}

impl LineParser for Parser {
    fn line(&mut self, line: &str, collector: &mut Collector) -> Result<(), String> {
        let line = without_colours(line);
        let (line, indentation) = (line.trim_end(), line.len() - line.trim_start().len());
        if let Some(opened_at) = self.yaml.filter(|it| line.is_empty() || indentation >= *it) {
            self.yaml.take_if(|_| indentation == opened_at && line.trim() == "...");
            self.describe(line);
            return Ok(());
        }
        self.yaml = (indentation > 0 && line.trim() == "---").then_some(indentation);
        if let Some(found) = RESULT.captures(line) {
            let name = found[4].trim().trim_start_matches("- ");
            let status = match (found.get(5), found.get(2)) {
                (Some(_), _) => Status::Skipped,
                (None, Some(_)) => Status::Failed,
                (None, None) => Status::Passed,
            };
            // `prove` prints a bare `ok` after each stream.
            if line != "ok" || !self.is_between_streams() {
                let number = found.get(3).map_or("", |number| number.as_str());
                let id = if name.is_empty() { format!("test {number}") } else { name.to_owned() };
                self.add(Outcome { depth: found[1].len() / 4, id, status, message: String::new() });
            }
        } else if let Some(found) = PLAN.captures(line) {
            self.plan(found[1].parse().expect("it has few digits"))?;
        } else if line.starts_with("Bail out!") {
            (self.planned, self.seen, self.heard) = (None, 0, true);
            collector.may_hide_failures(STOPPED_EARLY);
            collector.add(OUTSIDE_ANY_TEST, Status::Failed, line)?;
        } else if line.trim_start().starts_with('#') {
            self.describe(line);
        }
        if self.results.len() > MAX_TESTS { Err(too_many()) } else { Ok(()) }
    }

    fn end(&mut self, collector: &mut Collector) -> Result<bool, String> {
        self.end_stream()?;
        for Outcome { id, status, message, .. } in &self.results {
            collector.add(id, *status, message)?;
        }
        Ok(self.heard)
    }
}

impl Parser {
    fn is_between_streams(&self) -> bool {
        self.heard && self.planned.unwrap_or(0) == self.seen
    }

    fn add(&mut self, outcome: Outcome) {
        if outcome.depth > MAX_DEPTH {
            return;
        }
        if outcome.depth == 0 {
            if self.is_between_streams() {
                (self.planned, self.seen) = (None, 0);
            }
            (self.seen, self.heard) = (self.seen + 1, true);
        }
        for child in self.results.iter_mut().rev().take_while(|it| it.depth > outcome.depth) {
            child.id = format!("{}::{}", whetstone_core::text::head(&outcome.id, 500), child.id);
        }
        self.results.push(outcome);
    }

    fn plan(&mut self, count: usize) -> Result<(), String> {
        self.heard = true;
        if self.planned.is_none() && self.seen > 0 {
            self.planned = Some(count);
            return self.end_stream();
        }
        self.end_stream()?;
        self.planned = Some(count);
        Ok(())
    }

    fn end_stream(&mut self) -> Result<(), String> {
        match (self.planned.take(), std::mem::take(&mut self.seen)) {
            (None, 1..) => Err("its TAP has no plan, so it may be cut off".to_owned()),
            (Some(planned), seen) if planned != seen => {
                Err(format!("its TAP plans {planned} tests, and has {seen}"))
            }
            _ => Ok(()),
        }
    }

    fn describe(&mut self, line: &str) {
        let is_framing = line.trim() == "..." || line.trim().starts_with("# Subtest");
        let failed = self.results.last_mut().filter(|last| last.status == Status::Failed);
        if let Some(last) = failed.filter(|_| !is_framing) {
            extend_message(
                &mut last.message,
                &format!("{}\n", line.trim_start_matches(['#', ' '])),
            );
        }
    }
}
