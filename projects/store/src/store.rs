//! Opening a store, and running transactions on it.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use whetstone_workspace::{Error, Result, State};

use crate::connection::{Access, Connection};
use crate::sqlite::Sqlite;
use crate::{Transaction, migrations};

/// A database that any number of threads and processes use at once. Clones share connections.
#[derive(Clone)]
pub struct Store(Arc<Pool>);

struct Pool {
    source: Source,
    idle: Mutex<Vec<Box<dyn Connection>>>,
}

enum Source {
    File(PathBuf),
    ReadOnlyFile(PathBuf),
}

impl Store {
    /// The repository's own SQLite store, which is created or migrated if need be.
    /// One from a newer Whetstone is left untouched and gives `store_too_new`.
    pub fn open(state: &State) -> Result<Self> {
        let store = Self::of(Source::File(Self::path(state)));
        store.read(|_| Ok(()))?;
        Ok(store)
    }

    /// The repository's SQLite store if it has one, opened so that no byte changes and no file is
    /// created. One that would have to be migrated first gives `store_outdated`.
    pub fn open_read_only(state: &State) -> Result<Option<Self>> {
        let path = Self::path(state);
        if !path.exists() {
            return Ok(None);
        }
        let store = Self::of(Source::ReadOnlyFile(path));
        let found = store.read(|tx| {
            let exists = tx.connection.has_table("migrations")?;
            if exists && !migrations::is_current(tx)? {
                let message = "an older Whetstone wrote the store. Any call that writes to it, or \
                               `whetstone tasks list`, brings it up to date.";
                return Err(Error::new("store_outdated", message));
            }
            Ok(exists)
        })?;
        Ok(found.then_some(store))
    }

    /// The file of the repository's SQLite store.
    pub fn path(state: &State) -> PathBuf {
        state.dir().join("store.sqlite")
    }

    /// Reads from one unchanging view of the store.
    pub fn read<T>(&self, work: impl FnMut(&Transaction) -> Result<T>) -> Result<T> {
        self.run(Access::Read, work)
    }

    /// Changes the store: wholly and durably if `work` succeeds, and otherwise not at all.
    /// `work` must not open a transaction of its own, and may be run again after a conflict.
    pub fn write<T>(&self, work: impl FnMut(&Transaction) -> Result<T>) -> Result<T> {
        self.run(Access::Write, work)
    }

    /// Reads the whole store in search of damage, which gives `state_damaged`.
    pub fn check(&self) -> Result<()> {
        self.read(|tx| tx.connection.check())
    }

    fn of(source: Source) -> Self {
        Self(Arc::new(Pool { source, idle: Mutex::default() }))
    }

    fn run<T>(&self, access: Access, mut work: impl FnMut(&Transaction) -> Result<T>) -> Result<T> {
        let path = match &self.0.source {
            Source::File(path) => path,
            Source::ReadOnlyFile(path) => {
                return Sqlite::peek(path, |sqlite| transact(sqlite, access, &mut work));
            }
        };
        let idle = self.idle().pop();
        let connection = match idle {
            Some(connection) => connection,
            None => Box::new(Sqlite::connect(path)?),
        };
        let outcome = transact(&*connection, access, work);
        self.idle().push(connection);
        outcome
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Box<dyn Connection>>> {
        self.0.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) fn transact<T>(
    connection: &dyn Connection,
    access: Access,
    work: impl FnOnce(&Transaction) -> Result<T>,
) -> Result<T> {
    let now = connection.begin(access)?;
    let outcome = work(&Transaction { connection, now });
    let outcome = outcome.and_then(|value| connection.script("COMMIT").map(|()| value));
    if outcome.is_err() {
        // This fails only where the database has ended the transaction itself.
        let _ = connection.script("ROLLBACK");
    }
    outcome
}
