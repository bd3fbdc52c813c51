//! A task's exam, and what else a shift does to learn whether a task is done.

use serde::{Deserialize, Serialize};
use whetstone_gate::exam::{Declaration, Paper, Sitting};
use whetstone_gate::probe::Probe;
use whetstone_repo::Commit;

/// Tests for one version of a task, by an examiner that has not seen the change. A later state of
/// them is another record, so that each attempt keeps the one that it was held to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exam {
    /// From 1, among all those of its task.
    pub number: u32,
    /// The version of the contract.
    pub version: u32,
    /// Whether it can be used.
    pub standing: Standing,
    /// How many turns the examiner has had for it.
    pub turns: u32,
    /// What the examiner was told of the change.
    pub declarations: Vec<Declaration>,
    /// What the task requires, as the examiner read it.
    pub requires: Vec<String>,
    /// Its files.
    pub files: Paper,
    /// The tests that it lacks because the worker has disputed them.
    pub struck: Vec<Dispute>,
}

/// Whether an exam can be used.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// Its examiner has yet to write it.
    #[default]
    Unwritten,
    /// It has been written, and has yet to be tried.
    Written,
    /// Its examiner is to mend it, for this reason.
    Faulty(String),
    /// It can, and has the tests with these ids.
    Ready(Vec<String>),
    /// It never will, for this reason.
    Unusable(String),
}

/// A worker's appeal against one test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dispute {
    /// The test's id.
    pub test: String,
    /// Why it is wrong, in the worker's words.
    pub reason: String,
}

/// What a shift adds to an attempt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scrutiny {
    /// Whether passing only gives it back to the shift, for its exam or its probe.
    pub is_draft: bool,
    /// The number of the exam that it is held to.
    pub exam: Option<u32>,
    /// The worker's own commit, if the candidate is that with an exam's files added.
    pub work: Option<Commit>,
    /// Whether the shift has a reviewer.
    pub has_reviewer: bool,
    /// What the worker says that it has not done.
    pub left_out: Option<String>,
    /// What the probe found.
    pub probe: Option<Probe>,
    /// What its reviewer could not check.
    pub unchecked: Vec<String>,
}

impl Exam {
    /// What the gate holds a candidate to, if it can be used.
    pub fn sitting(&self) -> Option<Sitting<'_>> {
        let Standing::Ready(tests) = &self.standing else { return None };
        Some(Sitting { paper: &self.files, tests })
    }
}

impl Scrutiny {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
