//! One of the threads that work on tasks.

use whetstone_core::{Caller, Result};
use whetstone_tasks::history::History;
use whetstone_tasks::list::{Request, Summary};
use whetstone_tasks::{State, TaskId};

use crate::crew::Crew;
use crate::queue::{self, Queue};

#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// From 0.
    pub number: usize,
    pub crew: &'a Crew<'a>,
    pub queue: &'a dyn Queue,
    pub caller: &'a Caller,
}

impl Job<'_> {
    /// Tells whoever watches what this job is doing now.
    pub fn show(&self, doing: &str) {
        self.crew.observer.activity(self.number, doing);
    }

    pub fn history(&self, task: &TaskId) -> Result<History> {
        self.queue.history(self.caller, task)
    }

    pub fn tasks_in(&self, state: State) -> Result<Vec<Summary>> {
        queue::all(self.queue, self.caller, Request { state: Some(state), ..Request::default() })
    }

    /// The best ready task that the shift is for, other than those that are `taken`.
    pub fn first_ready(&self, taken: &[TaskId]) -> Result<Option<TaskId>> {
        let filter = &self.crew.options.filter;
        let is_free = |id: &&TaskId| !taken.contains(id);
        for id in filter.named.iter().filter(is_free) {
            if self.history(id)?.task.is_ready() {
                return Ok(Some(id.clone()));
            }
        }
        if !filter.named.is_empty() {
            return Ok(None);
        }
        let (label, limit) = (filter.label.clone(), Some(taken.len() as u32 + 1));
        let request = Request { ready: Some(true), label, limit, ..Request::default() };
        let ready = self.queue.list(self.caller, request)?.tasks;
        Ok(ready.iter().map(|task| &task.id).find(is_free).cloned())
    }
}
