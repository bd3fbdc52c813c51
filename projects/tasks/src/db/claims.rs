//! Executions and their leases.

use std::time::Duration;

use serde::Serialize;
use whetstone_core::{Code, Error, Result, text};
use whetstone_store::{Json, Timestamp};

use super::Db;
use super::stored::StoredExecution;
use crate::model::ids::{ExecutionId, TaskId};
use crate::model::records::{Execution, Task};

impl Db<'_> {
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
        Ok((task, self.find_execution(id)?.ok_or_else(unknown)?))
    }

    /// The execution that holds `task`, or that got it accepted.
    pub fn execution_of(&self, task: &Task) -> Result<Option<Execution>> {
        task.execution.as_ref().map_or(Ok(None), |id| self.find_execution(id))
    }

    /// Oldest first.
    pub fn executions_of(&self, task: &TaskId) -> Result<Vec<Execution>> {
        let sql = "SELECT record, lease_expires_at FROM executions WHERE task = $1 ORDER BY seq";
        self.executions(sql, [task])
    }

    /// Without locking it.
    pub fn peek_execution(&self, id: &ExecutionId) -> Result<Option<Execution>> {
        Ok(self
            .executions("SELECT record, lease_expires_at FROM executions WHERE id = $1", [id])?
            .pop())
    }

    /// Of any task, newest first.
    pub fn recent_executions(&self, limit: usize) -> Result<Vec<Execution>> {
        self.executions(
            "SELECT record, lease_expires_at FROM executions ORDER BY seq DESC LIMIT $1",
            [limit],
        )
    }

    pub fn latest_execution(&self, task: &TaskId, version: u32) -> Result<Option<Execution>> {
        let sql = "SELECT record, lease_expires_at FROM executions WHERE task = $1 AND version = $2
                   ORDER BY seq DESC LIMIT 1";
        Ok(self.executions(sql, (task, version))?.pop())
    }

    /// The executions, ended or not, of the tasks that are `claimed` or `verifying`. Oldest first.
    pub fn executions_of_unfinished_tasks(&self) -> Result<Vec<Execution>> {
        let sql = "SELECT record, lease_expires_at FROM executions
                   WHERE task IN (SELECT id FROM tasks WHERE state IN ('claimed', 'verifying'))
                   ORDER BY seq";
        self.executions(sql, ())
    }

    pub fn save_execution(&self, execution: &Execution) -> Result<()> {
        let sql = "INSERT INTO executions
                     (id, task, version, holder, lease_s, lease_expires_at, renew_after, record)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
                   ON CONFLICT (id) DO UPDATE
                   SET holder = $4, lease_expires_at = $6, renew_after = $7, record = $8";
        let Execution { id, task, version, holder, lease_s, lease_expires_at, .. } = execution;
        let renew_after = lease_expires_at.map(|_| self.next_renewal(*lease_s));
        let record = Json(StoredExecution::V1(execution.clone()));
        self.run(sql, (id, task, version, holder, lease_s, lease_expires_at, renew_after, record))
    }

    pub fn tasks_with_lapsed_leases(&self) -> Result<Vec<TaskId>> {
        self.tx.values("SELECT task FROM executions WHERE lease_expires_at <= $1", [self.now()])
    }

    /// The lengths, in seconds, of the leases of `holder` that are worth renewing.
    pub fn leases_due(&self, holder: &str) -> Result<Vec<u32>> {
        let sql = "SELECT DISTINCT lease_s FROM executions WHERE holder = $1 AND renew_after <= $2";
        self.tx.values(sql, (holder, self.now()))
    }

    pub fn renew_leases(&self, holder: &str, lease_s: u32) -> Result<()> {
        let sql = "UPDATE executions SET lease_expires_at = $4, renew_after = $5 WHERE seq IN (
                     SELECT seq FROM executions
                     WHERE holder = $1 AND lease_s = $2 AND renew_after <= $3 AND lease_expires_at > $3
                     FOR UPDATE SKIP LOCKED)";
        let (end, renew_after) = (self.lease_end(lease_s), self.next_renewal(lease_s));
        self.run(sql, (holder, lease_s, self.now(), end, renew_after))
    }

    /// When a lease that is renewed now ends.
    pub fn lease_end(&self, lease_s: u32) -> Timestamp {
        self.now() + Duration::from_secs(lease_s.into())
    }

    /// A renewal is a write, so it waits for a thousandth of the lease's length.
    fn next_renewal(&self, lease_s: u32) -> Timestamp {
        self.now() + Duration::from_millis(lease_s.into())
    }

    fn find_execution(&self, id: &ExecutionId) -> Result<Option<Execution>> {
        let sql = "SELECT record, lease_expires_at FROM executions WHERE id = $1 FOR UPDATE";
        Ok(self.executions(sql, [id])?.pop())
    }

    /// A renewal changes only the column `lease_expires_at`, so that overrides the record.
    fn executions(&self, sql: &str, params: impl Serialize) -> Result<Vec<Execution>> {
        let rows: Vec<(Json<StoredExecution>, Option<Timestamp>)> = self.tx.rows(sql, params)?;
        let merge = |(Json(StoredExecution::V1(execution)), lease_expires_at)| Execution {
            lease_expires_at,
            ..execution
        };
        Ok(rows.into_iter().map(merge).collect())
    }
}
