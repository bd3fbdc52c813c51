//! All the SQL of tasks, within one transaction.
//!
//! In a transaction that writes, loading a task locks it. Whoever changes anything that belongs to
//! a task loads that task first.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use whetstone_core::{Code, Digest, Error, Result, text};
use whetstone_gate::{Frozen, SealedGate};
use whetstone_store::{Json, Timestamp, Transaction};

use crate::contract::{Contract, Sealed};
use crate::history::{History, Version};
use crate::records::{Attempt, Event, Execution, Origin, Role, Task, Token};
use crate::{ExecutionId, State, TaskId};

/// Writers pick one of this many rows for each total, and so seldom wait for each other.
const COUNT_SHARDS: u32 = 64;

pub struct Db<'a> {
    pub tx: &'a Transaction<'a>,
    /// Whom events are put down to.
    pub actor: Option<&'a str>,
    /// How the number of tasks of each state and readiness has changed.
    count_changes: RefCell<BTreeMap<(State, bool), i64>>,
}

/// Which tasks to list. What is not set rules out none.
pub struct Filter<'a> {
    pub state: Option<State>,
    pub ready: Option<bool>,
    pub label: Option<&'a str>,
    pub query: Option<&'a str>,
}

/// A task's place in every list: its priority, then its age.
pub type Position = (i64, i64);

impl<'a> Db<'a> {
    /// Runs `work` in `tx`, and then brings the totals up to date.
    pub fn within<T>(
        tx: &'a Transaction<'a>,
        actor: Option<&'a str>,
        work: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let db = Self { tx, actor, count_changes: RefCell::default() };
        let value = work(&db)?;
        // These rows are locked last and in order, so they cannot be part of a deadlock.
        let sql =
            "INSERT INTO task_counts VALUES ($1, $2, $3, $4) ON CONFLICT (state, ready, shard)
                   DO UPDATE SET total = task_counts.total + excluded.total";
        let shard = fastrand::u32(..COUNT_SHARDS);
        for ((state, ready), change) in db.count_changes.take() {
            if change != 0 {
                tx.execute(sql, (state, u8::from(ready), shard, change))?;
            }
        }
        Ok(value)
    }

    pub fn now(&self) -> Timestamp {
        self.tx.now()
    }

    // Tasks.

    pub fn find_task(&self, id: &TaskId) -> Result<Option<Task>> {
        Ok(self.tasks("SELECT body FROM tasks WHERE id = $1 FOR UPDATE", [id])?.pop())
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

    /// A task that is known to exist, without locking it. It must not be saved.
    pub fn peek_task(&self, id: &TaskId) -> Result<Task> {
        let found = self.tasks("SELECT body FROM tasks WHERE id = $1", [id])?.pop();
        found.ok_or_else(|| Error::new(Code::StateDamaged, format!("the store has no task {id}.")))
    }

    /// Oldest first.
    pub fn accepted_tasks(&self) -> Result<Vec<Task>> {
        self.tasks("SELECT body FROM tasks WHERE state = 'accepted' ORDER BY seq", ())
    }

    /// The most urgent task that is ready, and that nobody else is claiming at this moment.
    pub fn best_ready_task(&self) -> Result<Option<Task>> {
        let sql = "SELECT body FROM tasks WHERE ready = 1
                   ORDER BY priority, seq LIMIT 1 FOR UPDATE SKIP LOCKED";
        Ok(self.tasks(sql, ())?.pop())
    }

    pub fn tasks_with_attempts(&self) -> Result<Vec<Task>> {
        self.tasks("SELECT body FROM tasks WHERE id IN (SELECT task FROM attempts)", ())
    }

    /// Oldest first.
    pub fn task_ids(&self) -> Result<Vec<TaskId>> {
        self.tx.values("SELECT id FROM tasks ORDER BY seq", ())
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
        let insert = "INSERT INTO tasks (id, state, ready, priority, version, body)
                      VALUES ($1, $2, $3, $4, $5, $6)";
        let update =
            "UPDATE tasks SET state = $2, ready = $3, priority = $4, version = $5, body = $6
                      WHERE id = $1";
        let ready = task.is_ready();
        let row = (&task.id, task.state, u8::from(ready), task.priority, task.version, Json(&task));
        self.tx.execute(if task.counted.is_some() { update } else { insert }, row)?;

        let mut changes = self.count_changes.borrow_mut();
        *changes.entry((task.state, ready)).or_default() += 1;
        if let Some(old) = task.counted.replace((task.state, ready)) {
            *changes.entry(old).or_default() -= 1;
        }
        Ok(())
    }

    /// Moves a task that is stored from the labels `old` to the ones that it has now.
    pub fn relabel(&self, task: &Task, old: &[String]) -> Result<()> {
        for label in old {
            self.run("DELETE FROM task_labels WHERE label = $1 AND task = $2", (label, &task.id))?;
        }
        for label in &task.labels {
            self.run("INSERT INTO task_labels VALUES ($1, $2)", (label, &task.id))?;
        }
        Ok(())
    }

    pub fn save_dependencies(&self, task: &Task) -> Result<()> {
        self.run("DELETE FROM task_dependencies WHERE task = $1", [&task.id])?;
        for need in &task.depends_on {
            self.run("INSERT INTO task_dependencies VALUES ($1, $2)", [&task.id, need])?;
        }
        Ok(())
    }

    pub fn dependents(&self, task: &TaskId) -> Result<Vec<TaskId>> {
        self.tx.values("SELECT task FROM task_dependencies WHERE needs = $1 ORDER BY task", [task])
    }

    // Lists. Each statement suits one index, and differs from the others in its first condition.

    /// Up to `limit` of the tasks that come `after` a position.
    pub fn page(
        &self,
        filter: &Filter,
        after: Position,
        limit: usize,
    ) -> Result<Vec<(Position, Task)>> {
        let by_state = "SELECT priority, seq, body FROM tasks
            WHERE state = $1 AND (ready = $2 OR $2 IS NULL) AND (priority, seq) > ($5, $6)
              AND (id IN (SELECT task FROM task_labels WHERE label = $3) OR $3 IS NULL)
              AND (CAST($4 AS TEXT) IS NULL OR EXISTS (SELECT 1 FROM contracts WHERE task = tasks.id
                   AND contracts.version = tasks.version AND words LIKE $4 ESCAPE '!'))
            ORDER BY priority, seq LIMIT $7";
        let by_readiness = "SELECT priority, seq, body FROM tasks
            WHERE ready = $2 AND (state = $1 OR $1 IS NULL) AND (priority, seq) > ($5, $6)
              AND (id IN (SELECT task FROM task_labels WHERE label = $3) OR $3 IS NULL)
              AND (CAST($4 AS TEXT) IS NULL OR EXISTS (SELECT 1 FROM contracts WHERE task = tasks.id
                   AND contracts.version = tasks.version AND words LIKE $4 ESCAPE '!'))
            ORDER BY priority, seq LIMIT $7";
        let by_position = "SELECT priority, seq, body FROM tasks
            WHERE (priority, seq) > ($5, $6) AND (state = $1 OR $1 IS NULL) AND (ready = $2 OR $2 IS NULL)
              AND (id IN (SELECT task FROM task_labels WHERE label = $3) OR $3 IS NULL)
              AND (CAST($4 AS TEXT) IS NULL OR EXISTS (SELECT 1 FROM contracts WHERE task = tasks.id
                   AND contracts.version = tasks.version AND words LIKE $4 ESCAPE '!'))
            ORDER BY priority, seq LIMIT $7";
        let sql = match (filter.state, filter.ready) {
            (_, Some(true)) | (None, Some(false)) => by_readiness,
            (Some(_), _) => by_state,
            (None, None) => by_position,
        };
        let (ready, pattern) = (filter.ready.map(u8::from), filter.query.map(like_pattern));
        let params = (filter.state, ready, filter.label, pattern, after.0, after.1, limit);
        let rows: Vec<(i64, i64, Json<Task>)> = self.tx.rows(sql, params)?;
        Ok(rows.into_iter().map(|(priority, seq, Json(task))| ((priority, seq), task)).collect())
    }

    /// How many tasks match. Only a label or a query makes this count them.
    pub fn total(&self, filter: &Filter) -> Result<u64> {
        let (state, ready) = (filter.state, filter.ready.map(u8::from));
        let total = if filter.label.is_none() && filter.query.is_none() {
            let sql = "SELECT CAST(coalesce(sum(total), 0) AS BIGINT) FROM task_counts
                       WHERE (state = $1 OR $1 IS NULL) AND (ready = $2 OR $2 IS NULL)";
            self.tx.value(sql, (state, ready))?
        } else {
            let sql = "SELECT count(*) FROM tasks
                WHERE (state = $1 OR $1 IS NULL) AND (ready = $2 OR $2 IS NULL)
                  AND (id IN (SELECT task FROM task_labels WHERE label = $3) OR $3 IS NULL)
                  AND (CAST($4 AS TEXT) IS NULL OR EXISTS (SELECT 1 FROM contracts WHERE task = tasks.id
                       AND contracts.version = tasks.version AND words LIKE $4 ESCAPE '!'))";
            self.tx.value(sql, (state, ready, filter.label, filter.query.map(like_pattern)))?
        };
        Ok(total.unwrap_or(0))
    }

    pub fn totals_by_state(&self) -> Result<Vec<(State, u64)>> {
        self.tx.rows("SELECT state, CAST(sum(total) AS BIGINT) FROM task_counts GROUP BY state", ())
    }

    /// The tasks that have `word` in their current contract.
    pub fn tasks_with_word(&self, word: &str) -> Result<Vec<TaskId>> {
        let sql =
            "SELECT id FROM tasks JOIN contracts ON task = id AND contracts.version = tasks.version
                   WHERE words LIKE $1 ESCAPE '!'";
        self.tx.values(sql, [like_pattern(word)])
    }

    // Contracts and history.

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

    /// `task` with all its records but the events, which decide nothing.
    pub fn history(&self, task: &Task) -> Result<History> {
        self.history_with(task, self.executions_of(&task.id)?, self.attempts(&task.id)?)
    }

    /// The same for a task that nobody held before `first`, which spares two round trips.
    pub fn history_of_first_claim(&self, task: &Task, first: &Execution) -> Result<History> {
        self.history_with(task, vec![first.clone()], Vec::new())
    }

    fn history_with(
        &self,
        task: &Task,
        executions: Vec<Execution>,
        attempts: Vec<Attempt>,
    ) -> Result<History> {
        let version = |number| {
            let sealed = self.contract(&task.id, number)?;
            Ok(Version { contract: sealed.open()?, digest: sealed.digest })
        };
        Ok(History {
            task: task.clone(),
            versions: (1..=task.version).map(version).collect::<Result<_>>()?,
            executions,
            attempts,
            events: Vec::new(),
            stalled: None,
            notices: Vec::new(),
        })
    }

    /// Up to `limit` of a task's events, from the one that follows number `after`.
    pub fn events(&self, task: &TaskId, after: u32, limit: usize) -> Result<Vec<Event>> {
        let sql =
            "SELECT body FROM task_events WHERE task = $1 AND number > $2 ORDER BY number LIMIT $3";
        self.bodies(sql, (task, after, limit))
    }

    pub fn add_event(&self, task: &TaskId, event: &Event) -> Result<()> {
        self.run("INSERT INTO task_events VALUES ($1, $2, $3)", (task, event.number, Json(event)))
    }

    // Executions and their leases.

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
        let sql = "SELECT body, lease_expires_at FROM executions WHERE task = $1 ORDER BY seq";
        self.executions(sql, [task])
    }

    /// Without locking it.
    pub fn peek_execution(&self, id: &ExecutionId) -> Result<Option<Execution>> {
        Ok(self
            .executions("SELECT body, lease_expires_at FROM executions WHERE id = $1", [id])?
            .pop())
    }

    /// Of any task, newest first.
    pub fn recent_executions(&self, limit: usize) -> Result<Vec<Execution>> {
        self.executions(
            "SELECT body, lease_expires_at FROM executions ORDER BY seq DESC LIMIT $1",
            [limit],
        )
    }

    pub fn latest_execution(&self, task: &TaskId, version: u32) -> Result<Option<Execution>> {
        let sql = "SELECT body, lease_expires_at FROM executions WHERE task = $1 AND version = $2
                   ORDER BY seq DESC LIMIT 1";
        Ok(self.executions(sql, (task, version))?.pop())
    }

    /// The executions, ended or not, of the tasks that are `claimed` or `verifying`. Oldest first.
    pub fn executions_of_unfinished_tasks(&self) -> Result<Vec<Execution>> {
        let sql = "SELECT body, lease_expires_at FROM executions
                   WHERE task IN (SELECT id FROM tasks WHERE state IN ('claimed', 'verifying'))
                   ORDER BY seq";
        self.executions(sql, ())
    }

    pub fn save_execution(&self, execution: &Execution) -> Result<()> {
        let sql = "INSERT INTO executions
                     (id, task, version, holder, lease_s, lease_expires_at, renew_after, body)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
                   ON CONFLICT (id) DO UPDATE
                   SET holder = $4, lease_expires_at = $6, renew_after = $7, body = $8";
        let Execution { id, task, version, holder, lease_s, lease_expires_at, .. } = execution;
        let renew_after = lease_expires_at.map(|_| self.next_renewal(*lease_s));
        let body = Json(execution);
        self.run(sql, (id, task, version, holder, lease_s, lease_expires_at, renew_after, body))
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

    // Attempts and their logs.

    pub fn attempt(&self, task: &TaskId, number: u32) -> Result<Attempt> {
        let sql = "SELECT body FROM attempts WHERE task = $1 AND number = $2";
        self.bodies(sql, (task, number))?.pop().ok_or_else(|| {
            Error::new(Code::NotFound, format!("task {task} has no attempt {number}."))
        })
    }

    pub fn attempts(&self, task: &TaskId) -> Result<Vec<Attempt>> {
        self.bodies("SELECT body FROM attempts WHERE task = $1 ORDER BY number", [task])
    }

    pub fn latest_attempt(&self, execution: &Execution) -> Result<Option<Attempt>> {
        execution.attempt.map(|number| self.attempt(&execution.task, number)).transpose()
    }

    pub fn save_attempt(&self, task: &TaskId, attempt: &Attempt) -> Result<()> {
        let sql = "INSERT INTO attempts VALUES ($1, $2, $3)
                   ON CONFLICT (task, number) DO UPDATE SET body = $3";
        self.run(sql, (task, attempt.number, Json(attempt)))?;
        if attempt.evidence.iter().any(|item| item.is_refused()) {
            let sql =
                "INSERT INTO task_refusals (task, attempt) VALUES ($1, $2) ON CONFLICT DO NOTHING";
            self.run(sql, (task, attempt.number))?;
        }
        Ok(())
    }

    /// The tasks and numbers of attempts that a reviewer may have refused, newest first.
    pub fn recent_refusals(&self, limit: usize) -> Result<Vec<(TaskId, u32)>> {
        self.tx.rows("SELECT task, attempt FROM task_refusals ORDER BY seq DESC LIMIT $1", [limit])
    }

    pub fn log(&self, sha256: &str) -> Result<Option<String>> {
        Ok(self.bodies("SELECT body FROM task_logs WHERE sha256 = $1", [sha256])?.pop())
    }

    pub fn add_log(&self, sha256: &str, log: &str) -> Result<()> {
        let sql = "INSERT INTO task_logs VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        self.run(sql, (sha256, self.now(), Json(log)))
    }

    /// The SHA-256 of each log that was stored before `time`, and when it was.
    pub fn logs_before(&self, time: Timestamp) -> Result<Vec<(String, Timestamp)>> {
        self.tx.rows("SELECT sha256, stored_at FROM task_logs WHERE stored_at < $1", [time])
    }

    pub fn remove_log(&self, sha256: &str) -> Result<()> {
        self.run("DELETE FROM task_logs WHERE sha256 = $1", [sha256])
    }

    // Gates.

    /// The settings with `digest`. With none, there are no checks.
    pub fn gate(&self, digest: Option<&Digest>) -> Result<Frozen> {
        digest.map_or(Ok(Frozen::default()), |digest| self.sealed_gate(digest)?.open())
    }

    pub fn sealed_gate(&self, digest: &Digest) -> Result<SealedGate> {
        let gate = self.tx.row("SELECT digest, body FROM gates WHERE digest = $1", [digest])?;
        gate.ok_or_else(|| {
            Error::new(Code::StateDamaged, format!("the store has no gate {digest}."))
        })
    }

    pub fn sealed_gates(&self) -> Result<Vec<SealedGate>> {
        self.tx.rows("SELECT digest, body FROM gates ORDER BY digest", ())
    }

    pub fn add_gate(&self, gate: &SealedGate) -> Result<()> {
        let sql = "INSERT INTO gates VALUES ($1, $2) ON CONFLICT DO NOTHING";
        self.run(sql, (&gate.digest, &gate.canonical))
    }

    pub fn team_gate(&self) -> Result<Option<Digest>> {
        self.tx.value("SELECT digest FROM team_gate", ())
    }

    pub fn set_team_gate(&self, digest: &Digest) -> Result<()> {
        let sql =
            "INSERT INTO team_gate VALUES (1, $1) ON CONFLICT (single) DO UPDATE SET digest = $1";
        self.run(sql, [digest])
    }

    // Where imported tasks came from.

    pub fn origin(&self, task: &TaskId) -> Result<Option<Origin>> {
        self.tx.row("SELECT name, title, file FROM task_origins WHERE task = $1", [task])
    }

    /// The task, title and file of all that was imported under `name`.
    pub fn origins(&self, name: &str) -> Result<Vec<(TaskId, String, String)>> {
        self.tx.rows(
            "SELECT task, title, file FROM task_origins WHERE name = $1 ORDER BY title",
            [name],
        )
    }

    pub fn add_origin(&self, task: &TaskId, origin: &Origin) -> Result<()> {
        let sql = "INSERT INTO task_origins VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
        self.run(sql, (&origin.name, &origin.title, &origin.file, task))
    }

    // Tokens.

    /// Adds a token, or replaces a revoked one. False if the name is in use.
    pub fn add_token(&self, name: &str, secret: &Digest, role: Role) -> Result<bool> {
        let sql = "INSERT INTO tokens VALUES ($1, $2, $3, $4, NULL) ON CONFLICT (name)
                   DO UPDATE SET digest = $2, role = $3, created_at = $4, revoked_at = NULL
                   WHERE tokens.revoked_at IS NOT NULL";
        Ok(self.tx.execute(sql, (name, secret, role, self.now()))? == 1)
    }

    /// False if there is no such token.
    pub fn revoke_token(&self, name: &str) -> Result<bool> {
        let sql = "UPDATE tokens SET revoked_at = coalesce(revoked_at, $2) WHERE name = $1";
        Ok(self.tx.execute(sql, (name, self.now()))? == 1)
    }

    pub fn tokens(&self) -> Result<Vec<Token>> {
        self.tx.rows("SELECT name, role, created_at, revoked_at FROM tokens ORDER BY name", ())
    }

    pub fn live_token(&self, secret: &Digest) -> Result<Option<Token>> {
        let sql = "SELECT name, role, created_at, revoked_at FROM tokens
                   WHERE digest = $1 AND revoked_at IS NULL";
        self.tx.row(sql, [secret])
    }

    // Rows into records.

    fn run(&self, sql: &str, params: impl Serialize) -> Result<()> {
        self.tx.execute(sql, params).map(drop)
    }

    fn bodies<T: DeserializeOwned>(&self, sql: &str, params: impl Serialize) -> Result<Vec<T>> {
        Ok(self.tx.values(sql, params)?.into_iter().map(|Json(body)| body).collect())
    }

    fn tasks(&self, sql: &str, params: impl Serialize) -> Result<Vec<Task>> {
        let counted = |task: Task| Task { counted: Some((task.state, task.is_ready())), ..task };
        Ok(self.bodies(sql, params)?.into_iter().map(counted).collect())
    }

    fn find_execution(&self, id: &ExecutionId) -> Result<Option<Execution>> {
        let sql = "SELECT body, lease_expires_at FROM executions WHERE id = $1 FOR UPDATE";
        Ok(self.executions(sql, [id])?.pop())
    }

    /// A renewal changes the column `lease_expires_at` alone, so that overrides the body.
    fn executions(&self, sql: &str, params: impl Serialize) -> Result<Vec<Execution>> {
        let rows: Vec<(Json<Execution>, Option<Timestamp>)> = self.tx.rows(sql, params)?;
        let merge = |(Json(body), lease_expires_at)| Execution { lease_expires_at, ..body };
        Ok(rows.into_iter().map(merge).collect())
    }
}

/// What finds `query`, as it is, among a contract's words.
fn like_pattern(query: &str) -> String {
    format!("%{}%", query.to_lowercase().replace('!', "!!").replace('%', "!%").replace('_', "!_"))
}
