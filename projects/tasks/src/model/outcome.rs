//! How a task's attempts went, in words for a person.

use whetstone_core::text;

use super::event::{Event, EventKind};
use super::evidence::{Evidence, Verdict};
use super::history::History;
use super::records::Attempt;

/// How many failed criteria are named.
const NAMED: usize = 3;

/// Why the last attempt at the current contract failed, if it did and the task is not past that.
pub fn failure(history: &History) -> Option<String> {
    let task = &history.task;
    let (execution, attempt) = history.latest()?;
    if execution.version != task.version || !task.state.awaits_work() {
        return None;
    }
    if let Some(problem) = &attempt.problem {
        return Some(problem.message.clone());
    }
    let unmet = attempt.evidence.iter().filter(|item| item.is_unmet());
    let failed: Vec<_> = unmet.filter(|item| item.verdict != Verdict::Pending).collect();
    let mut reasons: Vec<_> = failed.iter().take(NAMED).map(|item| reason(history, item)).collect();
    if failed.len() > NAMED {
        reasons.push(format!("and {} more", failed.len() - NAMED));
    }
    (!reasons.is_empty()).then(|| reasons.join("; "))
}

/// The attempt that `event` tells of. Its text begins with the number.
pub fn attempt_of<'a>(history: &'a History, event: &Event) -> Option<&'a Attempt> {
    let is_about_one = matches!(event.kind, EventKind::Submitted | EventKind::Verified);
    let text = event.text.as_deref().filter(|_| is_about_one)?;
    let number: u32 = text.strip_prefix("attempt ")?.split_once(':')?.0.parse().ok()?;
    history.attempts.iter().find(|attempt| attempt.number == number)
}

/// What happened, in a word or two. The kind `verified` does not say how that went.
pub fn heading(history: &History, event: &Event) -> String {
    let verified = attempt_of(history, event).filter(|_| event.kind == EventKind::Verified);
    let Some(attempt) = verified else { return event.kind.to_string().replace('_', " ") };
    let mut commands = attempt.evidence.iter().filter(|item| item.command.is_some());
    match attempt.problem {
        Some(_) => "not judged".to_owned(),
        None if commands.all(|item| item.verdict == Verdict::Pass) => "checks passed".to_owned(),
        None => "checks failed".to_owned(),
    }
}

fn reason(history: &History, item: &Evidence) -> String {
    let own = history.current().contract.criteria.iter().find(|own| own.name() == item.criterion);
    let asked = own.map(|own| format!(" ({})", text::clip(&own.text, 60))).unwrap_or_default();
    format!("{}{asked}: {}", item.criterion, text::clip(&item.grounds(), 200))
}
