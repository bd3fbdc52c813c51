//! JUnit XML. Runners agree on little but `<testcase>`, so that is read at any depth.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::LazyLock;

use quick_xml::XmlVersion;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use regex::{Captures, Regex};
use whetstone_core::text;

use super::Status;
use super::collector::{
    Collector, MAX_MESSAGES, MAX_TESTS, STOPPED_EARLY, extend_message, too_many,
};
use super::format::{Format, Parsing};
use crate::names::{OUTSIDE_ANY_TEST, OUTSIDE_ITS_TESTS, UNNAMED_PARENT, VITEST_ERRORS};

pub static FORMAT: Format = Format {
    extensions: &["xml"],
    missing: "it left no JUnit file in $WHETSTONE_REPORTS or at `report_files`",
    parsing: Parsing::Whole(read),
};

/// Deeper elements than this are refused, since each suite's name goes into its tests' ids.
const MAX_DEPTH: usize = 100;

/// How much of a failure's details is read. Pytest gives the cause at their end.
const DETAILS_BYTES: usize = 64 << 10;

/// What runners put where they have no suite or class to name.
const PLACEHOLDERS: [&str; 5] = ["", "test", "pytest", "Mocha Tests", "(empty)"];

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"&#?\w+;").expect("it is valid"));

fn read(file: &str, collector: &mut Collector) -> Result<(), String> {
    let mut xml = quick_xml::Reader::from_str(file);
    xml.config_mut().expand_empty_elements = true;
    xml.config_mut().allow_dangling_amp = true;
    let mut walk = Walk::default();
    loop {
        match xml.read_event().map_err(|error| error.to_string())? {
            Event::Start(element) => walk.open(&element)?,
            Event::End(_) => walk.close(collector)?,
            Event::Text(text) => walk.text(&text),
            Event::CData(text) => walk.text(&text),
            Event::GeneralRef(name) => {
                let reference = format!("&{};", &*name);
                walk.text(&unescape(&reference).unwrap_or_default());
            }
            Event::Comment(text) => walk.node_totals.read(&text),
            Event::Eof => return walk.end(collector),
            _ => {}
        }
    }
}

/// The place that has been reached in a file.
#[derive(Default)]
struct Walk {
    /// The elements that are open, outermost first.
    open: Vec<Element>,
    has_root: bool,
    /// How many failures and errors have been read.
    failures: usize,
    /// Pytest lists a test again for each rerun, and for an error in its teardown. Its ids are
    /// unique, so its cases are gathered here by id.
    pytest_cases: Option<BTreeMap<String, Case>>,
    node_totals: NodeTotals,
    /// The runner, if the file names it.
    runner: Option<&'static str>,
}

enum Element {
    Suite(Suite),
    Case(Case),
    Failure { summary: String, details: String },
    Other,
}

struct Suite {
    /// Empty for `<testsuites>`, whose name is no part of an id.
    name: String,
    is_root: bool,
    /// What [`Walk::failures`] should be at its end, going by its own counts.
    failures_after: usize,
    has_failure: bool,
}

struct Case {
    id: String,
    name: String,
    status: Status,
    /// One for each of its failures.
    messages: Vec<String>,
    /// Node runs a test that is marked to do, and reports its failure, which does not count.
    is_todo: bool,
}

impl Walk {
    fn open(&mut self, element: &BytesStart) -> Result<(), String> {
        if self.open.len() == MAX_DEPTH {
            return Err(format!("its elements are nested more than {MAX_DEPTH} deep"));
        }
        self.has_root = true;
        let opened = match element.local_name().into_inner() {
            tag @ ("testsuite" | "testsuites") => {
                Element::Suite(self.suite(element, tag == "testsuites")?)
            }
            "testcase" => Element::Case(self.case(element)?),
            "failure" | "error" => {
                // Node names the failure of a file's own hook by the file's whole path.
                if let Some(Element::Case(case)) = self.open.last_mut()
                    && case.name.starts_with('/')
                    && attribute(element, "type")? == "hookFailed"
                {
                    case.id += OUTSIDE_ITS_TESTS;
                }
                Element::Failure { summary: attribute(element, "message")?, details: String::new() }
            }
            // Surefire may count the failures of a test that passed in the end.
            "flakyFailure" | "flakyError" => {
                self.failures += 1;
                Element::Other
            }
            "skipped" => {
                if let Some(Element::Case(case)) = self.open.last_mut() {
                    case.is_todo = attribute(element, "type")? == "todo";
                    if case.status == Status::Passed {
                        case.status = Status::Skipped;
                    }
                }
                Element::Other
            }
            _ => Element::Other,
        };
        self.open.push(opened);
        Ok(())
    }

    fn suite(&mut self, element: &BytesStart, is_root: bool) -> Result<Suite, String> {
        let name = attribute(element, "name")?;
        if name == "pytest" || name == "pytest tests" {
            self.pytest_cases.get_or_insert_default();
        }
        let by_name =
            [("Mocha Tests", "mocha"), ("vitest tests", "vitest"), ("jest tests", "jest")];
        self.runner = self.runner.or(by_name.into_iter().find(|it| it.0 == name).map(|it| it.1));
        let count =
            |name| attribute(element, name).map(|it| it.parse::<u32>().unwrap_or(0) as usize);
        Ok(Suite {
            name: if is_root { String::new() } else { name },
            is_root,
            failures_after: self.failures + count("failures")? + count("errors")?,
            has_failure: false,
        })
    }

    fn case(&self, element: &BytesStart) -> Result<Case, String> {
        let (file, name) = (attribute(element, "file")?, attribute(element, "name")?);
        let class = attribute(element, "classname")?;
        // A case that stands for a whole file is named for it already.
        let mut parts = if file.ends_with(&format!("/{name}")) { vec![] } else { vec![&*file] };
        if class == name || PLACEHOLDERS.contains(&class.as_str()) {
            parts.extend(self.suites());
        } else {
            parts.push(&class);
        }
        parts.push(&name);
        parts.dedup();
        parts.retain(|part| !part.is_empty());
        let status = match attribute(element, "status")?.as_str() {
            "disabled" | "notrun" | "skipped" => Status::Skipped,
            "fail" | "failed" => Status::Failed,
            _ => Status::Passed,
        };
        Ok(Case { id: parts.join("::"), name, status, messages: Vec::new(), is_todo: false })
    }

    fn suites(&self) -> impl Iterator<Item = &str> {
        self.open.iter().filter_map(|element| match element {
            Element::Suite(it) if !PLACEHOLDERS.contains(&it.name.as_str()) => Some(&*it.name),
            _ => None,
        })
    }

    fn text(&mut self, text: &str) {
        if let Some(Element::Failure { details, .. }) = self.open.last_mut() {
            details.push_str(text::head(text, DETAILS_BYTES.saturating_sub(details.len())));
        }
    }

    fn close(&mut self, collector: &mut Collector) -> Result<(), String> {
        match self.open.pop() {
            Some(Element::Case(case)) => self.add(case, collector),
            Some(Element::Failure { summary, details }) => {
                // XML cannot hold the character that begins a colour code, so pytest spells it.
                let message = message(&summary, &details).replace("#x1B[", "\x1b[");
                self.failures += 1;
                if let Some(Element::Case(case)) = self.open.last_mut() {
                    case.status = Status::Failed;
                    case.messages.push(message);
                    return if case.messages.len() > MAX_TESTS { Err(too_many()) } else { Ok(()) };
                }
                let suite = self.suites().last().unwrap_or(OUTSIDE_ANY_TEST);
                collector.add(suite, Status::Failed, &message)
            }
            Some(Element::Suite(suite)) => self.close_suite(suite, collector),
            Some(Element::Other) | None => Ok(()),
        }
    }

    fn close_suite(&mut self, suite: Suite, collector: &mut Collector) -> Result<(), String> {
        let id = match suite.name.as_str() {
            "" => OUTSIDE_ANY_TEST.to_owned(),
            name => format!("{name}{OUTSIDE_ITS_TESTS}"),
        };
        for _ in (self.failures..suite.failures_after).take(MAX_MESSAGES) {
            let message = "The report counts a failure that it does not describe. See the log.";
            collector.add(&id, Status::Failed, message)?;
        }
        self.failures = self.failures.max(suite.failures_after);
        if suite.name == VITEST_ERRORS {
            collector.console.unhandled_errors = 0;
        }
        if !suite.is_root {
            self.node_totals.groups += 1;
            self.node_totals.groups_with_failures += usize::from(suite.has_failure);
            self.node_totals.group_names.insert(suite.name);
        }
        Ok(())
    }

    fn add(&mut self, mut case: Case, collector: &mut Collector) -> Result<(), String> {
        if case.is_todo {
            case.status = Status::Skipped;
        }
        if case.status == Status::Failed {
            if case.name.starts_with(r#""before each" hook"#)
                || case.name.starts_with(r#""after each" hook"#)
            {
                collector.may_hide_failures(
                    "a hook failed, so Mocha did not run the rest of its tests. Fix that hook",
                );
            }
            self.failures += usize::from(case.messages.is_empty());
            *self.node_totals.failed_cases.entry(case.name.clone()).or_default() += 1;
            for element in &mut self.open {
                if let Element::Suite(suite) = element {
                    suite.has_failure = true;
                }
            }
        } else if case.id.is_empty() {
            // Pytest leaves a case with no name for the test that it was stopped in.
            collector.may_hide_failures(STOPPED_EARLY);
            return Ok(());
        }
        let Some(cases) = &mut self.pytest_cases else { return case.add_to(collector) };
        if let Some(earlier) = cases.remove(&case.id).filter(|it| it.status == Status::Failed) {
            (case.status, case.messages) =
                (Status::Failed, [earlier.messages, case.messages].concat());
        }
        cases.insert(case.id.clone(), case);
        if cases.len() > MAX_TESTS { Err(too_many()) } else { Ok(()) }
    }

    fn end(self, collector: &mut Collector) -> Result<(), String> {
        if !self.has_root || !self.open.is_empty() {
            return Err("it is cut off, or is not XML".to_owned());
        }
        collector.runner = collector.runner.or(self.runner);
        for case in self.pytest_cases.iter().flat_map(BTreeMap::values) {
            case.add_to(collector)?;
        }
        self.node_totals.add_failed_groups(collector)
    }
}

impl Case {
    fn add_to(&self, collector: &mut Collector) -> Result<(), String> {
        match self.status {
            Status::Failed => collector.add_failed(&self.id, &self.messages),
            status => collector.add(&self.id, status, ""),
        }
    }
}

/// Node writes a `describe`, or a test that has subtests, as a `<testsuite>`, and leaves out its own
/// failure. Its `spec` reporter lists both kinds. The totals, which are comments at the end of the
/// file, count only the second.
#[derive(Default)]
struct NodeTotals {
    /// From the comments: the tests that failed, and the groups that are no tests.
    stated_failures: usize,
    stated_suites: usize,
    /// From the elements.
    failed_cases: HashMap<String, usize>,
    group_names: HashSet<String>,
    groups: usize,
    groups_with_failures: usize,
}

impl NodeTotals {
    fn read(&mut self, comment: &str) {
        let Some((name, count)) = comment.trim().split_once(' ') else { return };
        match (name, count.parse()) {
            ("fail", Ok(count)) => self.stated_failures = count,
            ("suites", Ok(count)) => self.stated_suites = count,
            _ => {}
        }
    }

    fn add_failed_groups(mut self, collector: &mut Collector) -> Result<(), String> {
        let Some(listed) = &mut collector.console.node_failures else {
            if self.stated_suites > 0 {
                collector.may_hide_failures(
                    "Node's JUnit report leaves out hooks that fail. Fix the failing test, or add \
                     `--test-reporter=spec --test-reporter-destination=stdout` to the command",
                );
            }
            let message = "A test failed although its subtests passed. The log names it.";
            return (0..self.hidden_failures())
                .try_for_each(|_| collector.add(UNNAMED_PARENT, Status::Failed, message));
        };
        // What is left of the list may belong to another report file.
        let ours: Vec<_> =
            listed.extract_if(.., |it| self.group_names.contains(&it.name)).collect();
        for failure in ours {
            match self.failed_cases.get_mut(&failure.name) {
                Some(namesakes @ 1..) => *namesakes -= 1,
                _ => {
                    let id = format!("{}::{}{OUTSIDE_ITS_TESTS}", failure.file, failure.name);
                    collector.add(&id, Status::Failed, &failure.message)?;
                }
            }
        }
        Ok(())
    }

    /// At least this many tests failed with no failing case to show for it.
    fn hidden_failures(&self) -> usize {
        let parents = self.groups.saturating_sub(self.stated_suites);
        let explained =
            self.failed_cases.values().sum::<usize>() + parents.min(self.groups_with_failures);
        self.stated_failures.saturating_sub(explained).min(parents)
    }
}

/// A failure's summary and its details, which often begin by repeating it.
fn message(summary: &str, details: &str) -> String {
    let (summary, details) = (summary.trim(), details.trim());
    let error = || details.lines().rev().find_map(|line| line.strip_prefix("E   "));
    let summary =
        if summary == "collection failure" { error().unwrap_or(summary) } else { summary };
    let first_line = |text: &str| text.lines().next().unwrap_or_default().to_owned();
    let mut message = String::new();
    if !first_line(details).contains(&first_line(summary)) {
        extend_message(&mut message, &format!("{summary}\n"));
    }
    extend_message(&mut message, &format!("{details}\n"));
    message
}

/// The value of an attribute, or nothing if it is absent.
fn attribute(element: &BytesStart, name: &str) -> Result<String, String> {
    let found = element.try_get_attribute(name).map_err(|error| error.to_string())?;
    let Some(attribute) = found else { return Ok(String::new()) };
    let value = attribute.normalized_value(XmlVersion::Implicit1_0);
    // Runners write references that XML forbids, such as `&#0;`. Those stay as they are.
    let one = |found: &Captures| unescape(&found[0]).map_or_else(|_| found[0].into(), String::from);
    Ok(value.unwrap_or_else(|_| REFERENCE.replace_all(&attribute.value, one)).into_owned())
}
