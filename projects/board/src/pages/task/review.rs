//! The form on which a person decides what commands cannot.

use maud::{Markup, html};
use whetstone_tasks::contract::Contract;
use whetstone_tasks::evidence::Verdict;
use whetstone_tasks::records::{Attempt, Execution};

use crate::address::{Address, ReviewForm};
use crate::visit::Visit;
use crate::widgets::forms;
use crate::widgets::parts::{Text, commit, section, sentence};

/// The form for the pending criteria of `attempt`. Its id changes with the attempt, so that the
/// script never carries what was typed about one candidate over to another.
pub fn form(
    visit: &Visit,
    contract: &Contract,
    execution: &Execution,
    attempt: &Attempt,
    cautions: Markup,
) -> Markup {
    if let Err(refusal) = visit.require_reviewer() {
        return section(
            "review",
            "Review",
            html! { p.notice.plain { (sentence(&refusal.message)) } },
        );
    }
    let subject = ReviewForm {
        id: execution.task.clone(),
        execution: execution.id.clone(),
        candidate: attempt.candidate.to_string(),
        refused: forms::failed_by_reviewers(attempt),
    };
    let pending = attempt
        .evidence
        .iter()
        .filter(|it| it.is_unmet() && (it.verdict == Verdict::Pending || it.is_refused()));
    html! {
        section #review {
            h2 { "Review" }
            form.card.review id={ "review-" (attempt.number) "-" (subject.refused) } method="post" action=(subject.href())
                data-draft=(visit.draft_key(&subject.id, &subject.candidate)) autocomplete="off" {
                @if subject.refused > 0 { p.notice.plain { "This change has been rejected. If you choose Pass, you overrule that." } }
                (cautions)
                @for item in pending {
                    @let own = contract.criteria.iter().find(|own| own.name() == item.criterion);
                    (question(&item.criterion.to_string(), own.map(|own| &*own.text).or(item.text.as_deref()).unwrap_or_default()))
                }
                (forms::alert())
                footer {
                    span.muted {
                        "As " b { (Text(&visit.actor.name)) } ", for " (commit(&attempt.candidate))
                        ". Any Fail sends the task back to the agent."
                    }
                    button { "Record review" }
                }
            }
        }
    }
}

fn question(id: &str, text: &str) -> Markup {
    let choices = [("pass", "Pass", "good"), ("fail", "Fail", "bad"), ("later", "Later", "plain")];
    html! {
        fieldset id={ "question-" (id) } {
            legend { span.prose { (Text(text)) } " " code.muted { (id) } }
            .verdicts {
                @for (value, name, tone) in choices {
                    label.(tone) { input type="radio" name={ "verdict." (id) } value=(value) checked[value == "later"]; (name) }
                }
            }
            textarea name={ "evidence." (id) } rows="2" aria-label={ "Evidence for " (id) } placeholder="What did you check, and what did you find?" {}
        }
    }
}
