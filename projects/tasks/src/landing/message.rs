//! The message of the commit by which a task lands.

use whetstone_core::text;

use super::coverage::TASK_TRAILER;
use crate::model::history::History;
use crate::model::records::{Attempt, Execution};
use crate::proof;

/// The most of the agent's words that a commit holds.
const SUMMARY_BYTES: usize = 2_000;

/// The title, the agent's summary, and trailers that say how the change is known.
pub fn of(history: &History, execution: &Execution, attempt: &Attempt) -> String {
    let mut message = whetstone_repo::subject(&history.task.title);
    if let Some(summary) = attempt.report.as_deref().map(str::trim).filter(|it| !it.is_empty()) {
        message += "\n\nIn the agent's own words, which are not evidence:\n";
        for line in text::unlinked(text::tail(summary, SUMMARY_BYTES)).lines() {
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
        .map(|(key, value)| format!("\n{key}: {}", text::unlinked(&value).replace('\n', " ")));
    format!("{message}\n{}", trailers.collect::<String>())
}
