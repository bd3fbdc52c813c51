//! The record of one proposed change.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::{Actor, Digest};
use whetstone_gate::CheckEvidence;
use whetstone_repo::{Commit, Tree};
use whetstone_store::Timestamp;

use crate::metric::Metric;

/// One attempt to improve on the Parent.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Run {
    /// Short, random and never reused.
    pub id: String,
    /// Its place among all the repository's runs, from 1.
    pub number: u32,
    /// How many times the loop had been restarted.
    pub era: u32,
    /// Who opened it.
    pub actor: Actor,
    /// When.
    pub opened_at: Timestamp,
    /// The Parent that it started from.
    pub parent: Commit,
    /// The frozen settings that it is judged by.
    pub settings: Digest,
    /// Where its edits are made.
    pub worktree: PathBuf,
    /// The strategy that it was offered.
    pub gene: String,
    /// What that was chosen by.
    pub signals: Vec<String>,
    /// How many ticks came while it was open.
    pub redirects: u32,
    /// What the agent says that it changed.
    pub summary: Option<String>,
    /// What the agent wants later runs to know.
    pub lesson: Option<String>,
    /// Its edits, once it has been solidified, unless there were none.
    pub candidate: Option<Candidate>,
    /// How it was settled. `None` while it is open.
    pub ruling: Option<Ruling>,
    /// When it was settled.
    pub settled_at: Option<Timestamp>,
    /// Set if a person made it the Parent without proof.
    pub waiver: Option<Intervention>,
    /// Set if a person has taken it out of the Parent again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reverted: Option<Intervention>,
}

impl Run {
    /// Its verdict, or `None` while it is open and not being judged.
    pub fn verdict(&self) -> Option<Verdict> {
        let running = self.candidate.as_ref().map(|_| Verdict::Running);
        self.ruling.as_ref().map(|ruling| ruling.verdict).or(running)
    }

    /// Why it was rejected, if it was.
    pub fn reason(&self) -> Option<Reason> {
        self.ruling.as_ref()?.reason
    }

    /// How it compared with its Parent, if it came to that.
    pub fn metric(&self) -> Option<&Metric> {
        self.ruling.as_ref()?.metric.as_ref()
    }

    /// Why a person should read its diff, although it was accepted.
    pub fn cautions(&self) -> &[String] {
        self.ruling.as_ref().map_or(&[], |ruling| &ruling.cautions)
    }

    /// Whether its edits are part of the Parent.
    pub fn is_kept(&self) -> bool {
        self.was_kept() && self.reverted.is_none()
    }

    /// Whether it counts against the budget, which it does unless the machine failed it.
    pub fn counts(&self) -> bool {
        !self.ruling.as_ref().is_some_and(|ruling| ruling.machine_fault)
    }

    /// Whether its edits ever became part of the Parent.
    pub fn was_kept(&self) -> bool {
        self.verdict() == Some(Verdict::Accepted) || self.waiver.is_some()
    }

    /// How it went, in a few words for people.
    pub fn outcome(&self) -> String {
        let repaired = self.ruling.as_ref().is_some_and(|ruling| !ruling.repaired.is_empty());
        match (self.verdict(), self.reason()) {
            _ if self.reverted.is_some() => "reverted".to_owned(),
            _ if self.waiver.is_some() => "waived".to_owned(),
            (Some(verdict), Some(reason)) => format!("{verdict}: {}", reason.in_words()),
            (Some(verdict), None) if repaired => format!("{verdict}: repair"),
            (Some(verdict), None) => verdict.to_string(),
            (None, _) => "open".to_owned(),
        }
    }
}

/// A run's edits, as a commit.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Candidate {
    /// A child of the run's Parent.
    pub commit: Commit,
    /// Its contents.
    pub tree: Tree,
    /// The ref that keeps it.
    pub reference: String,
    /// How many files it changes.
    pub files: u64,
    /// How many lines it adds and removes.
    pub lines: u64,
    /// The first hundred of those files.
    pub paths: Vec<String>,
}

/// How a run was settled.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Ruling {
    /// Never `running`.
    pub verdict: Verdict,
    /// Why it was rejected.
    pub reason: Option<Reason>,
    /// The same in words, with the names and numbers.
    pub detail: String,
    /// The end of the output of the command that failed. Never the holdout's.
    pub output: Option<String>,
    /// How it compared with the Parent.
    pub metric: Option<Metric>,
    /// How it compared with the loop's start, by each guard that was measured.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub guards: Vec<Metric>,
    /// Why a person should read its diff, although it was accepted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cautions: Vec<String>,
    /// Whether the machine failed, so that the run costs nothing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub machine_fault: bool,
    /// The checks that it passes and the Parent never has.
    pub repaired: Vec<String>,
    /// Whether it passed the holdout, if it came to that.
    pub holdout_passed: Option<bool>,
    /// The checks that were run on it.
    pub evidence: Vec<CheckEvidence>,
}

impl Ruling {
    pub(crate) fn new(verdict: Verdict, detail: impl Into<String>) -> Self {
        Self {
            verdict,
            reason: None,
            detail: detail.into(),
            output: None,
            metric: None,
            guards: Vec::new(),
            cautions: Vec::new(),
            machine_fault: false,
            repaired: Vec::new(),
            holdout_passed: None,
            evidence: Vec::new(),
        }
    }

    pub(crate) fn rejected(reason: Reason, detail: impl Into<String>) -> Self {
        Self { reason: Some(reason), ..Self::new(Verdict::Rejected, detail) }
    }
}

/// A person's change to the Parent: a waiver, or a revert.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Intervention {
    /// Who made it.
    pub actor: Actor,
    /// When.
    pub at: Timestamp,
    /// Why, if they said.
    pub reason: Option<String>,
    /// What became the Parent.
    pub commit: Commit,
}

/// What became of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    /// Its candidate is the new Parent.
    Accepted,
    /// It failed, or was no better.
    Rejected,
    /// Nothing failed, but there is no metric to show a gain by.
    Unmeasured,
    /// It was given up without being judged.
    Discarded,
    /// It is being judged.
    Running,
}

/// Why a run was rejected. The first of these that applies is the one given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    /// The worktree is as the Parent has it.
    NoChange,
    /// The same tree was judged before.
    Repeated,
    /// It changes a path that is protected, or not editable.
    ProtectedPath,
    /// It changes too many files or lines.
    TooLarge,
    /// The setup, a check or the build failed.
    CheckFailed,
    /// A check or a measurement ran out of time.
    Timeout,
    /// A measurement failed, or did not give exactly one finite number.
    BadMetric,
    /// Its `INVARIANT` lines are not the Parent's.
    OutputChanged,
    /// No gain could be told from the noise.
    NotBetter,
    /// A guard is worse than when the loop started.
    GuardFailed,
    /// It failed on the sealed data, or was worse there.
    HoldoutFailed,
    /// Whetstone could not judge it. The same tree may be tried again.
    Error,
}

impl Reason {
    fn in_words(self) -> &'static str {
        match self {
            Self::NoChange => "no change",
            Self::Repeated => "tried before",
            Self::ProtectedPath => "protected path",
            Self::TooLarge => "too large",
            Self::CheckFailed => "check failed",
            Self::Timeout => "timed out",
            Self::BadMetric => "could not be measured",
            Self::OutputChanged => "output changed",
            Self::NotBetter => "not better",
            Self::GuardFailed => "guard failed",
            Self::HoldoutFailed => "holdout failed",
            Self::Error => "could not be judged",
        }
    }
}
