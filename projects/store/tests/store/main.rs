//! The store against real databases.

mod files;
mod jobs;
mod transactions;

use tempfile::TempDir;
use whetstone_store::Store;
use whetstone_workspace::{State, Workspace};

/// An empty state directory, whose path needs escaping in a URI.
struct Scratch {
    state: State,
    _dir: TempDir,
}

impl Scratch {
    fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let home = dir.path().join("é 100%?#");
        let state = Workspace::at(dir.path()).unwrap().with_state_home(&home).state().unwrap();
        Self { state, _dir: dir }
    }

    /// A store with a table `notes` for tests to write in.
    fn store(&self) -> Store {
        let store = Store::open(&self.state).unwrap();
        let table = "CREATE TABLE IF NOT EXISTS notes (id BIGINT PRIMARY KEY, text TEXT)";
        store.write(|tx| tx.execute(table, ())).unwrap();
        store
    }
}

fn notes(store: &Store) -> Vec<String> {
    store.read(|tx| tx.values("SELECT text FROM notes ORDER BY id", ())).unwrap()
}
