//! The part of a report that comes from the tasks as they are now.

use std::collections::BTreeSet;

use whetstone_core::{Caller, Code, Error, Result, text};
use whetstone_gate::List;
use whetstone_tasks::evidence::{Evidence, Verdict};
use whetstone_tasks::history::History;
use whetstone_tasks::list::{Request, Summary};
use whetstone_tasks::proof;
use whetstone_tasks::records::NeedsPerson;
use whetstone_tasks::{State, TaskId};

use super::model::{Attempt, Landed, Need, Pending, Report};
use super::replay::Assignment;
use crate::agent::turn::Role;
use crate::prompts;
use crate::queue::{self, Records};

/// The tasks that are waiting for a person.
pub fn waiting(records: &dyn Records, caller: &Caller) -> Result<Vec<Summary>> {
    let of = |state| Request { state: Some(state), ready: Some(false), ..Request::default() };
    let mut waiting = queue::all(records, caller, of(State::Review))?;
    let open = queue::all(records, caller, of(State::Open))?;
    waiting.extend(open.into_iter().filter(|task| task.needs_person.is_some()));
    Ok(waiting)
}

/// Fills in the report's lists of tasks. No task is in more than one of them.
pub fn add_tasks(
    report: &mut Report,
    Assignment { filter, taken, reviewed }: &Assignment,
    records: &dyn Records,
    caller: &Caller,
) -> Result<()> {
    let open = Request { state: Some(State::Open), ..Request::default() };
    let open = queue::all(records, caller, open)?;
    for Summary { id, state, .. } in waiting(records, caller)? {
        let is_with_the_reviewer = report.stop_reason.is_none()
            && state == State::Review
            && taken.contains(&id)
            && !reviewed.contains(&id);
        if !is_with_the_reviewer {
            let blocks = open.iter().filter(|other| other.blocked_by.contains(&id)).count();
            report.needs_you.push(need(&records.history(caller, &id)?, blocks));
        }
    }

    let mut listed: BTreeSet<_> = report.needs_you.iter().map(|need| need.task.clone()).collect();
    for id in taken.iter().filter(|id| listed.insert((*id).clone())) {
        let history = records.history(caller, id).map_err(|error| suggest_server(error, id))?;
        if let Some(landed) = landed(&history, &report.attempts) {
            report.landed.push(landed);
            for notice in history.notices {
                if !report.notices.contains(&notice) {
                    report.notices.push(notice);
                }
            }
        } else {
            let task = history.task;
            let (title, state, blocked_by) = (task.title, task.state, task.blocked_by);
            report.unfinished.push(Pending { task: task.id, title, state, blocked_by });
        }
    }

    report.landed.sort_by_key(|task| task.known.rank());
    let branch = &report.branch;
    report.notices.extend(records.waiting_to_land(branch)?.iter().map(|task| {
        format!(
            "{task} is accepted, but has not landed, because {branch} was checked out. A shift lands \
             it once that branch is free. To land it now: `whetstone tasks land {task} --onto {branch}`."
        )
    }));

    for Summary { id, title, state, blocked_by, labels, .. } in open {
        if filter.covers(&id, &labels) && !listed.contains(&id) {
            report.not_started.push(Pending { task: id, title, state, blocked_by });
        }
    }
    Ok(())
}

fn suggest_server(error: Error, task: &TaskId) -> Error {
    if error.code != Code::NotFound {
        return error;
    }
    let hint = "If the shift took its tasks from a team's server, pass --server.";
    Error { message: format!("the shift's task {task} is not in this store. {hint}"), ..error }
}

fn need(history: &History, blocks: usize) -> Need {
    let (task, title) = (history.task.id.clone(), history.task.title.clone());
    if let Some(NeedsPerson { reason, text }) = history.task.needs_person.clone() {
        let (setback, command) =
            (Some(reason), format!("whetstone tasks retry {task} --note '...'"));
        return Need { task, title, setback, criteria: Vec::new(), text, command, blocks };
    }
    let evidence = history.in_hand().into_iter().flat_map(|(_, attempt)| &attempt.evidence);
    let pending = evidence.filter(|item| item.verdict == Verdict::Pending && item.waiver.is_none());
    let (mut criteria, mut questions) = (Vec::new(), Vec::new());
    for item in pending {
        let question = prompts::question(&history.current().contract, item);
        questions.push(text::clip(&question.split_whitespace().collect::<Vec<_>>().join(" "), 600));
        criteria.push(item.criterion.to_string());
    }
    let command = format!("whetstone tasks review {task}");
    Need { task, title, setback: None, criteria, text: questions.join("\n"), command, blocks }
}

/// A turn that costs no attempt has the number of the one before it.
fn count_attempts<'a>(turns: impl Iterator<Item = &'a Attempt>) -> usize {
    let mut numbers: Vec<_> = turns.map(|turn| turn.number).collect();
    numbers.dedup();
    numbers.len()
}

fn landed(history: &History, turns: &[Attempt]) -> Option<Landed> {
    let (task, (_, attempt)) = (&history.task, history.accepted()?);
    let tests = attempt.evidence.iter().filter_map(|item| item.command.as_ref()?.tests.as_ref());
    // A task's own command and a check of the gate may run the same tests.
    let count = |list: List| {
        let names: BTreeSet<_> =
            tests.clone().flat_map(|it| &it.lists[list]).map(|test| &test.name).collect();
        tests.clone().map(|it| it.totals[list]).fold(names.len(), usize::max)
    };
    let criteria = |is_meant: fn(&&Evidence) -> bool| {
        attempt.evidence.iter().filter(is_meant).map(|item| item.criterion.to_string()).collect()
    };
    let is_its_attempt = |turn: &&Attempt| {
        turn.counted && turn.role == Role::Worker && turn.subject == task.id.as_str()
    };
    Some(Landed {
        task: task.id.clone(),
        title: task.title.clone(),
        commit: task.landed.as_ref()?.commit.clone(),
        known: proof::of(history, attempt),
        probe: attempt.scrutiny.probe.clone(),
        tests_fixed: count(List::Fixed),
        tests_added: count(List::Added),
        reviewed: criteria(|item| item.review.is_some() && item.waiver.is_none()),
        waived: criteria(|item| item.waiver.is_some()),
        attempts: count_attempts(turns.iter().filter(is_its_attempt)),
    })
}
