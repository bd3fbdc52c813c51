//! Cutting evidence down to the room that a reply has for it.

use std::ops::Range;

use whetstone_core::{page, text};
use whetstone_gate::{List, log};

use super::evidence::{Evidence, Verdict};

/// Cuts `evidence` to `budget` bytes, what has passed first, and tells whether it had to.
pub fn fit(evidence: &mut Vec<Evidence>, budget: usize) -> bool {
    if page::json_size(evidence) <= budget {
        return false;
    }
    for named in [50, 20, 5] {
        evidence.iter_mut().for_each(|item| keep_tests(item, 0..named));
        if page::json_size(evidence) <= budget {
            return true;
        }
    }
    evidence.iter_mut().filter(|item| !item.is_unmet()).for_each(|item| shorten(item, 100));
    if page::json_size(evidence) > budget {
        evidence.iter_mut().for_each(|item| shorten(item, 400));
    }
    if page::json_size(evidence) > budget {
        evidence.sort_by_key(|item| (!item.is_unmet(), item.verdict == Verdict::Pending));
        evidence.truncate(page::fitting(evidence, budget));
    }
    true
}

/// Keeps only the tests and findings at `places` in each list. The totals stay.
pub fn keep_tests(item: &mut Evidence, places: Range<usize>) {
    item.waiver
        .iter_mut()
        .flat_map(|waiver| &mut waiver.tests)
        .for_each(|tests| tests.truncate(places.len()));
    if let Some(findings) = item.command.as_mut().and_then(|ran| ran.findings.as_mut()) {
        findings.new.truncate(places.end);
        findings.new.drain(..places.start.min(findings.new.len()));
    }
    let Some(tests) = item.command.as_mut().and_then(|ran| ran.tests.as_mut()) else { return };
    for list in List::ALL {
        let list = &mut tests.lists[*list];
        list.truncate(places.end);
        list.drain(..places.start.min(list.len()));
    }
}

fn shorten(item: &mut Evidence, bytes: usize) {
    if let Some(ran) = &mut item.command {
        ran.log_tail = log::end(&ran.log_tail, bytes).to_owned();
        if let Some(tests) = &mut ran.tests {
            for list in List::ALL {
                let tests = &mut tests.lists[*list];
                tests.truncate(if *list == List::Broken { 5 } else { 1 });
                for test in tests {
                    test.name = text::clip(&test.name, bytes);
                    test.message =
                        test.message.as_deref().map(|message| text::clip(message, bytes));
                }
            }
        }
    }
    let command = item.command.iter_mut();
    let texts = command.flat_map(|ran| ran.reason.iter_mut().chain([&mut ran.run]));
    let texts = texts.chain(item.review.iter_mut().map(|review| &mut review.evidence));
    for long in texts.chain(item.waiver.iter_mut().map(|waiver| &mut waiver.reason)) {
        *long = text::clip(long, bytes);
    }
}
