//! Who may waive a criterion, and what a waiver covers.

use whetstone_core::settings::Gate;
use whetstone_core::{Actor, Code, Error, Result};
use whetstone_gate::{List, Tests};
use whetstone_store::Timestamp;

use super::reviews::unknown;
use crate::model::contract::Criterion;
use crate::model::criterion_id::CriterionId;
use crate::model::evidence::{Evidence, Verdict, Waiver};
use crate::model::history::History;

/// The waiver that `actor` asks for, if they may give it. It covers what they can have seen in the
/// latest attempt: the tests that failed there, or for any other criterion, that very candidate.
pub fn waiver(
    history: &History,
    gate: &Gate,
    actor: &Actor,
    criterion: &CriterionId,
    reason: &str,
    at: Timestamp,
) -> Result<Waiver> {
    require_may_waive(history, actor)?;
    let task = &history.task;
    let latest = history.latest().filter(|(execution, _)| execution.version == task.version);
    let seen: Vec<_> =
        latest.iter().flat_map(|(_, it)| it.evidence.iter().chain(&it.merge_evidence)).collect();
    let own = history.current().contract.criteria.iter().cloned();
    let mut known: Vec<_> = own.chain(Criterion::of_gate(gate)).map(|it| it.name()).collect();
    known.extend(seen.iter().map(|item| item.criterion.clone()));
    if !known.contains(criterion) {
        return Err(unknown(criterion, known.iter()));
    }
    let unmet =
        seen.iter().find(|item| item.criterion == *criterion && item.verdict != Verdict::Pass);
    let Some((item, (_, attempt))) = unmet.zip(latest) else {
        let message = format!(
            "a waiver covers only a failure that you have seen, and {criterion} did not fail in the latest attempt at {}.",
            task.id
        );
        return Err(Error::new(Code::InvalidState, message));
    };
    let failed_tests = item.command.as_ref().filter(|ran| ran.names_failures());
    let tests = failed_tests.map(|ran| ran.failing_tests().map(|it| it.name.clone()).collect());
    Ok(Waiver {
        criterion: criterion.clone(),
        version: task.version,
        candidate: tests.is_none().then(|| attempt.candidate.clone()),
        tests,
        reason: reason.to_owned(),
        by: actor.name.clone(),
        at,
        withdrawn_at: None,
    })
}

/// A name of one's own choosing counts as a person's, unless it has held the task.
pub fn counts_as_person(history: &History, actor: &Actor) -> bool {
    actor.is_person() || !(actor.is_agent() || history.task.holders.contains(&actor.name))
}

/// Only a person gives or withdraws a waiver, and only until the task is accepted.
pub fn require_may_waive(history: &History, actor: &Actor) -> Result<()> {
    let task = &history.task;
    if !counts_as_person(history, actor) {
        let message = "only a person can waive a criterion. Ask one to run this command in their own terminal.";
        return Err(Error::new(Code::NotIndependent, message));
    }
    if task.state.awaits_work() || task.state.is_held() { Ok(()) } else { Err(task.refusal()) }
}

/// Gives each criterion that has not passed the latest waiver that covers it, if there is one.
pub fn apply_waivers(history: &History, evidence: &mut [Evidence]) {
    for item in evidence.iter_mut().filter(|item| item.verdict != Verdict::Pass) {
        item.waiver = history.task.waivers.iter().rfind(|it| covers(it, item, history)).cloned();
    }
}

fn covers(waiver: &Waiver, item: &Evidence, history: &History) -> bool {
    let Some((execution, attempt)) = history.in_hand() else { return false };
    let is_what_was_seen = match (&waiver.tests, &waiver.candidate) {
        (Some(tests), _) => fails_only(tests, item),
        (None, Some(seen)) => {
            history.attempts.iter().any(|it| it.candidate == *seen && it.is_like(attempt))
        }
        // The oldest waivers name neither. They hold where they have been applied already.
        (None, None) => attempt.evidence.iter().any(|it| it.waiver.as_ref() == Some(waiver)),
    };
    is_what_was_seen
        && !item.is_partial()
        && waiver.withdrawn_at.is_none()
        && waiver.version == execution.version
        && waiver.criterion == item.criterion
}

fn fails_only(waived: &[String], item: &Evidence) -> bool {
    let Some(ran) = item.command.as_ref().filter(|ran| ran.names_failures()) else { return false };
    let is_whole =
        |tests: &Tests| tests.is_whole(List::Broken) && tests.is_whole(List::PreExisting);
    ran.tests.as_ref().is_some_and(is_whole)
        && ran.failing_tests().all(|test| waived.contains(&test.name))
}
