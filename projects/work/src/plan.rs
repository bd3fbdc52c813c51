//! `--dry-run`: what a shift would do, with nothing started or changed.

use std::collections::BTreeSet;

use serde::Serialize;
use whetstone_core::{Caller, Result};
use whetstone_tasks::contract::Contract;
use whetstone_tasks::exam::Exam;
use whetstone_tasks::list::{Request, Summary};
use whetstone_tasks::records::HOLD_LABEL;
use whetstone_tasks::{State, TaskId};

use crate::options::Options;
use crate::prompts;
use crate::queue::{self, Records};

/// What a shift would do.
#[derive(Debug, Serialize)]
pub struct Plan {
    /// Who would work.
    pub agent: String,
    /// Who would review, if any agent would.
    pub reviewer: Option<String>,
    /// Who would write exams, if any agent would.
    pub examiner: Option<String>,
    /// Where tasks would land.
    pub branch: String,
    /// In the order in which one agent would take them, if each landed.
    pub tasks: Vec<Planned>,
    /// Open tasks that are on hold, or wait for a person or for a task that is not in the plan.
    pub not_started: Vec<TaskId>,
}

/// A task that a shift would take.
#[derive(Debug, Serialize)]
pub struct Planned {
    /// Its id.
    pub task: TaskId,
    /// Its title.
    pub title: String,
    /// Why it will wait for a person however well it is done, if it will.
    pub needs_person: Option<String>,
    /// What the agent would be told first.
    pub prompt: String,
    /// What its examiner would be told, but for the declarations of the change.
    pub examiner_prompt: Option<String>,
    /// What its reviewer would be told, but for the change and its results.
    pub reviewer_prompt: Option<String>,
}

/// What a shift with `options` would do.
pub fn plan(records: &dyn Records, caller: &Caller, options: &Options) -> Result<Plan> {
    let (filter, gate) = (&options.filter, &options.frozen.gate);
    for id in &filter.named {
        records.history(caller, id)?;
    }
    let request = Request { state: Some(State::Open), ..Request::default() };
    let mut open = queue::all(records, caller, request)?;
    open.retain(|task| filter.covers(&task.id, &task.labels));
    open.sort_by_key(|task| filter.named.iter().position(|id| *id == task.id));

    let (mut tasks, mut done) = (Vec::new(), BTreeSet::new());
    while let Some(next) = open.iter().position(|task| would_be_ready(task, &done)) {
        let history = records.history(caller, &open.remove(next).id)?;
        let contract = &history.current().contract;
        let so_far = prompts::earlier_work(&history, !history.attempts.is_empty());
        done.insert(contract.task.clone());
        tasks.push(Planned {
            task: contract.task.clone(),
            title: contract.title.clone(),
            needs_person: will_need_a_person(contract, options),
            prompt: prompts::worker(contract, gate, options.agent.has_run_checks(), &so_far),
            examiner_prompt: options.examiner.as_ref().map(|agent| {
                let task = prompts::task_with_criteria(contract);
                prompts::examiner(&task, &Exam::default(), gate, agent.has_run_checks())
            }),
            reviewer_prompt: options
                .reviewer
                .as_ref()
                .map(|agent| prompts::reviewer(contract, gate, agent.has_run_checks(), None)),
        });
    }
    Ok(Plan {
        agent: options.agent.to_string(),
        reviewer: options.reviewer.as_ref().map(ToString::to_string),
        examiner: options.examiner.as_ref().map(ToString::to_string),
        branch: options.branch.clone(),
        tasks,
        not_started: open.into_iter().map(|task| task.id).collect(),
    })
}

fn would_be_ready(task: &Summary, done: &BTreeSet<TaskId>) -> bool {
    task.needs_person.is_none()
        && !task.labels.iter().any(|label| label == HOLD_LABEL)
        && task.blocked_by.iter().all(|need| done.contains(need))
}

fn will_need_a_person(contract: &Contract, options: &Options) -> Option<String> {
    if options.reviewer.is_some() {
        return None;
    }
    let prose = contract.criteria.iter().filter(|criterion| !criterion.is_automatic());
    let prose: Vec<_> = prose.map(|criterion| &*criterion.id).collect();
    if contract.criteria.is_empty() && options.examiner.is_none() {
        return Some("it has no criteria, and there is no reviewer".to_owned());
    }
    (!prose.is_empty())
        .then(|| format!("no command checks {}, and there is no reviewer", prose.join(", ")))
}

#[cfg(test)]
mod tests;
