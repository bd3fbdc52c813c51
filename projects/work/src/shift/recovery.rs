//! Picking up after a shift of this clone that was killed, without waiting for its leases to end.

use whetstone_core::files::Lock;
use whetstone_core::{Code, Fault, Result};
use whetstone_tasks::history::History;
use whetstone_tasks::list::Summary;
use whetstone_tasks::{State, TaskId};

use super::job::Job;
use super::review;
use crate::journal::entry::{Entry, Line};
use crate::journal::{self, Folder};

/// Releases the tasks that killed shifts held, and finishes the checks that they began.
pub fn release_claims(job: &Job<'_>) -> Result<()> {
    // In this order, a task that moves on meanwhile is still met.
    for state in [State::Verifying, State::Claimed, State::Review] {
        for (task, shift) in left_by_ended_shifts(job, state)? {
            let history = job.history(&task)?;
            let live = history.live().filter(|it| it.holder.ends_with(&shift.actor()));
            let Some(execution) = live else { continue };
            if !execution.is_left {
                let event = format!("{task} is being recovered from the killed shift {}", shift.id);
                job.crew.observer.event(&event);
                match job.queue.leave(job.caller, &execution.id) {
                    // Its lease has run out, or another shift was quicker.
                    Err(error) if error.code == Code::LeaseLost => {}
                    other => other?,
                }
            }
            if state == State::Verifying {
                job.show(&format!("{task}: running the checks"));
                job.crew.journal.add(Entry::Took { task: task.clone() })?;
                job.queue.wait(job.caller, &task)?;
            }
        }
    }
    Ok(())
}

/// Runs the reviews that earlier shifts did not get to.
pub fn finish_reviews(job: &Job<'_>) -> Result<(), Fault> {
    let state = job.crew.workspace.state()?;
    // Two shifts that start together must not both review one candidate.
    let _lock = Lock::acquire(&journal::home(&state).join("recovery.lock"))?;
    let shifts = Folder::all(&state);
    for (task, _) in left_by_ended_shifts(job, State::Review)? {
        let history = job.history(&task)?;
        if !was_reviewed(&shifts, &history)?
            && job.crew.options.filter.covers(&task, &history.task.labels)
        {
            job.crew.journal.add(Entry::Took { task })?;
            review::have_reviewed(job, &history, &job.crew.agent_cancel())?;
        }
    }
    Ok(())
}

/// Whether another shift is working on a task that one of this shift's tasks depends on.
pub fn others_may_free_a_task(job: &Job<'_>) -> Result<bool> {
    release_claims(job)?;
    let mut open = job.tasks_in(State::Open)?;
    open.retain(|task| job.crew.options.filter.covers(&task.id, &task.labels));
    let needs: Vec<_> = open.iter().flat_map(|task| &task.blocked_by).collect();
    let is_needed = |task: &Summary| {
        needs.contains(&&task.id) && task.holder.as_deref().is_some_and(journal::is_a_shift)
    };
    Ok(job.tasks_in(State::Claimed)?.iter().any(is_needed)
        || job.tasks_in(State::Verifying)?.iter().any(is_needed))
}

fn left_by_ended_shifts(job: &Job<'_>, state: State) -> Result<Vec<(TaskId, Folder)>> {
    let home = job.crew.workspace.state()?;
    let with_shift = |task: Summary| {
        let shift = Folder::of_actor(&home, task.holder.as_deref()?)?;
        (!shift.is_running()).then_some((task.id, shift))
    };
    Ok(job.tasks_in(state)?.into_iter().filter_map(with_shift).collect())
}

fn was_reviewed(shifts: &[Folder], history: &History) -> Result<bool> {
    let latest = history.latest().map(|(_, attempt)| attempt.number);
    let is_it = |line: Line| match line.entry {
        Entry::Reviewed { task, attempt } => task == history.task.id && Some(attempt) == latest,
        _ => false,
    };
    for shift in shifts.iter().rev() {
        if shift.lines()?.any(is_it) {
            return Ok(true);
        }
    }
    Ok(false)
}
