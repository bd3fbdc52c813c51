//! The small forms with which a person waives a criterion, retries a task or lands one.

use maud::{Markup, html};
use whetstone_tasks::TaskId;
use whetstone_tasks::records::{Attempt, Task};

use super::parts::Text;
use crate::address::{Address, LandForm, RetryForm, WaiveForm};
use crate::visit::Visit;

pub fn waive(visit: &Visit, task: &Task, criterion: &str) -> Markup {
    let (id, version, attempt) = (task.id.clone(), task.version, task.attempts);
    let waiver = WaiveForm { id, criterion: criterion.to_owned(), version, attempt };
    let name = format!("waive-{attempt}-{criterion}");
    html! {
        @if visit.is_a_person() {
            details.action id=(name) {
                summary { "Waive" }
                form method="post" action=(waiver.href()) data-draft=(visit.draft_key(&task.id, &name)) {
                    textarea name="reason" required aria-label={ "Reason for waiving " (criterion) }
                        placeholder="Why is it acceptable that this fails? Your reason is recorded." {}
                    (alert())
                    button { "Waive " (criterion) }
                }
            }
        }
    }
}

pub fn retry(visit: &Visit, id: &TaskId) -> Markup {
    html! {
        @if visit.is_a_person() {
            details.action id={ "retry-" (id) } {
                summary { "Retry" }
                form method="post" action=(RetryForm { id: id.clone() }.href()) data-draft=(visit.draft_key(id, "retry")) {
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

/// Where the script puts the reason why a form was refused.
pub fn alert() -> Markup {
    html! { p.notice.bad.prose role="alert" data-kept {} }
}

/// How many criteria of `attempt` a reviewer has failed.
pub fn failed_by_reviewers(attempt: &Attempt) -> usize {
    attempt.evidence.iter().filter(|item| item.is_refused() && item.is_unmet()).count()
}
