//! The verdicts that commands cannot give: a reviewer's, and a person's waiver.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Code, Error, Result, text};

use super::gates::gate_in_force;
use super::list::{self, Summary};
use super::submit::{self, Reply};
use super::upkeep::upkeep;
use super::{isolate, waiting};
use crate::db::Db;
use crate::lifecycle;
use crate::model::event::EventKind;
use crate::model::evidence::{Finding, Verdict, Waiver};
use crate::model::ids::{ExecutionId, TaskId};
use crate::model::limits;
use crate::model::phase::{Decision, State, Trigger};
use crate::model::records::{Attempt, Execution, Task};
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
    /// What you could not check.
    #[serde(default)]
    pub unchecked: Vec<String>,
}

/// Records the verdicts of someone who never held the task. One failure sends it back, and the
/// last pass starts its landing, if it has one.
pub fn review(tasks: &Tasks, caller: &Caller, request: Request) -> Result<Reply> {
    check(&request.verdicts)?;
    limits::check_size("unchecked", &request.unchecked, limits::TEXT_BYTES)?;
    upkeep(tasks, caller)?;
    let (task, attempt) = tasks.write(caller, |db| {
        revive_to_overrule(db, caller, &request.execution)?;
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
        let mut attempt = db.attempt(&task.id, task.attempts)?;
        attempt.scrutiny.unchecked.extend(request.unchecked.iter().cloned());
        db.save_attempt(&task.id, &attempt)?;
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
    change_waivers(tasks, caller, id, |db, task| {
        let history = db.history(task)?;
        let gate = match history.latest() {
            Some((execution, _)) => execution.gate_digest.clone(),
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
        lifecycle::record(db, task, EventKind::Waived, Some(format!("{criterion}: {reason}")))
    })
}

/// Takes back the waivers of a criterion, unless the task has been accepted. No MCP tool may reach this.
pub fn withdraw_waiver(
    tasks: &Tasks,
    caller: &Caller,
    id: &TaskId,
    criterion: &str,
) -> Result<Summary> {
    change_waivers(tasks, caller, id, |db, task| {
        policy::require_may_waive(&db.history(task)?, &caller.actor)?;
        let is_it =
            |it: &&mut Waiver| it.criterion == criterion.into() && it.withdrawn_at.is_none();
        let waivers: Vec<_> = task.waivers.iter_mut().filter(is_it).collect();
        if waivers.is_empty() {
            let message =
                format!("{id} has no waiver of {:?} to withdraw.", text::clip(criterion, 100));
            return Err(Error::new(Code::NotFound, message));
        }
        waivers.into_iter().for_each(|waiver| waiver.withdrawn_at = Some(db.now()));
        lifecycle::record(db, task, EventKind::WaiverWithdrawn, Some(criterion.to_owned()))
    })
}

/// Makes a change to a task's waivers, which takes effect at once.
fn change_waivers(
    tasks: &Tasks,
    caller: &Caller,
    id: &TaskId,
    change: impl Fn(&Db, &mut Task) -> Result<()>,
) -> Result<Summary> {
    upkeep(tasks, caller)?;
    let has_moved_on = tasks.write(caller, |db| {
        let mut task = db.task(id)?;
        let phase = task.phase;
        change(db, &mut task)?;
        db.save_task(&task)?;
        rule_again(db, &mut task)?;
        Ok(task.phase != phase)
    })?;
    if has_moved_on {
        waiting::wait(tasks, caller, id, submit::DEFAULT_WAIT_S)?;
    }
    isolate::tidy(tasks);
    tasks.read(|db| list::summarise(tasks, db, db.task(id)?))
}

/// Has the policy rule on the latest candidate again. If nobody holds the task and that candidate
/// no longer fails, it goes on under the claim that submitted it.
fn rule_again(db: &Db, task: &mut Task) -> Result<()> {
    let mut history = db.history(task)?;
    let has_evidence = |(execution, attempt): &(&Execution, &Attempt)| {
        execution.version == task.version && !attempt.evidence.is_empty()
    };
    let Some((execution, attempt)) = history.latest().filter(has_evidence) else { return Ok(()) };
    let (execution, attempt) = (execution.clone(), attempt.clone());
    let needs_whole_run = policy::needs_whole_run(&history, &attempt);
    if task.execution.as_ref() == Some(&execution.id) {
        if needs_whole_run {
            return judge_again(db, task, attempt);
        }
        return lifecycle::apply(db, task, policy::decide(&history, News::Waived)?);
    }
    if task.state.is_held() {
        return Ok(());
    }
    (history.task.execution, history.task.state) = (Some(execution.id.clone()), State::Review);
    let ruling = policy::decide(&history, News::Waived)?;
    if (ruling.decision == Decision::Fail && !needs_whole_run) || !task.blocked_by.is_empty() {
        return db.save_attempt(&task.id, &Attempt { evidence: ruling.evidence, ..attempt });
    }
    revive(db, task, execution)?;
    if needs_whole_run {
        judge_again(db, task, attempt)
    } else {
        lifecycle::apply(db, task, ruling)
    }
}

/// Lets a person overrule a refusal although the claim `id` has ended since.
fn revive_to_overrule(db: &Db, caller: &Caller, id: &ExecutionId) -> Result<()> {
    let (mut task, execution) = db.execution(id)?;
    if task.state != State::Open {
        return Ok(());
    }
    let history = db.history(&task)?;
    let is_open_to_it =
        history.to_review(caller.actor.is_person()).is_some_and(|(it, _)| it.id == *id);
    if is_open_to_it { revive(db, &mut task, execution) } else { Ok(()) }
}

/// Puts a task that nobody holds in review, under a claim that had ended.
fn revive(db: &Db, task: &mut Task, execution: Execution) -> Result<()> {
    task.execution = Some(execution.id.clone());
    db.save_execution(&Execution { ended: None, is_left: true, ..execution })?;
    lifecycle::advance(db, task, Trigger::Revive, None)
}

fn judge_again(db: &Db, task: &mut Task, attempt: Attempt) -> Result<()> {
    let text = format!("attempt {}, with all its tests: {}", attempt.number, attempt.candidate);
    db.save_attempt(&task.id, &Attempt { evidence: Vec::new(), ..attempt })?;
    lifecycle::advance(db, task, Trigger::Submit, Some(text))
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
