//! All that is on record about a task, for people.

use serde::Serialize;
use whetstone_core::{Caller, Digest, Result};
use whetstone_repo::{Diff, Repository};

use crate::contract::Contract;
use crate::ledger::Ledger;
use crate::records::{Attempt, Event, Execution, Task};
use crate::{State, TaskId, Tasks};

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

    fn version(&self, number: u32) -> &Version {
        &self.versions[number as usize - 1]
    }
}

impl Tasks {
    /// Everything about a task, as it stands: this waits for no job.
    pub fn history(&self, caller: &Caller, id: &TaskId) -> Result<History> {
        self.tend(caller)?;
        self.read(|ledger| {
            let task = ledger.task(id)?;
            let versions = (1..=task.version).map(|version| {
                let sealed = ledger.contract(id, version)?;
                Ok(Version { contract: sealed.open()?, digest: sealed.digest })
            });
            Ok(History {
                versions: versions.collect::<Result<_>>()?,
                executions: ledger.executions("WHERE task = $1 ORDER BY seq", [id])?,
                attempts: ledger.attempts(id)?,
                events: ledger.events(id, 0, task.events as usize)?,
                task,
            })
        })
    }

    /// The first `max_bytes` of what an attempt changes. This needs the clone that has its commit.
    pub fn diff(&self, id: &TaskId, attempt: u32, max_bytes: usize) -> Result<Diff> {
        self.local()?;
        let (base, candidate) = self.read(|ledger| {
            let attempt = ledger.attempt(id, attempt)?;
            Ok((ledger.execution(&attempt.execution)?.1.base, attempt.candidate))
        })?;
        Repository::open(self.workspace.root())?.diff(&base, &candidate, max_bytes)
    }
}

impl Ledger<'_> {
    /// The execution and the attempt that got `task` accepted, if it is.
    pub fn accepted_attempt(&self, task: &Task) -> Result<Option<(Execution, Attempt)>> {
        let execution = self.execution_of(task)?.filter(|_| task.state == State::Accepted);
        let Some(execution) = execution else { return Ok(None) };
        Ok(self.latest_attempt(&execution)?.map(|attempt| (execution, attempt)))
    }
}
