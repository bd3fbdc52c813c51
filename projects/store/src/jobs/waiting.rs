//! Waiting for a job, wherever it runs.

use std::time::{Duration, Instant};

use serde::Deserialize;
use whetstone_core::{Caller, Result};

use super::Queue;
use crate::{Store, Timestamp, Transaction};

/// How often a runner looks whether its job is still wanted, and a waiter whether it has ended.
pub(super) const TICK: Duration = Duration::from_millis(100);

pub(super) const STANDING: &str = "SELECT key, lease, leased_until, note FROM jobs WHERE kind = $1";

/// Where a job stood when the wait for it was over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It was settled or cancelled, or never existed. The feature's own records say which.
    Ended,
    /// It goes on.
    Running,
}

#[derive(Deserialize)]
pub(super) struct Standing {
    pub key: String,
    pub lease: Option<String>,
    pub leased_until: Timestamp,
    note: Option<String>,
}

impl<Payload> Queue<Payload> {
    /// As [`Runner::wait`](super::Runner::wait), for a job that only other machines can do.
    pub fn wait(&self, store: &Store, key: &str, caller: &Caller, wait_s: u64) -> Result<Status> {
        // Many may wait on one database, so a long wait looks less often.
        let began = Instant::now();
        let pause = || {
            std::thread::sleep((began.elapsed() / 4).clamp(TICK, Duration::from_secs(1)));
            Ok(())
        };
        self.watch(store, key, caller, wait_s, |_, _| Ok(()), pause)
    }

    pub(super) fn watch(
        &self,
        store: &Store,
        key: &str,
        caller: &Caller,
        wait_s: u64,
        on_sight: impl Fn(&Standing, Timestamp) -> Result<()>,
        pause: impl Fn() -> Result<()>,
    ) -> Result<Status> {
        let (deadline, mut reported) = (caller.deadline(wait_s), None);
        loop {
            let found = store.read(|tx| Ok((self.standing(tx, key, "")?, tx.now())))?;
            let (Some(job), now) = found else { return Ok(Status::Ended) };
            on_sight(&job, now)?;
            if job.note != reported {
                reported = job.note.inspect(|note| caller.report(note));
            }
            if caller.cancel.is_cancelled() || deadline.is_some_and(|end| Instant::now() >= end) {
                return Ok(Status::Running);
            }
            pause()?;
        }
    }

    pub(super) fn standing(
        &self,
        tx: &Transaction,
        key: &str,
        locking: &str,
    ) -> Result<Option<Standing>> {
        tx.row(&format!("{STANDING} AND key = $2 {locking}"), (&self.kind, key))
    }
}
