//! How a task's attempts went, in words for a person.

use whetstone_core::text;

use super::event::{Event, EventKind};
use super::evidence::{Evidence, Verdict};
use super::history::History;
use super::phase::Phase;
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
    // An attempt that has been judged gets another such event only if its landing fails.
    let mut earlier = history.events.iter().rev().filter(|it| it.number < event.number);
    let previous = earlier.find(|it| attempt_of(history, it).is_some());
    let mut commands = attempt.evidence.iter().filter(|item| item.command.is_some());
    let heading = if previous.is_some_and(|it| it.kind == EventKind::Verified) {
        "not landed"
    } else if attempt.evidence.is_empty() && attempt.problem.is_some() {
        "not judged"
    } else if commands.all(|item| item.verdict == Verdict::Pass) {
        "checks passed"
    } else {
        "checks failed"
    };
    heading.to_owned()
}

/// Who has sent the task back to the agents and with what note, if no agent has taken it since.
pub fn sent_back(history: &History) -> Option<String> {
    use EventKind::{Claimed, Rejected, Retried};
    let last = history.events.iter().rfind(|it| matches!(it.kind, Claimed | Rejected | Retried));
    let last = last.filter(|it| it.kind != Claimed && history.task.phase == Phase::Open)?;
    let did = if last.kind == Rejected { "Rejected" } else { "Sent back for another try" };
    let note = last.text.as_ref().map_or(".".to_owned(), |it| format!(": {}", text::clip(it, 600)));
    Some(format!("{did} by {}{note}", last.actor.as_deref().unwrap_or("a person")))
}

fn reason(history: &History, item: &Evidence) -> String {
    let own = history.current().contract.criteria.iter().find(|own| own.name() == item.criterion);
    let asked = own.map(|own| format!(" ({})", text::clip(&own.text, 60))).unwrap_or_default();
    format!("{}{asked}: {}", item.criterion, text::clip(&item.grounds(), 200))
}
