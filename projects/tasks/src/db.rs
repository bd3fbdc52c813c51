//! All the SQL of tasks.
//!
//! In a transaction that writes, loading a task locks it. Whoever changes anything that belongs to
//! a task loads that task first.

pub mod lists;

mod attempts;
mod claims;
mod gates;
mod history;
mod stored;
mod tasks;
mod tokens;

use serde::Serialize;
use serde::de::DeserializeOwned;
use whetstone_core::Result;
use whetstone_store::{Json, Store, Timestamp, Transaction};

/// One transaction on the tables of tasks.
pub struct Db<'a> {
    pub tx: &'a Transaction<'a>,
    /// Who causes the events that it records, or `None` if Whetstone does.
    pub actor: Option<&'a str>,
}

pub fn read<T>(store: &Store, mut work: impl FnMut(&Db) -> Result<T>) -> Result<T> {
    store.read(|tx| work(&Db { tx, actor: None }))
}

pub fn write<T>(
    store: &Store,
    actor: Option<&str>,
    mut work: impl FnMut(&Db) -> Result<T>,
) -> Result<T> {
    store.write(|tx| work(&Db { tx, actor }))
}

impl Db<'_> {
    pub fn now(&self) -> Timestamp {
        self.tx.now()
    }

    fn run(&self, sql: &str, params: impl Serialize) -> Result<()> {
        self.tx.execute(sql, params).map(drop)
    }

    /// The records that a statement selects, which are in the form `Stored`.
    fn records<Stored, Record>(&self, sql: &str, params: impl Serialize) -> Result<Vec<Record>>
    where
        Stored: DeserializeOwned + Into<Record>,
    {
        let rows: Vec<Json<Stored>> = self.tx.values(sql, params)?;
        Ok(rows.into_iter().map(|Json(stored)| stored.into()).collect())
    }
}
