//! What an exam, an appeal against it and a worker's admission mean for a verdict.

use whetstone_core::{Code, Error, Result, text};
use whetstone_gate::{CommandId, Comparison};

use crate::model::criterion_id::{Added, CriterionId};
use crate::model::evidence::Evidence;
use crate::model::exam::Exam;
use crate::model::history::History;
use crate::model::records::Attempt;

pub fn command() -> CommandId {
    CriterionId::from(Added::Exam).command()
}

/// How `attempt` did in its exam, if it had one.
pub fn sat(
    history: &History,
    attempt: &Attempt,
    comparison: &Comparison,
) -> Result<Option<Evidence>> {
    let missing = || {
        Error::new(Code::EvidenceMissing, "the worker sent no result for the exam. Submit again.")
    };
    let exam = history.exam_of(attempt).and_then(Exam::sitting);
    exam.map(|_| result_in(comparison).ok_or_else(missing)).transpose()
}

pub fn result_in(comparison: &Comparison) -> Option<Evidence> {
    let compared = comparison.commands.get(&command())?;
    Some(Evidence::of_command(
        Added::Exam.into(),
        "# the examiner's tests",
        compared,
        comparison.timing,
    ))
}

/// Whether the candidate in hand has passed an exam, with no help from its own tests.
pub fn is_proof(history: &History, comparison: &Comparison) -> bool {
    let exam = history.in_hand().and_then(|(_, attempt)| history.exam_of(attempt)?.sitting());
    exam.is_some() && comparison.commands.get(&command()).is_some_and(|it| it.proves)
}

/// Why a shift's reviewer is to read a change that has passed its exam.
pub fn doubt(history: &History) -> Option<String> {
    let is_in_prose = history.current().contract.criteria.is_empty();
    let has_reviewer = history.in_hand()?.1.scrutiny.has_reviewer;
    (has_reviewer && (is_in_prose || !history.seen_tests().is_empty())).then(|| {
        "It has passed independent tests, but those may not cover all of the task.".to_owned()
    })
}

/// The criteria that the worker's own words call for.
pub fn questions(history: &History, attempt: &Attempt) -> Vec<Evidence> {
    let disputes = history.exam_of(attempt).map(|exam| history.open_disputes(exam, attempt.number));
    let appeals = disputes
        .into_iter()
        .flatten()
        .map(|it| format!("{} ({})", it.test, text::clip(&it.reason, 500)));
    let appeals = Vec::from_iter(appeals).join("; ");
    let dispute = (!appeals.is_empty()).then(|| {
        format!(
            "The worker says that these independent tests ask for something that the task does not: \
             {appeals}. Pass this to strike them out, or fail it if the code must satisfy them."
        )
    });
    let left_out = attempt.scrutiny.left_out.as_ref().map(|part| {
        format!(
            "The worker did only part of the task. Check that it may land without this: {}",
            text::clip(part, 500)
        )
    });
    let ask = |(added, question): (Added, Option<String>)| {
        Some(Evidence { text: Some(question?), ..Evidence::pending(added.into()) })
    };
    [(Added::Dispute, dispute), (Added::LeftOut, left_out)].into_iter().filter_map(ask).collect()
}
