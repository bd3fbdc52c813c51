//! The file of `jest --json`, which Vitest can write too. It is read one test file at a time.

use std::fmt;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::names::OUTSIDE_ANY_TEST;
use crate::report::Status;
use crate::report::collector::{Collector, extend_message};
use crate::report::format::{Format, Parsing};

pub static FORMAT: Format = Format {
    extensions: &["json"],
    missing: "it left no JSON file in $WHETSTONE_REPORTS or at `report_files`",
    parsing: Parsing::Whole(read),
};

/// An escaped backslash, a pair of surrogates, or one alone, which is captured.
static SURROGATE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\\\\|\\u(?i:d[89ab]..)\\u(?i:d[c-f]..)|(\\u(?i:d[89a-f]..))").expect("it is valid")
});

fn read(file: &str, collector: &mut Collector) -> Result<(), String> {
    // JavaScript's strings may hold half a character. That stays as the text of its escape.
    let file = SURROGATE.replace_all(file, |found: &Captures| {
        format!("{}{}", if found.get(1).is_some() { r"\" } else { "" }, &found[0])
    });
    let (mut json, mut seen) = (serde_json::Deserializer::from_str(&file), Seen::default());
    let read = json.deserialize_map(Run(collector, &mut seen)).and_then(|()| json.end());
    read.map_err(|error| error.to_string())?;
    collector.runner = Some(if seen.is_vitest { "vitest" } else { "jest" });
    if !seen.is_vitest {
        return Ok(());
    }
    if !collector.console.has_vitest_summary {
        collector.may_hide_failures(
            "Vitest's JSON report leaves out errors outside tests. Fix the failing test, or add \
             `--reporter=default` to the command",
        );
    }
    for _ in seen.failed_files..std::mem::take(&mut collector.console.failed_suites) {
        collector.add(
            OUTSIDE_ANY_TEST,
            Status::Failed,
            "A `describe` failed. The log names it.",
        )?;
    }
    Ok(())
}

/// What the file shows besides its tests.
#[derive(Default)]
struct Seen {
    is_vitest: bool,
    /// How many files failed outside their tests.
    failed_files: usize,
}

/// One test file.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Suite {
    name: String,
    status: String,
    #[serde(default)]
    message: String,
    assertion_results: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Case {
    /// Before version 21, Jest gives only the title.
    full_name: Option<String>,
    #[serde(default)]
    title: String,
    status: CaseStatus,
    #[serde(default, deserialize_with = "without_stack")]
    failure_messages: Vec<String>,
    /// Only Vitest writes this.
    meta: Option<IgnoredAny>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum CaseStatus {
    Passed,
    Failed,
    /// Pending, skipped, disabled or to do.
    #[serde(other)]
    NotRun,
}

impl Suite {
    fn add_to(&self, collector: &mut Collector, seen: &mut Seen) -> Result<(), String> {
        for case in &self.assertion_results {
            let id = format!("{}::{}", self.name, case.full_name.as_ref().unwrap_or(&case.title));
            match case.status {
                CaseStatus::Passed => collector.add(&id, Status::Passed, "")?,
                CaseStatus::Failed => collector.add_failed(&id, &case.failure_messages)?,
                CaseStatus::NotRun => collector.add(&id, Status::Skipped, "")?,
            }
            seen.is_vitest |= case.meta.is_some();
        }
        // It did not load, or a hook failed. Jest's message begins with the failures of its tests.
        let has_failed_case = self.assertion_results.iter().any(|c| c.status == CaseStatus::Failed);
        let own = self.message.find("Test suite failed to run");
        let has_own = own.is_some() || (seen.is_vitest && !self.message.is_empty());
        if self.status == "failed" && (has_own || !has_failed_case) {
            seen.failed_files += 1;
            collector.add(&self.name, Status::Failed, &self.message[own.unwrap_or(0)..])?;
        }
        Ok(())
    }
}

/// A case's messages, less the frames of the runner and of Node.
fn without_stack<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<String>, D::Error> {
    let messages = Option::<Vec<String>>::deserialize(source)?.unwrap_or_default();
    let is_foreign_frame = |line: &str| {
        line.trim_start().starts_with("at ")
            && ["node_modules", "node:", "<anonymous>)"].iter().any(|sign| line.contains(sign))
    };
    let shortened = |message: &String| {
        let mut kept = String::new();
        for line in message.lines().filter(|line| !is_foreign_frame(line)) {
            extend_message(&mut kept, &format!("{line}\n"));
        }
        kept
    };
    Ok(messages.iter().map(shortened).collect())
}

/// Visits the whole file.
struct Run<'a>(&'a mut Collector, &'a mut Seen);

impl<'de> Visitor<'de> for Run<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the results of Jest")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(key) = fields.next_key::<String>()? {
            if key == "testResults" {
                fields.next_value_seed(Suites(self.0, self.1))?;
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}

/// Visits `testResults`.
struct Suites<'a>(&'a mut Collector, &'a mut Seen);

impl<'de> DeserializeSeed<'de> for Suites<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<(), D::Error> {
        source.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Suites<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of test files")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut suites: A) -> Result<(), A::Error> {
        while let Some(suite) = suites.next_element::<Suite>()? {
            suite.add_to(self.0, self.1).map_err(de::Error::custom)?;
        }
        Ok(())
    }
}
