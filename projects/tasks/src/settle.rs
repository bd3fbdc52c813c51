//! Recording what came of a job, whether this clone or a Bridge worker did it.

use serde::{Deserialize, Serialize};
use whetstone_core::{Code, Error, Result, text};
use whetstone_repo::Tree;

use crate::db::Db;
use crate::job;
use crate::judging::Findings;
use crate::landing::record;
use crate::lifecycle;
use crate::model::event::EventKind;
use crate::model::evidence::Evidence;
use crate::model::ids::TaskId;
use crate::model::phase::{Decision, Phase, Trigger};
use crate::model::records::{Attempt, Carried, Landed, Problem, Task};
use crate::policy::{self, News, Ruling};

/// What came of a job.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobResult {
    /// The commands were run on the candidate.
    Findings(Box<Findings>),
    /// The merge has passed, and the branch has it.
    Landed(Landed),
    /// The branch did not move.
    NotLanded {
        /// Why.
        problem: Problem,
        /// How each command went on the merge, if they were run.
        evidence: Vec<Evidence>,
    },
    /// Nothing could be run.
    Problem(Problem),
}

/// Moves the task of the job `key` on. False, with nothing changed, if it no longer waits for that job.
pub fn settle(db: &Db, key: &str, result: &JobResult) -> Result<bool> {
    let Some(task) = &mut job::waiting_task(db, key)? else { return Ok(false) };
    match (task.phase, result) {
        (Phase::Judging, JobResult::Findings(findings)) => match rule(db, task, findings) {
            Ok(ruling) => lifecycle::apply(db, task, ruling)?,
            // As an error, a damaged record would keep the job from ever ending.
            Err(error @ Error { code: Code::StateDamaged | Code::EvidenceMissing, .. }) => {
                give_back(db, task, &error.into(), &[])?;
            }
            Err(error) => return Err(error),
        },
        (Phase::Landing, JobResult::Landed(landed)) => {
            lifecycle::advance(db, task, Trigger::MergePassed, None)?;
            record::landing(db, &task.id, landed)?;
        }
        // The merge is as good as ever, so the task is accepted, and a person lands it.
        (Phase::Landing, JobResult::NotLanded { problem, .. })
            if problem.code == Code::BranchCheckedOut =>
        {
            lifecycle::record(db, task, EventKind::Noted, Some(problem.message.clone()))?;
            lifecycle::advance(db, task, Trigger::MergePassed, None)?;
        }
        (Phase::Landing, JobResult::NotLanded { problem, evidence }) => {
            give_back(db, task, problem, evidence)?
        }
        (_, JobResult::Problem(problem)) => give_back(db, task, problem, &[])?,
        _ => {
            let message = "a Bridge worker sent the result of another kind of job. Submit again.";
            give_back(db, task, &Error::new(Code::ProtocolError, message).into(), &[])?;
        }
    }
    Ok(true)
}

/// Records that the candidate of the job `key` has passed, and lets that job go on to land it. `merged`
/// is the tree that was judged, unless that is the candidate's own. Any other ruling is an error.
pub fn pass_in_line(db: &Db, key: &str, findings: &Findings, merged: Option<&Tree>) -> Result<()> {
    let changed = || Error::new(Code::InvalidState, "the task has changed while it was judged.");
    let task = &mut job::waiting_task(db, key)?.ok_or_else(changed)?;
    let Ruling { evidence, decision: Decision::Pass } = rule(db, task, findings)? else {
        return Err(changed());
    };
    let attempt = db.attempt(&task.id, task.attempts)?;
    db.save_attempt(&task.id, &Attempt { evidence, merged_tree: merged.cloned(), ..attempt })?;
    lifecycle::advance(db, task, Trigger::PassInLine, None)
}

/// Records what the gate saw, and has the policy rule on it.
fn rule(db: &Db, task: &mut Task, findings: &Findings) -> Result<Ruling> {
    let Findings { comparison, lineage, unpushed } = findings;
    let attempt = Attempt {
        unpushed: unpushed.clone(),
        changes: comparison.changes.clone(),
        changed_files: comparison.changed_files,
        merged_tree: None,
        carries: lineage.carries.iter().map(|other| carried(db, other)).collect::<Result<_>>()?,
        ..lineage.noted_in(db.attempt(&task.id, task.attempts)?)
    };
    db.save_attempt(&task.id, &attempt)?;

    let history = db.history(task)?;
    let gate = &db.gate(history.live().and_then(|it| it.gate_digest.as_ref()))?.gate;
    let ruling = policy::decide(&history, News::Compared { comparison, gate })?;
    comparison.logs.iter().try_for_each(|(sha256, log)| db.add_log(sha256, log))?;
    record_verdict(db, task, &summarise(&ruling.evidence))?;
    Ok(ruling)
}

/// Ends the latest attempt with `problem`, and gives the task back to its holder.
fn give_back(db: &Db, task: &mut Task, problem: &Problem, on_merge: &[Evidence]) -> Result<()> {
    let problem = Problem { message: text::clip(&problem.message, 1_000), ..*problem };
    record_verdict(db, task, &problem.message)?;
    let attempt = db.attempt(&task.id, task.attempts)?;
    let attempt = Attempt { problem: Some(problem), merge_evidence: on_merge.to_vec(), ..attempt };
    db.save_attempt(&task.id, &attempt)?;
    lifecycle::advance(db, task, Trigger::JobFailed, None)
}

fn record_verdict(db: &Db, task: &mut Task, summary: &str) -> Result<()> {
    let text = format!("attempt {}: {}", task.attempts, text::clip(summary, 600));
    lifecycle::record(db, task, EventKind::Verified, Some(text))
}

fn carried(db: &Db, id: &TaskId) -> Result<Carried> {
    let history = db.history(&db.peek_task(id)?)?;
    let refusal = history.refusals().pop().map(|it| text::clip(&it.evidence, 300));
    Ok(Carried { task: id.clone(), holders: history.task.holders, refusal })
}

fn summarise(evidence: &[Evidence]) -> String {
    let unmet = evidence.iter().filter(|item| item.is_unmet());
    let unmet: Vec<_> = unmet.map(|item| format!("{} {}", item.criterion, item.verdict)).collect();
    if unmet.is_empty() { "all passed".to_owned() } else { unmet.join(", ") }
}
