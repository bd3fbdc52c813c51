//! Statements, with parameters and rows as plain Rust values.

use std::borrow::Cow;

use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use serde_json::Value;
use whetstone_core::{Code, Error, Result};

use crate::connection::{Access, Connection};
use crate::timestamp::Timestamp;

/// An open transaction.
///
/// Parameters are a tuple or an array, `()` for none, and a row is a tuple or a struct whose fields
/// are in the order of the columns. Each value is whatever serde makes a string, an integer or
/// null: ids, digests, times and plain enums go as they are, and anything else in a [`Json`].
pub struct Transaction<'a> {
    pub(crate) connection: &'a dyn Connection,
    access: Access,
    now: Timestamp,
}

impl Transaction<'_> {
    /// The time on the database's clock when the transaction began.
    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// Whether it may change the store.
    pub fn is_write(&self) -> bool {
        self.access == Access::Write
    }

    /// Runs a statement that gives no rows, and tells how many it changed.
    pub fn execute(&self, sql: &str, params: impl Serialize) -> Result<u64> {
        self.connection.execute(&self.adapt(sql), &encode(params)?)
    }

    /// Every row of a statement.
    pub fn rows<Row: DeserializeOwned>(
        &self,
        sql: &str,
        params: impl Serialize,
    ) -> Result<Vec<Row>> {
        self.connection.query(&self.adapt(sql), &encode(params)?)?.into_iter().map(decode).collect()
    }

    /// The row of a statement that gives at most one.
    pub fn row<Row: DeserializeOwned>(
        &self,
        sql: &str,
        params: impl Serialize,
    ) -> Result<Option<Row>> {
        Ok(self.rows(sql, params)?.pop())
    }

    /// Every value of a statement that gives one column.
    pub fn values<T: DeserializeOwned>(&self, sql: &str, params: impl Serialize) -> Result<Vec<T>> {
        Ok(self.rows(sql, params)?.into_iter().map(|(value,)| value).collect())
    }

    /// The value of a statement that gives one column and at most one row.
    pub fn value<T: DeserializeOwned>(
        &self,
        sql: &str,
        params: impl Serialize,
    ) -> Result<Option<T>> {
        Ok(self.values(sql, params)?.pop())
    }

    /// Leaves out the ending that locks rows, unless this transaction needs it.
    fn adapt<'sql>(&self, sql: &'sql str) -> Cow<'sql, str> {
        if self.is_write() && self.connection.locks_rows() {
            return sql.into();
        }
        let sql = sql.trim_end();
        if let Some(open_subquery) = sql.strip_suffix("FOR UPDATE SKIP LOCKED)") {
            return format!("{open_subquery})").into();
        }
        let endings = ["FOR UPDATE", "FOR UPDATE SKIP LOCKED"];
        endings.iter().find_map(|ending| sql.strip_suffix(ending)).unwrap_or(sql).into()
    }
}

/// Runs `work` in a new transaction on `connection`.
pub(crate) fn transact<T>(
    connection: &dyn Connection,
    access: Access,
    work: impl FnOnce(&Transaction) -> Result<T>,
) -> Result<T> {
    complete(connection, access, connection.begin(access)?, work)
}

/// Runs `work` in the transaction that began at `now`, and then commits or rolls back.
pub(crate) fn complete<T>(
    connection: &dyn Connection,
    access: Access,
    now: Timestamp,
    work: impl FnOnce(&Transaction) -> Result<T>,
) -> Result<T> {
    let outcome = work(&Transaction { connection, access, now });
    let outcome = outcome.and_then(|value| connection.commit(access).map(|()| value));
    if outcome.is_err() {
        // This fails only where the database has ended the transaction itself.
        let _ = connection.script("ROLLBACK");
    }
    outcome
}

/// A value that is stored as JSON, in a `TEXT` column.
#[derive(Clone, Debug, PartialEq)]
pub struct Json<T>(pub T);

impl<T: Serialize> Serialize for Json<T> {
    fn serialize<S: Serializer>(&self, target: S) -> Result<S::Ok, S::Error> {
        target.serialize_str(&serde_json::to_string(&self.0).map_err(ser::Error::custom)?)
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Json<T> {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        serde_json::from_str(&String::deserialize(source)?).map(Self).map_err(de::Error::custom)
    }
}

fn encode(params: impl Serialize) -> Result<Vec<Value>> {
    let values = match serde_json::to_value(params).map_err(Error::internal)? {
        Value::Null => Vec::new(),
        Value::Array(values) => values,
        other => return Err(Error::internal(format!("{other} is not a list of parameters"))),
    };
    for value in &values {
        match value {
            // PostgreSQL cannot hold it, and both kinds of store must take the same data.
            Value::String(text) if text.contains('\0') => {
                return Err(Error::invalid_arguments(format!("{value} holds a NUL character.")));
            }
            Value::Null | Value::String(_) => {}
            Value::Number(number) if number.is_i64() => {}
            other => return Err(Error::internal(format!("{other} cannot be stored in a column"))),
        }
    }
    Ok(values)
}

fn decode<Row: DeserializeOwned>(row: Value) -> Result<Row> {
    serde_json::from_value(row).map_err(|cause| {
        let message =
            format!("a record in the store cannot be read: {cause}. Restore it from a backup.");
        Error::new(Code::StateDamaged, message)
    })
}
