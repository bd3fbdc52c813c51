//! Where an accepted task's work is, and what a person can do about that.

use maud::{Markup, html};
use whetstone_core::{Code, Result};
use whetstone_tasks::evidence::Evidence;
use whetstone_tasks::history::History;
use whetstone_tasks::land;
use whetstone_tasks::landing::progress::{Action, Progress};
use whetstone_tasks::records::Landed;

use crate::address;
use crate::visit::Visit;
use crate::widgets::parts::{Text, commit, sentence};
use crate::widgets::{checks, forms};

/// For the top of an accepted task's page.
pub fn notice(visit: &Visit, history: &History) -> Result<Markup> {
    let task = &history.task;
    let progress = land::progress(&visit.tasks, task)?;
    let is_idle = !is_running(progress.as_ref());
    Ok(html! {
        #landing .notice.good {
            @if let Some(landed) = &task.landed {
                p {
                    "Landed on " code { (Text(landed.branch.as_deref().unwrap_or("HEAD"))) } " as " (commit(&landed.commit))
                    @if !landed.verified { ", without running the checks on the merge" } "."
                }
                @if is_idle && is_unmerged(visit, landed)? {
                    p { "You have not merged it yet. " a href=(address::landed(&task.id)) { "Review it" } }
                    (forms::reject(visit, task))
                }
            } @else {
                p { "Accepted, but not landed yet. To merge it, run " code { "whetstone tasks land " (task.id) } }
                @match visit.landing_branch() {
                    Ok(branch) => @if is_idle { (forms::land(&task.id, &branch)) (forms::reject(visit, task)) },
                    Err(why) => p #no-landing .muted { "It cannot be landed from this page: " (Text(&why.message.replace('`', ""))) },
                }
            }
        }
        @if let Some(progress) = &progress { (last_action(history, progress)) }
    })
}

pub fn is_running(progress: Option<&Progress>) -> bool {
    progress.is_some_and(|it| it.problem.is_none())
}

/// That a landing or a rejection is running, or why it was refused and what to do.
pub fn last_action(
    history: &History,
    Progress { action, problem, evidence, .. }: &Progress,
) -> Markup {
    let (id, is_landing) = (&history.task.id, *action == Action::Land);
    let Some(problem) = problem else {
        let what = if is_landing { "landed" } else { "taken off the branch" };
        return html! { p #running .notice.busy { "It is being " (what) ". The checks may take a while." } };
    };
    let unmet: Vec<_> = evidence.iter().filter(|item| item.is_unmet()).collect();
    let is_old =
        |it: &&Evidence| it.command.as_ref().is_some_and(|it| it.pre_existing == Some(true));
    let candidate = history.accepted().map(|(_, attempt)| &attempt.candidate);
    html! {
        section #refused .notice.bad {
            h2 { @if is_landing { "It did not land" } @else { "It was not rejected" } }
            p.prose { (sentence(&problem.message)) }
            @if !unmet.is_empty() { (checks::failures(evidence)) }
            @if is_landing {
                @if !unmet.is_empty() && unmet.iter().all(is_old) {
                    p {
                        "The branch already fails in this way without the change. Fix the branch and land again, "
                        "or land without the checks: " code { "whetstone tasks land " (id) " --no-verify" }
                    }
                } @else if let Some(candidate) = candidate.filter(|_| problem.is_failed_merge()) {
                    p {
                        "To have an agent mend it, reject it with a note. To "
                        (if problem.code == Code::MergeConflict { "resolve the conflict" } else { "mend it" })
                        " yourself, run " code { "git merge " (candidate.short()) }
                    }
                }
            }
        }
    }
}

fn is_unmerged(visit: &Visit, landed: &Landed) -> Result<bool> {
    let Some(branch) = landed.branch.as_ref().filter(|_| visit.local().is_ok()) else {
        return Ok(false);
    };
    let commits = whetstone_tasks::unmerged::on_branch(&visit.tasks, branch)?.unwrap_or_default();
    Ok(commits.iter().any(|it| it.commit == landed.commit))
}
