//! Adding, revising and cancelling tasks.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::{Caller, Code, Digest, Error, Result};

use crate::contract::{Contract, Criterion, Role};
use crate::db::Db;
use crate::model::state::Step;
use crate::model::{graph, limits};
use crate::operations::lifecycle::{self, DEFAULT_PRIORITY, NewTask};
use crate::operations::upkeep::upkeep;
use crate::records::{EventKind, Task};
use crate::{State, TaskId, Tasks};

/// What `task_put` takes.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// At most 150. All are stored, or none.
    pub tasks: Vec<Draft>,
}

/// A new task, or with `id` the fields to change.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Draft {
    /// Required for a new task.
    pub title: Option<String>,
    /// What to do.
    #[schemars(description = "")]
    pub prompt: Option<String>,
    /// Prefer commands that fail until the work is done.
    pub criteria: Option<Vec<Criterion>>,
    /// For whoever does the work.
    pub profile: Option<Role>,
    /// For whoever reviews it.
    pub verifier: Option<Role>,
    /// Task ids, or #0, #1, ... for tasks of this call.
    pub depends_on: Option<Vec<String>>,
    /// Lower goes first. Default 2.
    pub priority: Option<i32>,
    /// For filtering.
    #[schemars(description = "")]
    pub labels: Option<Vec<String>>,
    /// The task to revise or cancel.
    pub id: Option<TaskId>,
    /// Its current version; required with id.
    pub expected_version: Option<u32>,
    /// True cancels it, false reopens it.
    pub cancel: Option<bool>,
}

/// What `task_put` answers.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Reply {
    /// In the order given.
    pub tasks: Vec<Stored>,
}

/// A task as it now stands.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Stored {
    /// Its id.
    pub id: TaskId,
    /// The version of its contract.
    pub version: u32,
    /// The digest of its contract.
    pub digest: Digest,
    /// Its state.
    pub state: State,
}

/// Stores every draft, or none.
pub fn put(tasks: &Tasks, caller: &Caller, request: Request) -> Result<Reply> {
    if request.tasks.is_empty() {
        return Err(Error::invalid_arguments("tasks: give at least one."));
    }
    limits::check_count("tasks", request.tasks.len(), limits::BATCH)?;
    upkeep(tasks, caller)?;
    tasks.write(caller, |db| put_all(db, &request.tasks))
}

fn put_all(db: &Db, drafts: &[Draft]) -> Result<Reply> {
    let mut stored: Vec<(Task, Digest)> = Vec::new();
    for (index, draft) in drafts.iter().enumerate() {
        let outcome = match &draft.id {
            None => create(db, draft),
            Some(id) if stored.iter().any(|(task, _)| task.id == *id) => {
                Err(Error::invalid_arguments(format!("id: {id} is in this call twice.")))
            }
            Some(id) => revise(db, id, draft),
        };
        stored.push(outcome.map_err(|error| at(index, error))?);
    }

    let ids: Vec<_> = stored.iter().map(|(task, _)| task.id.clone()).collect();
    let mut linked = HashMap::new();
    for (index, (draft, (task, _))) in drafts.iter().zip(&mut stored).enumerate() {
        let Some(named) = &draft.depends_on else { continue };
        let needs = dependencies(named, &ids).map_err(|error| at(index, error))?;
        if needs != task.depends_on {
            if draft.id.is_some() {
                let text = format!("depends_on: {}", serde_json::json!(needs));
                lifecycle::record(db, task, EventKind::Updated, Some(text))?;
            }
            lifecycle::link(db, task, needs.clone()).map_err(|error| at(index, error))?;
            linked.insert(task.id.clone(), needs);
        }
    }
    refuse_cycles(db, drafts, &ids, &linked)?;

    let reply = |(task, digest): (Task, _)| Stored {
        id: task.id,
        version: task.version,
        digest,
        state: task.state,
    };
    Ok(Reply { tasks: stored.into_iter().map(reply).collect() })
}

fn create(db: &Db, draft: &Draft) -> Result<(Task, Digest)> {
    if draft.expected_version.is_some_and(|version| version > 0) || draft.cancel == Some(true) {
        return Err(Error::invalid_arguments("id: say which task to revise or cancel."));
    }
    let contract = draft.applied_to(Contract::blank(db.unused_task_id()?));
    let sealed = contract.seal()?;
    let new = NewTask {
        state: State::Open,
        priority: draft.priority.unwrap_or(DEFAULT_PRIORITY),
        labels: draft.labels()?.unwrap_or_default(),
        remark: None,
    };
    Ok((lifecycle::create(db, &contract, &sealed, new)?, sealed.digest))
}

fn revise(db: &Db, id: &TaskId, draft: &Draft) -> Result<(Task, Digest)> {
    let mut task = db.task(id)?;
    let expected = draft.expected_version.ok_or_else(|| {
        let message = format!("expected_version: required with id. {id} is at {}.", task.version);
        Error::invalid_arguments(message)
    })?;
    if expected != task.version {
        let message = format!(
            "{id} is at version {}, not {expected}. Read it again with workflow_get, then retry.",
            task.version
        );
        return Err(Error::new(Code::VersionConflict, message));
    }
    if draft.cancel == Some(false) && task.state == State::Cancelled {
        lifecycle::end_claim(db, &mut task, Step::Reopen, EventKind::Reopened, None)?;
    }

    let mut sealed = db.contract(id, task.version)?;
    let old = sealed.open()?;
    let mut new = draft.applied_to(old.clone());
    if new != old {
        new.version += 1;
        sealed = new.seal()?;
        db.add_contract(&new, &sealed)?;
        if new.criteria != old.criteria {
            task.authors.extend(db.actor.map(str::to_owned));
        }
        (task.version, task.title) = (new.version, new.title);
        lifecycle::end_claim(db, &mut task, Step::Revise, EventKind::Revised, None)?;
    }
    if let Some(priority) = draft.priority.filter(|priority| *priority != task.priority) {
        task.priority = priority;
        lifecycle::record(
            db,
            &mut task,
            EventKind::Updated,
            Some(format!("priority: {priority}")),
        )?;
    }
    if let Some(labels) = draft.labels()?.filter(|labels| *labels != task.labels) {
        let text = format!("labels: {}", serde_json::json!(labels));
        let old = std::mem::replace(&mut task.labels, labels);
        db.relabel(&task, &old)?;
        lifecycle::record(db, &mut task, EventKind::Updated, Some(text))?;
    }
    if draft.cancel == Some(true) && task.state != State::Cancelled {
        lifecycle::end_claim(db, &mut task, Step::Cancel, EventKind::Cancelled, None)?;
    }
    if draft.cancel == Some(false) && task.state.is_done() {
        return Err(task.refusal());
    }
    db.save_task(&mut task)?;
    Ok((task, sealed.digest))
}

impl Draft {
    fn applied_to(&self, old: Contract) -> Contract {
        let role = |new: &Option<Role>, old| match new {
            Some(Role { name, instructions: None }) if name.is_empty() => None,
            new => new.clone().or(old),
        };
        let mut criteria = self.criteria.clone().unwrap_or(old.criteria);
        Criterion::name_all(&mut criteria);
        Contract {
            title: self.title.clone().unwrap_or(old.title),
            prompt: self.prompt.clone().or(old.prompt),
            criteria,
            profile: role(&self.profile, old.profile),
            verifier: role(&self.verifier, old.verifier),
            ..old
        }
    }

    fn labels(&self) -> Result<Option<Vec<String>>> {
        let Some(labels) = &self.labels else { return Ok(None) };
        limits::check_count("labels", labels.len(), limits::LABELS)?;
        labels.iter().try_for_each(|it| limits::check_text("labels", it, limits::NAME_BYTES))?;
        Ok(Some(distinct(labels.iter().cloned())))
    }
}

fn dependencies(named: &[String], batch: &[TaskId]) -> Result<Vec<TaskId>> {
    limits::check_count("depends_on", named.len(), limits::DEPENDENCIES)?;
    let resolve = |name: &String| {
        let Some(position) = name.strip_prefix('#') else { return Ok(name.clone().into()) };
        position.parse().ok().and_then(|index: usize| batch.get(index)).cloned().ok_or_else(|| {
            let last = batch.len() - 1;
            Error::invalid_arguments(format!("depends_on: {name:?} is not one of #0 to #{last}."))
        })
    };
    Ok(distinct(named.iter().map(resolve).collect::<Result<Vec<_>>>()?))
}

fn refuse_cycles(
    db: &Db,
    drafts: &[Draft],
    ids: &[TaskId],
    linked: &HashMap<TaskId, Vec<TaskId>>,
) -> Result<()> {
    // No older task needs a new one, so only a revision can close a cycle through older tasks.
    let revises = drafts.iter().any(|draft| draft.id.is_some());
    let roots = ids.iter().filter(|id| linked.contains_key(id)).cloned();
    let cycles = graph::cycles(roots, |id| match linked.get(id) {
        None if revises => Ok(db.task(id)?.depends_on),
        needs => Ok(needs.cloned().unwrap_or_default()),
    })?;
    let Some(cycle) = cycles.first() else { return Ok(()) };
    let name = |id: &TaskId| match ids.iter().position(|it| it == id) {
        Some(index) if drafts[index].id.is_none() => format!("#{index}"),
        _ => id.to_string(),
    };
    let names: Vec<_> = cycle.iter().chain(&cycle[..1]).map(name).collect();
    let message = format!("depends_on makes a cycle. Remove a link of {}.", names.join(" → "));
    Err(Error::new(Code::DependencyCycle, message))
}

/// `items` without repeats, in their order. For short lists.
pub(crate) fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}

/// Says which draft an error is about.
fn at(index: usize, error: Error) -> Error {
    let joint = if error.code == Code::InvalidArguments { "." } else { ": " };
    Error { message: format!("tasks[{index}]{joint}{}", error.message), ..error }
}
