//! The embedded database: one file, shared by every server of a repository.

pub(crate) mod backup;
mod files;

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{CachedStatement, ErrorCode, OpenFlags};
use serde_json::Value;
use whetstone_core::{Code, Error, Result, text};

use crate::connection::{Access, Connection};
use crate::migrations;
use crate::timestamp::Timestamp;
use crate::transaction::transact;
pub(crate) use files::Files;
use files::Inode;

/// SQLite maps a log's index once for a whole process, and read-only if a read-only connection
/// comes first. So no other connection is opened while one of those exists.
static OPENING: Mutex<()> = Mutex::new(());

pub(crate) struct Sqlite {
    inner: rusqlite::Connection,
    files: Files,
    /// The database and the log that it has open. SQLite goes on writing to a file that has been
    /// moved or deleted, where no later process would find the changes.
    opened: Option<[Inode; 2]>,
}

impl Sqlite {
    /// Opens the store, and creates it if there has never been one.
    pub(crate) fn connect(files: &Files) -> Result<Self> {
        if files.database_inode().is_none() {
            let _lock = files.lock()?;
            if files.database_inode().is_none() && !files.was_created() {
                Self::open(files, &files.database)?.migrate()?;
            }
        }
        Self::reconnect(files)
    }

    /// Opens a store that must exist, and migrates it if need be.
    pub(crate) fn reconnect(files: &Files) -> Result<Self> {
        let _opening = OPENING.lock().unwrap_or_else(PoisonError::into_inner);
        let was_created = files.was_created();
        // SQLite would take an empty file for a new database, and delete the log beside it.
        let database = files.database_inode().ok_or_else(|| files.lost())?;
        let flags = OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE;
        let mut sqlite =
            Self::new(rusqlite::Connection::open_with_flags(&files.database, flags), files)?;
        sqlite.script("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")?;
        if was_created && !sqlite.has_table("migrations")? {
            return Err(files.lost());
        }
        // A backup that has been put in the store's place has no log yet.
        if !transact(&sqlite, Access::Read, migrations::is_current)? || files.log_inode().is_none()
        {
            // Of two processes that change the journal's mode at once, SQLite fails one.
            let _lock = files.lock()?;
            sqlite.migrate()?;
        }
        files.mark_created()?;
        sqlite.opened = Some([Some(database), files.log_inode()]);
        Ok(sqlite)
    }

    /// Lends `work` a connection that changes no byte and creates no file.
    pub(crate) fn with_read_only<T>(
        files: &Files,
        mut work: impl FnMut(&Self) -> Result<T>,
    ) -> Result<T> {
        let _opening = OPENING.lock().unwrap_or_else(PoisonError::into_inner);
        let modified = || files.database.metadata().and_then(|file| file.modified()).ok();
        loop {
            files.database_inode().ok_or_else(|| files.lost())?;
            let before = modified();
            // With no log, SQLite would create one unless it is told that the file cannot change.
            let has_log = files.log.exists() && files.log_index.exists();
            let option = if has_log { "readonly_shm" } else { "immutable" };
            let uri = format!("{}?{option}=1", uri_of(&files.database));
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
            let opened = rusqlite::Connection::open_with_flags(uri, flags);
            let outcome = Self::new(opened, files).and_then(|sqlite| work(&sqlite));
            if has_log || modified() == before {
                return outcome;
            }
        }
    }

    /// Opens or creates any database, with none of the checks that a store gets.
    pub(crate) fn open(files: &Files, path: &Path) -> Result<Self> {
        Self::new(rusqlite::Connection::open(path), files)
    }

    fn new(opened: rusqlite::Result<rusqlite::Connection>, files: &Files) -> Result<Self> {
        let mut inner = opened.map_err(|cause| explain(files, &cause))?;
        inner.set_prepared_statement_cache_capacity(128);
        inner.busy_handler(Some(wait_for_turn)).map_err(|cause| explain(files, &cause))?;
        // Otherwise SQLite plans a statement anew whenever its `LIMIT` is bound.
        let stable_plans = inner.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true);
        stable_plans.map_err(|cause| explain(files, &cause))?;
        Ok(Self { inner, files: files.clone(), opened: None })
    }

    fn migrate(&self) -> Result<()> {
        self.query("PRAGMA journal_mode = WAL", &[])?;
        transact(self, Access::Write, migrations::apply)
    }

    fn copy_to(&self, path: &Path) -> Result<()> {
        self.execute("VACUUM INTO $1", &[uri_of(path).into()])?;
        self.check_in_place()
    }

    fn check_in_place(&self) -> Result<()> {
        let Some(opened) = self.opened else { return Ok(()) };
        if opened == [self.files.database_inode(), self.files.log_inode()] {
            return Ok(());
        }
        let path = self.files.database.display();
        let message = format!("{path} was moved or replaced during the call. Try again.");
        Err(Error::new(Code::StoreUnavailable, message))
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
        work().map_err(|cause| explain(&self.files, &cause))
    }
}

impl Drop for Sqlite {
    /// Closing copies the log into the database, which would make an emptied one look usable.
    /// That does not concern the draft of a repair, which needs its log copied.
    fn drop(&mut self) {
        if self.opened.is_some() && self.files.database_inode().is_none() {
            let _ = self.inner.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
        }
    }
}

impl Connection for Sqlite {
    fn begin(&self, access: Access) -> Result<Timestamp> {
        self.check_in_place()?;
        self.execute(if access == Access::Write { "BEGIN IMMEDIATE" } else { "BEGIN" }, &[])?;
        Ok(SystemTime::now().into())
    }

    fn commit(&self, access: Access) -> Result<()> {
        self.execute("COMMIT", &[])?;
        if access == Access::Write { self.check_in_place() } else { Ok(()) }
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
            Some(finding) => Err(self.files.damaged(finding)),
        }
    }
}

fn uri_of(path: &Path) -> String {
    format!("file:{}", percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC))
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

fn explain(files: &Files, cause: &rusqlite::Error) -> Error {
    let path = files.database.display();
    match cause.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => files.damaged(cause),
        Some(ErrorCode::DatabaseBusy) => Error::new(
            Code::StoreUnavailable,
            format!("another process has kept {path} locked for a minute. Try again."),
        ),
        _ => Error::new(Code::StoreFailed, format!("cannot use {path}: {cause}")),
    }
}
