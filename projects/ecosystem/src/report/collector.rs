//! Gathering results into a report, whatever their format: stable ids, short messages and limits.

use std::collections::HashMap;
use std::path::Path;

use regex::Regex;
use whetstone_core::{Digest, text};

use super::console::Console;
use super::encoding::without_colours;
use super::{Report, Status, Unusable};
use crate::names::FURTHER_FAILURE;

/// The most tests that one run may report.
pub const MAX_TESTS: usize = 500_000;
/// How many failures keep their message.
pub const MAX_MESSAGES: usize = 1_000;
const MESSAGE_BYTES: usize = 1_000;
const ID_BYTES: usize = 500;
const LABEL_BYTES: usize = 100;
/// How much of a message is gathered, since it shrinks when colours and paths are taken out.
const RAW_MESSAGE_BYTES: usize = 4 * MESSAGE_BYTES;

/// The blind spot of a run that ended at a failure.
pub const STOPPED_EARLY: &str = "the runner stopped at a failure, so any later tests did not run. \
    Fix the failing test, or turn off the runner's option to stop early";

/// A report in the making.
pub struct Collector {
    /// The command that was run.
    pub command: String,
    pub console: Console,
    /// The JavaScript runner that wrote the report, if that shows.
    pub runner: Option<&'static str>,
    report: Report,
    /// The last number given to each id that has been repeated.
    repeats: HashMap<String, usize>,
    checkout: String,
    /// The folder that the command ran in, with a slash after it. Empty for the top.
    project: String,
    /// Matches the private `TMPDIR` of any job.
    private_tmp: Regex,
}

impl Collector {
    pub fn new(command: &str, checkout: &Path, dir: &Path) -> Self {
        let pattern = whetstone_core::temp::path_pattern();
        Self {
            command: command.to_owned(),
            console: Console::default(),
            runner: None,
            report: Report::default(),
            repeats: HashMap::new(),
            checkout: checkout.to_string_lossy().into_owned(),
            project: dir.iter().map(|part| format!("{}/", part.display())).collect(),
            private_tmp: Regex::new(&pattern).expect("the path is escaped"),
        }
    }

    /// Adds one test. `message` is kept only if it failed. The error says that there are too many.
    pub fn add(&mut self, name: &str, status: Status, message: &str) -> Result<(), String> {
        let id = self.unused_id(self.id_of(name, ID_BYTES));
        self.insert(id, status, message)
    }

    /// Adds one test that failed once for each of `messages`, as the rows of a table can. Each
    /// further failure gets an id of its own, so that an old one cannot stand for a new one.
    pub fn add_failed(&mut self, name: &str, messages: &[String]) -> Result<(), String> {
        let id = self.unused_id(self.id_of(name, ID_BYTES));
        self.insert(id.clone(), Status::Failed, &messages.concat())?;
        let mut labels = self.console.subtests.remove(name).unwrap_or_default().into_iter();
        for (index, message) in messages.iter().enumerate() {
            let number = || (index > 0).then(|| (index + 1).to_string());
            let Some(label) = labels.next().or_else(number) else { continue };
            let label = self.id_of(&label, LABEL_BYTES);
            let further = self.unused_id(format!("{id}{FURTHER_FAILURE}{label}]"));
            self.insert(further, Status::Failed, message)?;
        }
        Ok(())
    }

    /// Notes why the run's failures, if it has any, may hide others.
    pub fn may_hide_failures(&mut self, why: &'static str) {
        self.report.blind_spot.get_or_insert(why);
    }

    fn insert(&mut self, id: String, status: Status, message: &str) -> Result<(), String> {
        if self.report.tests.len() >= MAX_TESTS {
            return Err(too_many());
        }
        if status == Status::Failed && self.report.messages.len() < MAX_MESSAGES {
            let message = self.portable(text::head(message, RAW_MESSAGE_BYTES));
            let clipped = text::clip(message.trim(), MESSAGE_BYTES - '…'.len_utf8());
            self.report.messages.insert(id.clone(), clipped);
        }
        self.report.tests.insert(id, status);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Report, Unusable> {
        if self.report.tests.is_empty() {
            return Err(Unusable::Bad("its report holds no test".to_owned()));
        }
        self.report.blind_spot.take_if(|_| self.report.messages.is_empty());
        let Report { tests, messages, .. } = self.report;
        let tests = tests.into_iter().map(|(id, it)| (self.project.clone() + &id, it)).collect();
        let messages = messages.into_iter().map(|(id, it)| (self.project.clone() + &id, it));
        Ok(Report { tests, messages: messages.collect(), ..self.report })
    }

    pub fn has_failure(&self) -> bool {
        !self.report.messages.is_empty()
    }

    /// A name that has to be cut to `bytes` ends in a digest, which keeps it apart from others.
    fn id_of(&self, name: &str, bytes: usize) -> String {
        let name = self.portable(name).replace('\n', " ");
        if name.len() <= bytes {
            return name;
        }
        let end = format!("…{}", &Digest::of(&name).hex()[..16]);
        format!("{}{end}", text::head(&name, bytes - end.len()))
    }

    /// `raw` without colours, and without the paths that differ from one run to the next.
    fn portable(&self, raw: &str) -> String {
        let relative = without_colours(raw)
            .replace(&format!("{}/{}", self.checkout, self.project), "")
            .replace(&format!("{}/", self.checkout), "")
            .replace(&self.checkout, ".");
        self.private_tmp.replace_all(&relative, regex::NoExpand("$TMPDIR")).into_owned()
    }

    fn unused_id(&mut self, name: String) -> String {
        if !self.report.tests.contains_key(&name) {
            return name;
        }
        let number = self.repeats.entry(name.clone()).or_insert(1);
        loop {
            *number += 1;
            let id = format!("{name}#{number}");
            if !self.report.tests.contains_key(&id) {
                return id;
            }
        }
    }
}

/// The cause for a run with more than [`MAX_TESTS`].
pub fn too_many() -> String {
    format!("it reports more than {MAX_TESTS} tests")
}

/// Appends as much of `more` to a failure's message as could be shown.
pub fn extend_message(message: &mut String, more: &str) {
    message.push_str(text::head(more, RAW_MESSAGE_BYTES.saturating_sub(message.len())));
}
