//! The shared database. Whetstone's tables lie in a schema of their own, `whetstone`.

mod address;
mod tls;

use std::cell::RefCell;
use std::collections::HashMap;
use std::error::Error as _;

use postgres::error::SqlState;
use postgres::types::{ToSql, Type};
use postgres::{Client, Row, SimpleQueryMessage, Statement};
use serde_json::Value;
use whetstone_core::{Code, Error, Result};

use crate::connection::{Access, Connection};
use crate::store::transact;
use crate::{Timestamp, migrations};
pub(crate) use address::Address;

const NOW: &str = r#"SELECT to_char(now() AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')"#;

/// A server that hangs in the middle of a write must not keep its rows locked for ever.
const BEGIN_WRITE: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '60s'";
const BEGIN_READ: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

pub(crate) struct Postgres {
    client: RefCell<Client>,
    prepared: RefCell<HashMap<String, Statement>>,
    name: String,
}

type Params = Vec<Box<dyn ToSql + Sync>>;

impl Postgres {
    /// Connects, and creates or migrates the store if need be.
    pub(crate) fn connect(address: &Address) -> Result<Self> {
        let name = address.to_string();
        let client = address.connect().map_err(|cause| explain(&name, &cause))?;
        let postgres = Self { client: client.into(), prepared: RefCell::default(), name };
        postgres.script("SET search_path = whetstone")?;
        if !transact(&postgres, Access::Read, migrations::is_current)? {
            transact(&postgres, Access::Write, |tx| {
                postgres.script("SELECT pg_advisory_xact_lock(hashtext('whetstone'))")?;
                // Even with IF NOT EXISTS, this needs a right that the schema's owner may lack.
                let schema = "SELECT 1 FROM pg_namespace WHERE nspname = 'whetstone'";
                if tx.value::<i64>(schema, ())?.is_none() {
                    postgres.script("CREATE SCHEMA whetstone")?;
                }
                migrations::apply(tx)
            })?;
        }
        Ok(postgres)
    }

    fn attempt<T>(
        &self,
        work: impl FnOnce(&mut Client) -> Result<T, postgres::Error>,
    ) -> Result<T> {
        work(&mut self.client.borrow_mut()).map_err(|cause| explain(&self.name, &cause))
    }

    fn prepare(&self, sql: &str, values: &[Value]) -> Result<(Statement, Params)> {
        let known = self.prepared.borrow().get(sql).cloned();
        let statement = known.map_or_else(|| self.attempt(|client| client.prepare(sql)), Ok)?;
        self.prepared.borrow_mut().entry(sql.to_owned()).or_insert_with(|| statement.clone());
        let bind = |(value, wanted): (&Value, &Type)| -> Box<dyn ToSql + Sync> {
            match *wanted {
                Type::INT8 => Box::new(value.as_i64()),
                _ => Box::new(value.as_str().map(str::to_owned)),
            }
        };
        let params = values.iter().zip(statement.params()).map(bind).collect();
        Ok((statement, params))
    }
}

impl Connection for Postgres {
    fn begin(&self, access: Access) -> Result<Timestamp> {
        let begin = if access == Access::Write { BEGIN_WRITE } else { BEGIN_READ };
        let messages = self.attempt(|client| client.simple_query(&format!("{begin}; {NOW}")))?;
        let now = messages.iter().find_map(|message| match message {
            SimpleQueryMessage::Row(row) => row.get(0),
            _ => None,
        });
        now.unwrap_or_default().to_owned().try_into().map_err(Error::internal)
    }

    fn locks_rows(&self) -> bool {
        true
    }

    fn script(&self, sql: &str) -> Result<()> {
        self.attempt(|client| client.batch_execute(sql))
    }

    fn execute(&self, sql: &str, params: &[Value]) -> Result<u64> {
        let (statement, params) = self.prepare(sql, params)?;
        let params: Vec<_> = params.iter().map(|param| &**param).collect();
        self.attempt(|client| client.execute(&statement, &params))
    }

    fn query(&self, sql: &str, params: &[Value]) -> Result<Vec<Value>> {
        let (statement, params) = self.prepare(sql, params)?;
        let params: Vec<_> = params.iter().map(|param| &**param).collect();
        self.attempt(|client| client.query(&statement, &params)?.iter().map(read).collect())
    }

    fn has_table(&self, name: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM pg_tables WHERE schemaname = 'whetstone' AND tablename = $1::TEXT";
        Ok(!self.query(sql, &[name.into()])?.is_empty())
    }

    fn check(&self) -> Result<()> {
        Ok(())
    }
}

fn read(row: &Row) -> Result<Value, postgres::Error> {
    let columns = row.columns().iter().enumerate();
    let values = columns.map(|(index, column)| match *column.type_() {
        Type::INT8 => row.try_get::<_, Option<i64>>(index).map(Value::from),
        Type::INT4 => row.try_get::<_, Option<i32>>(index).map(Value::from),
        _ => row.try_get::<_, Option<String>>(index).map(Value::from),
    });
    values.collect()
}

fn explain(name: &str, error: &postgres::Error) -> Error {
    let cause = match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(source)) => format!("{error}: {source}"),
        (None, None) => error.to_string(),
    };
    // TLS reports a certificate that it does not trust as invalid data, which no wait will mend.
    let io = error.source().and_then(|source| source.downcast_ref::<std::io::Error>());
    let is_cut_off = io.is_some_and(|io| io.kind() != std::io::ErrorKind::InvalidData);
    let code = match error.code() {
        Some(&SqlState::T_R_DEADLOCK_DETECTED | &SqlState::T_R_SERIALIZATION_FAILURE) => {
            Code::StoreConflict
        }
        // The classes of a lost connection, of too little room and of a server that stops or starts.
        Some(state) if ["08", "53", "57"].contains(&&state.code()[..2]) => Code::StoreUnavailable,
        None if error.is_closed() || is_cut_off => Code::StoreUnavailable,
        _ => Code::StoreFailed,
    };
    let way_out = if code == Code::StoreUnavailable {
        " Try again; the last change may or may not be stored."
    } else {
        ""
    };
    Error::new(code, format!("cannot use the database {name}: {cause}.{way_out}"))
}
