//! The reason for a verdict, in one line.

use whetstone_core::text;
use whetstone_gate::Comparison;

use crate::model::evidence::{Evidence, Ran};
use crate::policy::{self, Answer};

const LINE_BYTES: usize = 400;

pub fn of(answer: Answer, evidence: &[Evidence], comparison: &Comparison) -> String {
    let mut unmet = evidence.iter().filter(|item| item.is_unmet());
    let reason = match answer {
        Answer::Pass => Some(of_pass(evidence)),
        Answer::Review => unmet.find_map(|item| item.text.clone()),
        Answer::Fail => unmet.find(|item| policy::blames(item, comparison)).map(of_failure),
        Answer::Unjudged => unmet.next().map(|item| match &comparison.base_fault {
            Some(fault) => format!("The base cannot be checked out: {fault}"),
            None => format!("The base gives no result to compare with. {}", of_failure(item)),
        }),
    };
    text::clip(reason.unwrap_or_default().lines().next().unwrap_or_default(), LINE_BYTES)
}

fn of_pass(evidence: &[Evidence]) -> String {
    let tests = evidence.iter().flat_map(|item| &item.command).flat_map(|ran| &ran.tests);
    let mut reason = match tests.map(|tests| tests.passed).sum() {
        0 => "The checks pass.".to_owned(),
        1 => "1 test passes.".to_owned(),
        count => format!("{count} tests pass."),
    };
    for idle in evidence.iter().filter(|item| item.shows_nothing()) {
        reason += &format!(" {} fails on the base too, so it shows nothing.", idle.criterion);
    }
    reason
}

fn of_failure(item: &Evidence) -> String {
    let cause = item.command.as_ref().and_then(cause).map(|it| format!(": {it}"));
    format!("{}: {}{}", item.criterion, item.grounds(), cause.unwrap_or_default())
}

/// The first thing that is wrong, or else the line of the log that most likely says it.
fn cause(ran: &Ran) -> Option<String> {
    if let Some(finding) = ran.findings.as_ref().and_then(|findings| findings.new.first()) {
        return Some(finding.to_string());
    }
    if let Some(test) = ran.failing_tests().next() {
        return Some(format!("{}: {}", test.name, test.message.as_deref().unwrap_or_default()));
    }
    let is_telling = |line: &&str| !line.is_empty() && !line.starts_with("at ");
    let lines = || ran.log_tail.lines().map(str::trim).filter(is_telling);
    let tells_of_error = |line: &&str| {
        let line = line.to_lowercase();
        ["error", "not found", "cannot", "could not"].iter().any(|sign| line.contains(sign))
            && !line.contains("log of this run")
    };
    lines().rfind(tells_of_error).or_else(|| lines().next_back()).map(str::to_owned)
}
