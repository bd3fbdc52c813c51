//! Adding, revising and cancelling tasks.

use std::collections::HashMap;
use std::fmt::Display;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whetstone_core::{Actor, Caller, Code, Digest, Error, Result};

use super::gates::gate_in_force;
use super::isolate;
use super::upkeep::upkeep;
use crate::db::Db;
use crate::lifecycle::{self, DEFAULT_PRIORITY, NewTask};
use crate::model::contract::{Contract, Criterion, Role};
use crate::model::event::EventKind;
use crate::model::ids::TaskId;
use crate::model::phase::{Phase, State, Trigger};
use crate::model::records::{Task, Writer};
use crate::model::{graph, limits};
use crate::tasks::Tasks;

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
    /// Globs of the tests it is meant to change.
    pub changes_tests: Option<Vec<String>>,
    /// For whoever does the work.
    pub profile: Option<Role>,
    /// For whoever reviews it.
    pub verifier: Option<Role>,
    /// Task ids, or #0, #1, ... for tasks of this call.
    pub depends_on: Option<Vec<String>>,
    /// Unlike depends_on, keeps others' edits.
    pub add_depends_on: Option<Vec<String>>,
    /// Dependencies to drop.
    #[schemars(description = "")]
    pub remove_depends_on: Option<Vec<String>>,
    /// Lower goes first. Default 2.
    pub priority: Option<i32>,
    /// For filtering.
    #[schemars(description = "")]
    pub labels: Option<Vec<String>>,
    /// Labels to add to those that it has.
    #[schemars(description = "")]
    pub add_labels: Option<Vec<String>>,
    /// Labels to drop.
    #[schemars(description = "")]
    pub remove_labels: Option<Vec<String>>,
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
    let branch = tasks.local.as_ref().map(|_| whetstone_repo::branch_at(tasks.workspace.root()));
    let author = Author { actor: &caller.actor, branch: branch.transpose()?.flatten() };
    let reply = tasks.write(caller, |db| {
        require_report(tasks, db, &request.tasks)?;
        put_all(db, &author, &request.tasks)
    })?;
    isolate::tidy(tasks);
    Ok(reply)
}

/// Tests are looked up in the reports of the gate's checks, so with no report none could ever pass.
/// Settings that are not frozen yet may still get one.
fn require_report(tasks: &Tasks, db: &Db, drafts: &[Draft]) -> Result<()> {
    let names_tests =
        |draft: &Draft| draft.criteria.iter().flatten().any(|it| !it.tests.is_empty());
    let Some(index) = drafts.iter().position(names_tests) else { return Ok(()) };
    let Some(digest) = gate_in_force(tasks, db)? else { return Ok(()) };
    if db.gate(Some(&digest))?.gate.checks.iter().any(|check| check.reports_tests()) {
        return Ok(());
    }
    let message = "criteria: no check of the gate has a `report`, so tests cannot be found by name. \
                   Give one a `report` and run `whetstone freeze`, or give a command to run.";
    Err(at(index, Error::invalid_arguments(message)))
}

/// Who writes, and on which branch.
struct Author<'a> {
    actor: &'a Actor,
    branch: Option<String>,
}

fn put_all(db: &Db, author: &Author<'_>, drafts: &[Draft]) -> Result<Reply> {
    let mut stored: Vec<(Task, Digest)> = Vec::new();
    for (index, draft) in drafts.iter().enumerate() {
        let outcome = match &draft.id {
            None => create(db, author, draft),
            Some(id) if stored.iter().any(|(task, _)| task.id == *id) => {
                Err(Error::invalid_arguments(format!("id: {id} is in this call twice.")))
            }
            Some(id) => revise(db, author, id, draft),
        };
        stored.push(outcome.map_err(|error| at(index, error))?);
    }

    let ids: Vec<_> = stored.iter().map(|(task, _)| task.id.clone()).collect();
    let mut linked = HashMap::new();
    for (index, (draft, (task, _))) in drafts.iter().zip(&mut stored).enumerate() {
        let needs = draft.dependencies(&task.depends_on, &ids).map_err(|error| at(index, error))?;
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

fn create(db: &Db, author: &Author<'_>, draft: &Draft) -> Result<(Task, Digest)> {
    if draft.expected_version.is_some_and(|version| version > 0) || draft.cancel == Some(true) {
        return Err(Error::invalid_arguments("id: say which task to revise or cancel."));
    }
    let contract = draft.applied_to(Contract::blank(db.unused_task_id()?));
    let sealed = contract.seal()?;
    let new = NewTask {
        phase: Phase::Open,
        priority: draft.priority.unwrap_or(DEFAULT_PRIORITY),
        labels: draft.labels(&[])?,
        writer: Some(author.actor.clone()),
        written_on: author.branch.clone(),
        remark: None,
    };
    Ok((lifecycle::create(db, &contract, &sealed, new)?, sealed.digest))
}

fn revise(db: &Db, author: &Author<'_>, id: &TaskId, draft: &Draft) -> Result<(Task, Digest)> {
    let mut task = db.task(id)?;
    let implied = draft.only_adds_or_removes().then_some(task.version);
    let expected = draft.expected_version.or(implied).ok_or_else(|| {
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
        lifecycle::advance(db, &mut task, Trigger::Reopen, None)?;
    }

    let mut sealed = db.contract(id, task.version)?;
    let old = sealed.open()?;
    let mut new = draft.applied_to(old.clone());
    if new != old {
        new.version += 1;
        sealed = new.seal()?;
        db.add_contract(&new, &sealed)?;
        if new.criteria != old.criteria || new.changes_tests != old.changes_tests {
            task.authors.push(author.actor.name.clone());
            task.writers.push(Writer { version: new.version, actor: author.actor.clone() });
        }
        (task.version, task.title) = (new.version, new.title);
        lifecycle::advance(db, &mut task, Trigger::Revise, None)?;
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
    let labels = draft.labels(&task.labels)?;
    if labels != task.labels {
        let text = format!("labels: {}", serde_json::json!(labels));
        let old = std::mem::replace(&mut task.labels, labels);
        db.relabel(&task, &old)?;
        lifecycle::record(db, &mut task, EventKind::Updated, Some(text))?;
    }
    if draft.cancel == Some(true) && task.state != State::Cancelled {
        lifecycle::advance(db, &mut task, Trigger::Cancel, None)?;
    }
    if draft.cancel == Some(false) && task.state.is_done() {
        return Err(task.refusal());
    }
    db.save_task(&task)?;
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
            changes_tests: self.changes_tests.clone().unwrap_or(old.changes_tests),
            profile: role(&self.profile, old.profile),
            verifier: role(&self.verifier, old.verifier),
            ..old
        }
    }

    /// Such a change cannot undo anyone else's, so it needs no `expected_version`.
    fn only_adds_or_removes(&self) -> bool {
        let nothing = Self { id: self.id.clone(), ..Self::default() };
        let rest = Self {
            add_depends_on: None,
            remove_depends_on: None,
            add_labels: None,
            remove_labels: None,
            ..self.clone()
        };
        rest == nothing && *self != nothing
    }

    fn labels(&self, old: &[String]) -> Result<Vec<String>> {
        let read = |field, labels: &Option<Vec<String>>| -> Result<Vec<String>> {
            let labels = labels.clone().unwrap_or_default();
            limits::check_count(field, labels.len(), limits::LABELS)?;
            labels.iter().try_for_each(|it| limits::check_text(field, it, limits::NAME_BYTES))?;
            Ok(labels)
        };
        let start =
            if self.labels.is_some() { read("labels", &self.labels)? } else { old.to_vec() };
        let (added, removed) =
            (read("add_labels", &self.add_labels)?, read("remove_labels", &self.remove_labels)?);
        edited("labels", start, added, &removed, limits::LABELS)
    }

    fn dependencies(&self, old: &[TaskId], batch: &[TaskId]) -> Result<Vec<TaskId>> {
        let read = |field, named: &Option<Vec<String>>| -> Result<Vec<TaskId>> {
            let named = named.as_deref().unwrap_or_default();
            limits::check_count(field, named.len(), limits::DEPENDENCIES)?;
            named.iter().map(|name| resolve(field, name, batch)).collect()
        };
        let start = match self.depends_on {
            Some(_) => read("depends_on", &self.depends_on)?,
            None => old.to_vec(),
        };
        let added = read("add_depends_on", &self.add_depends_on)?;
        let removed = read("remove_depends_on", &self.remove_depends_on)?;
        edited("depends_on", start, added, &removed, limits::DEPENDENCIES)
    }
}

/// The list `field` with some items added and others removed.
fn edited<T: PartialEq + Display>(
    field: &str,
    start: Vec<T>,
    added: Vec<T>,
    removed: &[T],
    limit: usize,
) -> Result<Vec<T>> {
    if let Some(both) = added.iter().find(|item| removed.contains(item)) {
        return Err(Error::invalid_arguments(format!(
            "add_{field}: {both} is in remove_{field} too."
        )));
    }
    let list = distinct(start.into_iter().chain(added).filter(|item| !removed.contains(item)));
    limits::check_count(field, list.len(), limit)?;
    Ok(list)
}

/// The task that `name` stands for: its id, or `#N` for one of this call.
fn resolve(field: &str, name: &str, batch: &[TaskId]) -> Result<TaskId> {
    let Some(position) = name.strip_prefix('#') else { return Ok(name.to_owned().into()) };
    position.parse().ok().and_then(|index: usize| batch.get(index)).cloned().ok_or_else(|| {
        let last = batch.len() - 1;
        Error::invalid_arguments(format!("{field}: {name:?} is not one of #0 to #{last}."))
    })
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
