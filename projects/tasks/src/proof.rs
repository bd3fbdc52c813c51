//! How a change is known to do its task, and every doubt that is left.
//!
//! The report, the board and the commit all say this, in the same words.

use whetstone_core::{ActorKind, text};
use whetstone_gate::probe::Probe;

use crate::model::criterion_id::{Added, CriterionId};
use crate::model::exam::Standing;
use crate::model::history::History;
pub use crate::model::history::{Known, Proof};
use crate::model::records::Attempt;
use crate::policy;

/// The most that is said of one doubt.
const DOUBT_BYTES: usize = 400;

/// How the change in `attempt` is known.
pub fn of(history: &History, attempt: &Attempt) -> Known {
    let exam = attempt.evidence_for(Added::Exam).and_then(|item| item.command.as_ref());
    let (proof, grounds) = match exam.filter(|ran| ran.proof).and_then(|ran| ran.tests.as_ref()) {
        _ if policy::has_proof_in_contract(history, attempt) => {
            (Proof::Contract, "passed your test".to_owned())
        }
        Some(tests) if tests.passed == 1 => (Proof::Exam, "passed 1 independent test".to_owned()),
        Some(tests) => (Proof::Exam, format!("passed {} independent tests", tests.passed)),
        None => (Proof::None, without_proof(attempt)),
    };
    let probe = attempt.scrutiny.probe.as_ref();
    let is_untested = proof == Proof::None && probe.is_some_and(Probe::finds_no_test);
    let probed = if is_untested {
        Some("no test covers it".to_owned())
    } else {
        probe.and_then(Probe::summary)
    };
    let known = Vec::from_iter([grounds].into_iter().chain(probed)).join("; ");
    let doubts =
        [of_the_exam(history, attempt, proof), of_the_probe(probe), of_people(attempt)].concat();
    let one_line = |doubt: &String| {
        text::clip(&Vec::from_iter(doubt.split_whitespace()).join(" "), DOUBT_BYTES)
    };
    Known { proof, known, doubts: doubts.iter().map(one_line).collect() }
}

fn without_proof(attempt: &Attempt) -> String {
    let mut reviews =
        attempt.evidence.iter().filter(|item| !item.is_unmet()).flat_map(|item| &item.review);
    match reviews.clone().find(|review| review.independence == ActorKind::Person) {
        Some(review) => format!("read by {}", review.reviewer),
        None if reviews.next().is_some() => "read by a reviewer".to_owned(),
        None => "only broke no check".to_owned(),
    }
}

fn of_the_exam(history: &History, attempt: &Attempt, proof: Proof) -> Vec<String> {
    let Some(exam) = history.exam_of(attempt).or(history.exam().filter(|_| proof == Proof::None))
    else {
        return Vec::new();
    };
    let struck = exam.struck.iter().map(|it| {
        format!("The worker had the independent test {} struck out: {}", it.test, it.reason)
    });
    let mut doubts: Vec<_> = struck.collect();
    match &exam.standing {
        Standing::Unusable(reason) => doubts.insert(0, format!("No exam: {reason}")),
        Standing::Ready(tests) if proof == Proof::Exam => {
            let seen = history
                .seen_tests()
                .into_iter()
                .filter(|id| tests.iter().any(|it| it == id))
                .count();
            let is_read =
                attempt.evidence_for(Added::Review).is_some_and(|item| item.review.is_some());
            let unread = if is_read {
                ""
            } else {
                ", and nobody has looked for code that special-cases them"
            };
            doubts.extend(
                (seen > 0)
                    .then(|| format!("The worker saw {seen} of the independent tests{unread}")),
            );
        }
        _ => {}
    }
    doubts
}

fn of_the_probe(probe: Option<&Probe>) -> Vec<String> {
    let Some(Probe { survivors, untried, .. }) = probe else { return Vec::new() };
    let missed = survivors.iter().map(|survivor| format!("No test noticed this fault: {survivor}"));
    let rest =
        (*untried > 0).then(|| format!("Changed lines in which no fault was planted: {untried}"));
    missed.chain(rest).collect()
}

/// What the worker, the reviewer or a person has said.
fn of_people(attempt: &Attempt) -> Vec<String> {
    let left_out =
        attempt.scrutiny.left_out.iter().map(|part| format!("The worker left out: {part}"));
    let unchecked =
        attempt.scrutiny.unchecked.iter().map(|it| format!("The reviewer could not check: {it}"));
    let waivers = attempt.evidence.iter().flat_map(|item| &item.waiver);
    let waived = waivers.map(|it| format!("{} waived {}: {}", it.by, it.criterion, it.reason));
    let idle =
        attempt.evidence.iter().filter(|item| item.shows_nothing()).map(|item| &item.criterion);
    let idle =
        idle.map(|id: &CriterionId| format!("{id} fails on the base too, so it shows nothing"));
    left_out.chain(unchecked).chain(waived).chain(idle).collect()
}
