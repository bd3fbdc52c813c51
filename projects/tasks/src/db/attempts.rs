//! Attempts, their exams and their logs.

use whetstone_core::{Code, Error, Result};
use whetstone_store::{Json, Timestamp};

use super::Db;
use super::stored::{StoredAttempt, StoredExam};
use crate::model::exam::Exam;
use crate::model::ids::TaskId;
use crate::model::records::{Attempt, Execution};

impl Db<'_> {
    pub fn attempt(&self, task: &TaskId, number: u32) -> Result<Attempt> {
        let sql = "SELECT record FROM attempts WHERE task = $1 AND number = $2";
        self.records::<StoredAttempt, _>(sql, (task, number))?.pop().ok_or_else(|| {
            Error::new(Code::NotFound, format!("task {task} has no attempt {number}."))
        })
    }

    pub fn attempts(&self, task: &TaskId) -> Result<Vec<Attempt>> {
        self.records::<StoredAttempt, _>(
            "SELECT record FROM attempts WHERE task = $1 ORDER BY number",
            [task],
        )
    }

    pub fn latest_attempt(&self, execution: &Execution) -> Result<Option<Attempt>> {
        execution.attempt.map(|number| self.attempt(&execution.task, number)).transpose()
    }

    pub fn save_attempt(&self, task: &TaskId, attempt: &Attempt) -> Result<()> {
        let sql = "INSERT INTO attempts VALUES ($1, $2, $3)
                   ON CONFLICT (task, number) DO UPDATE SET record = $3";
        self.run(sql, (task, attempt.number, Json(StoredAttempt::V1(attempt.clone()))))?;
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

    pub fn exams(&self, task: &TaskId) -> Result<Vec<Exam>> {
        self.records::<StoredExam, _>(
            "SELECT record FROM exams WHERE task = $1 ORDER BY number",
            [task],
        )
    }

    pub fn save_exam(&self, task: &TaskId, exam: &Exam) -> Result<()> {
        let sql = "INSERT INTO exams VALUES ($1, $2, $3)
                   ON CONFLICT (task, number) DO UPDATE SET record = $3";
        self.run(sql, (task, exam.number, Json(StoredExam::V1(exam.clone()))))
    }

    pub fn log(&self, sha256: &str) -> Result<Option<String>> {
        let found = self.tx.value("SELECT body FROM task_logs WHERE sha256 = $1", [sha256])?;
        Ok(found.map(|Json(log)| log))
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
}
