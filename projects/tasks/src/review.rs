//! The verdicts that commands cannot give: a reviewer's, and a person's waiver.

use schemars::JsonSchema;
use serde::Deserialize;
use whetstone_core::{ActorKind, Caller, Code, Error, Result, text};

use crate::evidence::{Added, Evidence, Reviewed, Verdict, Waiver};
use crate::list::Summary;
use crate::records::{Attempt, EventKind, Progress};
use crate::submit::Reply;
use crate::{ExecutionId, State, TaskId, Tasks, lifecycle, limits, verify};

/// What `task_review` takes.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// From workflow_get.
    pub execution: ExecutionId,
    /// For some or all pending criteria.
    pub verdicts: Vec<Finding>,
    /// The commit you read; refused if another has replaced it.
    pub candidate: Option<String>,
}

/// A verdict on one criterion.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "")]
pub struct Finding {
    /// Its id.
    pub criterion: String,
    /// Whether it holds.
    #[schemars(description = "")]
    pub verdict: Judgement,
    /// What you saw that shows it.
    pub evidence: String,
}

/// What a reviewer can say of a criterion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(description = "")]
pub enum Judgement {
    /// It holds.
    Pass,
    /// It does not.
    Fail,
}

impl Tasks {
    /// Records the verdicts of someone who never held the execution. One failure sends it back.
    pub fn review(&self, caller: &Caller, request: Request) -> Result<Reply> {
        check(&request.verdicts)?;
        self.tend(caller)?;
        self.write(caller, |ledger| {
            let (mut task, mut execution) = ledger.live_execution(&request.execution)?;
            if execution.held_by.contains(&caller.actor.name) {
                return Err(Error::new(Code::NotIndependent, format!(
                    "{} has held or submitted this execution. Ask a sub-agent, another agent, or a \
                     person with `whetstone tasks review {}`.",
                    caller.actor.name, task.id
                )));
            }
            let latest = ledger.latest_attempt(&execution)?.filter(|_| task.state == State::Review);
            let mut attempt = latest.ok_or_else(|| lifecycle::settled(&task))?;
            check_candidate(request.candidate.as_deref(), &attempt)?;
            for Finding { criterion, verdict, evidence } in &request.verdicts {
                let item = reviewable(&mut attempt.evidence, criterion)?;
                item.verdict = match verdict {
                    Judgement::Pass => Verdict::Pass,
                    Judgement::Fail => Verdict::Fail,
                };
                let (reviewer, independence) = (caller.actor.name.clone(), caller.actor.kind);
                item.review = Some(Reviewed { reviewer, independence, evidence: evidence.clone() });
                let text = format!("{criterion} {}: {evidence}", item.verdict.as_str());
                ledger.note(&mut task, EventKind::Reviewed, Some(text))?;
            }
            ledger.weigh(&mut task, &mut execution, &mut attempt)?;
            Ok(Reply::of(&task, attempt))
        })
    }

    /// Lets a criterion go unmet for this version of a task, on a person's word. One that Whetstone
    /// added is waived for the present candidate alone. No MCP tool may reach this.
    pub fn waive(
        &self,
        caller: &Caller,
        id: &TaskId,
        criterion: &str,
        reason: &str,
    ) -> Result<Summary> {
        limits::check_text("reason", reason, limits::TEXT_BYTES)?;
        self.tend(caller)?;
        self.write(caller, |ledger| {
            let mut task = ledger.task(id)?;
            let is_person = match caller.actor.kind {
                ActorKind::Person => true,
                ActorKind::Name => !task.holders.contains(&caller.actor.name),
                ActorKind::Thread | ActorKind::Process | ActorKind::Token => false,
            };
            if !is_person {
                let message = "only a person can waive a criterion, from a terminal of their own.";
                return Err(Error::new(Code::NotIndependent, message));
            }
            if task.state != State::Open && !task.state.is_held() {
                return Err(lifecycle::settled(&task));
            }
            let execution = ledger.execution_of(&task)?;
            let attempt =
                execution.as_ref().map(|it| ledger.latest_attempt(it)).transpose()?.flatten();
            let attempt = attempt.filter(|attempt| attempt.progress == Progress::Finished);

            let gate = match &execution {
                Some(execution) => execution.gate_digest.clone(),
                None => self.gate_in_force(ledger)?,
            };
            let mut criteria = ledger.contract(id, task.version)?.open()?.criteria;
            criteria.extend(verify::gate_criteria(&ledger.gate(gate.as_ref())?.gate));
            let judged = attempt.iter().flat_map(|it| &it.evidence).map(|item| &*item.criterion);
            let known = criteria.iter().map(|criterion| &*criterion.id).chain(judged);
            if !known.clone().any(|known| known == criterion) {
                return Err(unknown(criterion, known));
            }

            let candidate = Added::named(criterion).and(attempt.as_ref());
            task.waivers.push(Waiver {
                criterion: criterion.to_owned(),
                version: task.version,
                candidate: candidate.map(|attempt| attempt.candidate.clone()),
                reason: reason.to_owned(),
                by: caller.actor.name.clone(),
                at: ledger.tx.now(),
            });
            ledger.note(&mut task, EventKind::Waived, Some(format!("{criterion}: {reason}")))?;
            let holder = execution.as_ref().map(|execution| execution.holder.clone());
            match execution.zip(attempt) {
                Some((mut live, mut attempt)) => {
                    ledger.weigh(&mut task, &mut live, &mut attempt)?
                }
                None => ledger.save_task(&mut task)?,
            }
            Ok(Summary::of(task, holder))
        })
    }
}

fn check(verdicts: &[Finding]) -> Result<()> {
    if verdicts.is_empty() {
        return Err(Error::invalid_arguments("verdicts: give at least one."));
    }
    limits::check_count("verdicts", verdicts.len(), limits::CRITERIA + 3)?;
    for (index, Finding { criterion, evidence, .. }) in verdicts.iter().enumerate() {
        limits::check_text(&format!("verdicts[{index}].evidence"), evidence, limits::TEXT_BYTES)?;
        if verdicts[..index].iter().any(|earlier| earlier.criterion == *criterion) {
            let message = format!("verdicts[{index}].criterion: {criterion:?} is given twice.");
            return Err(Error::invalid_arguments(message));
        }
    }
    Ok(())
}

fn check_candidate(read: Option<&str>, attempt: &Attempt) -> Result<()> {
    if read.is_none_or(|read| read.len() >= 7 && attempt.candidate.as_str().starts_with(read)) {
        return Ok(());
    }
    let message = format!("the candidate is now {}. Review that one.", attempt.candidate);
    Err(Error::new(Code::CandidateChanged, message))
}

fn reviewable<'a>(evidence: &'a mut [Evidence], criterion: &str) -> Result<&'a mut Evidence> {
    let Some(place) = evidence.iter().position(|item| item.criterion == criterion) else {
        return Err(unknown(criterion, evidence.iter().map(|item| &*item.criterion)));
    };
    if evidence[place].command.is_some() {
        return Err(Error::invalid_arguments(format!(
            "verdicts: {criterion:?} is decided by its command, which no review overrules."
        )));
    }
    Ok(&mut evidence[place])
}

fn unknown<'a>(criterion: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let (nearest, criterion) = (text::nearest(criterion, known), text::clip(criterion, 100));
    Error::new(Code::NotFound, format!("the task has no criterion {criterion:?}. {nearest}"))
}
