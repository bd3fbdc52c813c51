//! The verdicts that commands cannot give: a reviewer's, and a person's waiver.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Code, Error, Result};

use super::gates::gate_in_force;
use super::list::{self, Summary};
use super::submit::{self, Reply};
use super::upkeep::upkeep;
use super::{isolate, waiting};
use crate::lifecycle;
use crate::model::event::EventKind;
use crate::model::evidence::{Finding, Verdict};
use crate::model::ids::{ExecutionId, TaskId};
use crate::model::limits;
use crate::model::records::{Attempt, Progress};
use crate::policy::{self, News};
use crate::tasks::Tasks;

/// What `task_review` takes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// From workflow_get.
    pub execution: ExecutionId,
    /// For some or all pending criteria.
    pub verdicts: Vec<Finding>,
    /// The commit you read; refused if another has replaced it.
    pub candidate: Option<String>,
}

/// Records the verdicts of someone who never held the task. One failure sends it back, and the
/// last pass starts its landing, if it has one.
pub fn review(tasks: &Tasks, caller: &Caller, request: Request) -> Result<Reply> {
    check(&request.verdicts)?;
    upkeep(tasks, caller)?;
    let (task, attempt) = tasks.write(caller, |db| {
        let (mut task, _) = lifecycle::live_execution(db, &request.execution)?;
        let history = db.history(&task)?;
        if let Some((_, attempt)) = history.in_hand().filter(|_| task.state.is_held()) {
            check_candidate(request.candidate.as_deref(), attempt)?;
        }
        let news = News::Reviewed { reviewer: &caller.actor, findings: &request.verdicts };
        let ruling = policy::decide(&history, news)?;
        for Finding { criterion, verdict, evidence } in &request.verdicts {
            let text = format!("{criterion} {}: {evidence}", Verdict::from(*verdict));
            lifecycle::record(db, &mut task, EventKind::Reviewed, Some(text))?;
        }
        lifecycle::apply(db, &mut task, ruling)?;
        Ok((task.id, task.attempts))
    })?;
    submit::reply_when_done(tasks, caller, &task, attempt, submit::DEFAULT_WAIT_S)
}

/// Lets a criterion go unmet, on a person's word. No MCP tool may reach this.
pub fn waive(
    tasks: &Tasks,
    caller: &Caller,
    id: &TaskId,
    criterion: &str,
    reason: &str,
) -> Result<Summary> {
    limits::check_text("reason", reason, limits::TEXT_BYTES)?;
    upkeep(tasks, caller)?;
    let has_moved_on = tasks.write(caller, |db| {
        let mut task = db.task(id)?;
        let mut history = db.history(&task)?;
        let gate = match history.live() {
            Some(execution) => execution.gate_digest.clone(),
            None => gate_in_force(tasks, db)?,
        };
        let gate = db.gate(gate.as_ref())?.gate;
        task.waivers.push(policy::waiver(
            &history,
            &gate,
            &caller.actor,
            &criterion.into(),
            reason,
            db.now(),
        )?);
        lifecycle::record(
            db,
            &mut task,
            EventKind::Waived,
            Some(format!("{criterion}: {reason}")),
        )?;
        db.save_task(&task)?;

        history.task = task.clone();
        if history.in_hand().is_some_and(|(_, attempt)| attempt.progress == Progress::Finished) {
            lifecycle::apply(db, &mut task, policy::decide(&history, News::Waived)?)?;
        }
        Ok(history.task.phase != task.phase)
    })?;
    if has_moved_on {
        waiting::wait(tasks, caller, id, submit::DEFAULT_WAIT_S)?;
    }
    isolate::tidy(tasks);
    tasks.read(|db| list::summarise(tasks, db, db.task(id)?))
}

fn check(verdicts: &[Finding]) -> Result<()> {
    if verdicts.is_empty() {
        return Err(Error::invalid_arguments("verdicts: give at least one."));
    }
    limits::check_count("verdicts", verdicts.len(), limits::CRITERIA + 5)?;
    for (index, Finding { criterion, evidence, .. }) in verdicts.iter().enumerate() {
        limits::check_text(&format!("verdicts[{index}].evidence"), evidence, limits::TEXT_BYTES)?;
        if verdicts[..index].iter().any(|earlier| earlier.criterion == *criterion) {
            let message = format!("verdicts[{index}].criterion: {criterion} is given twice.");
            return Err(Error::invalid_arguments(message));
        }
    }
    Ok(())
}

fn check_candidate(read: Option<&str>, attempt: &Attempt) -> Result<()> {
    if read.is_none_or(|read| read.len() >= 7 && attempt.candidate.as_str().starts_with(read)) {
        return Ok(());
    }
    let message = format!(
        "a newer change, {}, has replaced the one that you read. Review that one.",
        attempt.candidate
    );
    Err(Error::new(Code::CandidateChanged, message))
}
