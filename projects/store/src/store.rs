//! Opening a store, and running transactions on it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use whetstone_core::{Code, Error, Result, State};

use crate::connection::{Access, Connection};
use crate::migrations;
use crate::pool::{self, Pool, Slot};
use crate::postgres::{Address, Postgres};
use crate::sqlite::backup::{self, Backups, Repair};
use crate::sqlite::{Files, Sqlite};
use crate::timestamp::Timestamp;
use crate::transaction::{Transaction, complete, transact};

/// How long a call waits for a database that is unreachable. This is enough for a restart.
const OUTAGE: Duration = Duration::from_secs(5);
/// How often a transaction is run again after a conflict.
const RETRIES: usize = 7;

/// A database that any number of threads and processes use at once. Clones share connections.
///
/// Every method blocks, and must not be called from async code.
#[derive(Clone)]
pub struct Store {
    source: Arc<Source>,
    pool: Pool,
}

enum Source {
    File(Files, Backups),
    ReadOnlyFile(Files),
    Server(Box<Address>),
}

impl Store {
    /// The repository's own SQLite store, which is created or migrated if need be.
    /// One from a newer Whetstone is left untouched and gives `store_too_new`, and one that has
    /// been emptied or deleted gives `state_damaged`.
    pub fn open(state: &State) -> Result<Self> {
        let files = Files::of(state);
        let first = Box::new(Sqlite::connect(&files)?);
        Self::new(Source::File(files.clone(), Backups::start(files)), Some(first))
    }

    /// A team's store in the PostgreSQL database at `url`, which is created or migrated if need be.
    pub fn connect(url: &str) -> Result<Self> {
        let source = Source::Server(Box::new(Address::parse(url)?));
        let first = source.connect()?;
        Self::new(source, Some(first))
    }

    /// The repository's SQLite store, opened so that no byte changes and no file is created. `None`
    /// unless there is one that has had the migration numbered `needs`.
    pub fn open_read_only(state: &State, needs: usize) -> Result<Option<Self>> {
        let files = Files::of(state);
        let was_created = files.was_created();
        if !was_created && files.database_inode().is_none() {
            return Ok(None);
        }
        let store = Self::new(Source::ReadOnlyFile(files.clone()), None)?;
        let version = store.read(migrations::version_of)?;
        if was_created && version == 0 {
            return Err(files.lost());
        }
        Ok((version >= needs).then_some(store))
    }

    /// Replaces the repository's SQLite store with its backup, if it is damaged or lost. Nothing is
    /// deleted, and an undamaged store is left alone. Servers that are running go on with the new one.
    pub fn repair(state: &State) -> Result<Option<Repair>> {
        let files = Files::of(state);
        let _lock = files.lock()?;
        match Self::open_read_only(state, 1).and_then(|it| it.as_ref().map_or(Ok(()), Self::check))
        {
            Err(error) if error.code == Code::StateDamaged => backup::restore(&files).map(Some),
            outcome => outcome.map(|()| None),
        }
    }

    /// The file of the repository's SQLite store.
    pub fn path(state: &State) -> PathBuf {
        Files::of(state).database
    }

    /// Whether other machines may use it too.
    pub fn is_shared(&self) -> bool {
        matches!(*self.source, Source::Server(_))
    }

    /// Reads from one unchanging view of the store.
    pub fn read<T>(&self, work: impl FnMut(&Transaction) -> Result<T>) -> Result<T> {
        self.run(Access::Read, work)
    }

    /// Changes the store: wholly and durably if `work` succeeds, and otherwise not at all.
    /// `work` must not open a transaction of its own, and may be run again after a conflict.
    pub fn write<T>(&self, work: impl FnMut(&Transaction) -> Result<T>) -> Result<T> {
        let value = self.run(Access::Write, work)?;
        if let Source::File(_, backups) = &*self.source {
            backups.note_change();
        }
        Ok(value)
    }

    /// Reads the whole store in search of damage, which gives `state_damaged`.
    pub fn check(&self) -> Result<()> {
        self.read(|tx| tx.connection.check())
    }

    fn new(source: Source, first: Slot) -> Result<Self> {
        let store = Self { source: Arc::new(source), pool: pool::new()? };
        *store.slot()? = first;
        Ok(store)
    }

    fn slot(&self) -> Result<r2d2::PooledConnection<pool::Slots>> {
        let busy = |_| {
            Error::new(
                Code::StoreUnavailable,
                "all connections to the database are in use. Try again.",
            )
        };
        self.pool.get().map_err(busy)
    }

    fn run<T>(&self, access: Access, mut work: impl FnMut(&Transaction) -> Result<T>) -> Result<T> {
        if let Source::ReadOnlyFile(files) = &*self.source {
            return Sqlite::with_read_only(files, |sqlite| transact(sqlite, access, &mut work));
        }
        let deadline = Instant::now() + OUTAGE;
        let mut slot = self.slot()?;
        let mut retries = 0;
        loop {
            // The connection leaves its slot meanwhile, so that a panic drops it mid-transaction.
            let (connection, now) = self.begin(&mut slot, access, deadline)?;
            let outcome = complete(&*connection, access, now, &mut work);
            *slot = Some(connection);
            match outcome {
                Err(error) if error.code == Code::StoreConflict && retries < RETRIES => {
                    retries += 1
                }
                outcome => return outcome,
            }
        }
    }

    /// Begins a transaction, on a new connection if the one in `slot` has died, or its
    /// file has been replaced.
    fn begin(
        &self,
        slot: &mut Slot,
        access: Access,
        deadline: Instant,
    ) -> Result<(Box<dyn Connection>, Timestamp)> {
        loop {
            let was_idle = slot.is_some();
            let connection = slot.take().map_or_else(|| self.source.connect(), Ok);
            match connection.and_then(|it| it.begin(access).map(|now| (it, now))) {
                Err(_) if was_idle => {}
                Err(error) if error.code == Code::StoreUnavailable && Instant::now() < deadline => {
                    std::thread::sleep(Duration::from_millis(100));
                }
                outcome => return outcome,
            }
        }
    }
}

impl Source {
    fn connect(&self) -> Result<Box<dyn Connection>> {
        Ok(match self {
            Self::File(files, _) | Self::ReadOnlyFile(files) => Box::new(Sqlite::reconnect(files)?),
            Self::Server(address) => Box::new(Postgres::connect(address)?),
        })
    }
}
