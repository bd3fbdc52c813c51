//! The part of a report that comes from the tasks as they are now.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use whetstone_core::{Caller, Code, Error, Result, text};
use whetstone_gate::List;
use whetstone_tasks::evidence::{Evidence, Verdict};
use whetstone_tasks::history::History;
use whetstone_tasks::list::{Request, Summary};
use whetstone_tasks::records::NeedsPerson;
use whetstone_tasks::{State, TaskId, outcome, proof};

use super::model::{Landed, Need, NeedKind, Pending, Report};
use super::replay::Assignment;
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

/// Fills in the tasks that need a person.
pub fn add_needs(
    report: &mut Report,
    Assignment { taken, reviewed, .. }: &Assignment,
    records: &dyn Records,
    caller: &Caller,
) -> Result<()> {
    let is_with_the_reviewer = |Summary { id, state, .. }: &Summary| {
        report.stop_reason.is_none()
            && *state == State::Review
            && taken.contains(id)
            && !reviewed.contains(id)
    };
    let waiting = waiting(records, caller)?.into_iter().filter(|task| !is_with_the_reviewer(task));
    let ids: Vec<_> = waiting.map(|task| task.id).chain(records.not_landed()?).collect();
    let (open, for_branch) = (open(records, caller)?, records.waiting_to_land(&report.branch)?);
    let blocked = Blocked::among(&open);
    for id in ids {
        let history = records.history(caller, &id)?;
        let landing_branch = for_branch.contains(&id).then_some(&*report.branch);
        report.needs_you.extend(need(&history, blocked.behind(&id), landing_branch));
    }
    report.needs_you.sort_by_key(|need| (Reverse(need.blocks), need.kind));
    Ok(())
}

/// Fills in the shift's own tasks, apart from those that need a person. Each is in one list.
pub fn add_tasks(
    report: &mut Report,
    Assignment { filter, taken, .. }: &Assignment,
    records: &dyn Records,
    caller: &Caller,
) -> Result<()> {
    let mut listed: BTreeSet<_> = report.needs_you.iter().map(|need| need.task.clone()).collect();
    for id in taken.iter().filter(|id| listed.insert((*id).clone())) {
        let history = records.history(caller, id).map_err(|error| suggest_server(error, id))?;
        if let Some(landed) = landed(&history) {
            report.landed.push(landed);
            for notice in history.notices {
                if !report.notices.contains(&notice) {
                    report.notices.push(notice);
                }
            }
        } else {
            let (sent_back, task) = (outcome::sent_back(&history), history.task);
            let (title, state, blocked_by) = (task.title, task.state, task.blocked_by);
            report.unfinished.push(Pending { task: task.id, title, state, blocked_by, sent_back });
        }
    }
    report.landed.sort_by_key(|task| task.known.rank());

    for Summary { id, title, state, blocked_by, labels, .. } in open(records, caller)? {
        if filter.covers(&id, &labels) && !listed.contains(&id) {
            report.not_started.push(Pending {
                task: id,
                title,
                state,
                blocked_by,
                sent_back: None,
            });
        }
    }
    Ok(())
}

fn open(records: &dyn Records, caller: &Caller) -> Result<Vec<Summary>> {
    queue::all(records, caller, Request { state: Some(State::Open), ..Request::default() })
}

/// For each task, those that wait for it directly.
struct Blocked<'a>(HashMap<&'a TaskId, Vec<&'a TaskId>>);

impl<'a> Blocked<'a> {
    fn among(open: &'a [Summary]) -> Self {
        let mut blocked = HashMap::<_, Vec<_>>::new();
        for task in open {
            task.blocked_by.iter().for_each(|need| blocked.entry(need).or_default().push(&task.id));
        }
        Self(blocked)
    }

    /// How many tasks wait for `id`, however indirectly.
    fn behind(&self, id: &TaskId) -> usize {
        let (mut found, mut to_visit) = (BTreeSet::new(), vec![id]);
        while let Some(id) = to_visit.pop() {
            to_visit.extend(self.0.get(id).into_iter().flatten().filter(|it| found.insert(**it)));
        }
        found.len()
    }
}

fn suggest_server(error: Error, task: &TaskId) -> Error {
    if error.code != Code::NotFound {
        return error;
    }
    let hint = "If the shift took its tasks from a team's server, pass --server.";
    Error { message: format!("the shift's task {task} is not in this store. {hint}"), ..error }
}

/// What a task needs of a person, if it still does. It may be waiting to land on `landing_branch`.
fn need(history: &History, blocks: usize, landing_branch: Option<&str>) -> Option<Need> {
    let (task, id) = (&history.task, &history.task.id);
    let need = |kind, text, command| Need {
        task: id.clone(),
        title: task.title.clone(),
        kind,
        setback: None,
        criteria: Vec::new(),
        text,
        command,
        blocks,
        events: task.events,
    };
    match (task.state, task.needs_person.clone()) {
        (_, Some(NeedsPerson { reason, text })) => {
            let command = format!("whetstone tasks retry {id} --note '...'");
            Some(Need { setback: Some(reason), ..need(NeedKind::Retry, text, command) })
        }
        (State::Review, _) => {
            let (criteria, questions): (_, Vec<_>) = questions(history).unzip();
            let command = format!("whetstone tasks review {id}");
            Some(Need { criteria, ..need(NeedKind::Review, questions.join("\n"), command) })
        }
        (State::Accepted, _) if task.landed.is_none() => {
            let (mut text, mut command) = (
                "It is accepted, but has not landed".to_owned(),
                format!("whetstone tasks land {id}"),
            );
            if let Some(branch) = landing_branch {
                text += &format!(
                    ", because {branch} was checked out. A shift lands it once that is free"
                );
                command += &format!(" --onto {branch}");
            }
            Some(need(NeedKind::Land, text + ".", command))
        }
        _ => None,
    }
}

/// Each criterion that is left to decide, with what it asks in one line.
fn questions(history: &History) -> impl Iterator<Item = (String, String)> {
    let evidence = history.in_hand().into_iter().flat_map(|(_, attempt)| &attempt.evidence);
    let pending = evidence.filter(|item| item.verdict == Verdict::Pending && item.waiver.is_none());
    pending.map(|item| {
        let question = prompts::question(&history.current().contract, item);
        let line = Vec::from_iter(question.split_whitespace()).join(" ");
        (item.criterion.to_string(), text::clip(&line, 600))
    })
}

/// The task as a report shows it, if it has landed.
pub fn landed(history: &History) -> Option<Landed> {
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
    let landing = task.landed.as_ref()?;
    Some(Landed {
        task: task.id.clone(),
        title: task.title.clone(),
        branch: landing.branch.clone(),
        commit: landing.commit.clone(),
        known: proof::of(history, attempt),
        probe: attempt.scrutiny.probe.clone(),
        tests_fixed: count(List::Fixed),
        tests_added: count(List::Added),
        reviewed: criteria(|item| item.review.is_some() && item.waiver.is_none()),
        waived: criteria(|item| item.waiver.is_some()),
        attempts: task.attempts,
        kept_by: history.kept_by().map(str::to_owned),
    })
}
