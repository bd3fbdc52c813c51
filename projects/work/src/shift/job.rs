//! One of the threads that work on tasks.

use std::sync::{Arc, mpsc};

use whetstone_core::{Caller, Code, Result};
use whetstone_gate::{AgentWorkspace, SETTING_UP};
use whetstone_tasks::history::History;
use whetstone_tasks::list::{Request, Summary};
use whetstone_tasks::records::NeedsPerson;
use whetstone_tasks::{ExecutionId, State, TaskId};

use crate::agent::turn::Role;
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

    /// Shows a note on the progress of `task`. That a setup has to run gets a line of its own.
    pub fn report(&self, task: &TaskId, note: &str) {
        if note == SETTING_UP {
            self.crew.observer.event(&format!("{task}: {note} in a workspace"));
        }
        self.show(&format!("{task}: {note}"));
    }

    /// Does `work` as a caller whose notes on progress are shown for `task`.
    pub fn following<T>(&self, task: &TaskId, work: impl FnOnce(&Caller) -> T) -> T {
        let (notes, arrivals) = mpsc::channel::<String>();
        let progress = Arc::new(move |note: &str| drop(notes.send(note.to_owned())));
        let caller = Caller { progress, ..self.caller.clone() };
        std::thread::scope(|scope| {
            scope.spawn(|| arrivals.into_iter().for_each(|note| self.report(task, &note)));
            // The thread ends when the caller is dropped.
            let caller = caller;
            work(&caller)
        })
    }

    /// Where this job's reviewer or examiner works. What it builds stays for the next task.
    pub fn side_workspace(&self, role: Role) -> Result<AgentWorkspace> {
        let all = self.crew.journal.folder.side_workspaces(&self.crew.workspace.state()?);
        let folder = all.join(format!("{role}-{}", self.number));
        Ok(AgentWorkspace::new(folder.join("tree"), folder.join("records")))
    }

    pub fn history(&self, task: &TaskId) -> Result<History> {
        self.queue.history(self.caller, task)
    }

    pub fn tasks_in(&self, state: State) -> Result<Vec<Summary>> {
        queue::all(self.queue, self.caller, Request { state: Some(state), ..Request::default() })
    }

    /// Gives up a claim, with its work saved. With a `need`, the task then waits for a person.
    pub fn let_go(
        &self,
        task: &TaskId,
        claim: &ExecutionId,
        need: Option<NeedsPerson>,
    ) -> Result<()> {
        let (caller, observer) = (self.crew.tidying_caller(), self.crew.observer);
        let released = match need {
            Some(need) => self.queue.set_aside(&caller, claim, need).inspect(|()| {
                observer.event(&format!("{task} is set aside until you retry it"));
            }),
            None => self.queue.leave(&caller, claim),
        };
        match released {
            Err(error) if error.code == Code::LeaseLost => {
                let why = "it was cancelled or revised, or its claim ran out";
                observer.event(&format!("{task} was dropped: {why}"));
                Ok(())
            }
            other => other,
        }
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
