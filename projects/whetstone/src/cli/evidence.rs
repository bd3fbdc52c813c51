//! The evidence for one criterion, as text for a terminal.

use whetstone_gate::{List, Tests};
use whetstone_tasks::evidence::{Evidence, Verdict};

/// How many tests of one list are named. `--json` has them all.
const NAMED: usize = 20;

pub fn describe(item: &Evidence) -> String {
    let ran = item.command.as_ref();
    let failed = ran.filter(|_| item.verdict != Verdict::Pass);
    let hint = failed.and_then(|ran| ran.hint.clone());
    let waiver =
        item.waiver.as_ref().map(|waiver| format!("waived by {}: {}", waiver.by, waiver.reason));
    let notes = item.text.clone().into_iter().chain([item.grounds()]).chain(hint).chain(waiver);
    let notes: String = notes.map(|note| indent(&note, "  ")).collect();
    let tests = ran.and_then(|ran| ran.tests.as_ref()).map(lists).unwrap_or_default();
    // A test's own message says more than the end of a log.
    let log = failed.filter(|ran| !ran.names_failures()).map(|ran| indent(&ran.log_tail, "  | "));
    format!("{}: {}\n{notes}{tests}{}", item.criterion, item.standing(), log.unwrap_or_default())
}

pub fn indent(text: &str, margin: &str) -> String {
    let lines = text.trim_end().lines();
    lines.map(|line| format!("{margin}{line}").trim_end().to_owned() + "\n").collect()
}

fn lists(tests: &Tests) -> String {
    let mut text = String::new();
    for list in List::ALL.iter().copied() {
        let named = &tests.lists[list][..tests.lists[list].len().min(NAMED)];
        for test in named {
            text += &format!("  {list}: {}\n", test.name);
            let message = test.message.as_deref().unwrap_or_default();
            // Only a test that the change broke is worth its whole traceback.
            let first_line = message.lines().next().unwrap_or_default();
            text += &indent(if list == List::Broken { message } else { first_line }, "    | ");
        }
        if tests.totals[list] > named.len() {
            text += &format!("  {list}: {} more\n", tests.totals[list] - named.len());
        }
    }
    text
}
