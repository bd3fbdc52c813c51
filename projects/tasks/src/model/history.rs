//! All that is on record about a task.

use serde::Serialize;
use whetstone_core::Digest;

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

impl History {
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
        let attempt = self.attempts.last()?;
        Some((self.executions.iter().find(|it| it.id == attempt.execution)?, attempt))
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

    fn version(&self, number: u32) -> &Version {
        &self.versions[number as usize - 1]
    }
}
