//! Going on from where a shift of this clone died, without waiting for its leases.

use whetstone_core::files::Lock;
use whetstone_core::{Code, Result};
use whetstone_tasks::history::History;
use whetstone_tasks::list::{Request, Summary};
use whetstone_tasks::{State, TaskId};

use super::dispatch::in_state;
use super::{Job, review};
use crate::journal::{self, Entry, Folder};

/// Gives back the tasks that dead shifts held, and finishes the verifications that they began.
pub fn settle_claims(job: &Job<'_>) -> Result<()> {
    // In this order, a task that moves on meanwhile is still met.
    for state in [State::Verifying, State::Claimed, State::Review] {
        for (task, shift) in left_by_the_dead(job, state)? {
            let history = job.queue.history(&job.caller, &task)?;
            let live = history.live().filter(|it| it.holder.ends_with(&shift.actor()));
            let Some(execution) = live else { continue };
            if !execution.is_left {
                job.crew.observer.event(&format!("{task} was left by the shift {}", shift.id));
                match job.queue.leave(&job.caller, &execution.id) {
                    // Its lease has run out, or another shift was quicker.
                    Err(error) if error.code == Code::LeaseLost => {}
                    outcome => outcome?,
                }
            }
            if state == State::Verifying {
                job.show(&format!("{task} being judged"));
                job.crew.journal.add(Entry::Took { task: task.clone() })?;
                job.queue.wait(&job.caller, &task)?;
            }
        }
    }
    Ok(())
}

/// Has the candidates reviewed whose shifts ended before their reviewer had its turn.
pub fn finish_reviews(job: &Job<'_>) -> Result<()> {
    let _lock = lock(job)?;
    let shifts = Folder::all(&job.crew.workspace.state()?);
    for (task, _) in left_by_the_dead(job, State::Review)? {
        let history = job.queue.history(&job.caller, &task)?;
        if !was_reviewed(&shifts, &history)? && job.crew.options.covers(&history.task) {
            job.crew.journal.add(Entry::Took { task })?;
            review::have_reviewed(job, &history, &job.crew.dismissal())?;
        }
    }
    Ok(())
}

/// Whether another shift is at work on tasks for which others may be waiting.
pub fn others_may_free_a_task(job: &Job<'_>) -> Result<bool> {
    settle_claims(job)?;
    let label = job.crew.options.label.clone();
    let open = Request { state: Some(State::Open), label, ..Request::default() };
    let open = crate::queue::all(job.queue, &job.caller, open)?;
    let named = &job.crew.options.named;
    let needs: Vec<_> = open
        .iter()
        .filter(|task| named.is_empty() || named.contains(&task.id))
        .flat_map(|task| &task.blocked_by)
        .collect();
    let is_needed = |task: &Summary| {
        needs.contains(&&task.id) && task.holder.as_deref().is_some_and(journal::is_a_shift)
    };
    Ok(in_state(job, State::Claimed)?.iter().any(is_needed)
        || in_state(job, State::Verifying)?.iter().any(is_needed))
}

/// Two shifts that start together must not both review one candidate.
fn lock(job: &Job<'_>) -> Result<Lock> {
    Lock::acquire(&journal::home(&job.crew.workspace.state()?).join("recovery.lock"))
}

fn left_by_the_dead(job: &Job<'_>, state: State) -> Result<Vec<(TaskId, Folder)>> {
    let home = job.crew.workspace.state()?;
    let with_shift = |task: Summary| {
        let shift = Folder::of_actor(&home, task.holder.as_deref()?)?;
        (!shift.is_running()).then_some((task.id, shift))
    };
    Ok(in_state(job, state)?.into_iter().filter_map(with_shift).collect())
}

fn was_reviewed(shifts: &[Folder], history: &History) -> Result<bool> {
    let latest = history.latest().map(|(_, attempt)| attempt.number);
    for shift in shifts.iter().rev() {
        let is_it = |line: journal::Line| matches!(line.entry, Entry::Reviewed { task, attempt } if task == history.task.id && Some(attempt) == latest);
        if shift.lines()?.any(is_it) {
            return Ok(true);
        }
    }
    Ok(false)
}
