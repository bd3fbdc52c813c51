//! What a trial is about, what it has found, and why it may end early.

use whetstone_core::settings::Evolve;
use whetstone_core::{Digest, Error, Fault};
use whetstone_gate::{CommandResult, Failure};
use whetstone_repo::Commit;

use crate::baseline::Baseline;
use crate::run::record::{Reason, Ruling};

/// A candidate to judge.
pub struct Trial<'a> {
    pub parent: &'a Commit,
    pub candidate: &'a Commit,
    /// The commit that the loop started from.
    pub start: &'a Commit,
    pub settings: &'a Evolve,
    /// Of all the frozen settings.
    pub digest: Digest,
}

/// What the steps have found so far. It is kept however the trial ends.
pub struct Findings {
    /// `unmeasured` until every step has passed.
    pub ruling: Ruling,
    /// What is known of the commit that is the Parent after the trial.
    pub baseline: Option<Baseline>,
}

/// Why a trial ends before its last step.
pub enum Halt {
    /// The candidate is not to be kept.
    Rejected {
        reason: Reason,
        detail: String,
        /// The end of the output of the command that failed.
        output: Option<String>,
    },
    /// The machine failed, which says nothing of the candidate.
    Machine(Error),
}

impl Halt {
    pub fn rejected(reason: Reason, detail: impl Into<String>) -> Self {
        Self::Rejected { reason, detail: detail.into(), output: None }
    }

    /// Rejects a candidate for `usual`, unless the way in which the command failed has a reason of its own.
    pub fn failed(usual: Reason, subject: &str, result: CommandResult) -> Self {
        let reason = match result.failure {
            Some(Failure::Timeout) => Reason::Timeout,
            Some(Failure::ProtectedPath) => Reason::ProtectedPath,
            _ => usual,
        };
        let hint = result.hint.map(|hint| format!(" {hint}")).unwrap_or_default();
        let detail = format!("{subject}: {}.{hint}", result.reason.unwrap_or_default());
        Self::Rejected { reason, detail, output: Some(result.log_tail) }
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Machine(error)
    }
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Change(error) => {
                Self::rejected(Reason::Error, format!("The change could not be judged: {error}"))
            }
            Fault::Agent(error) | Fault::Machine(error) => Self::Machine(error),
        }
    }
}
