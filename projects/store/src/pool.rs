//! A bounded set of connections, which are opened as they are needed.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::connection::Connection;

/// PostgreSQL allows a hundred connections by default, and a team has several servers.
const SIZE: usize = 10;

#[derive(Default)]
pub(crate) struct Pool {
    places: Mutex<Places>,
    freed: Condvar,
}

#[derive(Default)]
struct Places {
    idle: Vec<Box<dyn Connection>>,
    taken: usize,
}

/// The right to one connection. What it holds when it is dropped goes back to the pool.
pub(crate) struct Place<'a> {
    pool: &'a Pool,
    pub connection: Option<Box<dyn Connection>>,
}

impl Pool {
    /// Waits for a place, which is empty if no connection is idle.
    pub fn take(&self) -> Place<'_> {
        let waited = self.freed.wait_while(self.places(), |places| places.taken == SIZE);
        let mut places = waited.unwrap_or_else(PoisonError::into_inner);
        places.taken += 1;
        Place { pool: self, connection: places.idle.pop() }
    }

    fn places(&self) -> MutexGuard<'_, Places> {
        self.places.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let mut places = self.pool.places();
        places.idle.extend(self.connection.take());
        places.taken -= 1;
        self.pool.freed.notify_one();
    }
}
