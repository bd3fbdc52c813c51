//! Landing the tasks that were accepted while someone had the landing branch checked out.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use whetstone_core::{Code, Result};
use whetstone_tasks::TaskId;

use super::job::Job;
use crate::journal::entry::Entry;
use crate::stop::{Stop, StopReason};

/// How long a shift with nothing else to do waits for a person to leave the branch. They may have
/// gone to bed, and the report should not wait until the morning.
const PATIENCE: Duration = Duration::from_mins(10);
const LOOK_AGAIN: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Landings {
    /// The tasks whose merge has conflicted or failed. Only a person can help those.
    refused: Mutex<BTreeSet<TaskId>>,
}

impl Landings {
    /// Lands the tasks that wait. False if some cannot land yet, because the branch is checked out.
    pub fn land_waiting(&self, job: &Job<'_>) -> Result<bool> {
        let (crew, branch) = (job.crew, &job.crew.options.branch);
        let mut refused = self.refused.lock().unwrap_or_else(PoisonError::into_inner);
        for task in job.queue.waiting_to_land(branch)? {
            if refused.contains(&task) {
                continue;
            }
            if job.queue.judge().repository().is_checked_out(branch)? {
                return Ok(false);
            }
            job.show(&format!("{task}: landing"));
            match job.queue.land(job.caller, &task, branch) {
                Ok(()) => {
                    crew.observer.event(&format!("{task} landed"));
                    crew.journal.add(Entry::Took { task })?;
                }
                Err(error) if error.code == Code::BranchCheckedOut => return Ok(false),
                Err(error) if job.caller.cancel.is_cancelled() => return Err(error),
                Err(error) => {
                    let text = format!("{task} could not land: {error}");
                    crew.observer.event(&text);
                    crew.journal.add(Entry::Notice { text })?;
                    refused.insert(task);
                }
            }
        }
        Ok(true)
    }

    /// The same at the end of a shift, which waits a while for the branch to be left.
    pub fn finish(&self, job: &Job<'_>) -> Result<()> {
        let (crew, branch, began) = (job.crew, &job.crew.options.branch, Instant::now());
        let is_interrupted = || job.caller.cancel.is_cancelled();
        if is_interrupted() || self.land_waiting(job)? || crew.stopped().is_some() {
            return Ok(());
        }
        let minutes = PATIENCE.as_secs() / 60;
        crew.observer
            .event(&format!("Waiting up to {minutes} min for you to switch away from {branch}"));
        job.show(&format!("waiting for {branch}"));
        while crew.stopped().is_none() {
            std::thread::sleep(LOOK_AGAIN);
            if !job.queue.judge().repository().is_checked_out(branch)? && self.land_waiting(job)? {
                break;
            }
            if began.elapsed() >= PATIENCE {
                let detail =
                    format!("{branch} is checked out, so accepted tasks cannot land on it.");
                crew.stop(Stop::new(StopReason::Waiting, detail));
            }
        }
        Ok(())
    }
}
