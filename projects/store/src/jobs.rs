//! Work that may outlast a call, or the server that began it.
//!
//! A job is a row for as long as it has not ended. Whoever runs it holds a lease; when that lapses
//! another may take the job, and the first one's result is refused. The row goes in the same
//! transaction in which the feature records the result, so a job is settled exactly once.
//!
//! [`Queue`] is the table, and [`Runner`] does its jobs in this process.

mod runner;
mod waiting;

use std::marker::PhantomData;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use whetstone_core::{Code, Error, Result};

use crate::{Json, Transaction};
pub use runner::{Attempt, Runner, Work};
pub use waiting::Status;

/// A job that has lost this many runners may be what kills them.
const MAX_ATTEMPTS: u32 = 10;

/// The jobs of one kind, each with a key of its own.
pub struct Queue<Payload> {
    kind: String,
    payload: PhantomData<fn() -> Payload>,
}

/// The right to do one job and to give its result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease {
    /// The job.
    pub key: String,
    /// Tells this attempt from every other.
    pub token: String,
}

/// A job that has just been leased.
pub struct Leased<Payload> {
    /// What to renew and finish it with.
    pub lease: Lease,
    /// What it was started with.
    pub payload: Payload,
    /// If set, the job has been tried too often: settle it with this instead of doing it.
    pub hopeless: Option<Error>,
}

impl<Payload: Serialize + DeserializeOwned> Queue<Payload> {
    /// The queue named `kind`.
    pub fn new(kind: impl Into<String>) -> Self {
        Self { kind: kind.into(), payload: PhantomData }
    }

    /// Adds a job, unless one with this key has yet to end. Tells whether it did.
    pub fn start(&self, tx: &Transaction, key: &str, payload: &Payload) -> Result<bool> {
        let sql = "INSERT INTO jobs (kind, key, payload, leased_until) VALUES ($1, $2, $3, $4)
                   ON CONFLICT DO NOTHING";
        Ok(tx.execute(sql, (&self.kind, key, Json(payload), tx.now()))? == 1)
    }

    /// What a job that has yet to end was started with.
    pub fn payload(&self, tx: &Transaction, key: &str) -> Result<Option<Payload>> {
        let sql = "SELECT payload FROM jobs WHERE kind = $1 AND key = $2";
        Ok(tx.value(sql, (&self.kind, key))?.map(|Json(payload)| payload))
    }

    /// Ends a job without a result, and tells whether there was one. Its runner stops shortly.
    pub fn cancel(&self, tx: &Transaction, key: &str) -> Result<bool> {
        Ok(tx.execute("DELETE FROM jobs WHERE kind = $1 AND key = $2", (&self.kind, key))? == 1)
    }

    /// Leases, for `span`, the oldest job that nobody holds.
    pub fn lease_next(&self, tx: &Transaction, span: Duration) -> Result<Option<Leased<Payload>>> {
        let sql = "SELECT key FROM jobs WHERE kind = $1 AND leased_until <= $2
                   ORDER BY seq LIMIT 1 FOR UPDATE SKIP LOCKED";
        let key: Option<String> = tx.value(sql, (&self.kind, tx.now()))?;
        key.map(|key| self.lease(tx, key, span)).transpose()
    }

    /// Extends a lease to `span` from now, with a note for those who wait. False if it is lost.
    pub fn renew(
        &self,
        tx: &Transaction,
        lease: &Lease,
        span: Duration,
        note: Option<&str>,
    ) -> Result<bool> {
        let sql = "UPDATE jobs SET leased_until = $4, note = coalesce($5, note)
                   WHERE kind = $1 AND key = $2 AND lease = $3";
        let note = note.map(|note| note.replace('\0', ""));
        Ok(tx.execute(sql, (&self.kind, &lease.key, &lease.token, tx.now() + span, note))? == 1)
    }

    /// Ends a job and gives its payload, for the caller to record the result in the same
    /// transaction. `None` if the lease is lost, and then the result must be dropped.
    pub fn finish(&self, tx: &Transaction, lease: &Lease) -> Result<Option<Payload>> {
        let sql = "DELETE FROM jobs WHERE kind = $1 AND key = $2 AND lease = $3 RETURNING payload";
        Ok(tx.value(sql, (&self.kind, &lease.key, &lease.token))?.map(|Json(payload)| payload))
    }

    /// Leases a job whose row the caller has locked.
    fn lease(&self, tx: &Transaction, key: String, span: Duration) -> Result<Leased<Payload>> {
        let token = uuid::Uuid::new_v4().simple().to_string();
        let sql =
            "UPDATE jobs SET lease = $3, leased_until = $4, attempts = attempts + 1, note = NULL
                   WHERE kind = $1 AND key = $2 RETURNING payload, attempts";
        let (Json(payload), attempts): (_, u32) = tx
            .row(sql, (&self.kind, &key, &token, tx.now() + span))?
            .ok_or_else(|| Error::internal("a locked job has gone"))?;
        let hopeless = (attempts > MAX_ATTEMPTS).then(|| {
            let message = format!("the job was begun {MAX_ATTEMPTS} times, and never finished.");
            Error::new(Code::JobAbandoned, message)
        });
        Ok(Leased { lease: Lease { key, token }, payload, hopeless })
    }
}
