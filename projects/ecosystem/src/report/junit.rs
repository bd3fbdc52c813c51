//! JUnit XML. Runners agree on little but `<testcase>`, so that is read at any depth.

use std::io::BufRead;

use quick_xml::XmlVersion;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use super::Status;
use super::collector::{Collector, extend_message};
use super::format::{Format, Parsing};

pub static FORMAT: Format = Format {
    extensions: &["xml"],
    missing: "it left no JUnit file in $WHETSTONE_REPORTS or at `report_files`",
    parsing: Parsing::Whole(|file, collector| read(file, collector)),
};

/// Deeper elements than this are refused, since each suite's name goes into its tests' ids.
const MAX_DEPTH: usize = 100;

/// What runners put where they have no suite or class to name.
const PLACEHOLDERS: [&str; 5] = ["", "test", "pytest", "Mocha Tests", "(empty)"];

fn read(file: impl BufRead, collector: &mut Collector) -> Result<(), String> {
    let mut xml = quick_xml::Reader::from_reader(file);
    xml.config_mut().expand_empty_elements = true;
    let mut walk = Walk::default();
    let mut buffer = Vec::new();
    loop {
        match xml.read_event_into(&mut buffer).map_err(|error| error.to_string())? {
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
        buffer.clear();
    }
}

/// The place that has been reached in a file.
#[derive(Default)]
struct Walk {
    /// The elements that are open, outermost first.
    open: Vec<Element>,
    has_root: bool,
    node_totals: NodeTotals,
}

enum Element {
    Suite { name: String, has_failure: bool },
    Case(Case),
    Failure { summary: String, details: String },
    Other,
}

struct Case {
    id: String,
    status: Status,
    message: String,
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
            "testsuite" => Element::Suite { name: attribute(element, "name")?, has_failure: false },
            "testcase" => Element::Case(self.case(element)?),
            "failure" | "error" => {
                Element::Failure { summary: attribute(element, "message")?, details: String::new() }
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
        Ok(Case { id: parts.join("::"), status, message: String::new(), is_todo: false })
    }

    fn suites(&self) -> impl Iterator<Item = &str> {
        self.open.iter().filter_map(|element| match element {
            Element::Suite { name, .. } if !PLACEHOLDERS.contains(&name.as_str()) => Some(&**name),
            _ => None,
        })
    }

    fn text(&mut self, text: &str) {
        if let Some(Element::Failure { details, .. }) = self.open.last_mut() {
            extend_message(details, text);
        }
    }

    fn close(&mut self, collector: &mut Collector) -> Result<(), String> {
        match self.open.pop() {
            Some(Element::Case(case)) => self.add(case, collector),
            Some(Element::Failure { summary, details }) => {
                // XML cannot hold the character that begins a colour code, so pytest spells it.
                let message = message(&summary, &details).replace("#x1B[", "\x1b[");
                if let Some(Element::Case(case)) = self.open.last_mut() {
                    case.status = Status::Failed;
                    extend_message(&mut case.message, &message);
                    return Ok(());
                }
                let suite = self.suites().last().unwrap_or("(outside any test)");
                collector.add(suite, Status::Failed, &message)
            }
            Some(Element::Suite { has_failure, .. }) => {
                self.node_totals.groups += 1;
                self.node_totals.groups_with_failures += usize::from(has_failure);
                Ok(())
            }
            Some(Element::Other) | None => Ok(()),
        }
    }

    fn add(&mut self, case: Case, collector: &mut Collector) -> Result<(), String> {
        let status = if case.is_todo { Status::Skipped } else { case.status };
        if status == Status::Failed {
            self.node_totals.failed_cases += 1;
            for element in &mut self.open {
                if let Element::Suite { has_failure, .. } = element {
                    *has_failure = true;
                }
            }
        } else if case.id.is_empty() {
            // Pytest leaves a case with no name for the test that it was stopped in.
            return Ok(());
        }
        collector.add(&case.id, status, &case.message)
    }

    fn end(self, collector: &mut Collector) -> Result<(), String> {
        if !self.has_root || !self.open.is_empty() {
            return Err("it is cut off, or is not XML".to_owned());
        }
        for _ in 0..self.node_totals.hidden_failures() {
            let message = "A test failed although its subtests passed. The log names it.";
            collector.add("(a test with subtests)", Status::Failed, message)?;
        }
        Ok(())
    }
}

/// Node writes a test that has subtests as a `<testsuite>`, and leaves out its own failure. That
/// shows only in the totals, which are comments at the end of the file.
#[derive(Default)]
struct NodeTotals {
    /// From the comments: the tests that failed, and the groups that are no tests.
    stated_failures: usize,
    stated_suites: usize,
    /// From the elements.
    failed_cases: usize,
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

    /// At least this many tests failed with no failing case to show for it.
    fn hidden_failures(&self) -> usize {
        let parents = self.groups.saturating_sub(self.stated_suites);
        let explained = self.failed_cases + parents.min(self.groups_with_failures);
        self.stated_failures.saturating_sub(explained).min(parents)
    }
}

/// A failure's summary and its details, which often begin by repeating it.
fn message(summary: &str, details: &str) -> String {
    let (summary, details) = (summary.trim(), details.trim());
    let first_line = |text: &str| text.lines().next().unwrap_or_default().to_owned();
    if first_line(details).contains(&first_line(summary)) {
        format!("{details}\n")
    } else {
        format!("{summary}\n{details}\n")
    }
}

/// The value of an attribute, or nothing if it is absent.
fn attribute(element: &BytesStart, name: &str) -> Result<String, String> {
    let found = element.try_get_attribute(name).map_err(|error| error.to_string())?;
    let Some(attribute) = found else { return Ok(String::new()) };
    let value = attribute.normalized_value(XmlVersion::Implicit1_0);
    Ok(value.map_err(|error| error.to_string())?.into_owned())
}
