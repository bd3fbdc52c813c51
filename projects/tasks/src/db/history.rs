//! A task's contracts and events, and its whole history.

use whetstone_core::{Code, Error, Result};
use whetstone_store::Json;

use super::Db;
use super::stored::StoredEvent;
use crate::model::contract::{Contract, Sealed};
use crate::model::event::Event;
use crate::model::history::{History, Known, Version};
use crate::model::ids::TaskId;
use crate::model::records::Task;

impl Db<'_> {
    pub fn contract(&self, task: &TaskId, version: u32) -> Result<Sealed> {
        let sql = "SELECT digest, body FROM contracts WHERE task = $1 AND version = $2";
        self.tx.row(sql, (task, version))?.ok_or_else(|| {
            Error::new(Code::NotFound, format!("task {task} has no version {version}."))
        })
    }

    pub fn add_contract(&self, contract: &Contract, sealed: &Sealed) -> Result<()> {
        let (task, words) = (&contract.task, contract.words());
        let row = (task, contract.version, &sealed.digest, words, &sealed.canonical);
        self.run("INSERT INTO contracts VALUES ($1, $2, $3, $4, $5)", row)
    }

    /// `task` with all its records but the events and how it is known, which decide nothing.
    pub fn history(&self, task: &Task) -> Result<History> {
        let version = |number| {
            let sealed = self.contract(&task.id, number)?;
            Ok(Version { contract: sealed.open()?, digest: sealed.digest })
        };
        Ok(History {
            task: task.clone(),
            versions: (1..=task.version).map(version).collect::<Result<_>>()?,
            executions: self.executions_of(&task.id)?,
            attempts: self.attempts(&task.id)?,
            exams: self.exams(&task.id)?,
            known: Known::default(),
            events: Vec::new(),
            stalled: None,
            notices: Vec::new(),
        })
    }

    /// The same, for a task that may not exist.
    pub fn find_history(&self, id: &TaskId) -> Result<Option<History>> {
        self.find_task(id)?.map(|task| self.history(&task)).transpose()
    }

    /// Up to `limit` of a task's events, from the one that follows number `after`.
    pub fn events(&self, task: &TaskId, after: u32, limit: usize) -> Result<Vec<Event>> {
        let sql = "SELECT record FROM task_events WHERE task = $1 AND number > $2 ORDER BY number LIMIT $3";
        self.records::<StoredEvent, _>(sql, (task, after, limit))
    }

    pub fn add_event(&self, task: &TaskId, event: &Event) -> Result<()> {
        self.run(
            "INSERT INTO task_events VALUES ($1, $2, $3)",
            (task, event.number, Json(StoredEvent::V1(event.clone()))),
        )
    }
}
