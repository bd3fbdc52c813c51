//! How a task is known to be done, for a reader who does not know Whetstone. It rests on the store,
//! never on an agent's word.

use whetstone_core::{ActorKind, text};
use whetstone_gate::probe::Probe;
use whetstone_tasks::evidence::{Added, CriterionId, Evidence, Verdict};
use whetstone_tasks::history::{History, Proof};
use whetstone_tasks::records::Attempt;

use crate::quoting::{code, line};

/// How many doubts are named.
const DOUBTS: usize = 4;

/// The strongest come first.
pub fn lines(history: &History) -> Vec<String> {
    let Some((_, attempt)) = history.in_hand() else { return Vec::new() };
    let mut lines = vec![proof(history.known.proof, attempt)];
    lines.extend(attempt.scrutiny.probe.as_ref().and_then(probe));
    lines.extend(checks(&attempt.evidence));
    lines.extend(reviews(&attempt.evidence));
    lines
}

/// What a reader should not miss.
pub fn doubts(history: &History) -> Vec<String> {
    let Some((_, attempt)) = history.in_hand() else { return Vec::new() };
    let decided =
        attempt.evidence.iter().filter(|it| it.needs_person() && it.verdict == Verdict::Pass);
    let mut all: Vec<_> = decided.map(|item| question(history, item)).collect();
    if !attempt.unpushed.is_empty() {
        all.push("It needs commits in a submodule that have not been pushed.");
    }
    all.extend(history.known.doubts.iter().map(String::as_str));
    let mut lines: Vec<_> = all.iter().take(DOUBTS).map(|it| line(&text::clip(it, 240))).collect();
    lines.extend(
        (all.len() > DOUBTS).then(|| format!("And {}.", count(all.len() - DOUBTS, "more doubt"))),
    );
    lines
}

/// What a reviewer is to decide about `item`.
pub fn question<'a>(history: &'a History, item: &'a Evidence) -> &'a str {
    let own = history.current().contract.criteria.iter().find(|own| own.name() == item.criterion);
    own.map(|own| &*own.text).or(item.text.as_deref()).unwrap_or_default()
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn proof(proof: Proof, attempt: &Attempt) -> String {
    let tests_of = |item: &Evidence| item.command.as_ref()?.tests.clone();
    match proof {
        Proof::Contract => {
            "It passes the task's own test, which fails without the change.".to_owned()
        }
        Proof::Exam => {
            let passed =
                attempt.evidence_for(Added::Exam).and_then(tests_of).map_or(0, |it| it.passed);
            let which = if passed == 1 { "That test" } else { "At least one" };
            format!(
                "It passes {}, which another agent wrote from the task without seeing the change. {which} fails on the old code.",
                count(passed, "independent test")
            )
        }
        Proof::None => {
            let added =
                attempt.evidence.iter().filter_map(tests_of).map(|it| it.totals.added).max();
            let own = added
                .filter(|it| *it > 0)
                .map(|it| format!(" The agent added {} of its own.", count(it, "test")));
            format!(
                "**No independent test shows that it does what was asked.**{}",
                own.unwrap_or_default()
            )
        }
    }
}

fn probe(probe: &Probe) -> Option<String> {
    let planted = probe.caught + probe.survivors.len();
    let faults = count(planted, "fault");
    (planted > 0).then(|| {
        format!("The tests caught {} of {faults} planted in the changed lines.", probe.caught)
    })
}

fn checks(evidence: &[Evidence]) -> Option<String> {
    let passed = evidence.iter().filter(|item| item.verdict == Verdict::Pass);
    let describe = |item: &Evidence| {
        let CriterionId::Gate(name) = &item.criterion else { return None };
        let tests = item.command.as_ref()?.tests.as_ref();
        Some(
            code(name)
                + &tests.map(|it| format!(" ({})", count(it.passed, "test"))).unwrap_or_default(),
        )
    };
    let names: Vec<_> = passed.filter_map(describe).collect();
    (!names.is_empty()).then(|| format!("On a clean checkout it passes {}.", names.join(", ")))
}

fn reviews(evidence: &[Evidence]) -> Vec<String> {
    let mut lines = Vec::new();
    for review in
        evidence.iter().filter(|item| item.verdict == Verdict::Pass).flat_map(|item| &item.review)
    {
        let sentence = match review.independence {
            ActorKind::Person | ActorKind::Script => {
                format!("{} passed it.", line(&review.reviewer))
            }
            _ => "An agent that did not write it reviewed and passed it.".to_owned(),
        };
        if !lines.contains(&sentence) {
            lines.push(sentence);
        }
    }
    lines
}
