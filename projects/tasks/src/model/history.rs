//! All that is on record about a task.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::{Code, Digest, Error, Result};
use whetstone_repo::Commit;

use super::contract::Contract;
use super::criterion_id::Added;
use super::criterion_id::CriterionId;
use super::event::{Event, EventKind};
use super::evidence::Evidence;
use super::exam::{Dispute, Exam};
use super::phase::State;
use super::records::{Attempt, Execution, Task};

/// A task with all its records, each list oldest first.
#[derive(Debug, Serialize, Deserialize)]
pub struct History {
    /// The task.
    pub task: Task,
    /// Every version of its contract.
    pub versions: Vec<Version>,
    /// Every claim.
    pub executions: Vec<Execution>,
    /// Every submission, with its evidence.
    pub attempts: Vec<Attempt>,
    /// Every exam.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exams: Vec<Exam>,
    /// How its latest change is known to do it.
    #[serde(flatten)]
    pub known: Known,
    /// Every event.
    pub events: Vec<Event>,
    /// Why nothing is running, if the task is `verifying` and nothing is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stalled: Option<String>,
    /// What a person should know before they believe its evidence, or share its work.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
}

/// What shows that a change does its task, from the least to the most.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Proof {
    /// No test does.
    #[default]
    None,
    /// Tests that an examiner wrote without seeing the change.
    Exam,
    /// A test or a command that the task's author named.
    Contract,
}

/// How a change is known to do its task. `proof` works this out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Known {
    /// In a word.
    pub proof: Proof,
    /// In a line, as in `passed 6 independent tests; tests caught 8 of 8 planted faults`.
    pub known: String,
    /// What is not known, a line for each.
    pub doubts: Vec<String>,
}

impl Known {
    /// Sorts the least known first.
    pub fn rank(&self) -> impl Ord + use<> {
        (self.proof, std::cmp::Reverse(self.doubts.len()))
    }
}

/// A reviewer's failing verdict on one candidate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Refusal {
    /// The first attempt that it was given for.
    pub attempt: u32,
    /// That attempt's commit.
    pub candidate: Commit,
    /// What did not hold.
    pub criterion: CriterionId,
    /// Who said so.
    pub reviewer: String,
    /// Their reasons.
    pub evidence: String,
}

/// A contract with its digest.
#[derive(Debug, Serialize, Deserialize)]
pub struct Version {
    /// The contract.
    pub contract: Contract,
    /// Its digest.
    pub digest: Digest,
}

/// One version of a task's contract, with a submission that was held to it if there is one.
pub type Selection<'a> = (&'a Version, Option<(&'a Execution, &'a Attempt)>);

impl History {
    /// The given attempt, or else the last one of the given version, or else of the current one.
    pub fn select(&self, version: Option<u32>, attempt: Option<u32>) -> Result<Selection<'_>> {
        let lacks =
            |what| Error::new(Code::NotFound, format!("task {} has no {what}.", self.task.id));
        if let Some(number) = attempt {
            let found = self.submissions().find(|(_, attempt)| attempt.number == number);
            let (execution, _) = found.ok_or_else(|| lacks(format!("attempt {number}")))?;
            return Ok((self.version_of(execution), found));
        }
        let number = version.unwrap_or(self.task.version);
        let version = self.versions.iter().find(|it| it.contract.version == number);
        let version = version.ok_or_else(|| lacks(format!("version {number}")))?;
        Ok((version, self.submissions().find(|(execution, _)| execution.version == number)))
    }

    /// The contract as it is now.
    pub fn current(&self) -> &Version {
        self.version(self.task.version)
    }

    /// The contract that `execution`, one of this task's, was held to.
    pub fn version_of(&self, execution: &Execution) -> &Version {
        self.version(execution.version)
    }

    /// The last submission, with the claim that it belongs to.
    pub fn latest(&self) -> Option<(&Execution, &Attempt)> {
        self.submissions().next()
    }

    /// Every refusal, oldest first, including those that a person has since overruled.
    pub fn refusals(&self) -> Vec<Refusal> {
        let mut refusals: Vec<Refusal> = Vec::new();
        for attempt in &self.attempts {
            for item in &attempt.evidence {
                for review in
                    item.overruled.iter().chain(item.review.iter().filter(|_| item.is_refused()))
                {
                    // A refusal is repeated in each later attempt of the same tree.
                    let is_repeat = |earlier: &Refusal| {
                        (&earlier.reviewer, &earlier.evidence)
                            == (&review.reviewer, &review.evidence)
                            && earlier.attempt != attempt.number
                            && self
                                .attempts
                                .iter()
                                .any(|it| it.number == earlier.attempt && it.is_like(attempt))
                    };
                    if !refusals.iter().any(is_repeat) {
                        refusals.push(Refusal {
                            attempt: attempt.number,
                            candidate: attempt.candidate.clone(),
                            criterion: item.criterion.clone(),
                            reviewer: review.reviewer.clone(),
                            evidence: review.evidence.clone(),
                        });
                    }
                }
            }
        }
        refusals
    }

    /// The claim that holds the task, or that got it accepted.
    pub fn live(&self) -> Option<&Execution> {
        self.executions.iter().find(|it| Some(&it.id) == self.task.execution.as_ref())
    }

    /// That claim, with its latest submission.
    pub fn in_hand(&self) -> Option<(&Execution, &Attempt)> {
        self.latest().filter(|(execution, _)| Some(&execution.id) == self.task.execution.as_ref())
    }

    /// The same, if the task is accepted.
    pub fn accepted(&self) -> Option<(&Execution, &Attempt)> {
        self.in_hand().filter(|_| self.task.state == State::Accepted)
    }

    /// The submission that waits for a review or, for a person, whose refusal can be overruled.
    pub fn to_review(&self, is_person: bool) -> Option<(&Execution, &Attempt)> {
        let task = &self.task;
        let can_overrule = |(execution, attempt): &(&Execution, &Attempt)| {
            is_person
                && execution.version == task.version
                && attempt.evidence.iter().any(Evidence::is_refused)
        };
        match task.state {
            State::Review => self.in_hand(),
            State::Claimed => self.in_hand().filter(can_overrule),
            State::Open if task.blocked_by.is_empty() => self.latest().filter(can_overrule),
            _ => None,
        }
    }

    /// The number that the next submission will have. It takes the place of a draft that has passed.
    pub fn next_attempt(&self) -> u32 {
        let has_draft = self.in_hand().is_some_and(|(_, attempt)| attempt.is_passed_draft());
        self.task.attempts + u32::from(!has_draft)
    }

    /// Whether the last refusal is a person's, of a change that had been accepted.
    pub fn was_rejected(&self) -> bool {
        let refused =
            self.refusals().pop().and_then(|it| self.select(None, Some(it.attempt)).ok()?.1);
        refused.is_some_and(|(execution, _)| execution.ended == Some(EventKind::Rejected))
    }

    /// Who has read its accepted change, and keeps it.
    pub fn kept_by(&self) -> Option<&str> {
        let is_decision = |it: &&Event| matches!(it.kind, EventKind::Accepted | EventKind::Kept);
        let last = self.accepted().and(self.events.iter().rfind(is_decision))?;
        last.actor.as_deref().filter(|_| last.kind == EventKind::Kept)
    }

    /// Newest first.
    fn submissions(&self) -> impl Iterator<Item = (&Execution, &Attempt)> {
        self.attempts.iter().rev().filter_map(|attempt| {
            Some((self.executions.iter().find(|it| it.id == attempt.execution)?, attempt))
        })
    }

    fn version(&self, number: u32) -> &Version {
        &self.versions[number as usize - 1]
    }
}

// Exams.
impl History {
    /// The exam in force: the latest for the current version that lacks no test without leave.
    pub fn exam(&self) -> Option<&Exam> {
        let mut exams = self.exams.iter().rev().filter(|exam| exam.version == self.task.version);
        exams.find(|exam| self.open_disputes(exam, u32::MAX).is_empty())
    }

    /// The exam that `attempt` was held to.
    pub fn exam_of(&self, attempt: &Attempt) -> Option<&Exam> {
        self.exams.iter().find(|exam| Some(exam.number) == attempt.scrutiny.exam)
    }

    /// The disputes in `exam` that were not upheld in any attempt before the one numbered `before`.
    pub fn open_disputes<'a>(&self, exam: &'a Exam, before: u32) -> Vec<&'a Dispute> {
        let upholds = |attempt: &&Attempt| {
            attempt.number < before
                && attempt.evidence_for(Added::Dispute).is_some_and(|it| !it.is_unmet())
        };
        let exams = self.attempts.iter().filter(upholds).filter_map(|it| self.exam_of(it));
        let upheld: Vec<_> = exams.flat_map(|it| &it.struck).collect();
        exam.struck.iter().filter(|dispute| !upheld.contains(dispute)).collect()
    }

    /// The tests of the current version's exams that the worker has been shown, because they failed.
    pub fn seen_tests(&self) -> Vec<&str> {
        let is_current =
            |it: &&Attempt| self.exam_of(it).is_some_and(|exam| exam.version == self.task.version);
        let sittings =
            self.attempts.iter().filter(is_current).filter_map(|it| it.evidence_for(Added::Exam));
        let failed = sittings.flat_map(|item| &item.command).flat_map(|ran| ran.failing_tests());
        let names: std::collections::BTreeSet<_> = failed.map(|test| test.name.as_str()).collect();
        names.into_iter().collect()
    }
}
