//! The message of the commit by which a task lands.

use std::sync::LazyLock;

use regex::Regex;
use whetstone_core::text;

use super::coverage::TASK_TRAILER;
use crate::model::history::History;
use crate::model::records::{Attempt, Execution};
use crate::proof;

/// The most of the agent's words that a commit holds.
const SUMMARY_BYTES: usize = 2_000;

/// What a forge acts on when it finds it in a commit: a reference, a mention, or a wish to skip CI.
static ACTIVE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)([#!]|GH-|/issues/|/pulls?/)(\d)|(@)(\w)|(\[)((?:skip|ci|no|actions)[ -])")
        .expect("it is valid")
});

/// The title, the agent's summary, and trailers that say how the change is known.
pub fn of(history: &History, execution: &Execution, attempt: &Attempt) -> String {
    let mut message = whetstone_repo::subject(&history.task.title);
    if let Some(summary) = attempt.report.as_deref().map(str::trim).filter(|it| !it.is_empty()) {
        message += "\n\nIn the agent's own words, which are not evidence:\n";
        for line in harmless(text::tail(summary, SUMMARY_BYTES)).lines() {
            message += format!("\n> {line}").trim_end();
        }
    }
    let known = proof::of(history, attempt);
    let trailers = [
        (TASK_TRAILER, history.task.id.to_string()),
        ("Whetstone-Contract", history.version_of(execution).digest.to_string()),
        ("Whetstone-Proof", known.proof.to_string()),
        ("Whetstone-Known", known.known),
    ];
    let doubts = known.doubts.into_iter().map(|doubt| ("Whetstone-Doubt", doubt));
    let trailers = trailers
        .into_iter()
        .chain(doubts)
        .map(|(key, value)| format!("\n{key}: {}", harmless(&value).replace('\n', " ")));
    format!("{message}\n{}", trailers.collect::<String>())
}

/// `words` that do nothing in a terminal or on a forge. A word joiner, which is not seen, breaks up the rest.
fn harmless(words: &str) -> String {
    ACTIVE.replace_all(&text::inert(words), "${1}${3}${5}\u{2060}${2}${4}${6}").into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_agents_words_close_no_issue_and_skip_no_ci() {
        let said = "Fixes #1 and GH-2, see /issues/3 @name [skip ci] a[0] # note";
        let shown = super::harmless(said).replace('\u{2060}', "|");
        assert_eq!(shown, "Fixes #|1 and GH-|2, see /issues/|3 @|name [|skip ci] a[0] # note");
    }
}
