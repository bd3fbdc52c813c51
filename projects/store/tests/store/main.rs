//! The store against real databases.

#[macro_use]
extern crate whetstone_testkit;

mod files;
mod jobs;
mod repairs;
mod statements;
mod transactions;

use tempfile::TempDir;
use whetstone_core::{Result, State, Workspace};
use whetstone_store::Store;
use whetstone_testkit::WithStore;

/// An empty state directory, whose path needs escaping in a URI, and perhaps an empty database.
struct Scratch {
    state: State,
    database: Option<String>,
    _dir: TempDir,
}

impl WithStore for Scratch {
    fn with_store(database: Option<String>) -> Self {
        Self { database, ..Self::new() }
    }
}

impl Scratch {
    fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let home = dir.path().join("é 100%?#");
        let state = Workspace::at(dir.path()).unwrap().with_state_home(&home).state().unwrap();
        Self { state, database: None, _dir: dir }
    }

    fn open(&self) -> Result<Store> {
        self.database.as_deref().map_or_else(|| Store::open(&self.state), Store::connect)
    }

    /// A store with a table `notes` for tests to write in.
    fn store(&self) -> Store {
        let store = self.open().unwrap();
        let table = "CREATE TABLE IF NOT EXISTS notes (id BIGINT PRIMARY KEY, text TEXT)";
        store.write(|tx| tx.execute(table, ())).unwrap();
        store
    }
}

fn notes(store: &Store) -> Vec<String> {
    store.read(|tx| tx.values("SELECT text FROM notes ORDER BY id", ())).unwrap()
}
