//! What a host's callers share with the task that follows its process.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::records::Records;
use super::session::Session;

pub struct Shared {
    pub session: Mutex<Session>,
    pub records: Arc<Mutex<Records>>,
}

impl Shared {
    pub fn session(&self) -> MutexGuard<'_, Session> {
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
