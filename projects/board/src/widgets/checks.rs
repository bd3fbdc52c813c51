//! What a check has found.

use maud::{Markup, html};
use whetstone_gate::{List, Tests};
use whetstone_tasks::evidence::Evidence;

use super::parts::{Text, Tone, badge, log_tail, output, sentence};

/// How many tests of one list a page names.
pub const NAMED_TESTS: usize = 100;

/// Each part of `evidence` that kept a branch from moving, with its command and its output.
pub fn failures(evidence: &[Evidence]) -> Markup {
    html! {
        ul.card.criteria {
            @for item in evidence.iter().filter(|item| item.is_unmet()) {
                li {
                    .line { code.text { (Text(&item.criterion.to_string())) } (badge(Tone::Bad, item.standing())) }
                    @if let Some(ran) = &item.command { code.command { (Text(&ran.run)) } }
                    p { (sentence(&item.grounds())) }
                    @if let Some(ran) = &item.command {
                        @if let Some(tests) = &ran.tests { (test_lists(&format!("merge-{}", item.criterion), tests)) }
                        @if !ran.log_tail.trim().is_empty() { (log_tail(&ran.log_tail)) }
                    }
                }
            }
        }
    }
}

/// Each list that has any tests. Those that are bad news are open.
pub fn test_lists(criterion: &str, tests: &Tests) -> Markup {
    html! {
        p.muted { (sentence(&tests.summary())) }
        @for list in List::ALL.iter().copied().filter(|list| tests.totals[*list] > 0) {
            @let named = &tests.lists[list][..tests.lists[list].len().min(NAMED_TESTS)];
            details id={ "tests-" (list) "-" (criterion) } open[list <= List::Changed] {
                summary { (tests.totals[list]) " " (list.to_string().replace('_', "-")) }
                @for test in named {
                    p { code { (Text(&test.name)) } }
                    @if let Some(message) = &test.message { (output(message)) }
                }
                @if named.len() < tests.totals[list] { p.muted { "And " (tests.totals[list] - named.len()) " more." } }
            }
        }
    }
}
