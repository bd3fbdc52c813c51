//! Evidence as text for a terminal. One cause is shown once, however much it makes fail.

#[cfg(test)]
mod tests;

use whetstone_ecosystem::diagnostics::ADVICE;
use whetstone_gate::{Diagnostics, List, Tests};
use whetstone_tasks::evidence::{Evidence, Ran, Verdict};

/// How many causes or findings of one list are shown. `--json` has them all.
const SHOWN: usize = 20;
/// How many tests are named for one cause.
const NAMED: usize = 5;

/// Each item in turn. Checks that one failed setup has stopped share its log.
pub fn describe_all(evidence: &[Evidence]) -> String {
    let log_of = |item: &Evidence| telling_log(item).map(|ran| ran.log_sha256.clone());
    let describe_at = |(index, item): (usize, &Evidence)| {
        let log = log_of(item).filter(|_| item.verdict == Verdict::Error);
        match evidence[..index].iter().find(|earlier| log.is_some() && log_of(earlier) == log) {
            Some(first) => {
                format!("{}: {}, as {} is\n", item.criterion, item.standing(), first.criterion)
            }
            None => describe(item),
        }
    };
    evidence.iter().enumerate().map(describe_at).collect()
}

pub fn describe(item: &Evidence) -> String {
    let ran = item.command.as_ref();
    let hint = ran.filter(|_| item.verdict != Verdict::Pass).and_then(|ran| ran.hint.clone());
    let waiver =
        item.waiver.as_ref().map(|waiver| format!("waived by {}: {}", waiver.by, waiver.reason));
    let notes = item.text.clone().into_iter().chain([item.grounds()]).chain(hint).chain(waiver);
    let mut text = format!("{}: {}\n", item.criterion, item.standing());
    text.extend(notes.map(|note| indent(&note, "  ")));
    text.extend(ran.and_then(|ran| ran.tests.as_ref()).map(lists));
    text.extend(ran.and_then(|ran| ran.findings.as_ref()).map(new_findings));
    let advice = ran.filter(|ran| ran.names_findings()).and_then(|ran| ran.log_tail.lines().last());
    text.extend(advice.filter(|line| line.starts_with(ADVICE)).map(|line| indent(line, "  ")));
    text.extend(telling_log(item).map(|ran| indent(&ran.log_tail, "  | ")));
    text
}

pub fn indent(text: &str, margin: &str) -> String {
    let lines = text.trim_end().lines();
    lines.map(|line| format!("{margin}{line}").trim_end().to_owned() + "\n").collect()
}

/// Its run, if the log is all that tells why that failed. A test's own message says more.
fn telling_log(item: &Evidence) -> Option<&Ran> {
    let failed = item.command.as_ref().filter(|_| item.verdict != Verdict::Pass)?;
    let has_no_pass = failed.tests.as_ref().is_some_and(|tests| tests.passed == 0);
    let is_explained = failed.names_failures()
        || failed.names_findings()
        || (has_no_pass && failed.failing_tests().next().is_some());
    (!is_explained && !failed.log_tail.trim().is_empty()).then_some(failed)
}

fn lists(tests: &Tests) -> String {
    let mut text = String::new();
    for list in List::ALL.iter().copied() {
        let mut left = tests.totals[list];
        for group in tests.by_cause(list).iter().take(SHOWN) {
            text.extend(group.iter().take(NAMED).map(|test| format!("  {list}: {}\n", test.name)));
            if group.len() > NAMED {
                text += &format!("  {list}: {} more with the same cause\n", group.len() - NAMED);
            }
            let message = group[0].message.as_deref().unwrap_or_default();
            // Only a test that the change broke is worth its whole traceback.
            let first_line = message.lines().next().unwrap_or_default();
            text += &indent(if list == List::Broken { message } else { first_line }, "    | ");
            left = left.saturating_sub(group.len());
        }
        if left > 0 {
            text += &format!("  {list}: {left} more\n");
        }
    }
    text
}

fn new_findings(findings: &Diagnostics) -> String {
    let shown = &findings.new[..findings.new.len().min(SHOWN)];
    let mut text: String = shown.iter().map(|it| indent(&format!("new: {it}"), "  ")).collect();
    if findings.new_total > shown.len() {
        text += &format!("  new: {} more\n", findings.new_total - shown.len());
    }
    text
}
