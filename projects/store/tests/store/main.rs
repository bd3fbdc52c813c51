//! The store against real databases.

use whetstone_core::{Result, State, Workspace};
use whetstone_store::Store;

/// Makes a test of each function, which takes a new [`Scratch`], for each kind of store.
macro_rules! on_each_store {
    ($($test:ident),+ $(,)?) => {
        mod sqlite {
            $(#[test] fn $test() { super::$test(crate::Scratch::new()) })+
        }
        mod postgres {
            $(#[test] fn $test() { super::$test(crate::Scratch::on_postgres()) })+
        }
    };
}

mod files;
mod jobs;
mod statements;
mod transactions;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use tempfile::TempDir;

/// `tools/postgres`, which stops when the tests do, and its URL.
static POSTGRES: LazyLock<(Child, String)> = LazyLock::new(|| {
    // Under Bazel, a manifest among the runfiles is a symlink into the checkout.
    let current = std::env::current_dir().unwrap();
    let manifests =
        current.ancestors().filter_map(|dir| dir.join("Cargo.toml").canonicalize().ok());
    let script = manifests.map(|it| it.with_file_name("tools/postgres")).find(|it| it.exists());
    let mut command = Command::new(script.unwrap());
    command.args(["-c", "fsync=off"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let (mut script, mut line) = (command.spawn().unwrap(), String::new());
    BufReader::new(script.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    (script, line.split_once(' ').expect("PostgreSQL did not start: run tools/setup").0.to_owned())
});

/// An empty state directory, whose path needs escaping in a URI, and perhaps an empty database.
struct Scratch {
    state: State,
    database: Option<String>,
    _dir: TempDir,
}

impl Scratch {
    fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let home = dir.path().join("é 100%?#");
        let state = Workspace::at(dir.path()).unwrap().with_state_home(&home).state().unwrap();
        Self { state, database: None, _dir: dir }
    }

    fn on_postgres() -> Self {
        let (url, name) = (&POSTGRES.1, format!("test_{}", uuid::Uuid::new_v4().simple()));
        let mut admin = postgres::Client::connect(url, postgres::NoTls).unwrap();
        admin.batch_execute(&format!("CREATE DATABASE {name}")).unwrap();
        Self {
            database: Some(format!("{}{name}", url.trim_end_matches("postgres"))),
            ..Self::new()
        }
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
