//! The file of `jest --json`, which Vitest can write too. It is read one test file at a time.

use std::fmt;
use std::io::Read;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::report::Status;
use crate::report::collector::{Collector, extend_message};
use crate::report::format::{Format, Parsing};

pub static FORMAT: Format = Format {
    extensions: &["json"],
    missing: "it left no JSON file in $WHETSTONE_REPORTS or at `report_files`",
    parsing: Parsing::Whole(|file, collector| read(file, collector)),
};

fn read(file: impl Read, collector: &mut Collector) -> Result<(), String> {
    let mut json = serde_json::Deserializer::from_reader(file);
    json.deserialize_map(Run(collector)).and_then(|()| json.end()).map_err(|e| e.to_string())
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
    full_name: String,
    status: CaseStatus,
    #[serde(default, deserialize_with = "without_stack")]
    failure_messages: String,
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
    fn add_to(&self, collector: &mut Collector) -> Result<(), String> {
        for case in &self.assertion_results {
            let status = match case.status {
                CaseStatus::Passed => Status::Passed,
                CaseStatus::Failed => Status::Failed,
                CaseStatus::NotRun => Status::Skipped,
            };
            let id = format!("{}::{}", self.name, case.full_name);
            collector.add(&id, status, &case.failure_messages)?;
        }
        // It did not load, or a hook failed.
        let has_failed_case = self.assertion_results.iter().any(|c| c.status == CaseStatus::Failed);
        if self.status == "failed" && !has_failed_case {
            collector.add(&self.name, Status::Failed, &self.message)?;
        }
        Ok(())
    }
}

/// Joins a case's messages, less the frames of the runner and of Node.
fn without_stack<'de, D: Deserializer<'de>>(source: D) -> Result<String, D::Error> {
    let messages = Option::<Vec<String>>::deserialize(source)?.unwrap_or_default();
    let is_foreign_frame = |line: &str| {
        line.trim_start().starts_with("at ")
            && ["node_modules", "node:", "<anonymous>)"].iter().any(|sign| line.contains(sign))
    };
    let mut joined = String::new();
    for line in messages.iter().flat_map(|message| message.lines()) {
        if !is_foreign_frame(line) {
            extend_message(&mut joined, &format!("{line}\n"));
        }
    }
    Ok(joined)
}

/// Visits the whole file.
struct Run<'a>(&'a mut Collector);

impl<'de> Visitor<'de> for Run<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the results of Jest")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(key) = fields.next_key::<String>()? {
            if key == "testResults" {
                fields.next_value_seed(Suites(self.0))?;
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}

/// Visits `testResults`.
struct Suites<'a>(&'a mut Collector);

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
            suite.add_to(self.0).map_err(de::Error::custom)?;
        }
        Ok(())
    }
}
