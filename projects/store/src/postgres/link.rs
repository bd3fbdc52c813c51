//! One connection to PostgreSQL, on which every wait has a limit.
//!
//! The blocking driver has no such limit, so this runs the async one on a runtime of its own.

use std::cell::Cell;
use std::error::Error as _;
use std::time::Duration;

use tokio::runtime::Runtime;
use tokio::task::JoinHandle;
use tokio_postgres::Client;
use tokio_postgres::error::SqlState;
use whetstone_core::{Code, Error, Result};

use super::address::Address;

const GOODBYE_TIMEOUT: Duration = Duration::from_millis(200);

pub(super) struct Link {
    /// Dropped first, which makes the driver say goodbye to the server.
    pub client: Client,
    driver: Driver,
}

struct Driver {
    /// Taken when it is dropped.
    runtime: Option<Runtime>,
    task: Option<JoinHandle<Result<(), tokio_postgres::Error>>>,
    /// After a timeout, nobody knows what the server will do next.
    has_timed_out: Cell<bool>,
    name: String,
}

impl Link {
    pub fn open(address: &Address) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let mut driver = Driver {
            runtime: Some(runtime.map_err(Error::internal)?),
            task: None,
            has_timed_out: Cell::new(false),
            name: address.to_string(),
        };
        let connecting = address.config.connect(address.tls.clone());
        let (client, connection) = driver.wait(address.patience(), connecting)?;
        driver.task = driver.runtime.as_ref().map(|runtime| runtime.spawn(connection));
        Ok(Self { client, driver })
    }

    /// Waits at most `limit` for an answer to a request of [`Self::client`].
    pub fn wait<T>(
        &self,
        limit: Duration,
        request: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T> {
        self.driver.wait(limit, request)
    }
}

impl Driver {
    fn wait<T>(
        &self,
        limit: Duration,
        request: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T> {
        let runtime = self.runtime.as_ref().filter(|_| !self.has_timed_out.get());
        let limited = async { tokio::time::timeout(limit, request).await.ok() };
        let Some(answer) = runtime.and_then(|runtime| runtime.block_on(limited)) else {
            self.has_timed_out.set(true);
            let cause = format!("it did not answer within {} s", limit.as_secs());
            return Err(self.failure(Code::StoreUnavailable, &cause));
        };
        answer.map_err(|error| self.failure(code_of(&error), &cause_of(&error)))
    }

    fn failure(&self, code: Code, cause: &str) -> Error {
        let advice = match code {
            Code::StoreUnavailable => " Try again; the last change may or may not be stored.",
            _ => "",
        };
        Error::new(code, format!("cannot use the database {}: {cause}.{advice}", self.name))
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        let Some(runtime) = self.runtime.take() else { return };
        if let Some(task) = self.task.take() {
            let _ = runtime.block_on(async { tokio::time::timeout(GOODBYE_TIMEOUT, task).await });
        }
        // A name lookup that hangs must not be waited for.
        runtime.shutdown_background();
    }
}

fn cause_of(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(source)) => format!("{error}: {source}"),
        (None, None) => error.to_string(),
    }
}

fn code_of(error: &tokio_postgres::Error) -> Code {
    // TLS reports a certificate that it does not trust as invalid data, which a retry will not fix.
    let io = error.source().and_then(|source| source.downcast_ref::<std::io::Error>());
    let is_cut_off = io.is_some_and(|io| io.kind() != std::io::ErrorKind::InvalidData);
    match error.code() {
        Some(&SqlState::T_R_DEADLOCK_DETECTED | &SqlState::T_R_SERIALIZATION_FAILURE) => {
            Code::StoreConflict
        }
        // The error classes for a lost connection, a lack of resources, and a shutdown or start-up.
        Some(state) if ["08", "53", "57"].contains(&&state.code()[..2]) => Code::StoreUnavailable,
        None if error.is_closed() || is_cut_off => Code::StoreUnavailable,
        _ => Code::StoreFailed,
    }
}
