//! The small forms with which a person waives a criterion, or retries, lands, keeps or rejects a task.

use maud::{Markup, html};
use whetstone_tasks::TaskId;
use whetstone_tasks::records::{Attempt, Task};

use super::parts::Text;
use crate::address::{Address, KeepForm, LandForm, RejectForm, RetryForm, WaiveForm};
use crate::visit::Visit;

pub fn waive(visit: &Visit, task: &Task, criterion: &str) -> Markup {
    let (id, version, attempt) = (task.id.clone(), task.version, task.attempts);
    let waiver = WaiveForm { id, criterion: criterion.to_owned(), version, attempt };
    let name = format!("waive-{attempt}-{criterion}");
    html! {
        @if visit.is_a_person() {
            details.action id=(name) {
                summary { "Waive" }
                form method="post" action=(waiver.href()) data-draft=(visit.draft_key(&task.id, &name))
                    data-done={ "Waived " (criterion) "." } {
                    textarea name="reason" required aria-label={ "Reason for waiving " (criterion) }
                        placeholder="Why is it acceptable that this fails? Your reason is recorded." {}
                    (alert())
                    button { "Waive " (criterion) }
                }
            }
        }
    }
}

/// For a task that has had this many `events`.
pub fn retry(visit: &Visit, id: &TaskId, events: u32) -> Markup {
    html! {
        @if visit.is_a_person() {
            details.action id={ "retry-" (id) "-" (events) } {
                summary { "Retry" }
                form method="post" action=(RetryForm { id: id.clone(), events }.href()) data-draft=(visit.draft_key(id, "retry"))
                    data-done={ "The next shift will try " (id) " again." } {
                    textarea name="note" aria-label="A note for the next agent" placeholder="A note for the next agent (optional)" {}
                    (alert())
                    button { "Let agents try again" }
                }
            }
        }
    }
}

pub fn land(id: &TaskId, branch: &str) -> Markup {
    let landing = LandForm { id: id.clone(), branch: branch.to_owned() };
    html! {
        form.land method="post" action=(landing.href()) data-waiting="Landing. The checks may have to run on the merge first." {
            button { "Land on " (Text(branch)) }
            (alert())
        }
    }
}

pub fn keep(task: &Task) -> Markup {
    let form = KeepForm { id: task.id.clone(), attempt: task.attempts };
    html! {
        form.keep id={ "keep-" (task.id) } method="post" action=(form.href()) { button { "Keep" } (alert()) }
    }
}

pub fn reject(visit: &Visit, task: &Task) -> Markup {
    let form = RejectForm { id: task.id.clone(), attempt: task.attempts };
    html! {
        @if visit.is_a_person() {
            details.action.reject id={ "reject-" (task.id) "-" (task.attempts) } {
                summary { "Reject" }
                form method="post" action=(form.href()) data-draft=(visit.draft_key(&task.id, "reject"))
                    data-waiting="Rejecting. The checks have to run on what is left of the branch." {
                    textarea name="note" required aria-label="What is wrong" placeholder="What is wrong? The next agent gets this note." {}
                    p.muted { "It comes off the landing branch, and goes back to the agents. So does any task that needs it." }
                    (alert())
                    button { "Reject and send back" }
                }
            }
        }
    }
}

/// Where the script puts the reason why a form was refused.
pub fn alert() -> Markup {
    html! { p.notice.bad.prose role="alert" data-kept {} }
}

/// How many criteria of `attempt` a reviewer has failed.
pub fn failed_by_reviewers(attempt: &Attempt) -> usize {
    attempt.evidence.iter().filter(|item| item.is_refused() && item.is_unmet()).count()
}
