//! Waiting for a job, wherever it runs.

use std::time::{Duration, Instant};

use serde::Deserialize;
use whetstone_core::{Caller, Result};

use super::queue::Queue;
use crate::store::Store;
use crate::timestamp::Timestamp;
use crate::transaction::Transaction;

/// How often a runner looks whether its job is still wanted, and a waiter whether it has ended.
pub(super) const TICK: Duration = Duration::from_millis(100);

/// Where a job stood when the wait for it was over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It was settled or cancelled, or never existed. The feature's own records say which.
    Ended,
    /// It goes on.
    Running,
}

#[derive(Deserialize)]
pub(super) struct JobRow {
    pub key: String,
    pub lease: Option<String>,
    pub leased_until: Timestamp,
    note: Option<String>,
}

impl<P> Queue<P> {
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
        on_sight: impl Fn(&JobRow, Timestamp) -> Result<()>,
        pause: impl Fn() -> Result<()>,
    ) -> Result<Status> {
        let (deadline, mut reported) = (caller.deadline(wait_s), None);
        loop {
            let found = store.read(|tx| Ok((self.row_of(tx, key)?, tx.now())))?;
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

    /// Whether the job `key` has yet to end, and nobody has a lease on it.
    pub fn is_unleased(&self, tx: &Transaction, key: &str) -> Result<bool> {
        Ok(self.row_of(tx, key)?.is_some_and(|job| job.leased_until <= tx.now()))
    }

    pub(super) fn row_of(&self, tx: &Transaction, key: &str) -> Result<Option<JobRow>> {
        let sql = "SELECT key, lease, leased_until, note FROM jobs WHERE kind = $1 AND key = $2 FOR UPDATE";
        tx.row(sql, (&self.kind, key))
    }
}
