//! The table of jobs, and leases on them.

use std::marker::PhantomData;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use whetstone_core::{Code, Error, Result};

use crate::transaction::{Json, Transaction};

/// If this many runners have died on one job, the job may be what kills them.
const MAX_ATTEMPTS: u32 = 10;

/// The field of a stored payload that holds its version. One without it is of version 1.
const VERSION_FIELD: &str = "payload_version";

/// All that is needed to do a job, in any process. It is stored as a JSON object.
pub trait Payload: Serialize + DeserializeOwned + Send {
    /// Raise this when an older Whetstone would misread the payload. Earlier ones must still parse.
    const VERSION: u32;
}

/// The jobs of one kind, each with a key of its own.
pub struct Queue<P> {
    pub(super) kind: String,
    payload: PhantomData<fn() -> P>,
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
pub struct Leased<P> {
    /// What to renew and finish it with.
    pub lease: Lease,
    /// What it was started with. If it cannot be read, or has been tried too often, this is the
    /// error to settle it with.
    pub payload: Result<P>,
}

impl<P: Payload> Queue<P> {
    /// The queue named `kind`.
    pub fn new(kind: impl Into<String>) -> Self {
        Self { kind: kind.into(), payload: PhantomData }
    }

    /// Adds a job, unless one with this key has yet to end. Tells whether it did.
    pub fn start(&self, tx: &Transaction, key: &str, payload: &P) -> Result<bool> {
        let sql = "INSERT INTO jobs (kind, key, payload, leased_until) VALUES ($1, $2, $3, $4)
                   ON CONFLICT DO NOTHING";
        let mut stored = serde_json::to_value(payload).map_err(Error::internal)?;
        stored[VERSION_FIELD] = P::VERSION.into();
        Ok(tx.execute(sql, (&self.kind, key, Json(stored), tx.now()))? == 1)
    }

    /// Ends a job without a result, and tells whether there was one. Its runner stops shortly.
    pub fn cancel(&self, tx: &Transaction, key: &str) -> Result<bool> {
        Ok(tx.execute("DELETE FROM jobs WHERE kind = $1 AND key = $2", (&self.kind, key))? == 1)
    }

    /// Leases, for `span`, the oldest job that nobody holds.
    pub fn lease_next(&self, tx: &Transaction, span: Duration) -> Result<Option<Leased<P>>> {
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

    /// Ends a job, for the caller to record the result in the same transaction. False if the lease
    /// is lost, and then the result must be dropped.
    pub fn finish(&self, tx: &Transaction, lease: &Lease) -> Result<bool> {
        let sql = "DELETE FROM jobs WHERE kind = $1 AND key = $2 AND lease = $3";
        Ok(tx.execute(sql, (&self.kind, &lease.key, &lease.token))? == 1)
    }

    /// Leases a job whose row the caller has locked.
    pub(super) fn lease(&self, tx: &Transaction, key: String, span: Duration) -> Result<Leased<P>> {
        let token = uuid::Uuid::new_v4().simple().to_string();
        let sql =
            "UPDATE jobs SET lease = $3, leased_until = $4, attempts = attempts + 1, note = NULL
                   WHERE kind = $1 AND key = $2 RETURNING payload, attempts";
        let (stored, attempts): (String, u32) = tx
            .row(sql, (&self.kind, &key, &token, tx.now() + span))?
            .ok_or_else(|| Error::internal("a locked job disappeared"))?;
        let payload = if attempts > MAX_ATTEMPTS {
            let message = format!(
                "the job was started {MAX_ATTEMPTS} times and never finished. Submit the work again."
            );
            Err(Error::new(Code::JobAbandoned, message))
        } else {
            read_payload(&stored).map_err(|cause| {
                let message = format!("the stored job cannot be read: {cause}. Submit again.");
                Error::new(Code::JobUnreadable, message)
            })
        };
        Ok(Leased { lease: Lease { key, token }, payload })
    }
}

fn read_payload<P: Payload>(stored: &str) -> serde_json::Result<P> {
    let fields: serde_json::Value = serde_json::from_str(stored)?;
    if fields[VERSION_FIELD].as_u64().is_some_and(|version| version > P::VERSION.into()) {
        return Err(serde::de::Error::custom("a newer Whetstone started it"));
    }
    serde_json::from_value(fields)
}
