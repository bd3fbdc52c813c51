//! Choosing the next task, and deciding that there is none.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use whetstone_core::{Cancel, Code, Result};
use whetstone_tasks::{ExecutionId, State, TaskId};

use super::idle::IdleTasks;
use super::job::Job;
use super::landings::Landings;
use super::recovery;
use crate::journal::entry::Entry;
use crate::queue::Held;
use crate::report::tasks::waiting;
use crate::stop::StopReason;

/// How often an idle job looks for tasks that others have added or made ready.
const LOOK_AGAIN: Duration = Duration::from_millis(500);

pub struct Dispatcher {
    pub idle: IdleTasks,
    pub landings: Landings,
    desk: Mutex<Desk>,
    /// Signalled when a job lets go of a task, which may have made others ready.
    let_go: Condvar,
    /// For each task in hand, its claim and what ends its agent.
    watched: Mutex<BTreeMap<TaskId, (ExecutionId, Cancel)>>,
}

struct Desk {
    in_hand: Vec<TaskId>,
    /// The tasks that were waiting for a person when last seen.
    waiting: BTreeSet<TaskId>,
}

/// Keeps other jobs off a task, and keeps them from ending, until it is dropped.
pub struct InHand<'a> {
    dispatcher: &'a Dispatcher,
    task: TaskId,
}

impl Dispatcher {
    pub fn new(job: &Job<'_>) -> Result<Self> {
        let desk = Desk { in_hand: Vec::new(), waiting: waiting_tasks(job)? };
        Ok(Self {
            idle: IdleTasks::default(),
            landings: Landings::default(),
            desk: Mutex::new(desk),
            let_go: Condvar::new(),
            watched: Mutex::default(),
        })
    }

    /// Claims the best ready task. If there is none, waits as long as running work may unblock one.
    pub fn next(&self, job: &Job<'_>) -> Result<Option<(Held, InHand<'_>)>> {
        while let Some(in_hand) = self.choose(job)? {
            self.landings.land_waiting(job)?;
            job.show(&format!("{}: setting up its workspace", in_hand.task));
            let (task, branch) = (&in_hand.task, &job.crew.options.branch);
            match job.following(task, |caller| job.queue.claim(caller, task, branch)) {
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
        let cancel = job.crew.agent_cancel();
        lock(&self.watched).insert(held.task.clone(), (held.execution.clone(), cancel.clone()));
        cancel
    }

    /// Ends the agents whose tasks a person has cancelled or revised.
    pub fn end_agents_of_lost_tasks(&self, job: &Job<'_>) -> Result<()> {
        let watched = lock(&self.watched).clone();
        for (task, (execution, cancel)) in watched {
            if job.history(&task)?.task.execution != Some(execution) {
                cancel.cancel();
            }
        }
        Ok(())
    }

    pub fn note_if_waiting(&self, job: &Job<'_>, id: &TaskId) -> Result<()> {
        let task = job.history(id)?.task;
        if task.state == State::Review || task.needs_person.is_some() {
            self.desk().waiting.insert(task.id);
        }
        Ok(())
    }

    fn choose(&self, job: &Job<'_>) -> Result<Option<InHand<'_>>> {
        let mut desk = self.desk();
        while job.crew.stopped().is_none() {
            desk.waiting.extend(self.idle.take_set_aside());
            if let Some(task) = job.first_ready(&desk.in_hand)? {
                if !job.crew.can_afford_a_turn() || too_many_wait(job, &mut desk)? {
                    break;
                }
                desk.in_hand.push(task.clone());
                return Ok(Some(InHand { dispatcher: self, task }));
            }
            if desk.in_hand.is_empty() {
                // Before any wait, since another shift may be waiting for these.
                self.idle.settle(job)?;
            }
            if desk.in_hand.is_empty()
                && !recovery::others_may_free_a_task(job)?
                && !job.queue.expects_more()?
            {
                // Another shift may have finished that task just now.
                if job.first_ready(&[])?.is_some() {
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
        self.dispatcher.desk().in_hand.retain(|task| *task != self.task);
        self.dispatcher.let_go.notify_all();
    }
}

fn too_many_wait(job: &Job<'_>, desk: &mut Desk) -> Result<bool> {
    let most = job.crew.options.max_waiting;
    if desk.waiting.len() >= most {
        desk.waiting = waiting_tasks(job)?;
        desk.waiting.retain(|task| !desk.in_hand.contains(task));
    }
    if desk.waiting.len() >= most {
        job.crew.stop(StopReason::Waiting);
    }
    Ok(desk.waiting.len() >= most)
}

fn waiting_tasks(job: &Job<'_>) -> Result<BTreeSet<TaskId>> {
    Ok(waiting(job.queue, job.caller)?.into_iter().map(|task| task.id).collect())
}
