//! Doing jobs on threads of this process, and waiting for them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use whetstone_core::files::{self, Lock};
use whetstone_core::{Caller, Cancel, Error, Result, State};

use super::queue::{Lease, Leased, Payload, Queue};
use super::waiting::{JobRow, Status, TICK};
use crate::store::Store;
use crate::timestamp::Timestamp;
use crate::transaction::Transaction;

/// Others wait this long only for a runner that hangs. When one dies, its lock is freed at once.
const LEASE: Duration = Duration::from_secs(60);
const RENEW_EVERY: Duration = Duration::from_secs(10);

/// How a feature does one kind of job.
pub trait Work: Send + Sync + 'static {
    /// All that is needed to do the job, in any process.
    type Payload: Payload;
    /// What doing it gives.
    type Output;

    /// Does the job. After a crash this is called again, so it must not count on running once.
    fn run(&self, payload: &Self::Payload, attempt: &Attempt) -> Result<Self::Output>;

    /// Records what came of the job `key`, in the transaction that ends it. A job that was cancelled or
    /// went to another runner is not settled. If this fails, the job is done again.
    fn settle(&self, tx: &Transaction, key: &str, outcome: &Result<Self::Output>) -> Result<()>;
}

/// The running side of a job.
#[derive(Default)]
pub struct Attempt {
    /// Set when the job is no longer wanted from this runner.
    pub cancel: Cancel,
    note: Mutex<Option<String>>,
}

impl Attempt {
    /// Tells those who wait, in any process, what is being done now.
    pub fn report(&self, note: &str) {
        *self.note.lock().unwrap_or_else(PoisonError::into_inner) = Some(note.to_owned());
    }

    /// The last note, if it has not been taken yet.
    pub fn take_note(&self) -> Option<String> {
        self.note.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

/// Does the jobs of one queue. All its runners must share a state directory: each holds a lock
/// there while it works, which the system frees the moment that it dies.
pub struct Runner<W: Work>(Arc<Shared<W>>);

struct Shared<W: Work> {
    store: Store,
    queue: Queue<W::Payload>,
    locks: PathBuf,
    work: W,
}

impl<W: Work> Runner<W> {
    /// A runner for the jobs named `kind`. It does none until it is asked to.
    pub fn new(store: &Store, state: &State, kind: impl Into<String>, work: W) -> Self {
        let (queue, locks) = (Queue::new(kind), state.dir().join("jobs"));
        Self(Arc::new(Shared { store: store.clone(), queue, locks, work }))
    }

    /// Where to start and cancel its jobs.
    pub fn queue(&self) -> &Queue<W::Payload> {
        &self.0.queue
    }

    /// Waits for a job until it ends, [`Caller::deadline`] comes or the caller gives up; the job
    /// goes on in the last two cases. If nobody is doing it, or its runner dies, it is done here.
    pub fn wait(&self, key: &str, caller: &Caller, wait_s: u64) -> Result<Status> {
        let (ended, ending) = mpsc::channel();
        let adopt = |job: &JobRow, now| match self.0.is_orphan(job, now)? {
            true => self.adopt(key, ended.clone()),
            false => Ok(()),
        };
        let pause = || ending.recv_timeout(TICK).unwrap_or(Ok(()));
        self.0.queue.watch(&self.0.store, key, caller, wait_s, adopt, pause)
    }

    /// Takes up every job that nobody is doing, without waiting for any.
    pub fn resume_orphans(&self) -> Result<()> {
        let sql = "SELECT key, lease, leased_until, note FROM jobs WHERE kind = $1";
        let all = |tx: &Transaction| Ok((tx.rows(sql, [&self.0.queue.kind])?, tx.now()));
        let (jobs, now): (Vec<JobRow>, _) = self.0.store.read(all)?;
        for job in jobs {
            if self.0.is_orphan(&job, now)? {
                self.adopt(&job.key, mpsc::channel().0)?;
            }
        }
        Ok(())
    }

    /// Whether the job `key` has yet to end, and nobody is doing it.
    pub fn is_orphan(&self, tx: &Transaction, key: &str) -> Result<bool> {
        let job = self.0.queue.row_of(tx, key)?;
        job.map_or(Ok(false), |job| self.0.is_orphan(&job, tx.now()))
    }

    /// Starts a thread for a job unless another runner gets there first.
    fn adopt(&self, key: &str, ended: Sender<Result<()>>) -> Result<()> {
        let shared = self.0.clone();
        let taken = shared.store.write(|tx| match shared.queue.row_of(tx, key)? {
            Some(job) if shared.is_orphan(&job, tx.now())? => {
                let leased = shared.queue.lease(tx, job.key, LEASE)?;
                Ok(Some((Lock::acquire(&shared.locks.join(&leased.lease.token))?, leased)))
            }
            _ => Ok(None),
        })?;
        let Some((lock, leased)) = taken else { return Ok(()) };
        std::thread::spawn(move || {
            let lock_file = shared.locks.join(&leased.lease.token);
            let key = leased.lease.key.clone();
            let outcome = shared.complete(leased).and(files::remove(&lock_file));
            drop(lock);
            // Settling a job may have started a follow-up job under the same key.
            let runner = Self(shared);
            let has_follow_up =
                outcome.is_ok() && runner.0.store.read(|tx| runner.is_orphan(tx, &key)) == Ok(true);
            if has_follow_up && runner.adopt(&key, ended.clone()).is_ok() {
                return;
            }
            if let Err(mpsc::SendError(Err(error))) = ended.send(outcome) {
                tracing::warn!(
                    "the result of a job could not be saved, so it will run again: {error}"
                );
            }
        });
        Ok(())
    }
}

impl<W: Work> Shared<W> {
    fn is_orphan(&self, job: &JobRow, now: Timestamp) -> Result<bool> {
        let Some(token) = job.lease.as_ref().filter(|_| job.leased_until > now) else {
            return Ok(true);
        };
        let lock_file = self.locks.join(token);
        match Lock::try_acquire(&lock_file)? {
            Some(_unheld) => files::remove(&lock_file).map(|()| true),
            None => Ok(false),
        }
    }

    fn complete(&self, Leased { lease, payload }: Leased<W::Payload>) -> Result<()> {
        let attempt = Attempt::default();
        let (working, finished) = mpsc::channel();
        let outcome = std::thread::scope(|scope| {
            scope.spawn(|| self.keep_lease(&lease, &attempt, finished));
            let _working = working;
            let _span =
                tracing::info_span!("job", kind = self.queue.kind, key = lease.key).entered();
            let payload = payload?;
            catch_unwind(AssertUnwindSafe(|| self.work.run(&payload, &attempt)))
                .unwrap_or_else(|_| Err(Error::internal("a job panicked")))
        });
        self.store.write(|tx| match self.queue.finish(tx, &lease)? {
            true => self.work.settle(tx, &lease.key, &outcome),
            false => Ok(()),
        })
    }

    /// Renews a lease until `finished` closes, and cancels the attempt if the lease is lost.
    fn keep_lease(&self, lease: &Lease, attempt: &Attempt, finished: Receiver<()>) {
        let mut renewed = Instant::now();
        while finished.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            let note = attempt.take_note();
            let held = if note.is_some() || renewed.elapsed() >= RENEW_EVERY {
                renewed = Instant::now();
                self.store.write(|tx| self.queue.renew(tx, lease, LEASE, note.as_deref()))
            } else {
                let job = self.store.read(|tx| self.queue.row_of(tx, &lease.key));
                job.map(|job| job.and_then(|job| job.lease).as_ref() == Some(&lease.token))
            };
            // A store that cannot be reached may come back before the job ends.
            if held == Ok(false) {
                return attempt.cancel.cancel();
            }
        }
    }
}
