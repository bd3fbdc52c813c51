//! What follows an attempt at a task: another attempt, or letting go of the task.
//!
//! This is pure. `attempts` runs the agent and the checks, and does what is decided here.

use std::fmt;

use whetstone_core::{Code, Error, Fault, Result, text};
use whetstone_repo::Tree;
use whetstone_tasks::history::History;
use whetstone_tasks::records::{Attempt, NeedsPerson, Setback};
use whetstone_tasks::{ExecutionId, State};

use crate::agent::turn::{Ending, TurnResult};
use crate::prompts;

/// Losing a race to the landing branch is not the agent's fault. This many such failures are free.
const FREE_MERGES: usize = 5;
/// The most of an agent's words that is stored with a task.
pub const WORDS_BYTES: usize = 4_000;
const SUMMARY_BYTES: usize = 500;
const NO_CHANGE: &str = "no files were changed";

/// What came of one attempt.
#[derive(Debug, PartialEq)]
pub enum AttemptResult {
    Landed,
    /// It is accepted, but someone has the landing branch checked out.
    WaitsToLand,
    /// Its checks pass, and what is left to decide is for a person.
    InReview,
    /// The agent says that it cannot do the task, for this reason.
    Blocked(String),
    /// Nothing has failed, but the agent has more to do. That costs no attempt.
    SentBack {
        why: &'static str,
        details: String,
    },
    /// The shift stopped before it could be examined.
    Unfinished,
    Failed(Failure),
}

#[derive(Debug, PartialEq)]
pub struct Failure {
    /// The tree that was judged, or why none could be. The same one twice is no progress.
    identity: String,
    /// In a line, for a person.
    summary: String,
    /// In full, for the agent.
    details: String,
    /// Whether the change passed, and only its merge did not.
    is_merge: bool,
}

/// What the shift does next with a task.
#[derive(Debug, PartialEq)]
pub enum Step {
    /// Resume the agent, and tell it this.
    Retry(String),
    /// Let go of the task. Agents have done all that they can.
    Leave,
    /// Let go of the task, and keep shifts off it until a person has acted.
    SetAside(NeedsPerson),
}

/// The attempts that one claim of a task has had.
pub struct Tries {
    allowed: usize,
    /// Whether the workspace began with the work of an earlier claim.
    has_kept_work: bool,
    /// The identity of each failure so far.
    failures: Vec<String>,
    failed_merges: usize,
}

impl Tries {
    pub fn new(allowed: u32, has_kept_work: bool) -> Self {
        Self { allowed: allowed as usize, has_kept_work, failures: Vec::new(), failed_merges: 0 }
    }

    /// The number of the next attempt, from 1.
    pub fn number(&self) -> u32 {
        self.failures.len() as u32 + 1
    }

    /// Whether the attempt that has just been made shows that the agent's program works.
    pub fn shows_work(&self, result: &AttemptResult, turn: &TurnResult) -> bool {
        let AttemptResult::Failed(Failure { identity, .. }) = result else { return true };
        let has_finished = turn.ending == Ending::Finished;
        let is_new = identity != NO_CHANGE && !self.failures.contains(identity);
        let may_be_kept_work = self.has_kept_work && self.failures.is_empty() && !has_finished;
        let has_model_answered = has_finished && turn.usage.tokens() > 0;
        has_model_answered || (is_new && !may_be_kept_work)
    }

    pub fn after(&mut self, result: AttemptResult) -> Step {
        let failure = match result {
            AttemptResult::Landed
            | AttemptResult::WaitsToLand
            | AttemptResult::InReview
            | AttemptResult::Unfinished => {
                return Step::Leave;
            }
            AttemptResult::Blocked(reason) => return set_aside(Setback::Blocked, &reason),
            AttemptResult::SentBack { details, .. } => return Step::Retry(details),
            AttemptResult::Failed(failure) => failure,
        };
        if self.failures.contains(&failure.identity) {
            return set_aside(Setback::NoProgress, &failure.summary);
        }
        self.failures.push(failure.identity);
        self.failed_merges += usize::from(failure.is_merge);
        if self.failures.len() - self.failed_merges.min(FREE_MERGES) >= self.allowed {
            return set_aside(Setback::Attempts, &failure.summary);
        }
        Step::Retry(failure.details)
    }
}

fn set_aside(reason: Setback, text: &str) -> Step {
    Step::SetAside(NeedsPerson { reason, text: text::clip(&text.replace('\0', ""), WORDS_BYTES) })
}

impl AttemptResult {
    /// Reads the verdict on the latest candidate of `execution`. `warning` says what has been done
    /// to the workspace since. A fault is returned if the task cannot go on through no fault of
    /// the change.
    pub fn read(
        history: &History,
        execution: &ExecutionId,
        warning: Option<String>,
    ) -> Result<Self, Fault> {
        let (task, state) = (&history.task.id, history.task.state);
        let error = |code, message: String| Err(Error::new(code, message).into());
        let Some((_, attempt)) = history.in_hand().filter(|(held, _)| held.id == *execution) else {
            return error(Code::LeaseLost, format!("{task} is now {state}."));
        };
        match state {
            State::Accepted if history.task.landed.is_some() => Ok(Self::Landed),
            State::Accepted => Ok(Self::WaitsToLand),
            State::Review => Ok(Self::InReview),
            State::Verifying => {
                let why = history.stalled.as_deref().unwrap_or_default();
                error(Code::Cancelled, format!("The checks for {task} did not finish. {why}"))
            }
            _ => Failure::of(history, attempt, warning).map(Self::Failed),
        }
    }

    /// What a submission that was refused comes to. Only a fault of the change costs an attempt.
    pub fn of_refusal(fault: Fault) -> Result<Self, Fault> {
        let Fault::Change(error) = fault else { return Err(fault) };
        let summary = match error.code {
            Code::NoChange => NO_CHANGE.to_owned(),
            _ => text::clip(&error.message, SUMMARY_BYTES),
        };
        let details = format!("Your last attempt could not be checked: {summary}\n");
        Ok(Self::Failed(Failure { identity: summary.clone(), summary, details, is_merge: false }))
    }

    /// Adds to a failure what cut the agent's turn short, if anything did.
    pub fn given(mut self, ending: &Ending) -> Self {
        if let (Self::Failed(failure), Ending::Failed(cause) | Ending::CutShort(cause)) =
            (&mut self, ending)
        {
            failure.summary += &format!(" (the agent did not finish: {cause})");
            failure.details.insert_str(0, &format!("Your last turn did not finish: {cause}\n\n"));
        }
        self
    }
}

/// The rest of a sentence that begins with the task's id.
impl fmt::Display for AttemptResult {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Landed => formatter.write_str("landed"),
            Self::WaitsToLand => formatter
                .write_str("is accepted, and lands once you switch away from the landing branch"),
            Self::InReview => formatter.write_str("is waiting for your review"),
            Self::Blocked(reason) => write!(formatter, "is blocked: {}", text::clip(reason, 300)),
            Self::SentBack { why, .. } => write!(formatter, "{why}, and goes back to the agent"),
            Self::Unfinished => formatter.write_str("is left for the next shift to examine"),
            Self::Failed(failure) => write!(formatter, "failed: {}", failure.summary),
        }
    }
}

impl Failure {
    fn of(history: &History, attempt: &Attempt, warning: Option<String>) -> Result<Self, Fault> {
        let problem = attempt.problem.as_ref();
        if let Some(fault @ (Fault::Agent(_) | Fault::Machine(_))) = problem.map(|it| it.fault()) {
            return Err(fault);
        }
        let failed = attempt.evidence.iter().filter(|item| prompts::has_failed(item));
        let mut causes = Vec::from_iter(problem.map(|problem| problem.message.clone()));
        causes.extend(failed.map(|item| format!("{}: {}", item.criterion, item.grounds())));
        Ok(Self {
            identity: attempt.tree.as_ref().map_or(attempt.candidate.as_str(), Tree::as_str).into(),
            summary: text::clip(&causes.join("; "), SUMMARY_BYTES),
            details: prompts::failure(history, attempt) + &warning.unwrap_or_default(),
            is_merge: problem.is_some_and(|problem| problem.is_failed_merge()),
        })
    }
}

#[cfg(test)]
mod tests;
