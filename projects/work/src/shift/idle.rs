//! Tasks on which the agent changed nothing, while it is unclear whose fault that is.
//!
//! An agent whose login has expired fails on every task, in words that nobody can list. So such a
//! task stays claimed, and is set aside only once the agent has shown on another that it works.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use whetstone_core::Result;
use whetstone_tasks::records::NeedsPerson;
use whetstone_tasks::{ExecutionId, TaskId};

use super::job::Job;
use crate::stop::{Stop, StopReason};

/// This many such tasks in a row end the shift.
const MOST_IN_A_ROW: usize = 3;

pub struct IdleTask {
    pub task: TaskId,
    pub execution: ExecutionId,
    /// What a person is told, should the task be to blame.
    pub need: NeedsPerson,
    /// Whether the agent's program failed, as opposed to finishing or running out of time.
    pub has_failed: bool,
    pub since: Instant,
}

#[derive(Default)]
pub struct IdleTasks(Mutex<Lists>);

#[derive(Default)]
struct Lists {
    in_doubt: Vec<IdleTask>,
    set_aside: Vec<TaskId>,
}

impl IdleTasks {
    pub fn add(&self, job: &Job<'_>, task: IdleTask) {
        let mut lists = self.lock();
        lists.in_doubt.push(task);
        if lists.in_doubt.len() >= MOST_IN_A_ROW {
            blame_the_agent(job, &lists.in_doubt);
        }
    }

    /// Sets aside the tasks that came before a turn which `began` then, and in which the agent worked.
    pub fn clear_the_agent(&self, job: &Job<'_>, began: Instant) -> Result<()> {
        let earlier: Vec<_> = self.lock().in_doubt.extract_if(.., |it| it.since < began).collect();
        earlier.into_iter().try_for_each(|task| self.set_aside(job, task))
    }

    /// Lets go of them all, when no other task is left to try the agent on.
    pub fn settle(&self, job: &Job<'_>) -> Result<()> {
        let tasks = std::mem::take(&mut self.lock().in_doubt);
        if tasks.iter().any(|it| it.has_failed) && job.crew.stopped().is_none() {
            blame_the_agent(job, &tasks);
        }
        let is_blamed = job.crew.stopped().is_some_and(|it| it.reason == StopReason::AgentFailed);
        for task in tasks {
            if is_blamed || task.has_failed {
                job.let_go(&task.task, &task.execution, None)?;
            } else {
                self.set_aside(job, task)?;
            }
        }
        Ok(())
    }

    /// The tasks that have been set aside since this was last called.
    pub fn take_set_aside(&self) -> Vec<TaskId> {
        std::mem::take(&mut self.lock().set_aside)
    }

    fn set_aside(&self, job: &Job<'_>, idle: IdleTask) -> Result<()> {
        job.let_go(&idle.task, &idle.execution, Some(idle.need))?;
        self.lock().set_aside.push(idle.task);
        Ok(())
    }

    fn lock(&self) -> MutexGuard<'_, Lists> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn blame_the_agent(job: &Job<'_>, tasks: &[IdleTask]) {
    let Some(telling) = tasks.iter().max_by_key(|it| it.has_failed) else { return };
    let ids: Vec<_> = tasks.iter().map(|it| it.task.as_str()).collect();
    let detail = format!(
        "The worker ({}) got nowhere with {}, so it may be broken or logged out. Check it, then run \
         `whetstone work` again, or cancel any task that needs no change. Last failure: {}",
        job.crew.options.agent,
        ids.join(", "),
        telling.need.text
    );
    job.crew.stop(Stop::new(StopReason::AgentFailed, detail));
}
