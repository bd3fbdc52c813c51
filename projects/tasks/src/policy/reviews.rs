//! Who may pass what, and what becomes of a review when the work is submitted again.

use whetstone_core::{Actor, Code, Error, Result, text};

use super::authors::weakeners;
use crate::model::criterion_id::{Added, CriterionId};
use crate::model::evidence::{Evidence, Finding, Reviewed, Verdict};
use crate::model::history::{History, Refusal};
use crate::model::phase::Phase;
use crate::model::records::{Attempt, Execution};

/// What a reviewer is asked where nothing else shows that a task is done.
pub const DOES_THE_TASK: &str = "Check that the change does what the task asks.";

/// Everyone who has held a task is an author of it.
pub fn require_independent(history: &History, reviewer: &Actor) -> Result<()> {
    if !history.task.holders.contains(&reviewer.name) {
        return Ok(());
    }
    let message = format!(
        "{} has worked on this task, and so cannot review it. Ask another agent, or have a person run `whetstone tasks review {}`.",
        reviewer.name, history.task.id
    );
    Err(Error::new(Code::NotIndependent, message))
}

pub fn with_review(
    history: &History,
    reviewer: &Actor,
    findings: &[Finding],
) -> Result<Vec<Evidence>> {
    let task = &history.task;
    let (execution, attempt) = history.in_hand().ok_or_else(|| task.refusal())?;
    let overrules = reviewer.is_person() && attempt.evidence.iter().any(Evidence::is_refused);
    if task.phase != Phase::Review && !overrules {
        return Err(task.refusal());
    }
    let mut evidence = attempt.evidence.clone();
    for finding in findings {
        let criterion = &finding.criterion;
        let Some(item) = evidence.iter_mut().find(|item| item.criterion == *criterion) else {
            return Err(unknown(criterion, attempt.evidence.iter().map(|item| &item.criterion)));
        };
        if item.command.is_some() {
            return Err(Error::invalid_arguments(format!(
                "verdicts: {criterion} is decided by its command, and a review cannot overrule that."
            )));
        }
        let verdict = Verdict::from(finding.verdict);
        if verdict == Verdict::Pass && !may_pass(history, execution, attempt, reviewer, item) {
            let message = format!(
                "only a person can pass {criterion} here, with `whetstone tasks review {}`.",
                task.id
            );
            return Err(Error::new(Code::NotIndependent, message));
        }
        if item.is_refused() {
            item.overruled = item.review.take();
        }
        item.verdict = verdict;
        item.review = Some(Reviewed {
            reviewer: reviewer.name.clone(),
            independence: reviewer.kind,
            evidence: finding.evidence.clone(),
        });
    }
    Ok(evidence)
}

/// Any reviewer may fail a criterion. An agent may not pass one in which it has a stake, or that
/// another reviewer has failed.
fn may_pass(
    history: &History,
    execution: &Execution,
    attempt: &Attempt,
    reviewer: &Actor,
    item: &Evidence,
) -> bool {
    let name = &reviewer.name;
    let is_barred = match item.criterion {
        CriterionId::Added(Added::Revised) => weakeners(history).contains(&name.as_str()),
        CriterionId::Added(Added::Carried) => {
            attempt.carries.iter().any(|it| it.refusal.is_some() || it.holders.contains(name))
        }
        _ => false,
    };
    let waits_for_person = execution.is_in_shift && item.needs_person();
    reviewer.is_person() || !(is_barred || waits_for_person || item.is_refused())
}

/// A review belongs to a tree, so the same tree gets the verdicts that it had. After a refusal,
/// any other tree needs a reviewer, who is shown that refusal.
pub fn add_earlier_reviews(history: &History, attempt: &Attempt, evidence: &mut Vec<Evidence>) {
    let version_of = |attempt: &Attempt| {
        history.executions.iter().find(|it| it.id == attempt.execution).map(|it| it.version)
    };
    let mut seen = Vec::new();
    for earlier in history
        .attempts
        .iter()
        .rev()
        .filter(|it| it.number != attempt.number && it.is_like(attempt))
    {
        let is_same_question =
            version_of(earlier) == version_of(attempt) && earlier.base == attempt.base;
        for old in earlier.evidence.iter().filter(|item| item.review.is_some()) {
            if seen.contains(&&old.criterion) {
                continue;
            }
            seen.push(&old.criterion);
            let is_it =
                |item: &&mut Evidence| item.criterion == old.criterion && item.command.is_none();
            match evidence.iter_mut().find(is_it) {
                Some(item) if old.is_refused() || (is_same_question && !item.is_refused()) => {
                    *item = Evidence { text: item.text.take(), waiver: None, ..old.clone() };
                }
                // Its criterion has been revised away, and the refusal has not.
                None if old.is_refused() => {
                    let criterion = CriterionId::from(Added::Review);
                    evidence.retain(|item| item.criterion != criterion);
                    evidence.push(Evidence { criterion, waiver: None, ..old.clone() });
                }
                _ => {}
            }
        }
    }

    // What the other added criteria were about can be seen to be gone. A reviewer's own objection cannot.
    let refusals = history.refusals();
    let Some(last) = refusals.last() else { return };
    let is_open = |refusal: &Refusal| !refusal.criterion.needs_person();
    let is_for_reviewer = |item: &Evidence| item.command.is_none() && !item.needs_person();
    if refusals.iter().any(is_open) && !evidence.iter().any(is_for_reviewer) {
        let text = Some(DOES_THE_TASK.to_owned());
        evidence.push(Evidence { text, ..Evidence::pending(Added::Review.into()) });
    }
    let mut reminder = format!(
        "{} refused {} in an earlier attempt: {}",
        last.reviewer,
        last.criterion,
        text::clip(&last.evidence, 300),
    );
    // On another base, that diff would hold other tasks' work. A shift shows its reviewer the right one.
    let has_same_base =
        history.attempts.iter().any(|it| it.number == last.attempt && it.base == attempt.base);
    if has_same_base && history.live().is_some_and(|it| !it.is_in_shift) {
        let (old, new) = (last.candidate.short(), attempt.candidate.short());
        reminder += &format!(" To see what has changed since then, run `git diff {old} {new}`.");
    }
    for item in evidence.iter_mut().filter(|item| item.verdict == Verdict::Pending) {
        item.text =
            Some(item.text.iter().chain([&reminder]).cloned().collect::<Vec<_>>().join(" "));
    }
}

/// The error for a criterion that is not among those `known`.
pub fn unknown<'a>(criterion: &CriterionId, known: impl Iterator<Item = &'a CriterionId>) -> Error {
    let known: Vec<_> = known.map(CriterionId::to_string).collect();
    let criterion = text::clip(&criterion.to_string(), 100);
    let nearest = text::nearest(&criterion, known.iter().map(String::as_str));
    Error::new(Code::NotFound, format!("the task has no criterion {criterion:?}. {nearest}"))
}
