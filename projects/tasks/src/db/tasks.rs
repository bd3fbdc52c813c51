//! Tasks, with their labels, dependencies and origins.

use whetstone_core::{Code, Error, Result, text};
use whetstone_store::Json;

use super::Db;
use super::stored::StoredTask;
use crate::model::ids::TaskId;
use crate::model::records::{Origin, Task};

impl Db<'_> {
    pub fn find_task(&self, id: &TaskId) -> Result<Option<Task>> {
        Ok(self
            .records::<StoredTask, _>("SELECT record FROM tasks WHERE id = $1 FOR UPDATE", [id])?
            .pop())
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
        let found =
            self.records::<StoredTask, _>("SELECT record FROM tasks WHERE id = $1", [id])?.pop();
        found.ok_or_else(|| Error::new(Code::StateDamaged, format!("the store has no task {id}.")))
    }

    /// Oldest first.
    pub fn accepted_tasks(&self) -> Result<Vec<Task>> {
        self.records::<StoredTask, _>(
            "SELECT record FROM tasks WHERE state = 'accepted' ORDER BY seq",
            (),
        )
    }

    /// The most urgent task that is ready, and that nobody else is claiming at this moment.
    pub fn best_ready_task(&self) -> Result<Option<Task>> {
        let sql = "SELECT record FROM tasks WHERE ready = 1
                   ORDER BY priority, seq LIMIT 1 FOR UPDATE SKIP LOCKED";
        Ok(self.records::<StoredTask, _>(sql, ())?.pop())
    }

    pub fn tasks_with_attempts(&self) -> Result<Vec<Task>> {
        self.records::<StoredTask, _>(
            "SELECT record FROM tasks WHERE id IN (SELECT task FROM attempts)",
            (),
        )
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

    pub fn add_task(&self, task: &Task) -> Result<()> {
        let sql = "INSERT INTO tasks (id, state, ready, priority, version, record)
                   VALUES ($1, $2, $3, $4, $5, $6)";
        self.run(sql, row(task))?;
        self.relabel(task, &[])
    }

    pub fn save_task(&self, task: &Task) -> Result<()> {
        let sql =
            "UPDATE tasks SET state = $2, ready = $3, priority = $4, version = $5, record = $6
                   WHERE id = $1";
        self.run(sql, row(task))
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

    /// The tasks that depend on `task`, however indirectly.
    pub fn all_dependents(&self, task: &TaskId) -> Result<Vec<TaskId>> {
        let sql = "WITH RECURSIVE waiting (task) AS (
                       SELECT task FROM task_dependencies WHERE needs = $1
                       UNION SELECT next.task FROM task_dependencies AS next
                             JOIN waiting ON next.needs = waiting.task)
                   SELECT task FROM waiting ORDER BY task";
        self.tx.values(sql, [task])
    }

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
}

fn row(task: &Task) -> impl serde::Serialize {
    let record = Json(StoredTask::V2(task.clone()));
    (&task.id, task.state, u8::from(task.is_ready()), task.priority, task.version, record)
}
