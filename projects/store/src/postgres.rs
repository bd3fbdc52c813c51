//! The shared database. Whetstone's tables lie in a schema of their own, `whetstone`.

mod address;
mod link;
mod options;
mod tls;

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use serde_json::Value;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Row, SimpleQueryMessage, Statement};
use whetstone_core::{Error, Result};

use crate::connection::{Access, Connection};
use crate::migrations;
use crate::timestamp::Timestamp;
use crate::transaction::transact;
pub(crate) use address::Address;
use link::Link;

/// Beginning a transaction waits for nobody, so a server that takes this long has hung.
const BEGIN_TIMEOUT: Duration = Duration::from_secs(5);
/// Longer than a statement can wait for the rows of a server that hangs: see [`BEGIN_WRITE`].
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(90);

const NOW: &str = r#"SELECT to_char(now() AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')"#;

/// A server that hangs in the middle of a write must not keep its rows locked for ever.
const BEGIN_WRITE: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '60s'";
const BEGIN_READ: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

pub(crate) struct Postgres {
    link: Link,
    prepared: RefCell<HashMap<String, Statement>>,
}

type Params = Vec<Box<dyn ToSql + Sync>>;

impl Postgres {
    /// Connects, and creates or migrates the store if need be.
    pub(crate) fn connect(address: &Address) -> Result<Self> {
        let postgres = Self { link: Link::open(address)?, prepared: RefCell::default() };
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

    fn wait<T>(
        &self,
        request: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T> {
        self.link.wait(STATEMENT_TIMEOUT, request)
    }

    fn prepare(&self, sql: &str, values: &[Value]) -> Result<(Statement, Params)> {
        let known = self.prepared.borrow().get(sql).cloned();
        let statement = known.map_or_else(|| self.wait(self.link.client.prepare(sql)), Ok)?;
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
        let sql = format!("{begin}; {NOW}");
        let messages = self.link.wait(BEGIN_TIMEOUT, self.link.client.simple_query(&sql))?;
        let now = messages.iter().find_map(|message| match message {
            SimpleQueryMessage::Row(row) => row.get(0),
            _ => None,
        });
        now.unwrap_or_default().to_owned().try_into().map_err(Error::internal)
    }

    fn commit(&self, _: Access) -> Result<()> {
        self.script("COMMIT")
    }

    fn locks_rows(&self) -> bool {
        true
    }

    fn script(&self, sql: &str) -> Result<()> {
        self.wait(self.link.client.batch_execute(sql))
    }

    fn execute(&self, sql: &str, params: &[Value]) -> Result<u64> {
        let (statement, params) = self.prepare(sql, params)?;
        let params: Vec<_> = params.iter().map(|param| &**param).collect();
        self.wait(self.link.client.execute(&statement, &params))
    }

    fn query(&self, sql: &str, params: &[Value]) -> Result<Vec<Value>> {
        let (statement, params) = self.prepare(sql, params)?;
        let params: Vec<_> = params.iter().map(|param| &**param).collect();
        self.wait(async {
            self.link.client.query(&statement, &params).await?.iter().map(read).collect()
        })
    }

    fn has_table(&self, name: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM pg_tables WHERE schemaname = 'whetstone' AND tablename = $1::TEXT";
        Ok(!self.query(sql, &[name.into()])?.is_empty())
    }

    fn check(&self) -> Result<()> {
        Ok(())
    }
}

fn read(row: &Row) -> Result<Value, tokio_postgres::Error> {
    let columns = row.columns().iter().enumerate();
    let values = columns.map(|(index, column)| match *column.type_() {
        Type::INT8 => row.try_get::<_, Option<i64>>(index).map(Value::from),
        Type::INT4 => row.try_get::<_, Option<i32>>(index).map(Value::from),
        _ => row.try_get::<_, Option<String>>(index).map(Value::from),
    });
    values.collect()
}
