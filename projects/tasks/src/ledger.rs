//! Reading and writing the records of tasks, within one transaction.
//!
//! In a transaction that writes, loading a task locks it. Whoever changes anything that belongs to
//! a task loads that task first.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use whetstone_core::{Code, Error, Result, text};
use whetstone_store::{Json, Store, Timestamp, Transaction};

use crate::contract::{Contract, Sealed};
use crate::records::{Attempt, Event, EventKind, Execution, Task};
use crate::{ExecutionId, State, TaskId};

const COUNT_SHARDS: u32 = 64;

pub(crate) struct Ledger<'a> {
    pub tx: &'a Transaction<'a>,
    /// Whom events are put down to.
    pub actor: Option<&'a str>,
    locking: &'static str,
    recounted: RefCell<BTreeMap<(State, bool), i64>>,
}

impl<'a> Ledger<'a> {
    pub fn read<T>(store: &Store, mut work: impl FnMut(&Ledger) -> Result<T>) -> Result<T> {
        store.read(|tx| {
            work(&Ledger { tx, actor: None, locking: "", recounted: RefCell::default() })
        })
    }

    /// Lets `work` change records in `tx`, and then brings the totals up to date.
    pub fn write<T>(
        tx: &'a Transaction<'a>,
        actor: Option<&'a str>,
        work: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let ledger = Self { tx, actor, locking: "FOR UPDATE", recounted: RefCell::default() };
        let value = work(&ledger)?;
        // These rows are locked last and in order, so they cannot be part of a deadlock.
        let sql =
            "INSERT INTO task_counts VALUES ($1, $2, $3, $4) ON CONFLICT (state, ready, shard)
                   DO UPDATE SET total = task_counts.total + excluded.total";
        let shard = fastrand::u32(..COUNT_SHARDS);
        for ((state, ready), change) in ledger.recounted.take() {
            if change != 0 {
                tx.execute(sql, (state, u8::from(ready), shard, change))?;
            }
        }
        Ok(value)
    }

    pub fn find_task(&self, id: &TaskId) -> Result<Option<Task>> {
        Ok(self.tasks(&format!("WHERE id = $1 {}", self.locking), [id])?.pop())
    }

    pub fn task(&self, id: &TaskId) -> Result<Task> {
        if let Some(task) = self.find_task(id)? {
            return Ok(task);
        }
        let sql = "SELECT id FROM tasks ORDER BY seq DESC LIMIT 1000";
        let recent: Vec<String> = self.tx.values(sql, ())?;
        let nearest = text::nearest(id.as_str(), recent.iter().map(String::as_str));
        let message = format!("there is no task {:?}. {nearest}", text::clip(id.as_str(), 100));
        Err(Error::new(Code::NotFound, message))
    }

    /// The tasks that `clauses` select.
    pub fn tasks(&self, clauses: &str, params: impl serde::Serialize) -> Result<Vec<Task>> {
        let found = self.tx.values(&format!("SELECT body FROM tasks {clauses}"), params)?;
        let loaded =
            |Json::<Task>(task)| Task { counted: Some((task.state, task.is_ready())), ..task };
        Ok(found.into_iter().map(loaded).collect())
    }

    pub fn unused_task_id(&self) -> Result<TaskId> {
        loop {
            let id = TaskId::random();
            if self.find_task(&id)?.is_none() {
                return Ok(id);
            }
        }
    }

    pub fn save_task(&self, task: &mut Task) -> Result<()> {
        let sql = match task.counted {
            None => {
                "INSERT INTO tasks (id, state, ready, priority, version, body)
                 VALUES ($1, $2, $3, $4, $5, $6)"
            }
            Some(_) => {
                "UPDATE tasks SET state = $2, ready = $3, priority = $4, version = $5, body = $6
                 WHERE id = $1"
            }
        };
        let ready = task.is_ready();
        let row = (&task.id, task.state, u8::from(ready), task.priority, task.version, Json(&task));
        self.tx.execute(sql, row)?;
        let mut recounted = self.recounted.borrow_mut();
        *recounted.entry((task.state, ready)).or_default() += 1;
        if let Some(old) = task.counted.replace((task.state, ready)) {
            *recounted.entry(old).or_default() -= 1;
        }
        Ok(())
    }

    /// Moves a task that is stored from the labels `old` to the ones that it has now.
    pub fn relabel(&self, task: &Task, old: &[String]) -> Result<()> {
        for label in old {
            self.tx.execute(
                "DELETE FROM task_labels WHERE label = $1 AND task = $2",
                (label, &task.id),
            )?;
        }
        for label in &task.labels {
            self.tx.execute("INSERT INTO task_labels VALUES ($1, $2)", (label, &task.id))?;
        }
        Ok(())
    }

    pub fn contract(&self, task: &TaskId, version: u32) -> Result<Sealed> {
        let sql = "SELECT digest, body FROM contracts WHERE task = $1 AND version = $2";
        self.tx.row(sql, (task, version))?.ok_or_else(|| {
            Error::new(Code::NotFound, format!("task {task} has no version {version}."))
        })
    }

    pub fn add_contract(&self, contract: &Contract, sealed: &Sealed) -> Result<()> {
        let (task, words) = (&contract.task, contract.words());
        let row = (task, contract.version, &sealed.digest, words, &sealed.canonical);
        self.tx.execute("INSERT INTO contracts VALUES ($1, $2, $3, $4, $5)", row).map(drop)
    }

    /// An execution with its task.
    pub fn execution(&self, id: &ExecutionId) -> Result<(Task, Execution)> {
        let unknown = || {
            let id = text::clip(&id.to_string(), 100);
            let message =
                format!("there is no execution {id:?}. task_claim and workflow_get give it.");
            Error::new(Code::NotFound, message)
        };
        let task = self.tx.value("SELECT task FROM executions WHERE id = $1", [id])?;
        let task = self.task(&task.ok_or_else(unknown)?)?;
        let execution = self.executions(&format!("WHERE id = $1 {}", self.locking), [id])?.pop();
        Ok((task, execution.ok_or_else(unknown)?))
    }

    /// The execution that holds `task`, or that got it accepted.
    pub fn execution_of(&self, task: &Task) -> Result<Option<Execution>> {
        let Some(id) = &task.execution else { return Ok(None) };
        Ok(self.executions(&format!("WHERE id = $1 {}", self.locking), [id])?.pop())
    }

    /// The executions that `clauses` select.
    pub fn executions(
        &self,
        clauses: &str,
        params: impl serde::Serialize,
    ) -> Result<Vec<Execution>> {
        let sql = format!("SELECT body, lease_expires_at FROM executions {clauses}");
        let rows: Vec<(Json<Execution>, Option<Timestamp>)> = self.tx.rows(&sql, params)?;
        let merge = |(Json(rest), lease_expires_at)| Execution { lease_expires_at, ..rest };
        Ok(rows.into_iter().map(merge).collect())
    }

    pub fn save_execution(&self, execution: &Execution) -> Result<()> {
        let sql = "INSERT INTO executions
                     (id, task, version, holder, lease_s, lease_expires_at, renew_after, body)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
                   ON CONFLICT (id) DO UPDATE
                   SET holder = $4, lease_expires_at = $6, renew_after = $7, body = $8";
        let Execution { id, task, version, holder, lease_s, lease_expires_at, .. } = execution;
        let renew_after = lease_expires_at.map(|_| self.lease_from_now(*lease_s).1);
        let row =
            (id, task, version, holder, lease_s, lease_expires_at, renew_after, Json(execution));
        self.tx.execute(sql, row).map(drop)
    }

    /// When a lease that is renewed now ends, and when it is next worth a write to renew it: after
    /// a thousandth of its length.
    pub fn lease_from_now(&self, lease_s: u32) -> (Timestamp, Timestamp) {
        let length = Duration::from_secs(lease_s.into());
        (self.tx.now() + length, self.tx.now() + length / 1000)
    }

    pub fn attempt(&self, task: &TaskId, number: u32) -> Result<Attempt> {
        let sql = "SELECT body FROM attempts WHERE task = $1 AND number = $2";
        self.tx.value(sql, (task, number))?.map(|Json(attempt)| attempt).ok_or_else(|| {
            Error::new(Code::NotFound, format!("task {task} has no attempt {number}."))
        })
    }

    pub fn attempts(&self, task: &TaskId) -> Result<Vec<Attempt>> {
        let sql = "SELECT body FROM attempts WHERE task = $1 ORDER BY number";
        Ok(self.tx.values(sql, [task])?.into_iter().map(|Json(attempt)| attempt).collect())
    }

    pub fn latest_attempt(&self, execution: &Execution) -> Result<Option<Attempt>> {
        execution.attempt.map(|number| self.attempt(&execution.task, number)).transpose()
    }

    pub fn save_attempt(&self, task: &TaskId, attempt: &Attempt) -> Result<()> {
        let sql = "INSERT INTO attempts VALUES ($1, $2, $3)
                   ON CONFLICT (task, number) DO UPDATE SET body = $3";
        self.tx.execute(sql, (task, attempt.number, Json(attempt))).map(drop)
    }

    /// Up to `limit` of a task's events, from the one that follows number `after`.
    pub fn events(&self, task: &TaskId, after: u32, limit: usize) -> Result<Vec<Event>> {
        let sql =
            "SELECT body FROM task_events WHERE task = $1 AND number > $2 ORDER BY number LIMIT $3";
        Ok(self.tx.values(sql, (task, after, limit))?.into_iter().map(|Json(it)| it).collect())
    }

    pub fn add_event(&self, task: &TaskId, event: &Event) -> Result<()> {
        let sql = "INSERT INTO task_events VALUES ($1, $2, $3)";
        self.tx.execute(sql, (task, event.number, Json(event))).map(drop)
    }

    /// Puts an event on the record of a task that is stored. The caller saves the task.
    pub fn note(&self, task: &mut Task, kind: EventKind, text: Option<String>) -> Result<()> {
        task.events += 1;
        task.updated_at = self.tx.now();
        let event = Event {
            number: task.events,
            at: task.updated_at,
            kind,
            actor: self.actor.map(str::to_owned),
            version: task.version,
            execution: task.execution.clone(),
            text,
        };
        self.add_event(&task.id, &event)
    }
}
