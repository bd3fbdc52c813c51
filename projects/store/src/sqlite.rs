//! The embedded database: one file, shared by every server of a repository.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::types::ValueRef;
use rusqlite::{CachedStatement, ErrorCode, OpenFlags};
use serde_json::Value;
use whetstone_core::files::Lock;
use whetstone_core::{Code, Error, Result, text};

use crate::connection::{Access, Connection};
use crate::store::transact;
use crate::{Timestamp, migrations};

/// SQLite maps a log's index once for a whole process, and read-only if a read-only connection
/// comes first. So no other connection is opened while one of those exists.
static OPENING: Mutex<()> = Mutex::new(());

pub(crate) struct Sqlite {
    inner: rusqlite::Connection,
    path: PathBuf,
}

impl Sqlite {
    /// Opens the store at `path`, and creates or migrates it if need be.
    pub(crate) fn connect(path: &Path) -> Result<Self> {
        let _opening = OPENING.lock().unwrap_or_else(PoisonError::into_inner);
        let sqlite = Self::open(path)?;
        sqlite.script("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")?;
        if !transact(&sqlite, Access::Read, migrations::is_current)? {
            // Of two processes that change the journal's mode at once, SQLite fails one.
            let _lock = Lock::acquire(&path.with_extension("lock"))?;
            sqlite.query("PRAGMA journal_mode = WAL", &[])?;
            transact(&sqlite, Access::Write, migrations::apply)?;
        }
        Ok(sqlite)
    }

    /// Lends `work` a connection that changes no byte and creates no file.
    pub(crate) fn with_read_only<T>(
        path: &Path,
        mut work: impl FnMut(&Self) -> Result<T>,
    ) -> Result<T> {
        let _opening = OPENING.lock().unwrap_or_else(PoisonError::into_inner);
        let modified = || path.metadata().and_then(|file| file.modified()).ok();
        loop {
            let before = modified();
            // With no log, SQLite would create one unless it is told that the file cannot change.
            let has_log =
                ["sqlite-wal", "sqlite-shm"].iter().all(|it| path.with_extension(it).exists());
            let option = if has_log { "readonly_shm" } else { "immutable" };
            let escaped = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
            let opened =
                rusqlite::Connection::open_with_flags(format!("file:{escaped}?{option}=1"), flags);
            let outcome = Self::new(opened, path).and_then(|sqlite| work(&sqlite));
            if has_log || modified() == before {
                return outcome;
            }
        }
    }

    pub(crate) fn open(path: &Path) -> Result<Self> {
        Self::new(rusqlite::Connection::open(path), path)
    }

    fn new(opened: rusqlite::Result<rusqlite::Connection>, path: &Path) -> Result<Self> {
        let mut inner = opened.map_err(|cause| explain(path, &cause))?;
        inner.set_prepared_statement_cache_capacity(128);
        inner.busy_handler(Some(wait_for_turn)).map_err(|cause| explain(path, &cause))?;
        Ok(Self { inner, path: path.to_owned() })
    }

    /// To SQLite `$2` is a name and not a position, so parameters are bound by name.
    fn prepare(&self, sql: &str, params: &[Value]) -> rusqlite::Result<CachedStatement<'_>> {
        let mut statement = self.inner.prepare_cached(sql)?;
        let expected = statement.parameter_count();
        if params.len() != expected {
            return Err(rusqlite::Error::InvalidParameterCount(params.len(), expected));
        }
        for (number, param) in (1..).zip(params) {
            let value = match param {
                Value::String(text) => text.as_str().into(),
                other => other.as_i64().map_or(ValueRef::Null, ValueRef::Integer),
            };
            statement.raw_bind_parameter(format!("${number}").as_str(), value)?;
        }
        Ok(statement)
    }

    fn attempt<T>(&self, work: impl FnOnce() -> rusqlite::Result<T>) -> Result<T> {
        work().map_err(|cause| explain(&self.path, &cause))
    }
}

impl Connection for Sqlite {
    fn begin(&self, access: Access) -> Result<Timestamp> {
        self.script(if access == Access::Write { "BEGIN IMMEDIATE" } else { "BEGIN" })?;
        Ok(SystemTime::now().into())
    }

    fn locks_rows(&self) -> bool {
        false
    }

    fn script(&self, sql: &str) -> Result<()> {
        self.attempt(|| self.inner.execute_batch(&sql.replace("BIGSERIAL", "INTEGER")))
    }

    fn execute(&self, sql: &str, params: &[Value]) -> Result<u64> {
        self.attempt(|| Ok(self.prepare(sql, params)?.raw_execute()? as u64))
    }

    fn query(&self, sql: &str, params: &[Value]) -> Result<Vec<Value>> {
        self.attempt(|| {
            let mut statement = self.prepare(sql, params)?;
            let columns = 0..statement.column_count();
            let read_row = |row: &rusqlite::Row| {
                columns.clone().map(|column| row.get_ref(column).map(read)).collect()
            };
            statement.raw_query().mapped(read_row).collect()
        })
    }

    fn has_table(&self, name: &str) -> Result<bool> {
        Ok(!self.query("SELECT 1 FROM sqlite_schema WHERE name = $1", &[name.into()])?.is_empty())
    }

    fn check(&self) -> Result<()> {
        let findings = self.query("PRAGMA quick_check(1)", &[])?;
        match findings.first().and_then(|row| row[0].as_str()) {
            Some("ok") | None => Ok(()),
            Some(finding) => Err(damaged(&self.path, &finding)),
        }
    }
}

fn read(value: ValueRef) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => text::decode(bytes).into(),
    }
}

/// Waits about a minute in all. SQLite's own handler backs off, which starves whoever came first.
fn wait_for_turn(tries: i32) -> bool {
    std::thread::sleep(Duration::from_millis(2));
    tries < 30_000
}

fn explain(path: &Path, cause: &rusqlite::Error) -> Error {
    match cause.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => damaged(path, cause),
        Some(ErrorCode::DatabaseBusy) => Error::new(
            Code::StoreUnavailable,
            format!("another process has held {} for a minute. Try again.", path.display()),
        ),
        _ => Error::new(Code::StoreFailed, format!("cannot use {}: {cause}", path.display())),
    }
}

fn damaged(path: &Path, cause: &dyn std::fmt::Display) -> Error {
    let message = format!(
        "the store {} is damaged: {cause}. Restore it from a backup, or move it aside to start \
         afresh.",
        path.display()
    );
    Error::new(Code::StateDamaged, message)
}
