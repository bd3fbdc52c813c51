//! All that is on record about a task.

use serde::Serialize;
use whetstone_core::{Code, Digest, Error, Result};

use crate::State;
use crate::contract::Contract;
use crate::records::{Attempt, Event, Execution, Task};

/// A task with all its records, each list oldest first.
#[derive(Debug, Serialize)]
pub struct History {
    /// The task.
    pub task: Task,
    /// Every version of its contract.
    pub versions: Vec<Version>,
    /// Every claim.
    pub executions: Vec<Execution>,
    /// Every submission, with its evidence.
    pub attempts: Vec<Attempt>,
    /// Every event.
    pub events: Vec<Event>,
    /// Why nothing is running, if the task is `verifying` and nothing is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stalled: Option<String>,
}

/// A contract with its digest.
#[derive(Debug, Serialize)]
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
