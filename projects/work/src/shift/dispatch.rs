//! Choosing the next task, and deciding that there is none.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use whetstone_core::{Cancel, Code, Result};
use whetstone_tasks::list::{Request, Summary};
use whetstone_tasks::{ExecutionId, State, TaskId};

use super::{Job, recovery};
use crate::journal::Entry;
use crate::queue::{self, Held};
use crate::{StopReason, report};

/// How often an idle job looks for tasks that others have added or made ready.
const LOOK_AGAIN: Duration = Duration::from_millis(500);

pub struct Dispatcher {
    desk: Mutex<Desk>,
    /// Signalled when a job lets go of a task, which may have made others ready.
    let_go: Condvar,
    /// For each task in hand, its claim and what ends its agent.
    watched: Mutex<BTreeMap<TaskId, (ExecutionId, Cancel)>>,
}

struct Desk {
    in_hand: BTreeSet<TaskId>,
    /// Those known to wait for a person, who may have acted since.
    waiting: BTreeSet<TaskId>,
}

/// Keeps other jobs off a task, and keeps them from ending, until it is dropped.
pub struct InHand<'a> {
    dispatcher: &'a Dispatcher,
    task: TaskId,
}

impl Dispatcher {
    pub fn new(job: &Job<'_>) -> Result<Self> {
        let desk = Desk { in_hand: BTreeSet::new(), waiting: waiting_tasks(job)? };
        Ok(Self { desk: Mutex::new(desk), let_go: Condvar::new(), watched: Mutex::default() })
    }

    /// Claims the best ready task, waiting for one while work in hand may yet make one ready.
    pub fn next(&self, job: &Job<'_>) -> Result<Option<(Held, InHand<'_>)>> {
        while let Some(in_hand) = self.choose(job)? {
            job.show(&format!("{} setting up", in_hand.task));
            match job.queue.claim(&job.caller, &in_hand.task, &job.crew.options.branch) {
                Ok(held) => {
                    job.crew.journal.add(Entry::Took { task: held.task.clone() })?;
                    return Ok(Some((held, in_hand)));
                }
                // Someone else was quicker.
                Err(error) if matches!(error.code, Code::AlreadyClaimed | Code::NotReady) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    /// A token that is set if `held` is taken from the shift, or all agents are to end.
    pub fn watch(&self, job: &Job<'_>, held: &Held) -> Cancel {
        let withdrawn = job.crew.dismissal();
        lock(&self.watched).insert(held.task.clone(), (held.execution.clone(), withdrawn.clone()));
        withdrawn
    }

    /// Ends the agents whose tasks a person has cancelled or revised.
    pub fn withdraw_lost_tasks(&self, job: &Job<'_>) -> Result<()> {
        let watched = lock(&self.watched).clone();
        for (task, (execution, withdrawn)) in watched {
            if job.queue.history(&job.caller, &task)?.task.execution != Some(execution) {
                withdrawn.cancel();
            }
        }
        Ok(())
    }

    pub fn has_ready_task(&self, job: &Job<'_>) -> Result<bool> {
        Ok(first_ready(job, &BTreeSet::new())?.is_some())
    }

    pub fn note_if_waiting(&self, job: &Job<'_>, id: &TaskId) -> Result<()> {
        let task = job.queue.history(&job.caller, id)?.task;
        if task.state == State::Review || task.needs_person.is_some() {
            self.desk().waiting.insert(task.id);
        }
        Ok(())
    }

    fn choose(&self, job: &Job<'_>) -> Result<Option<InHand<'_>>> {
        let mut desk = self.desk();
        while job.crew.stopped().is_none() {
            if let Some(task) = first_ready(job, &desk.in_hand)? {
                if !job.crew.can_afford_a_turn() || too_many_wait(job, &mut desk)? {
                    break;
                }
                desk.in_hand.insert(task.clone());
                return Ok(Some(InHand { dispatcher: self, task }));
            }
            if desk.in_hand.is_empty() && !recovery::others_may_free_a_task(job)? {
                if self.has_ready_task(job)? {
                    continue;
                }
                break;
            }
            job.show("waiting for a ready task");
            desk = self
                .let_go
                .wait_timeout(desk, LOOK_AGAIN)
                .unwrap_or_else(PoisonError::into_inner)
                .0;
        }
        Ok(None)
    }

    fn desk(&self) -> MutexGuard<'_, Desk> {
        lock(&self.desk)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Drop for InHand<'_> {
    fn drop(&mut self) {
        lock(&self.dispatcher.watched).remove(&self.task);
        self.dispatcher.desk().in_hand.remove(&self.task);
        self.dispatcher.let_go.notify_all();
    }
}

fn first_ready(job: &Job<'_>, in_hand: &BTreeSet<TaskId>) -> Result<Option<TaskId>> {
    let options = job.crew.options;
    let is_free = |id: &&TaskId| !in_hand.contains(id);
    for id in options.named.iter().filter(is_free) {
        if job.queue.history(&job.caller, id)?.task.is_ready() {
            return Ok(Some(id.clone()));
        }
    }
    if !options.named.is_empty() {
        return Ok(None);
    }
    let limit = Some(in_hand.len() as u32 + 1);
    let request =
        Request { ready: Some(true), label: options.label.clone(), limit, ..Request::default() };
    let ready = job.queue.list(&job.caller, request)?.tasks;
    Ok(ready.iter().map(|task| &task.id).find(is_free).cloned())
}

fn too_many_wait(job: &Job<'_>, desk: &mut Desk) -> Result<bool> {
    let most = job.crew.options.max_waiting;
    if desk.waiting.len() >= most {
        desk.waiting = &waiting_tasks(job)? - &desk.in_hand;
    }
    if desk.waiting.len() >= most {
        job.crew.stop(StopReason::Waiting, None);
    }
    Ok(desk.waiting.len() >= most)
}

fn waiting_tasks(job: &Job<'_>) -> Result<BTreeSet<TaskId>> {
    let waiting = report::waiting(job.queue, &job.caller)?;
    Ok(waiting.into_iter().map(|task| task.id).collect())
}

/// The tasks in `state`.
pub fn in_state(job: &Job<'_>, state: State) -> Result<Vec<Summary>> {
    queue::all(job.queue, &job.caller, Request { state: Some(state), ..Request::default() })
}
